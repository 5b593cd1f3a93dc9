"""ops_issues, and the annotate operation."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from integration_tests.tests.history import Node, Result, ago, database_error

pytest_plugins = ["integration_tests.tests.histories"]

ORDERS = "model.shop.orders"
CUSTOMERS = "model.shop.customers"
NOT_NULL = "test.shop.not_null_orders_id.0123456789"
SPEND = "source.shop.ads.spend"
ANNOTATION = "select workflow_status, assignee, note, ticket_url, version from ops_issues order by opened_at"


def nights(history, node_id, *statuses):
    """One run a night, up to last night. Returns their times."""
    times = [ago(days=len(statuses) - night) for night in range(len(statuses))]
    for time, status in zip(times, statuses, strict=True):
        history.invoke(time, {node_id: status})
    return times


def test_a_failure_opens_a_success_archives_and_another_failure_recurs(history):
    at = nights(history, ORDERS, "success", "error", "error", "success", "success", "error")

    assert history.read(
        """select state, opened_at, last_seen_at, closed_at, close_reason, occurrences, is_recurring, is_flaky
        from ops_issues order by opened_at"""
    ) == [
        ("archived", at[1], at[2], at[3], "passed", 2, False, False),
        ("active", at[5], at[5], None, None, 1, True, False),
    ]
    assert history.column("select count(distinct issue_id) from ops_issues") == [2]


def test_tests_and_sources_open_issues_and_a_warning_that_worsens_is_one(history):
    nights(history, NOT_NULL, "warn", "fail")
    nights(history, SPEND, "runtime error", "error", "warn")
    nights(history, ORDERS, "success", "no-op", "postponed", "reused")

    assert history.read("select resource_type, state, outcome, occurrences from ops_issues order by 1") == [
        ("source", "active", "warn", 3),
        ("test", "active", "failed", 2),
    ]


def test_a_skip_an_unknown_status_and_a_run_of_other_nodes_close_nothing(history):
    at = nights(history, ORDERS, "error", "skipped", "error", "postponed", "skipped")
    history.invoke(ago(hours=1), {CUSTOMERS: "success"})

    assert history.read("select state, opened_at, last_seen_at, occurrences from ops_issues") == [
        ("active", at[0], at[2], 2)
    ]


def test_an_issue_shows_its_latest_error(history):
    errors = [
        Result("error", message=database_error(line)) for line in ("deadlock detected", "division by zero")
    ]
    nights(history, ORDERS, *errors, "success", *reversed(errors))

    assert history.column("select error_kind from ops_issues order by opened_at") == [
        "division_by_zero",
        "deadlock",
    ]


def test_a_failure_that_a_retry_fixed_is_archived_as_retried_and_makes_the_node_flaky(history):
    for minutes, status in [(90, "error"), (80, "error"), (70, "success")]:
        history.invoke(ago(minutes=minutes), {ORDERS: status}, job_run_id="monday")
    assert history.read("select state, close_reason, occurrences from ops_issues") == [
        ("archived", "retried", 1)
    ]

    for minutes in (20, 10):
        history.invoke(ago(minutes=minutes), {ORDERS: "error"}, job_run_id="tuesday")
    active = "select occurrences, is_flaky, is_recurring from ops_issues where state = 'active'"
    assert history.read(active) == [(1, True, False)]


def test_a_retry_that_passes_closes_the_issue_of_an_earlier_run(history):
    [first] = nights(history, ORDERS, "error")
    history.invoke(ago(hours=2), {ORDERS: "error"}, job_run_id="today")
    history.invoke(fixed := ago(hours=1), {ORDERS: "success"}, job_run_id="today")

    assert history.read("select state, opened_at, closed_at from ops_issues") == [("archived", first, fixed)]


def test_three_recoveries_in_a_month_are_flaky(history):
    nights(history, ORDERS, *["error", "success"] * 3)
    nights(history, CUSTOMERS, "error", *["success"] * 31, *["error", "success"] * 2)

    assert history.read("select distinct node_name, is_flaky from ops_issues order by 1") == [
        ("customers", False),
        ("orders", True),
    ]


def test_a_removed_node_closes_as_removed_and_reopens_if_it_comes_back(history):
    history.catalog(Node(ORDERS), Node(CUSTOMERS))
    nights(history, ORDERS, "error")

    history.catalog(Node(CUSTOMERS))
    assert history.read("select state, close_reason, closed_at > last_seen_at from ops_issues") == [
        ("archived", "removed", True)
    ]
    assert history.read("select * from ops_alerts") == []

    history.catalog(Node(ORDERS), Node(CUSTOMERS))
    assert history.column("select state from ops_issues") == ["active"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        pytest.param(Node(ORDERS), Node(ORDERS, materialization="ephemeral"), id="a model made ephemeral"),
        pytest.param(Node(SPEND, error_after_hours=1), Node(SPEND), id="a source that lost its threshold"),
    ],
)
def test_a_node_that_dbt_will_never_run_again_closes_as_removed(history, before, after):
    history.catalog(before)
    nights(history, before.id, "error")
    history.catalog(after)

    assert history.read("select state, close_reason from ops_issues") == [("archived", "removed")]
    assert history.read("select * from ops_alerts") == []


def test_a_node_that_no_catalog_has_listed_yet_is_not_removed(history):
    history.catalog(Node(CUSTOMERS))
    history.invoke(ago(seconds=-2), {ORDERS: "error"})
    history.invoke(ago(hours=1), {"model.billing.invoices": "error"}, project="billing")

    assert history.column("select state from ops_issues") == ["active", "active"]


def test_a_snoozed_test_returns_when_it_finds_over_twice_the_rows(builtin_history):
    history = builtin_history
    history.invoke(ago(hours=3), {NOT_NULL: Result("fail", failures=12)})
    history.annotate(history.column("select issue_id from ops_alerts"), snoozed_until=str(ago(days=-1)))

    for hours, failures, alerts in [(2, 24, 0), (1, 25, 1)]:
        history.invoke(ago(hours=hours), {NOT_NULL: Result("fail", failures=failures)})
        assert history.column("select count(*) from ops_alerts") == [alerts]


def test_retiring_a_renamed_project_closes_its_issues(builtin_history):
    history = builtin_history
    history.catalog(Node(ORDERS))
    nights(history, ORDERS, "error")
    history.execute("select ops__retire_project('shop')")

    assert history.read("select state, close_reason from ops_issues") == [("archived", "removed")]
    assert history.read("select * from ops_resources") == []


def test_an_issue_keeps_its_id_while_it_lasts_and_once_it_is_archived(history):
    history.invoke(ago(hours=3), {ORDERS: "error"})
    opened = history.column("select issue_id from ops_issues")

    for hours, status in [(2, "error"), (1, "success")]:
        history.invoke(ago(hours=hours), {ORDERS: status})
        assert history.column("select issue_id from ops_issues") == opened


def test_an_issue_has_the_owner_of_its_node(history):
    history.catalog(
        Node(ORDERS, owner="finance"), Node(NOT_NULL, [ORDERS], owner="finance", test_type="not_null")
    )
    history.invoke(ago(hours=1), {ORDERS: "error", NOT_NULL: "fail", "model.billing.invoices": "error"})

    assert history.column("select owner from ops_issues order by opened_at") == ["finance", "finance", None]


def test_an_annotation_stays_text_and_survives_later_runs_and_a_rebuild(builtin_history):
    history = builtin_history
    history.invoke(ago(hours=4), {ORDERS: "error"})
    [issue] = history.column("select issue_id from ops_issues")
    note = "it's \"$$\" $json$ \\n {{ 1 + 1 }} {% raw %}\n%s größe'); --"
    first = {
        "workflow_status": "investigating",
        "assignee": "finance",
        "ticket_url": "https://tickets.test/7",
    }

    history.project.operation("annotate", issue_id=issue, version=0, **first).expect(0)
    done = history.project.operation("annotate", issue_id=issue, note=note + "\0", assignee="").expect(0)
    for hours, status in [(3, "error"), (2, "success"), (1, "error")]:
        history.invoke(ago(hours=hours), {ORDERS: status})
    history.project.dbt("run", "--full-refresh", "--select", "ops_issues").expect(0)

    assert "version 2" in done.ops_lines[0]
    assert history.read(ANNOTATION) == [
        ("investigating", None, note, "https://tickets.test/7", 2),
        (None, None, None, None, 0),
    ]
    log = history.read("select version, detail, actor from ops_issue_events where version > 0 order by 1")
    assert [(version, actor) for version, _, actor in log] == [(n, history.project.dbt_role) for n in (1, 2)]
    assert "assignee: finance" in log[0].detail and "assignee: (cleared)" in log[1].detail


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"issue_id": "issue-unheard-of", "note": "x"}, 'issue_id cannot be "issue-unheard-of"'),
        ({"note": "x", "version": 4}, "conflict"),
        ({"note": "x", "version": "latest"}, 'version cannot be "latest"'),
        ({"ticket_url": "javascript:void(0)"}, "ticket_url cannot be"),
        ({"asignee": "finance"}, 'cannot be "asignee"'),
        ({"verdict": "maybe"}, "It accepts true_positive, false_positive, accepted"),
        ({"priority": 1}, "priority cannot be 1"),
        ({"snoozed_until": "2001-01-01"}, "a time in the future"),
        ({"snoozed_until": "01/02/2090"}, "a time in the future"),
        ({}, "annotate needs one of"),
    ],
)
def test_a_wrong_annotation_is_refused_and_changes_nothing(builtin_history, arguments, complaint):
    history = builtin_history
    nights(history, ORDERS, "error")
    [issue] = history.column("select issue_id from ops_issues")

    with pytest.raises(psycopg.Error, match=complaint):
        history.annotate(**{"issue_id": issue} | arguments)

    assert history.read(ANNOTATION) == [(None, None, None, None, 0)]


def test_an_archived_issue_can_be_annotated_and_a_repeat_is_no_new_version(history):
    nights(history, ORDERS, "error", "success")
    [issue] = history.column("select issue_id from ops_issues")

    assert [history.annotate(issue, note=note)[issue] for note in ("disk", "disk", "full disk")] == [1, 1, 2]
    assert history.read(ANNOTATION) == [(None, None, "full disk", None, 2)]


def test_of_two_who_annotate_the_same_version_at_once_the_second_gets_a_conflict(builtin_history):
    history = builtin_history
    nights(history, ORDERS, "error")
    [issue] = history.column("select issue_id from ops_issues")
    change = """select ops__annotate(jsonb_build_object(
        'issue_id', %s::text, 'version', 0, 'changes', '{"assignee": "marketing"}'::jsonb))"""

    with ThreadPoolExecutor() as pool, history.writer.transaction():
        history.annotate(issue, version=0, assignee="finance")
        second = pool.submit(history.project.query, change, [issue])
        while not second.done() and not history.read("select 1 from pg_locks where not granted"):
            pass

    with pytest.raises(psycopg.Error, match="conflict"):
        second.result()
    assert history.read(ANNOTATION) == [(None, "finance", None, None, 1)]
