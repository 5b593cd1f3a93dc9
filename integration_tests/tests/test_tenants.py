"""One project, and a variable that names its schemas. Each test ends with every tenant healthy."""

import time

import pytest

from integration_tests.tests.chain import KINDS
from integration_tests.tests.command import warehouse_ops

ORDERS = "model.shop.orders"
US_ORDERS = f"{ORDERS}@analytics_us:orders"
TENANT = "{{ env_var('TENANT', 'eu') }}"
FILES = {
    "models/own/orders.sql": """{{ config(materialized='table') }}
        select id / divisor as id from {{ source('raw', 'orders') }}""",
    "models/inlined.sql": "{{ config(materialized='ephemeral') }} select id from {{ ref('orders') }}",
    "models/own/latest.sql": "select id from {{ ref('inlined') }}",
    "models/own/slow.sql": """{{ config(materialized='table') }}
        select 1 as id from {{ source('raw', 'gate') }}""",
    "models/shared.sql": """{{ config(materialized='table') }}
        select 1 / min(divisor) as id from raw_eu.orders""",
    "tests/positive.sql": """{{ config(store_failures=true, meta={'ops': {'key': ['id']} }) }}
        select id from {{ ref('orders') }} where id < 0""",
    "models/shop.yml": f"""
sources: [{{name: raw, schema: "raw_{TENANT}", tables: [{{name: orders}}, {{name: gate}}]}}]
exposures: [{{name: board, type: dashboard, owner: {{name: finance}}, depends_on: ["ref('latest')"]}}]
unit_tests:
  - name: passes_on
    model: slow
    given: [{{input: "source('raw', 'gate')", format: sql, rows: select 1}}]
    expect: {{format: sql, rows: select 1 as id}}""",
}
NOT_OK = """select job_id from ops_jobs where status <> 'ok'
    union select node_name from ops_exposures where status <> 'ok' order by 1"""


def shop(new_project, **options):
    """The tenants differ in size and in columns."""
    own = {"+schema": TENANT}
    project = new_project(FILES, config={"models": {"shop": {"own": own}}, "data_tests": own}, **options)
    for tenant, rows in [("eu", 1000), ("us", 20), ("trial", 1)]:
        project.query(
            f"""create schema raw_{tenant}; create table raw_{tenant}.gate ();
            create table raw_{tenant}.orders as
            select generate_series(1, {rows}) as id, 1 as divisor, 0 as only_{tenant}"""
        )
    project.dbt("run", "--exclude", "package:shop").expect(0)
    return project


@pytest.fixture(scope="module")
def project(new_project):
    project = shop(new_project)
    run(project, "eu").expect(0)
    run(project, "us").expect(0)
    return project


def start(project, tenant, command="build -s package:shop", **env):
    env = {"TENANT": tenant, "JOB_ID": tenant} | env
    return project.start(*command.split(), "--target-path", f"target_{tenant}", env=env)


def run(*args, **env):
    return start(*args, **env).wait()


def change(project, tenant, values):
    project.query(f"update raw_{tenant}.orders set {values} where id in (1, -1)")


def test_a_pass_for_one_tenant_closes_only_the_failure_of_a_table_that_they_share(project):
    change(project, "eu", "divisor = 0")
    run(project, "eu").expect(1)
    change(project, "eu", "divisor = 1")

    run(project, "us").expect(0)
    assert project.reader(KINDS) == [("model_failed", ORDERS)]
    assert project.reader(NOT_OK) == [("board",), ("eu",)]

    run(project, "eu", "retry").expect(0)
    assert project.reader(NOT_OK) == []


def test_a_failure_and_its_rows_outlast_another_tenants_pass_during_its_command(project):
    rows = "select state from ops_row_issues"
    change(project, "us", "id = -1")
    with project.connect(project.dbt_role) as loader, loader.transaction():
        loader.execute("lock raw_us.gate")
        us = start(project, "us")
        while "FAIL 1" not in us.output and us.is_running:
            time.sleep(0.1)
        run(project, "eu").expect(0)
    us.wait().expect(1)
    run(project, "eu").expect(0)
    warehouse_ops(project, "import", project.path / "target_us/run_results.json")
    assert project.reader(KINDS) == [
        ("model_missing", "model.shop.latest@analytics_us:latest"),
        ("test_failed", "test.shop.positive@analytics_us:orders"),
    ]
    assert project.reader(rows) == [("active",)]

    change(project, "us", "id = 1")
    run(project, "us").expect(0)
    assert (project.reader(KINDS), project.reader(rows)) == ([], [("archived",)])


