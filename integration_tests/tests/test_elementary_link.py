"""What elementary commits reaches the store, by the trigger or by `sync`, and never at elementary's cost."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from integration_tests.harness import load_recording
from integration_tests.tests.history import ELEMENTARY, History, Node, ago
from integration_tests.tests.watching import BUILD_PACKAGE, finding_names, findings, open_transaction

pytest_plugins = ["integration_tests.tests.histories"]

ORDERS = "model.shop.orders"
KINDS = "select alert_kind from ops_alerts order by 1"
RUNS = "select count(*) from ops_transform_runs"
TEXT = st.none() | st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=30)
TIMES = TEXT | st.from_regex(r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}Z", fullmatch=True)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(TIMES, TEXT, TEXT)
def test_no_row_fails_an_insert(elementary_history, time, name, key):
    history = elementary_history
    times = dict.fromkeys(["execute_started_at", "generated_at", "run_started_at", "max_loaded_at"], time)
    count = f"select count(*) from {ELEMENTARY}.dbt_run_results"
    (before,) = history.execute(count).fetchone()
    for table in ("dbt_run_results", "dbt_invocations", "dbt_source_freshness_results", "dbt_models"):
        history.insert(table, unique_id=name, invocation_id=key, job_run_id=name, status="error", **times)

    assert history.execute(count).fetchone() == (before + 1,)


def test_behind_a_lock_the_insert_goes_through_and_the_failure_shows_late(elementary_history):
    history, project = elementary_history, elementary_history.project
    with open_transaction(project, project.dbt_role, "select ops__lock('1s')"):
        history.invoke(ago(hours=2), {ORDERS: "error"})
    assert history.column(KINDS) == ["history_behind"]

    history.invoke(ago(hours=1), {"model.shop.other": "success"})
    assert history.column(KINDS) == ["model_failed"]


def test_what_not_even_the_inbox_took_is_an_alert_until_sync(elementary_history):
    history, project = elementary_history, elementary_history.project
    with open_transaction(project, project.dbt_role, "lock table ops__inbox"):
        history.invoke(ago(hours=2), {ORDERS: "error"})
    assert history.column(KINDS) == ["history_behind"]
    with pytest.raises(AssertionError, match="not taken in"):
        history.operate("prune", days=0.01)

    history.operate("sync")
    assert history.column(KINDS) == ["model_failed"]


def test_an_insert_goes_through_while_the_packages_schema_has_another_name(elementary_history):
    project = elementary_history.project
    with project.connect(project.dbt_role) as connection, connection.transaction(force_rollback=True):
        connection.execute("alter schema analytics_ops rename to monitoring")
        for table in ("dbt_run_results", "dbt_invocations", "dbt_models"):
            assert connection.execute(f"insert into {ELEMENTARY}.{table} default values").rowcount == 1


def test_a_unit_test_is_gone_when_its_job_builds_the_model_without_it(elementary_history):
    history, unit = elementary_history, "unit_test.shop.orders.adds_tax"
    history.catalog(Node(ORDERS))
    history.invoke(ago(hours=3), {unit: "fail", ORDERS: "skipped"}, job_id="nightly")
    history.invoke(ago(hours=2), {ORDERS: "success"}, job_id="hotfix")
    assert history.column(KINDS) == ["test_failed"]

    history.invoke(ago(hours=1), {ORDERS: "success"}, job_id="nightly")
    assert history.column("select close_reason from ops_issues where node_id = %s", [unit]) == ["removed"]


def test_a_long_history_is_taken_in_by_steps_and_a_stopped_sync_goes_on(elementary_history):
    history = elementary_history
    history.execute(
        f"""alter table {ELEMENTARY}.dbt_run_results disable trigger user, set (fillfactor = 10);
        insert into {ELEMENTARY}.dbt_run_results
            (invocation_id, unique_id, status, generated_at, compiled_code)
        select 'i' || n / 100, 'model.shop.m' || n % 100, 'success', now()::text, repeat('x', 500)
        from generate_series(0, 6999) as n;
        alter table {ELEMENTARY}.dbt_run_results enable trigger user, reset (fillfactor)"""
    )
    context = {"project_name": "monitor", "target": ["analytics", "dev"], "arguments": {}}

    assert history.call("sync", context)["lines"] == ["taking in the history of elementary: 50%"]
    assert 0 < history.column(RUNS)[0] < 70
    assert history.column(KINDS) == ["history_behind"]

    assert history.operate("sync")[0] == "taking in the history of elementary: 100%"
    assert history.read("select count(*), min(nodes) from ops_transform_runs") == [(70, 100)]
    assert history.column(KINDS) == []
    history.execute(f"delete from {ELEMENTARY}.dbt_run_results")
    history.execute(f"vacuum {ELEMENTARY}.dbt_run_results")


def test_another_roles_tables_need_sync_until_it_grants_the_trigger(new_project):
    project = new_project({}, vars={"ops_elementary_schema": ELEMENTARY})
    load_recording(project, ELEMENTARY)
    project.admin(f"reassign owned by {project.dbt_role} to {project.server.admin}")
    (finding,) = findings(project.dbt(*BUILD_PACKAGE).expect(0))
    assert finding.cause == "the dbt role cannot read elementary's tables"
    assert project.reader(KINDS) == [("history_behind",)]

    project.admin(finding.fix.replace(", trigger", ""))
    with project.connect(project.server.admin) as theirs, project.connect(project.reader_role) as reader:
        history = History(project, "elementary", theirs, reader)
        project.operation("sync").expect(0)
        assert (history.column(RUNS), "history_behind" in history.column(KINDS)) == ([3], False)

        history.invoke(ago(minutes=2), {ORDERS: "error"})
        assert (history.column(RUNS), "history_behind" in history.column(KINDS)) == ([3], True)

        project.admin(finding.fix)
        # pg_dump holds this lock for as long as it runs.
        with open_transaction(project, project.server.admin, f"select from {ELEMENTARY}.dbt_run_results"):
            assert finding_names(project.dbt("run", "--select", "ops_loads").expect(0)) == []
        history.invoke(ago(minutes=1), {ORDERS: "success"})
        assert (history.column(RUNS), "history_behind" in history.column(KINDS)) == ([5], False)
