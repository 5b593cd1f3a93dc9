"""Old runs go, and the views keep saying what they said."""

import random

import pytest

from integration_tests.tests.history import ELEMENTARY, ago
from integration_tests.tests.watching import finding_names

pytest_plugins = ["integration_tests.tests.histories"]

ORDERS, USERS = "model.shop.orders", "model.shop.users"
UNIQUE = "test.shop.unique_orders_id.0123456789"
PASSING = {ORDERS: "success", USERS: "success", UNIQUE: "pass"}


def invocations(history):
    return history.column("select distinct invocation_id from ops_transform_nodes order by 1")


def prune(history, days):
    return history.operate("prune", days=days)


def test_a_dry_run_reports_what_the_real_one_then_deletes(history):
    history.invoke(ago(days=50), PASSING, id="old")
    history.invoke(ago(days=40), PASSING, id="old orphan", loses_invocation=True)
    history.invoke(ago(days=1), PASSING, id="recent")
    results = (
        f"{ELEMENTARY}.dbt_run_results"
        if history.recorder == "elementary"
        else "analytics_ops.ops__node_results"
    )

    rehearsal = history.project.operation("prune", days=30, dry_run=True).expect(0).output
    assert "would delete 2 runs" in rehearsal
    assert f"would delete 6 rows from {results}" in rehearsal
    assert invocations(history) == ["old", "old orphan", "recent"]

    assert f"deleted 6 rows from {results}" in history.project.operation("prune", days=30).expect(0).output
    assert invocations(history) == ["recent"]


def test_a_run_that_crosses_the_cutoff_stays_whole(history):
    history.invoke(ago(days=30, hours=2), PASSING, id="first task", job_id="j", job_run_id="long")
    history.invoke(ago(days=29, hours=22), {USERS: "success"}, id="last task", job_id="j", job_run_id="long")
    history.invoke(ago(days=1), PASSING, id="recent")
    prune(history, 30)
    assert invocations(history) == ["first task", "last task", "recent"]


def test_the_last_build_and_the_start_of_a_failure_are_spared(history):
    for days, status in [(90, "success"), (80, "success"), (70, "error"), (60, "error"), (1, "error")]:
        history.invoke(ago(days=days), {ORDERS: status}, id=f"{days} days")
    issue = history.read("select issue_id, opened_at from ops_issues")
    prune(history, 30)
    assert invocations(history) == ["1 days", "70 days", "80 days"]
    assert history.read("select issue_id, opened_at from ops_issues") == issue


@pytest.mark.parametrize("seed", range(4))
def test_no_issue_changes_whatever_the_history(history, seed):
    dice = random.Random(seed)
    nodes = [f"model.shop.m{n}" for n in range(3)]
    for days in range(60, 0, -2):
        for attempt in range(dice.choice([1, 1, 2])):
            statuses = ["success"] * 4 + ["error", "error", "skipped"]
            results = {node: dice.choice(statuses) for node in dice.sample(nodes, dice.randint(1, 3))}
            history.invoke(ago(days=days, minutes=-attempt), results, job_id="j", job_run_id=str(days))
    issues = "select issue_id, state, opened_at, closed_at, occurrences, is_recurring from ops_issues"
    builds = "select node_id, last_built_at from ops_model_performance order by 1"
    runs = "select run_id, invocations, nodes from ops_transform_runs"
    before = {query: history.read(query) for query in (issues, builds, runs)}

    prune(history, 9)

    must_stay = {row for row in before[issues] if row.state == "active" or row.closed_at > ago(days=9)}
    assert must_stay <= set(history.read(issues)) <= set(before[issues])
    assert history.read(builds) == before[builds]
    assert set(history.read(runs)) < set(before[runs])


@pytest.mark.parametrize("history", ["elementary"], indirect=True)
def test_elementarys_other_tables_follow_and_its_training_data_stays(history):
    history.invoke(ago(days=70), PASSING, id="older refresh", full_refresh=True)
    history.invoke(ago(days=60), PASSING, id="last refresh", full_refresh=True)
    history.invoke(ago(days=50), PASSING | {"source.shop.raw.orders": "pass"}, id="old")
    history.invoke(ago(days=1), PASSING | {"source.shop.raw.orders": "pass"}, id="recent")
    for invocation, days in [("old", 50), ("never recorded", 50), ("recent", 1)]:
        row = {"invocation_id": invocation, "test_unique_id": UNIQUE, "detected_at": ago(days=days)}
        history.insert("elementary_test_results", id=invocation, **row)
        history.insert("test_result_rows", elementary_test_results_id=invocation, **row)

    prune(history, 30)

    assert invocations(history) == ["last refresh", "recent"]
    for query in [
        f"select invocation_id from {ELEMENTARY}.elementary_test_results",
        f"select elementary_test_results_id from {ELEMENTARY}.test_result_rows",
        f"select invocation_id from {ELEMENTARY}.dbt_source_freshness_results",
    ]:
        assert history.execute(query).fetchall() == [("recent",)]


def test_an_interrupted_prune_leaves_whole_runs_and_finishes_next_time(builtin_history):
    history = builtin_history
    for hours in range(210):
        history.invoke(ago(days=40, hours=hours), PASSING, id=f"old {hours}")
    history.invoke(ago(days=1), PASSING, id="recent")

    with history.project.connect(history.project.dbt_role) as other, other.transaction():
        other.execute("select from ops__run_invocations where invocation_id = 'old 0' for update")
        stopped = history.project.operation("prune", days=30).expect(1)
    assert "lock timeout" in stopped.output
    assert history.read("select count(*), min(nodes) from ops_transform_runs") == [(11, 3)]
    assert history.column("select count(*) from ops_transform_nodes") == [33]

    prune(history, 30)
    assert invocations(history) == ["recent"]


def test_the_hook_prunes_only_when_asked_and_once_a_day(new_project):
    project = new_project({"models/orders.sql": "select 1 as id"})
    age = """
        update ops__runs
        set started_at = started_at - interval '40 days', completed_at = completed_at - interval '40 days'
    """
    runs = "select count(*) from ops_transform_runs"

    project.dbt("run").expect(0)
    project.query(age)
    project.dbt("run", "--select", "orders").expect(0)
    assert project.reader(runs) == [(2,)]

    project.configure(vars={"ops_retention_days": 30})
    assert project.dbt("run", "--select", "orders").expect(0).ops_lines == []
    assert project.reader(runs) == [(2,)]

    project.query(age)
    project.dbt("run", "--select", "orders").expect(0)
    assert project.reader(runs) == [(3,)]

    project.query("update ops__settings set pruned_at = null")
    with project.connect(project.dbt_role) as other, other.transaction():
        other.execute("select from ops__node_results for update")
        assert finding_names(project.dbt("run", "--select", "orders").expect(0)) == ["prune_failed"]

    assert "days cannot be" in project.operation("prune", days="soon").expect(1).output
    assert project.reader(runs) == [(4,)]
