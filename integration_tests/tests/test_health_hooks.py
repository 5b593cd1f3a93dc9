"""The ordinary days that only real dbt can show. One project goes through them all, and ends each healthy."""

import pytest

from integration_tests.tests.command import warehouse_ops
from integration_tests.tests.watching import finding_names, open_transaction

FILES = {
    "models/a.sql": """{{ config(materialized='table') }}
        select id / divisor as id from {{ source('raw', 'people') }}""",
    "models/b.sql": "{{ config(materialized='table') }} select id from {{ ref('a') }}",
    "models/v.sql": "select id from {{ ref('b') }}",
    "models/inc.sql": "{{ config(materialized='incremental') }} select id from {{ source('raw', 'people') }}",
    "models/fin.sql": """{{ config(enabled=var('fin', false)) }}
        select 1 as id from {{ source('raw', 'people') }} where id = {{ var('api_key', 1) }}""",
    "tests/fin_rows.sql": """
        {{ config(enabled=var('fin', false), store_failures=true, meta={'ops': {'key': ['id']} }) }}
        select 1 as id""",
    "models/mv.sql": """{{ config(materialized='materialized_view') }}
        select id from {{ source('raw', 'people') }}""",
    "models/eu.sql": """{{ config(materialized='table', enabled=var('region', '') == 'eu') }}
        select 1 / 0 as id""",
    "models/typo.sql": "select emial from {{ source('raw', 'people') }}",
    "models/shop.yml": """version: 2
sources: [{name: raw, tables: [{name: people}]}]
models: [{name: inc, columns: [{name: id, data_tests: [unique]}]}]
exposures: [{name: board, type: dashboard, owner: {name: finance}, depends_on: ["ref('v')"]}]""",
}
# The hooks fail on data, so that no day costs a new parse.
HOOKS = {
    "on-run-start": "select 1 / at_start from raw.hooks",
    "on-run-end": "select 1 / at_end from raw.hooks",
    "flags": {"skip_nodes_if_on_run_start_fails": True},
}
KINDS = "select alert_kind, subject from ops_alerts order by 1, 2"
STATUS = "select health.status, board.status from ops_pipeline_health as health, ops_exposures as board"


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project(FILES, config=HOOKS)
    project.query(
        """create schema raw;
        create table raw.people as select 1 as id, 1 as divisor;
        create table raw.hooks as select 1 as at_start, 1 as at_end"""
    )
    project.dbt("build", "--exclude", "typo", env={"JOB_ID": "first"}).expect(0)
    return project


@pytest.fixture
def dbt(project, request):
    """Runs a command as a job of this test's own, so that no job gets a rhythm."""
    assert project.reader(STATUS) == [("ok", "ok")]
    return lambda command, job=request.node.name, **options: project.dbt(
        *command.split(), env={"JOB_ID": job}, **options
    )


def test_a_view_that_a_cascade_dropped_is_missing_until_it_exists_again(project, dbt):
    dbt("run -s b").expect(0)
    assert project.reader(KINDS) == [("model_missing", "model.shop.v")]
    assert project.reader(STATUS) == [("error", "error")]

    dbt("run -s v").expect(0)
    assert project.reader("select alert_kind, state from ops_issues") == [("model_missing", "archived")]


def test_a_failed_start_hook_outlasts_another_job_and_what_it_skipped_must_be_rebuilt(project, dbt):
    project.query("update raw.hooks set at_start = 0")
    assert dbt("run -s a b v").code != 0
    project.query("update raw.hooks set at_start = 1")

    dbt("test -s inc", job="another").expect(0)
    assert project.reader("select alert_kind from ops_alerts") == [("hook_failed",)]
    assert project.reader(STATUS) == [("error", "error")]

    dbt("run -s a b v").expect(0)
    assert project.reader(KINDS) == []


def test_fixing_a_model_alone_leaves_what_it_skipped_not_rebuilt(project, dbt):
    project.query("update raw.people set divisor = 0")
    dbt("run -s a b v").expect(1)
    project.query("update raw.people set divisor = 1")

    dbt("run -s a").expect(0)
    assert project.reader("select alert_kind, subject, skipped_nodes from ops_alerts") == [
        ("model_not_rebuilt", "model.shop.b", 1)
    ]
    assert project.reader(STATUS) == [("error", "error")]

    dbt("run -s b v").expect(0)
    assert project.reader(KINDS) == []


