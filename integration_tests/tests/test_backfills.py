"""An issue keeps its ID and its annotation, in whatever order its history arrives."""

import psycopg
import pytest

from integration_tests.tests.history import Node, Result, ago

pytest_plugins = ["integration_tests.tests.histories"]

ORDERS, REPORT = "model.shop.orders", "model.shop.report"
SPELLS = """select opened_at, last_seen_at, closed_at, close_reason, occurrences, note from ops_issues
    where merged_into is null and node_id is not null order by opened_at"""
ACTIVE = "select issue_id from ops_alerts where node_id is not null"


@pytest.fixture
def day():
    """The last ten nights, oldest first."""
    return [ago(days=10 - number) for number in range(10)]


def test_an_older_failure_moves_the_start_of_an_issue_and_nothing_else(history, day):
    history.invoke(day[5], {ORDERS: "error"})
    [issue] = history.column(ACTIVE)
    history.annotate(issue, note="on it")

    history.invoke(day[4], {ORDERS: "error"})

    assert history.column(ACTIVE) == [issue]
    assert history.read(SPELLS) == [(day[4], day[5], None, None, 2, "on it")]


def test_a_late_pass_cuts_an_issue_and_the_part_that_is_open_keeps_the_id(history, day):
    for night in (1, 2, 4, 5, 6):
        history.invoke(day[night], {ORDERS: "error"})
    [issue] = history.column(ACTIVE)
    history.annotate(issue, note="on it")

    history.invoke(day[3], {ORDERS: "success"})

    assert history.column(ACTIVE) == [issue]
    assert history.read(SPELLS) == [
        (day[1], day[2], day[3], "passed", 2, None),
        (day[4], day[6], None, None, 3, "on it"),
    ]


def test_two_issues_join_when_the_pass_between_them_turns_out_to_be_empty(elementary_history, day):
    history = elementary_history
    history.invoke(day[1], {ORDERS: "error"})
    empty = history.invoke(day[2], {ORDERS: "success"})
    history.invoke(day[3], {ORDERS: "error"})
    first, second = history.column("select issue_id from ops_issues order by opened_at")
    history.annotate(first, note="the load was late", assignee="finance")
    history.annotate(second, note="not the load")

    history.invoke(day[2], {ORDERS: "success"}, id=empty, is_empty=True)

    assert history.read(SPELLS) == [(day[1], day[3], None, None, 2, "the load was late\nnot the load")]
    assert history.read(
        "select issue_id, close_reason, merged_into, is_recurring from ops_issues order by state"
    ) == [
        (second, None, None, False),
        (first, "merged", second, False),
    ]
    with pytest.raises(psycopg.Error, match="conflict"):
        history.annotate(first, version=1, note="over both")
    history.annotate(first, workflow_status="fixing")
    assert history.read("select issue_id, assignee, workflow_status from ops_alerts") == [
        (second, "finance", "fixing")
    ]


def test_a_build_that_turns_out_to_be_empty_leaves_a_skipped_model_waiting(elementary_history, day):
    history = elementary_history
    history.catalog(Node(ORDERS), Node(REPORT, [ORDERS]))
    history.invoke(day[1], {REPORT: Result(seconds=0)})
    history.invoke(day[2], {ORDERS: "error", REPORT: "skipped"})
    history.invoke(day[3], {ORDERS: "success"}, job_id="repair")
    empty = history.invoke(day[4], {REPORT: "success"}, job_id="smoke")

    history.invoke(day[4], {REPORT: "success"}, job_id="smoke", id=empty, is_empty=True)

    assert history.read("select alert_kind, subject from ops_alerts") == [("model_not_rebuilt", REPORT)]
    assert history.column("select last_built_at from ops_resources where node_id = %s", [REPORT]) == [day[1]]


def test_a_build_that_turns_out_to_be_empty_is_no_drop_in_rows(elementary_history):
    history = elementary_history
    for days in range(5, 0, -1):
        history.invoke(ago(days=days), {ORDERS: Result(rows=1000)})
    empty = history.invoke(at := ago(hours=1), {ORDERS: Result(rows=0)})
    assert history.column("select alert_kind from ops_alerts") == ["model_emptier"]

    history.invoke(at, {ORDERS: Result(rows=0)}, id=empty, is_empty=True)

    assert history.column("select alert_kind from ops_alerts") == []


def test_a_failure_after_a_removal_brings_the_node_back_though_a_later_skip_came_first(builtin_history, day):
    history = builtin_history
    history.catalog(Node(ORDERS), Node(REPORT), at=day[0])
    history.catalog(Node(ORDERS), at=day[1])
    history.invoke(day[3], {REPORT: "skipped"}, job_id="old branch")

    history.invoke(day[2], {REPORT: "error"}, job_id="old branch")

    assert history.read("select alert_kind, subject from ops_alerts") == [("model_failed", REPORT)]


@pytest.mark.parametrize("again", [[0, 1, 2, 3, 4, 5, 6], [6, 5, 4, 3, 2, 1, 0], [0], [4]], ids=str)
def test_importing_what_was_pruned_changes_no_issue_and_no_total(builtin_history, day, again):
    history = builtin_history
    statuses = [
        "error",
        "success",
        "success",
        "error",
        "error",
        "error",
        "error",
        "error",
        "success",
        "success",
    ]
    for night, status in enumerate(statuses):
        history.invoke(day[night], {ORDERS: status}, id=f"night {night}")
    history.operate("prune", days=3.5)
    [issue] = history.column("select issue_id from ops_issues")

    for night in again:
        history.invoke(day[night], {ORDERS: statuses[night]}, id=f"night {night}")

    assert history.read("select issue_id, opened_at, occurrences from ops_issues") == [(issue, day[3], 5)]
    assert history.read("select sum(builds), sum(failures) from ops_daily_nodes") == [(10, 6)]
    assert history.column("select count(*) from ops_transform_runs") == [len({3, 7, 8, 9, *again})]


def test_a_failure_from_before_what_was_pruned_is_no_alert(builtin_history, day):
    history = builtin_history
    history.invoke(day[1], {ORDERS: "error", REPORT: "success"})  # It stays, as the last build of the report.
    history.invoke(day[2], {ORDERS: "success"})
    history.operate("prune", days=2)

    history.invoke(day[0], {ORDERS: "error"})

    assert history.read(SPELLS) == [(day[0], day[1], day[2], "passed", 2, None)]
