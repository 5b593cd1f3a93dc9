"""The built-in recorder, for a dbt role with no TEMPORARY privilege."""

import json

import pytest

from integration_tests.tests.watching import BUILD_PACKAGE

SCHEMA = """
models:
  - name: orders
    columns: [{name: id, data_tests: [not_null]}]
sources:
  - name: raw
    tables:
      - name: events
        config: {loaded_at_field: seen_at, freshness: {warn_after: {count: 1, period: hour}}}
"""
FILES = {
    "models/orders.sql": "{{ config(materialized='table') }} select 1 as id union all select 2",
    "models/ratio.sql": "{{ config(materialized='table') }} select 1 / divisor as ratio from raw.events",
    "models/report.sql": "select * from {{ ref('ratio') }}",
    "models/schema.yml": SCHEMA,
    "seeds/countries.csv": "code\nNL\n",
    "macros/gate.sql": "{% macro gate() %}select 1 / min(gate) from raw.events{% endmacro %}",
}


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project(
        FILES, config={"on-run-start": "{{ gate() }}", "flags": {"skip_nodes_if_on_run_start_fails": False}}
    )
    project.admin(f"revoke temporary on database {project.database.name} from public")
    project.query("""
        create schema raw;
        create table raw.events as select 0 as divisor, 1 as gate, now() - interval '2 hours' as seen_at
    """)
    return project


def latest(project):
    return project.reader("select node_name, status from ops_transform_nodes where is_latest_run order by 1")


def stored(project, table):
    """Changes with any write to the table."""
    return project.query(f"select xmin::text, ctid::text from {table} order by 1, 2")


def test_the_first_run_is_recorded_before_the_package_is_built(project):
    (note,) = project.dbt("build", "--exclude", "package:warehouse_ops").expect(1).ops_lines
    assert project.dbt(*BUILD_PACKAGE).expect(0).ops_lines == []

    assert "started a new history in schema analytics_ops" in note
    assert latest(project) == [
        ("countries", "success"),
        ("not_null_orders_id", "pass"),
        ("orders", "success"),
        ("ratio", "error"),
        ("report", "skipped"),
    ]
    assert project.reader("select invocations, failed_models, skipped_nodes from ops_transform_runs") == [
        (1, 1, 1)
    ]


@pytest.mark.parametrize(
    "command",
    [
        ("docs", "generate", "--select", "orders"),
        ("show", "--select", "orders"),
    ],
)
def test_a_command_that_builds_nothing_writes_nothing(project, command):
    tables = ["ops__run_invocations", "ops__node_results", "ops__running", "ops__projects", "ops__state"]
    before = [stored(project, table) for table in tables]

    assert project.dbt(*command).expect(0).ops_lines == []

    assert [stored(project, table) for table in tables] == before


def test_resources_are_written_only_when_they_change(project):
    before = stored(project, "ops__nodes")
    project.dbt("seed").expect(0)
    assert stored(project, "ops__nodes") == before

    project.write("models/schema.yml", SCHEMA.replace("name: orders", "name: orders\n    description: Sales"))
    project.dbt("test").expect(0)

    assert len(set(stored(project, "ops__nodes")) - set(before)) == 1
    assert project.reader("select node_name from ops_resources where description = 'Sales'") == [("orders",)]


def test_a_retry_after_fail_fast_is_the_final_attempt_of_the_same_run(project):
    job = {"DBT_JOB_ID": "nightly", "DBT_JOB_RUN_ID": "7"}
    project.dbt("run", "--select", "ratio+", "--fail-fast", env=job).expect(1)
    assert latest(project) == [("ratio", "error"), ("report", "skipped")]

    project.query("update raw.events set divisor = 1")
    assert project.dbt("retry", env=job).expect(0).ops_lines == []

    assert project.reader(
        "select job_id, job_run_id, invocations, outcome from ops_transform_runs where is_latest_run"
    ) == [("nightly", "7", 2, "ok")]
    assert project.query("select count(*) from ops__running") == [(0,)]


def test_source_freshness_is_recorded(project):
    assert project.dbt("source", "freshness").expect(0).ops_lines == []

    assert project.reader("select status, round(hours_since_load), is_late from ops_source_freshness") == [
        ("warn", 2, True)
    ]


def test_a_failed_hook_of_the_project_makes_a_failed_run(project):
    project.query("update raw.events set gate = 0")
    project.dbt("run", "--select", "orders", env={"JOB_ID": "gated"}).expect(1)
    project.query("update raw.events set gate = 1")

    assert project.reader("select outcome from ops_transform_runs where job_id = 'gated'") == [("failed",)]
    assert project.reader(
        "select error_kind from ops_transform_nodes where job_id = 'gated' and resource_type = 'operation' "
        "and outcome = 'failed'"
    ) == [("division_by_zero",)]


def test_job_variables_name_the_run_and_a_var_comes_first(project):
    env = {"JOB_ID": "lost", "JOB_RUN_ID": "", "DBT_CLOUD_RUN_ID": "12", "GITHUB_RUN_ID": "0"}

    project.dbt("run", "--select", "orders", env=env, vars={"job_id": 42}).expect(0)

    assert project.reader("select job_id, job_run_id from ops_transform_runs where is_latest_run") == [
        ("42", "12")
    ]


@pytest.mark.parametrize(
    ("env", "job"),
    [({"GITHUB_RUN_ID": "11"}, (None, "11")), ({"DBT_CLOUD_JOB_ID": "c", "JOB_ID": ""}, ("c", None))],
)
def test_the_first_variable_that_is_set_counts(project, env, job):
    query = "select ops__variable(%(report)s, 'job_id'), ops__variable(%(report)s, 'job_run_id')"

    assert project.query(query, {"report": json.dumps({"env": env})}) == [job]