def test_an_empty_build_does_not_close_the_duplicates_that_it_cannot_see(project, dbt):
    dbt("build -s inc").expect(1)

    dbt("build -s inc --empty").expect(0)
    assert project.reader("select title from ops_alerts") == [("inc.id: 1 value is duplicated",)]

    project.dbt("build", "-s", "inc", "--sample", "3 days").expect(1)
    assert project.reader("select state from ops_issues where alert_kind = 'test_failed'") == [("active",)]

    dbt("build -s inc --full-refresh").expect(0)
    assert project.reader(KINDS) == []


def test_a_table_that_an_empty_build_emptied_is_not_rebuilt(project, dbt):
    dbt("run -s a b v --empty").expect(0)
    assert project.reader(KINDS) == [("model_not_rebuilt", "model.shop.a")]
    assert project.reader(STATUS) == [("error", "error")]

    dbt("run -s a b v").expect(0)
    assert project.reader(KINDS) == []


def test_a_sample_of_models_with_no_event_time_empties_nothing(project, dbt):
    project.dbt("run", "-s", "a", "b", "v", "mv", "--sample", "3 days").expect(0)

    assert project.reader(KINDS) == []


def test_refreshing_a_materialized_view_that_was_created_empty_does_not_fill_it(project, dbt):
    dbt("run -s mv --empty --full-refresh").expect(0)
    dbt("run -s mv").expect(0)
    assert project.reader(KINDS) == [("model_not_rebuilt", "model.shop.mv")]

    dbt("run -s mv --full-refresh").expect(0)
    assert project.reader(KINDS) == []


def test_what_dbt_retry_fixes_is_flaky(project, dbt):
    project.query("update raw.people set divisor = 0")
    dbt("run -s a b v").expect(1)
    project.query("update raw.people set divisor = 1")

    dbt("retry").expect(0)
    last = "select close_reason, is_flaky from ops_issues where node_name = 'a' order by opened_at desc"
    assert project.reader(last)[0] == ("retried", True)


def test_a_retry_is_a_run_from_its_start(project, dbt):
    project.query("update raw.people set divisor = 0")
    dbt("run -s a b v").expect(1)
    project.query("update raw.people set divisor = 1; update raw.hooks set at_end = 0")
    dbt("retry")
    assert project.reader("select commands, outcome from ops_transform_runs where is_running") == [
        ("retry", "unknown")
    ]

    project.query("update raw.hooks set at_end = 1")
    dbt("run -s a b v").expect(0)
    assert project.reader(KINDS) == []


def test_our_start_hook_can_go_before_one_that_raises_in_jinja(new_project):
    guard = "{% do run_query('select 1 / ' ~ env_var('DIVISOR')) if execute %}"
    hooks = {"on-run-start": ["{{ warehouse_ops.on_run_start() }}", guard]}
    project = new_project({"models/a.sql": "select 1 as id"}, config=hooks)

    for divisor, code, status in [("1", 0, "ok"), ("0", 2, "running")]:
        project.dbt("run", env={"DIVISOR": divisor}).expect(code)
        assert project.reader("select status from ops_pipeline_health") == [(status,)]


def test_a_new_run_id_does_not_send_the_catalog_again(project, dbt):
    for run in ("first", "second"):
        (project.path / "logs/dbt.log").unlink()
        project.dbt("test", "-s", "inc", env={"JOB_ID": "twice", "JOB_RUN_ID": run}).expect(0)
        assert ('config_hash": ' in (project.path / "logs/dbt.log").read_text()) == (run == "first")


def test_a_step_with_other_vars_does_not_remove_what_failed_in_the_step_before(project, dbt):
    for region, code in [("eu", 1), ("us", 0), ("eu", 1), ("us", 0)]:
        dbt("run -s eu v", vars={"region": region}).expect(code)
        assert project.reader(KINDS) == [("model_failed", "model.shop.eu")]
    assert project.reader("select count(*) from ops_changes where node_name = 'eu'")[0][0] <= 1

    project.write("models/eu.sql", FILES["models/eu.sql"] + " -- edited")
    for region, code in [("us", 0), ("eu", 1)]:
        dbt("run -s eu v", vars={"region": region}).expect(code)
    assert project.reader("select latest_change ~ '^Code changed' from ops_alerts") == [(True,)]

    (project.path / "models/eu.sql").unlink()
    dbt("run -s v").expect(0)
    assert project.reader(KINDS) == []


def test_a_file_that_is_only_renamed_is_another_node(project, dbt):
    project.write("models/leaf.sql", "select 1 as id")
    dbt("run -s leaf").expect(0)

    (project.path / "models/leaf.sql").rename(project.path / "models/twig.sql")
    dbt("run -s twig").expect(0)
    assert project.reader("select node_name from ops_resources where node_name in ('leaf', 'twig')") == [
        ("twig",)
    ]


