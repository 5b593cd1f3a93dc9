"""What it costs over the years, what grows, and what nobody reads."""

import time
from datetime import UTC, date, datetime, timedelta

import pytest

from integration_tests.tests.history import Node, Result, ago

pytest_plugins = ["integration_tests.tests.histories"]

ORDERS = "model.shop.orders"
MB = 1024 * 1024
DAILY = """select day, job_id, owner, builds, failures, total_seconds, rows_affected
    from ops_daily_nodes order by 1"""
UNUSED = "select table_name, index_name is not null from ops_unused order by 1, 2"


def test_days_are_utc_outlive_retention_and_count_a_second_import_once(history):
    history.catalog(Node(ORDERS, owner="finance"))
    midnight = datetime(2024, 3, 2, tzinfo=UTC)

    def play():
        for minutes, job, result in [
            (-30, "nightly", Result(seconds=10, rows=5)),
            (10, "nightly", Result("error", seconds=1)),
            (20, "nightly", Result("skipped")),
            (30, "hourly", Result(seconds=20, rows=7)),
        ]:
            history.invoke(
                midnight + timedelta(minutes=minutes), {ORDERS: result}, id=str(minutes), job_id=job
            )

    play()
    history.invoke(ago(hours=1), {ORDERS: "success"})
    history.operate("prune", days=30)
    assert history.column("select count(*) from ops_transform_nodes") == [1]
    play()
    history.reader.execute("set timezone = 'Pacific/Auckland'")

    assert history.read(DAILY)[:2] == [
        (date(2024, 3, 1), "nightly", "finance", 1, 0, 10, 5),
        (date(2024, 3, 2), "hourly, nightly", "finance", 2, 1, 21, 7),
    ]
    assert history.read("select builds, total_seconds from ops_monthly_nodes where month = '2024-03-01'") == [
        (3, 31)
    ]
    assert history.read(
        "select job_id, total_seconds from ops_daily_jobs where day = '2024-03-02' order by 1"
    ) == [
        ("hourly", 20),
        ("nightly", 1),
    ]


def grow(history, name, sizes):
    """A table whose size was noted on each of the last days, today last."""
    history.tables(Node(f"model.shop.{name}"))
    history.execute(
        """with named as (
            insert into ops__tables (schema_name, table_name) values ('marts', %s) returning table_key)
        insert into ops__sizes
        select table_key, current_date - cardinality(%s::bigint[]) + place::int, size, 0
        from named, unnest(%s::bigint[]) with ordinality as sizes (size, place)""",
        [name, sizes, sizes],
    )
    history.execute("select ops__judge_growth(current_date)")


def test_only_a_large_table_that_breaks_its_own_trend_is_an_alert(builtin_history):
    history = builtin_history
    grow(history, "steady", [(1000 + 200 * day) * MB for day in range(30)])
    grow(history, "small", [MB] * 27 + [30 * MB] * 3)
    grow(history, "caught_in_a_reload", [2000 * MB] * 22 + [500 * MB] + [2000 * MB] * 7)
    grow(history, "young", [1000 * MB, 9000 * MB])
    grow(history, "runaway", [(1000 + day + 500 * max(day - 26, 0)) * MB for day in range(30)])

    assert history.read("select alert_kind, subject, summary from ops_alerts") == [
        ("table_growing", "marts.runaway", "It grew by 1507 MB in a week; its trend was 7168 kB.")
    ]
    assert history.read(
        "select bytes_per_day, bytes_in_90_days from ops_warehouse_tables where table_name = 'steady'"
    ) == [(200 * MB, 90 * 200 * MB)]


def test_old_days_are_thinned(builtin_history):
    grow(builtin_history, "orders", [MB] * 730)

    days = builtin_history.column("select current_date - day from ops_table_growth order by 1")
    assert days[:36] == list(range(36))
    assert 70 < len(days) < 80


def test_a_size_is_noted_once_a_day_and_follows_a_rebuild(builtin_history):
    history = builtin_history
    history.tables(Node(ORDERS))
    history.execute("select ops__note_sizes(current_date - 1)")
    for rows in (1000, 5000):
        history.execute(
            f"drop table marts.orders; create table marts.orders as select generate_series(1, {rows})"
        )
        history.execute("select ops__measure_daily()")

    sizes = history.column(
        "select total_bytes from ops_table_growth where table_name = 'orders' order by day"
    )
    assert len(sizes) == 2 and sizes[0] == 0 and 30_000 < sizes[1] < 100_000


