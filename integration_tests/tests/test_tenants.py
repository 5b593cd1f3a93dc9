"""One model, and a var that names its table. Each test ends with every tenant healthy."""

import pytest

from integration_tests.tests.chain import KINDS

ORDERS, LATEST = "model.shop.orders", "model.shop.latest"
FILES = {
    "models/orders.sql": """{{ config(materialized='table', alias='orders_' ~ var('tenant')) }}
        select id / divisor as id from raw.orders where tenant = '{{ var("tenant") }}'""",
    "models/latest.sql": "{{ config(alias='latest_' ~ var('tenant')) }} select id from {{ ref('orders') }}",
    "models/shared.sql": "{{ config(materialized='table') }} select 1 / min(divisor) as id from raw.orders",
    "tests/positive.sql": """{{ config(store_failures=true, meta={'ops': {'key': ['id']} }) }}
        select id from {{ ref('orders') }} where id < 0""",
}


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project(FILES, vars={"tenant": "eu"})
    project.query(
        """create schema raw;
        create table raw.orders as select 1 as id, 1 as divisor, unnest('{eu, us}'::text[]) as tenant"""
    )
    project.dbt("build", vars={"tenant": "eu"}).expect(0)
    return project


def run(project, tenant, command="build -s package:shop", **env):
    return project.dbt(*command.split(), vars={"tenant": tenant}, env=env)


def set_eu(project, values):
    project.query(f"update raw.orders set {values} where tenant = 'eu'")


def test_a_pass_for_one_tenant_closes_only_the_failure_of_a_table_that_they_share(project):
    night = {"JOB_ID": "tenants", "JOB_RUN_ID": "tonight"}
    set_eu(project, "divisor = 0")
    run(project, "eu", **night).expect(1)
    alert = project.reader("select issue_id from ops_alerts where node_id = %s", [ORDERS])
    set_eu(project, "divisor = 1")

    run(project, "us", **night).expect(0)
    assert project.reader("select issue_id from ops_alerts") == alert
    assert project.reader("select last_outcome from ops_jobs where job_id = 'tenants'") == [("failed",)]

    run(project, "eu", "run -s orders", **night).expect(0)
    assert project.reader(KINDS) == [("model_not_rebuilt", LATEST)]

    run(project, "eu", **night).expect(0)
    assert project.reader(KINDS) == []


def test_a_failed_test_and_its_rows_stay_open_until_that_tenant_passes(project):
    rows = "select state from ops_row_issues"
    set_eu(project, "id = -1")
    run(project, "eu").expect(1)
    run(project, "us").expect(0)
    assert project.reader("select alert_kind from ops_alerts") == [("test_failed",)]
    assert project.reader(rows) == [("active",)]

    set_eu(project, "id = 1")
    run(project, "eu").expect(0)
    assert (project.reader(KINDS), project.reader(rows)) == ([], [("archived",)])


def test_the_table_of_a_tenant_that_is_gone_is_missing_until_someone_accepts_that(project):
    project.query("drop view analytics.latest_eu")
    run(project, "us").expect(0)
    [(alert, summary)] = project.reader("select issue_id, summary from ops_alerts")
    assert summary == "analytics.latest_eu was built, and no longer exists."

    project.operation("annotate", issue_id=alert, verdict="accepted").expect(0)
    assert project.reader(KINDS) == []


def test_a_table_that_the_code_renames_takes_its_failure_along(project):
    set_eu(project, "divisor = 0")
    run(project, "us", "run -s shared").expect(1)
    set_eu(project, "divisor = 1")

    project.write("models/shared.sql", "{{ config(alias='renamed') }} select 1 as id")
    run(project, "us", "run -s shared").expect(0)
    assert project.reader(KINDS) == []
