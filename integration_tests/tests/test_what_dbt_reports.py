"""Days on which real dbt's results mislead. Rows in raw.broken say what fails, so no day needs a parse."""

from importlib.metadata import version

import pytest


def model(kind, name, *parents, config=""):
    refs = "".join(f", {{{{ ref('{parent}') }}}} as {parent}" for parent in parents)
    check = f"select 1 / (1 - count(*)) as id from raw.broken where name = '{name}'"
    select = f"select 1 as id from (select) as one{refs}"
    if kind == "ephemeral":
        return f"{{{{ config(materialized='{kind}') }}}} {{% do run_query({check!r}) %}} {select}"
    return f"{{{{ config(materialized='{kind}', pre_hook={check!r}{config}) }}}} {select}"


FILES = {
    "models/base.sql": model("table", "base"),
    "models/inlined.sql": model("ephemeral", "inlined", "base"),
    "models/mart.sql": model("table", "mart", "inlined"),
    "models/report.sql": model("table", "report", "mart"),
    "models/glass.sql": model("view", "glass", "base"),
    "models/slow.sql": """select id from {{ ref('glass') }},
        pg_sleep((select count(*) * 20 from raw.broken where name = 'slow'))""",
    "models/lenient.sql": model("table", "lenient", config=", on_error='continue'"),
    "models/beyond.sql": model("table", "beyond", "lenient", "report"),
    "models/shop.yml": """
models: [{name: glass, columns: [{name: id, data_tests: [unique]}]}]
exposures: [{name: board, type: dashboard, owner: {name: bi}, depends_on: ["ref('inlined')"]}]
unit_tests:
  - name: passes_on
    model: slow
    given: [{input: "ref('glass')", rows: [{id: 1}]}]
    expect: {rows: [{id: 1}]}
""",
}
ALERTS = """select alert_kind, split_part(node_id, '.', 3), skipped_nodes
    from ops_alerts order by 2"""


def shop(new_project, **options):
    project = new_project(FILES, **options)
    project.query("create schema raw; create table raw.broken (name text)")
    project.dbt("build", env={"JOB_ID": "first"}).expect(0)
    return project


@pytest.fixture(scope="module")
def project(new_project):
    return shop(new_project)


def play(project, broken, command, job):
    project.query("delete from raw.broken")
    project.query("insert into raw.broken select unnest(%s::text[])", [broken.split()])
    project.dbt(*command.split(), "--exclude", "package:warehouse_ops", env={"JOB_ID": job})
    return project.reader(ALERTS)


@pytest.fixture
def day(project, request):
    """Runs a command as a job of the test's own, and returns the alerts. A good build then ends them all."""
    yield lambda broken, command: play(project, broken, command, request.node.name)
    assert play(project, "", "build", request.node.name) == []


def test_a_skipped_ephemeral_model_fails_nothing(day):
    assert day("base", "build -s base inlined+") == [("model_failed", "base", 4)]


def test_under_elementary_neither(new_project):
    project = shop(new_project, elementary=True)

    assert play(project, "base", "build -s base inlined+", "nightly") == [("model_failed", "base", 4)]


@pytest.mark.parametrize("command", ["run", "build"])
def test_a_broken_ephemeral_model_is_one_alert_on_what_reads_it(project, day, command):
    assert day("inlined", f"{command} -s inlined+") == [("model_failed", "mart", 2)]
    assert project.reader("select status, reason from ops_exposures") == [("error", "mart failed to build")]


def test_the_dropped_error_of_an_ephemeral_model_is_a_failed_run(project, day):
    assert day("inlined", "run --fail-fast -s inlined+") == [("run_failed", None, None)]
    assert project.reader("select status from ops_resources where node_name = 'report'") == [("error",)]


@pytest.mark.parametrize("elementary", [False, True])
def test_fail_fast_cuts_off_a_unit_test_that_did_not_fail(new_project, elementary):
    project = shop(new_project, elementary=elementary)
    late = "select 1 / (1 - (select count(*) from raw.broken)) from pg_sleep(2)"
    project.write("models/late.sql", "{{ config(materialized='table') }} " + late)
    assert play(project, "slow", "build --fail-fast -s slow late", "nightly") == [("model_failed", "late", 0)]
    (project.path / "models/late.sql").unlink()
    assert play(project, "", "build", "nightly") == []


@pytest.mark.parametrize(
    ("broken", "command", "kind"),
    [("glass", "run -s base glass", "model_failed"), ("", "run -s base", "model_missing")],
)
def test_tests_that_only_lack_a_table_are_no_alerts_and_not_ok(project, day, broken, command, kind):
    day(broken, command)

    assert [alert[:2] for alert in day("", "test")] == [(kind, "glass"), ("model_missing", "slow")]
    tests = "select status from ops_resources where node_id ~ '^(unit_)?test[.]shop'"
    assert project.reader(tests) == [("error",)] * 2


@pytest.mark.skipif(version("dbt-core") < "1.12", reason="on_error came with dbt 1.12")
def test_a_model_that_lets_others_run_holds_nothing_back(day):
    assert day("lenient report", "run -s lenient report beyond") == [
        ("model_failed", "lenient", 0),
        ("model_failed", "report", 1),
    ]