def table(body):
    return (
        "{{ config(materialized='table', "
        "indexes=[{'columns': ['id']}, {'columns': ['id'], 'unique': true}]) }}" + body
    )


FILES = {
    "models/base.sql": table("select 1 as id"),
    "models/read.sql": table("select id from {{ ref('base') }}"),
    "models/unread.sql": table("select id from {{ ref('base') }}"),
    "models/behind_view.sql": table("select 1 as id"),
    "models/window.sql": "select id from {{ ref('behind_view') }}",
    "models/as_source.sql": table("select 1 as id"),
    "models/shown.sql": table("select 1 as id -- {{ source('own', 'as_source') }}"),
    "models/properties.yml": """
sources: [{name: own, schema: analytics, tables: [{name: as_source}]}]
models: [{name: unread, columns: [{name: id, data_tests: [not_null]}]}]
exposures: [{name: board, type: dashboard, owner: {name: bi}, depends_on: ["ref('shown')"]}]
""",
}


@pytest.fixture(scope="module")
def project(new_project):
    # PostgreSQL 14 counts a read half a second late, and dbt's last ones would pass for someone else's.
    wait = "select pg_sleep(1) where current_setting('server_version_num')::int < 150000"
    project = new_project(FILES, config={"on-run-end": wait})
    project.dbt("build").expect(0)
    project.query("update ops__reads set unread_since = unread_since - interval '40 days'")
    return project


def settle(project):
    """A connection reports its counters as it ends, and PostgreSQL 14 passes them on half a second later."""
    time.sleep(1.2 if project.admin("show server_version_num")[0][0] < "15" else 0.2)


def test_dbts_own_reads_and_rebuilds_do_not_count_and_anyone_elses_do(project):
    project.query('select * from analytics.read, analytics."window"')
    settle(project)
    project.dbt("build", "--select", "package:shop").expect(0)

    assert project.reader(UNUSED) == [
        ("as_source", True),
        ("base", True),
        ("behind_view", True),
        ("read", True),
        ("shown", True),
        ("unread", False),
    ]
    assert project.reader(
        """select total_bytes > 8192, build_seconds_30d > 0, share_in_dbt between 1e-9 and 1e-4
        from ops_unused where index_name is null"""
    ) == [(True, True, True)]


@pytest.mark.parametrize("elementary", [False, True])
def test_a_read_during_a_command_counts_though_dbt_builds_and_tests_that_table(new_project, elementary):
    """PostgreSQL scans the large tables in parallel. The project's hook plays the reader."""
    sizes = {"small": 1, "large": 400_000, "exported": 1, "exported_large": 400_000}
    files = {
        f"models/{name}.sql": table(f"select generate_series(1, {n}) as id") for name, n in sizes.items()
    }
    files["models/exported_large.sql"] += "{{ config(indexes=[]) }}"
    column = "{name: id, data_tests: [not_null, unique]}"
    files["models/tests.yml"] = "models:" + "".join(f"\n- {{name: {n}, columns: [{column}]}}" for n in sizes)
    reader = (
        "table analytics.exported; select sum(id) from analytics.exported_large; commit; select pg_sleep(1.1)"
    )
    project = new_project(
        files, elementary=elementary, config={"on-run-end": [reader, "select pg_sleep(0.6)"]}
    )
    project.dbt("run").expect(0)
    project.query("update ops__reads set unread_since = unread_since - interval '40 days'")

    project.dbt("build", "--select", "package:shop").expect(0)

    assert [name for name, is_index in project.reader(UNUSED) if not is_index] == ["large", "small"]


def test_a_read_shows_before_the_next_command(project):
    project.query("select * from analytics.unread")
    settle(project)

    assert ("unread", False) not in project.reader(UNUSED)


@pytest.mark.parametrize(
    ("doubt", "undo"),
    [
        (
            "select pg_create_physical_replication_slot('replica')",
            "select pg_drop_replication_slot('replica')",
        ),
        ("select pg_stat_reset()", "select 1"),
    ],
)
def test_with_a_replica_or_after_a_reset_nothing_is_called_unused(project, doubt, undo):
    assert project.reader(UNUSED) != []
    project.admin(doubt)
    settle(project)
    unused = project.reader(UNUSED)
    project.admin(undo)

    assert unused == []
