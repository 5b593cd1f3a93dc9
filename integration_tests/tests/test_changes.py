"""ops_changes and ops_columns, and the change that an alert names."""

from datetime import timedelta

import pytest

from integration_tests.tests.history import Node, ago

pytest_plugins = ["integration_tests.tests.histories"]

STAGED, ORDERS = "model.shop.staged", "model.shop.orders"
CHANGES = "select node_name, change_kind, detail, revision from ops_changes order by changed_at, 1, 2"
PROPERTIES = """
sources: [{name: raw, tables: [{name: sales}]}]
models:
  - name: orders
    columns:
      - {name: id, description: The order., data_tests: [not_null, unique]}
      - {name: planned, description: Not built yet.}
"""
FILES = {
    "models/properties.yml": PROPERTIES,
    "models/orders.sql": "{{ config(materialized='table') }} "
    "select id, {{ outer_tax() }} as tax from {{ source('raw', 'sales') }}",
    "models/plain.sql": "select 1 as id",
    "macros/tax.sql": "{% macro outer_tax() %}{{ tax() }}{% endmacro %}"
    "{% macro tax() %}tax_rate{% endmacro %}",
    "analyses/margins.sql": "select * from {{ ref('orders') }}",
}


def nodes(staged="1", orders="1"):
    return Node(STAGED, checksum=staged), Node(ORDERS, [STAGED], checksum=orders)


def test_two_jobs_on_different_branches_do_not_take_turns(builtin_history):
    history = builtin_history
    branch = (*nodes(orders="2"), Node("model.shop.extra", checksum="1"))
    for day in range(6, 0, -1):
        history.catalog(*nodes("2" if day <= 2 else "1"), at=ago(days=day, hours=1), job_id="main")
        history.catalog(*branch, at=ago(days=day), job_id="branch")

    assert [change[:2] for change in history.read(CHANGES)] == [
        ("extra", "added"),
        ("orders", "code"),
        ("staged", "code"),
    ]


def test_a_change_that_a_second_job_brings_too_is_one_and_a_revert_is_another(builtin_history):
    history = builtin_history
    for hours, job, code in [(6, "a", "1"), (5, "b", "1"), (4, "a", "2"), (3, "b", "2"), (2, "a", "1")]:
        history.catalog(*nodes(code), at=ago(hours=hours), job_id=job, revision=f"r{hours}")

    assert history.column("select revision from ops_changes order by changed_at") == ["r4", "r2"]


def test_manifests_from_before_the_catalog_give_their_changes_and_leave_it_alone(builtin_history):
    history = builtin_history
    history.catalog(*nodes("3"))
    for _ in range(2):
        history.catalog(Node(STAGED, checksum="1"), at=ago(days=9))
        history.catalog(Node(STAGED, checksum="2"), at=ago(days=8))

    assert history.read(CHANGES) == [("staged", "code", "Code changed", None)]
    assert history.column("select count(*) from ops_resources") == [2]


def test_manifests_that_came_newest_first_give_each_change_once_when_they_come_together(builtin_history):
    now = ago()
    for days in [2, 1, 3, 4, 5, 5, 4, 3, 2, 1, 5, 4, 3, 2, 1]:
        builtin_history.catalog(*nodes(str(days)), at=now - timedelta(days=days), revision=f"r{days}")

    assert builtin_history.column("select revision from ops_changes order by 1") == ["r1", "r2", "r3", "r4"]


def test_a_source_that_names_another_table_has_changed(builtin_history):
    for table in ("sales", "sales_v2"):
        builtin_history.catalog(*nodes(), Node("source.shop.raw.sales", alias=table))

    assert builtin_history.read(CHANGES) == [("sales", "config", "Config changed", None)]


def test_two_branches_that_give_a_model_other_columns_do_not_take_turns(builtin_history):
    history = builtin_history
    history.tables(*nodes())
    history.catalog(*nodes())
    look = "select ops__note_columns(array(select node_key from ops__nodes), now(), null)"
    for change in ["add id int"] + ["add tax int", "drop tax"] * 3:
        history.execute(f"alter table marts.orders {change}; {look}")
    assert history.column("select change_kind from ops_changes order by 1") == [
        "column_added",
        "column_removed",
    ]

    history.catalog(*nodes(orders="2"))
    history.execute(f"alter table marts.orders add tax int; {look}")
    assert history.column("select count(*) from ops_changes where change_kind = 'column_added'") == [2]


def test_a_new_column_does_not_hide_the_change_that_broke_a_model(builtin_history):
    history = builtin_history
    history.tables(*nodes())
    history.catalog(*nodes(), at=ago(days=1))
    history.catalog(*nodes("2"), at=ago(hours=3))
    history.invoke(ago(hours=2), {ORDERS: "error"})
    for column in ("id", "note"):
        history.execute(
            f"""alter table marts.staged add {column} int;
            select ops__note_columns(array(select node_key from ops__nodes), now(), null)"""
        )

    assert history.column("select latest_change ~ '^staged: Code changed.*before' from ops_alerts") == [True]


@pytest.mark.parametrize(
    ("changed", "passed_hours_ago", "sentence"),
    [
        ({"orders": "2"}, 5, "Code changed in 3f2a1c9, 10 minutes before."),
        ({"staged": "2"}, 5, "staged: Code changed in 3f2a1c9, 10 minutes before."),
        ({"orders": "2"}, 1.1, None),
    ],
)
def test_a_failure_names_the_latest_change_since_it_was_well(
    builtin_history, changed, passed_hours_ago, sentence
):
    history, failed = builtin_history, ago(hours=1)
    history.catalog(*nodes(), at=ago(days=1))
    history.catalog(*nodes(**changed), at=failed - timedelta(minutes=10), revision="3f2a1c9e5b")
    history.invoke(ago(hours=passed_hours_ago), {ORDERS: "success"})
    history.invoke(failed, {ORDERS: "error"})

    assert history.column("select latest_change from ops_alerts") == [sentence]