def test_a_batch_that_failed_is_missing_until_that_batch_is_built(new_project):
    model = """{{ config(materialized='incremental', incremental_strategy='microbatch', unique_key='at',
        event_time='at', begin='2024-01-01', batch_size='day') }}
        select at, 1 / divisor as share from {{ source('raw', 'days') }}"""
    source = "sources: [{name: raw, tables: [{name: days, config: {event_time: at}}]}]"
    project = new_project({"models/daily.sql": model, "models/raw.yml": source})
    if project.admin("show server_version_num")[0][0] < "15":
        pytest.skip("dbt's microbatch strategy needs MERGE, which came with PostgreSQL 15")
    project.query(
        """create schema raw; create table raw.days (at timestamptz, divisor int);
        insert into raw.days values ('2024-01-01 12:00Z', 1), ('2024-01-02 12:00Z', 0),
            ('2024-01-03 12:00Z', 1)"""
    )

    def days(first, last):
        window = ["--event-time-start", f"2024-01-0{first}", "--event-time-end", f"2024-01-0{last + 1}"]
        return project.dbt("run", "-s", "daily", "package:warehouse_ops", *window)

    days(1, 3).expect(1)
    days(3, 3).expect(0)
    assert project.reader("select alert_kind, summary from ops_alerts") == [
        ("batches_missing", "The batches of 2024-01-02 00:00 UTC failed, and have not been built since.")
    ]

    project.query("update raw.days set divisor = 1")
    days(2, 2).expect(0)
    assert project.reader(KINDS) == []


def test_a_run_whose_end_hook_failed_is_unknown_until_its_results_are_imported(project, dbt):
    run = "select outcome from ops_transform_runs where job_id = 'grants' order by started_at"
    project.query("update raw.hooks set at_end = 0; update raw.people set divisor = 0")
    dbt("run -s a", job="grants").expect(1)
    results = (project.path / "target/run_results.json").rename(project.path / "run_results.json")
    project.query("update raw.hooks set at_end = 1; update raw.people set divisor = 1")
    assert project.reader(STATUS) == [("running", "running")]

    project.query("update ops__running set overdue_at = now()")
    assert project.reader(KINDS) == [("run_unfinished", "shop/grants")]

    dbt("run -s a b v", job="grants").expect(0)
    assert project.reader(run) == [("unknown",), ("ok",)]

    warehouse_ops(project, "import", results)
    assert project.reader(run) == [("failed",), ("ok",)]
    assert project.reader(KINDS) == []


def test_a_failure_that_meets_a_locked_table_is_recorded_late(project, dbt):
    project.query("update raw.people set divisor = 0")
    with open_transaction(project, project.dbt_role, "lock table ops__node_results"):
        assert finding_names(dbt("run -s a").expect(1)) == ["not_recorded"]
    project.query("update raw.people set divisor = 1")
    assert project.reader(KINDS) == [("history_behind", "history/inbox")]
    assert project.reader(STATUS) == [("error", "error")]

    dbt("run -s a b v", job="after one lock").expect(0)
    assert project.reader(
        "select error_kind from ops_transform_nodes where job_id like '%recorded_late'"
    ) == [("division_by_zero",)]
    assert project.reader(KINDS) == []


def test_a_failure_that_meets_a_lock_on_every_table_shows_as_not_recorded(project, dbt):
    [(tables,)] = project.query(
        "select string_agg(tablename, ', ') from pg_tables where schemaname = current_schema"
    )
    project.query("update raw.people set divisor = 0")
    with open_transaction(project, project.dbt_role, f"lock table {tables}"):
        assert finding_names(dbt("run -s a").expect(1)) == ["not_recorded"]
    project.query("update raw.people set divisor = 1")
    assert project.reader(KINDS) == [("history_behind", "history/command")]
    assert project.reader(STATUS) == [("error", "error")]

    warehouse_ops(project, "import", project.path / "target/run_results.json")
    assert project.reader(KINDS) == [("model_failed", "model.shop.a")]

    dbt("run -s a b v").expect(0)
    assert project.reader(KINDS) == []


def test_a_model_that_a_var_enables_stays_failed_and_the_var_is_not_shown(project, dbt):
    dbt("build -s fin fin_rows typo", vars={"fin": True, "api_key": "sk_live_1"}).expect(1)
    dbt("run -s v", job="without the var").expect(0)

    assert project.reader("select node_name, message from ops_issues where state = 'active' order by 1") == [
        ("fin", "A column does not exist."),
        ("fin_rows", "The test found enough rows to fail."),
        ("typo", "A column does not exist: emial."),
    ]
    assert project.reader("select state from ops_row_issues") == [("active",)]