def test_the_next_tenant_of_a_job_run_is_no_retry(project):
    night = {"JOB_ID": "all", "JOB_RUN_ID": "tonight"}
    change(project, "us", "divisor = 0")
    run(project, "us", **night).expect(1)
    run(project, "eu", **night).expect(0)
    assert project.reader("select last_outcome from ops_jobs where job_id = 'all'") == [("failed",)]
    assert project.reader("select subject, title from ops_alerts") == [
        (US_ORDERS, "orders@analytics_us:orders failed to build")
    ]

    change(project, "us", "divisor = 1")
    run(project, "us", **night).expect(0)
    assert project.reader(KINDS) == []


def test_neither_an_import_nor_a_new_tenant_nor_a_wait_for_the_lock_closes_a_failure(project):
    change(project, "eu", "divisor = 0")
    run(project, "eu", "run -s orders", JOB_ID="all").expect(1)
    change(project, "eu", "divisor = 1")
    warehouse_ops(project, "import", project.path / "target_eu")

    with project.connect(project.dbt_role) as writer, writer.transaction():
        writer.execute("select ops__lock('1s')")
        us = start(project, "us", "run -s orders latest")
        while "START sql" not in us.output and us.is_running:
            time.sleep(0.1)
    us.wait().expect(0)
    project.write("models/shared.sql", FILES["models/shared.sql"] + " -- edited")
    run(project, "trial", "run -s orders", JOB_ID="all").expect(0)
    project.query("drop table analytics_trial.orders")
    run(project, "us", "run -s orders latest").expect(0)

    assert project.reader(KINDS) == [("model_failed", ORDERS)]
    assert ORDERS in warehouse_ops(project, "status", "--model", "orders", exits=1).stdout
    warehouse_ops(project, "status", "--model", "orders@analytics_us:orders", exits=0)

    run(project, "eu").expect(0)
    assert (
        project.reader("select from ops_alerts union all select from ops_exposures where status <> 'ok'")
        == []
    )


def test_each_tenant_has_its_own_unit_tests(project):
    ran = "select distinct test_id from ops_transform_tests where test_type = 'unit' order by 1"
    assert project.reader(ran) == [
        ("unit_test.shop.slow.passes_on",),
        ("unit_test.shop.slow.passes_on@analytics_us:slow",),
    ]


def test_a_tenants_view_is_missing_until_someone_accepts_that_it_has_left(project):
    run(project, "eu", "run -s orders").expect(0)
    run(project, "us").expect(0)
    [(alert, summary)] = project.reader("select issue_id, summary from ops_alerts")
    assert summary == "analytics_eu.latest was built, and no longer exists."

    project.operation("annotate", issue_id=alert, verdict="accepted").expect(0)
    assert project.reader(KINDS) == []
    run(project, "eu").expect(0)


def test_a_rename_in_the_code_ends_each_tenants_old_table(project):
    change(project, "us", "divisor = 0")
    run(project, "us").expect(1)
    change(project, "us", "divisor = 1")
    for name in ("own/orders", "shared"):
        path = f"models/{name}.sql"
        project.write(path, f"{{{{ config(alias='new_{name[-6:]}') }}}}{FILES[path]}")

    run(project, "eu").expect(0)
    run(project, "us").expect(0)

    assert project.reader(KINDS) == []
    assert project.reader(
        "select node_id from ops_resources where node_name in ('orders', 'shared') "
        "and resource_type = 'model' order by 1"
    ) == [
        (f"{ORDERS}@analytics_eu:new_orders",),
        (f"{ORDERS}@analytics_us:new_orders",),
        ("model.shop.shared",),
    ]


def test_taking_turns_is_no_change(project):
    assert (
        project.reader("select from ops_changes where change_kind not in ('added', 'code', 'config')") == []
    )
    most = "select count(*) from ops_changes group by node_id, change_kind order by 1 desc limit 1"
    assert project.reader(most) == [(2,)]  # The two edits of shared.


def test_under_elementary_a_retry_fixes_its_own_tenant(new_project):
    project = shop(new_project, elementary=True)
    change(project, "us", "id = -1")
    run(project, "eu").expect(0)
    run(project, "us").expect(1)
    run(project, "eu").expect(0)
    assert project.reader("select alert_kind from ops_alerts") == [("test_failed",)]

    project.query("update analytics_us.orders set id = 1")
    run(project, "us", "retry").expect(0)
    assert project.reader("select close_reason, is_flaky from ops_issues") == [("retried", True)]