def test_another_projects_changes_come_from_elementary(elementary_history):
    elementary_history.catalog(*nodes())
    elementary_history.catalog(*nodes("2"))

    assert elementary_history.read(CHANGES) == [("staged", "code", "Code changed", None)]


def test_real_elementary_in_another_project_gives_a_change_its_commands_start_and_revision(new_project):
    model = "{{ config(materialized='table') }} select 1 / %s as id from pg_sleep(1.5)"
    shop = new_project({"models/orders.sql": model % 1}, elementary=True, warehouse_ops=False)
    shop.dbt("run").expect(0)
    options = {"config": {"name": "monitor"}, "vars": {"ops_elementary_schema": shop.elementary_schema}}
    monitor = new_project({}, database=shop.database, schema="monitor", **options)
    monitor.dbt("run").expect(0)

    shop.write("models/orders.sql", model % 0)
    shop.dbt("run", "--select", "orders", env={"JOB_ID": "nightly", "GITHUB_SHA": "3f2a1c9e"}).expect(1)

    [(sentence,)] = monitor.reader("select latest_change from ops_alerts")
    assert sentence.startswith("Code changed in 3f2a1c9, ") and sentence.endswith(" before.")
    assert monitor.reader("select job_id from ops_changes") == [("nightly",)]


def test_a_source_column_that_comes_back_with_another_type_stays_an_alert(builtin_history):
    history = builtin_history
    history.catalog(Node("source.shop.raw.sales", schema="raw"))
    for change in [
        "create schema raw; create table raw.sales (id int, rate numeric)",
        "alter table raw.sales drop rate",
        "alter table raw.sales add rate integer",
    ]:
        history.execute(f"{change}; select ops__note_source_columns(now())")

    assert history.column("select alert_kind from ops_alerts") == ["column_changed"]


def test_a_source_column_that_is_renamed_and_renamed_back_is_no_alert(builtin_history):
    history = builtin_history
    history.catalog(Node("source.shop.raw.sales", schema="raw"))
    for change, alerts in [
        ("create schema raw; create table raw.sales (id int, email text)", 0),
        ("alter table raw.sales rename email to mail", 1),
        ("alter table raw.sales rename mail to email", 0),
    ]:
        history.execute(f"{change}; select ops__note_source_columns(now())")
        assert history.column("select count(*) from ops_alerts") == [alerts]


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project(FILES, config={"version": "3.1.0"})
    project.query("create schema raw; create table raw.sales as select 1 as id, 0.21 as tax_rate, '' as note")
    project.dbt("build").expect(0)
    return project


def test_columns_join_the_databases_types_to_dbts_descriptions_and_tests(project):
    assert project.reader(CHANGES) == []
    assert project.reader(
        """select column_name, data_type, description, tests from ops_columns
        where node_id = %s order by position""",
        [ORDERS],
    ) == [
        ("id", "integer", "The order.", "not_null, unique"),
        ("tax", "numeric", None, None),
        ("planned", None, "Not built yet.", None),
    ]
    assert project.reader(
        "select node_name, project_version from ops_resources where resource_type = 'analysis'"
    ) == [("margins", "3.1.0")]


def test_real_dbt_notes_code_macros_config_and_columns(project):
    project.query("alter table raw.sales alter tax_rate type integer, drop note, add region text")
    project.write("macros/tax.sql", FILES["macros/tax.sql"].replace("tax_rate", "1 / tax_rate"))
    project.write("models/added.sql", "select 1 as id")
    project.configure(models={"shop": {"plain": {"+materialized": "table"}}})
    (project.path / "analyses/margins.sql").unlink()

    project.dbt("run", "--select", "orders", "--full-refresh", env={"GITHUB_SHA": "3f2a1c9e"}).expect(1)

    assert project.reader(CHANGES) == [
        ("added", "added", "Added to the project", "3f2a1c9e"),
        ("margins", "removed", "Removed from the project", "3f2a1c9e"),
        ("orders", "code", "Macro tax changed", "3f2a1c9e"),
        ("plain", "config", "Config changed", "3f2a1c9e"),
        ("sales", "column_added", "raw.sales.region was added, as text", None),
        ("sales", "column_removed", "raw.sales.note was removed", None),
        ("sales", "column_retyped", "raw.sales.tax_rate went from numeric to integer", None),
    ]
    alerts = dict(project.reader("select alert_kind, summary from ops_alerts"))
    assert "raw.sales.tax_rate went from numeric to integer" in alerts["column_changed"]
    assert alerts["model_failed"].startswith("The query divided by zero. Macro tax changed in 3f2a1c9, ")
    assert project.reader(
        """select commands, dbt_version like '1.%', revision, materialization, is_full_refresh
        from ops_transform_runs inner join ops_transform_nodes using (run_id, is_latest_run)
        where is_latest_run"""
    ) == [("run", True, "3f2a1c9e", "table", True)]


def test_a_column_that_goes_back_is_no_longer_an_alert(project):
    project.query(
        "alter table raw.sales alter tax_rate type numeric, add note text; update raw.sales set tax_rate = 1"
    )
    project.dbt("run", "--select", "orders").expect(0)

    assert project.reader("select alert_kind from ops_alerts") == []
    assert project.reader("select compile_seconds > 0 from ops_transform_nodes where is_latest_run") == [
        (True,)
    ]
