"""ops_row_issues: each failing row of a tracked test is an issue."""

import re
from itertools import product

import psycopg
import pytest

from integration_tests.tests.history import Node, ago
from warehouse_ops.issues import SORTS, UNSET, Queue

pytest_plugins = ["integration_tests.tests.histories"]

TEST = "test.shop.negative_orders"
STATES = "select state, occurrences, is_recurring from ops_row_issues order by opened_at, state"
COUNTS = "select state, count(*) from ops_row_issues where node_id ~ 'negative' group by 1 order by 1"


@pytest.fixture
def history(builtin_history):
    """Rows are captured in the same way under either recorder."""
    builtin_history.execute(
        "create schema audit; create table audit.failures (id text, region text, note text)"
    )
    return builtin_history


def capture(history, hours_ago, rows, *, test=TEST, limit=None, run=None, status=None, **ops):
    """A test stores these rows, each an id or an (id, region), and the hook captures them."""
    history.execute("delete from audit.failures")
    for row in rows:
        key = row if isinstance(row, tuple) else (row, "eu")
        history.execute("insert into audit.failures values (%s, %s, random()::text)", key)
    status, at = status or ("fail" if rows else "pass"), ago(hours=hours_ago)
    invocation = {"invocation_id": history.invoke(at, {test: status}, job_run_id=run), "completed_at": at}
    stored = {"test_id": test, "place": ["audit", "failures"], "is_stored": True, "row_limit": limit}
    tests = [stored | {"status": status, "ops": {"key": ["id", "region"]} | ops}]
    assert history.call("capture_rows", {"invocation": invocation, "tests": tests}) == []


def test_each_row_opens_closes_and_recurs_by_itself(history):
    for hours, rows in [(4, ["a", "b", "b"]), (3, ["a"]), (2, ["a", "b"])]:
        capture(history, hours, rows)

    assert history.read(STATES) == [("active", 3, False), ("archived", 1, False), ("active", 1, True)]
    assert history.read("select count(distinct issue_id), count(distinct row_key) from ops_row_issues") == [
        (3, 2)
    ]


def test_keys_that_only_look_alike_differ_and_each_depends_on_the_test_and_the_secret(history):
    keys = [("a,b", "c"), ("a", "b,c"), ("a", None), ("a", ""), (None, "a"), (None, None)]
    capture(history, 1, keys)
    capture(history, 1, keys, test="test.shop.another")
    before = set(history.column("select row_key from ops_row_issues"))
    history.execute("update ops__secret set inner_key = sha256(inner_key)")
    capture(history, 0, keys)

    assert len(before) == 12
    assert history.column("select count(distinct row_key) from ops_row_issues") == [18]
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        history.read("select from ops__secret")


def test_a_result_that_was_cut_off_archives_nothing(history):
    capture(history, 3, ["a", "b"], limit=2)
    capture(history, 2, ["c", "c"], limit=2)
    assert history.read(COUNTS) == [("active", 3)]
    assert history.column("select is_limit_reached from ops_issues") == [True]

    capture(history, 1, ["c"], limit=2)
    assert history.read(COUNTS) == [("active", 1), ("archived", 2)]


def test_a_row_that_a_retry_fixed_is_archived_as_retried_and_is_flaky(history):
    capture(history, 4, ["a"], run="monday")
    capture(history, 3, [], run="monday")
    assert history.column("select close_reason from ops_row_issues") == ["retried"]

    capture(history, 2, ["a"], run="tuesday")
    capture(history, 1, ["a"], run="tuesday")
    active = "select occurrences, is_recurring, is_flaky from ops_row_issues where state = 'active'"
    assert history.read(active) == [(1, False, True)]


def test_a_row_that_still_fails_is_not_written_again(history):
    versions = "select xmin::text, ctid::text from ops__failed_rows"
    capture(history, 4, ["a"])
    before = history.execute(versions).fetchall()
    capture(history, 0, ["a"])

    assert history.execute(versions).fetchall() == before
    assert history.read("select occurrences, last_seen_at > opened_at from ops_row_issues") == [(2, True)]


def test_a_test_that_passes_under_its_threshold_has_no_active_rows(history):
    capture(history, 3, ["a", "b"], status="warn")
    capture(history, 1, ["a", "c"], status="pass")

    assert history.read(COUNTS) == [("archived", 2)]


def test_a_pass_closes_the_rows_of_a_test_that_is_no_longer_tracked(history):
    capture(history, 3, ["a"])
    history.execute("select ops__look_around(%s)", [history.invoke(ago(hours=1), {TEST: "pass"})])

    assert history.read(COUNTS) == [("archived", 1)]


def test_a_pass_on_an_emptied_table_closes_no_row(history):
    orders = Node("model.shop.orders", ["source.shop.raw.orders"])
    history.catalog(orders, Node(TEST, [orders.id]))
    history.invoke(ago(hours=4), {orders.id: "success"})
    capture(history, 3, ["a"])
    history.invoke(ago(hours=2), {orders.id: "success"}, is_empty=True)

    capture(history, 1, [])

    assert history.read(COUNTS) == [("active", 1)]


def test_a_column_can_name_each_rows_owner(history):
    history.catalog(Node(TEST, owner="finance"))
    capture(history, 1, [("a", "eu"), ("b", None)], owner_column="region")

    assert history.column("select owner from ops_row_issues order by 1") == ["eu", "finance"]


def test_the_rows_of_a_removed_test_close_as_removed(history):
    history.catalog(Node(TEST, owner="finance"))
    capture(history, 1, ["a"])
    history.catalog()

    assert history.read("select state, close_reason, owner from ops_row_issues") == [
        ("archived", "removed", "finance")
    ]


def test_an_annotation_survives_later_runs(history):
    capture(history, 3, ["a"])
    [issue] = history.column("select issue_id from ops_row_issues")
    history.call("annotate", {"issue_id": issue, "changes": {"note": "refunded"}})
    for hours, rows in [(2, ["a"]), (1, []), (0, ["a"])]:
        capture(history, hours, rows)

    notes = history.read("select state, note, version from ops_row_issues order by opened_at")
    assert notes == [("archived", "refunded", 1), ("active", None, 0)]


def test_only_someone_who_may_read_the_stored_failures_finds_the_row(history):
    capture(history, 2, ["a"])
    [issue] = history.column("select issue_id from ops_row_issues")
    capture(history, 1, ["a", "b"])
    lookup = "select failure ->> 'id' from ops__failing_rows(%s) as failure"

    assert history.execute(lookup, [issue]).fetchall() == [("a",)]
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        history.read(lookup, [issue])


def test_real_dbt_tracks_a_hundred_thousand_rows_and_reports_a_wrong_key(new_project):
    def tracked(settings):
        return f"{{{{ config({settings}) }}}} select id from raw.orders where 1 / amount < 0"

    project = new_project(
        {
            "tests/negative.sql": tracked("store_failures=true, meta={'ops': {'key': ['id']}}"),
            "tests/cut_off.sql": tracked("store_failures=true, limit=5, meta={'ops': {'key': 'id'}}"),
            "tests/untracked.sql": tracked("store_failures=true, limit=5"),
            "tests/wrong_key.sql": tracked("store_failures=true, limit=5, meta={'ops': {'key': ['idd']}}"),
            "tests/not_stored.sql": tracked("meta={'ops': {'key': ['id']}}"),
        }
    )
    project.query(
        "create schema raw; create table raw.orders as select generate_series(1, 100000) as id, -1 as amount"
    )

    first = project.dbt("build", "--select", "ops_row_issues package:shop").expect(1)
    assert project.reader(COUNTS) == [("active", 100_000)]
    findings = "\n".join(line for line in first.ops_lines if "rows_not_captured" in line)
    assert "wrong_key: its stored failures have no column idd" in findings
    assert "not_stored: it does not store its failures" in findings

    project.query("update raw.orders set amount = 1 where id <= 70000")
    project.dbt("test", "--select", "negative cut_off").expect(1)
    others = (
        "select node_name, state, count(*) from ops_row_issues where node_name <> 'negative' group by 1, 2"
    )
    assert project.reader(others) == [("cut_off", "active", 10)]
    assert project.reader(COUNTS) == [("active", 30_000), ("archived", 70_000)]

    project.query("update raw.orders set amount = 0")  # A test that breaks says nothing of its rows.
    project.dbt("test", "--select", "negative").expect(1)
    assert project.reader(COUNTS) == [("active", 30_000), ("archived", 70_000)]
    assert project.reader("select max(occurrences) from ops_row_issues") == [(2,)]


def test_the_head_of_the_queue_has_the_first_matches_of_every_filter_and_order(history):
    other = "test.shop.late_orders"
    history.catalog(Node(TEST, owner="finance", tags=["daily"]), Node(other))
    history.execute("update ops__nodes set priority = 'high' where node_id = %s", [TEST])
    for hours, rows in [(8, "abcdef"), (6, "abcdefgh"), (4, "cdefghij"), (2, "efghijkl")]:
        capture(history, hours, rows)
        by_region = [(id, {"g": "emea", "h": "finance"}.get(id)) for id in rows]
        capture(history, hours - 1, by_region, test=other, owner_column="region")
    ids = history.column("select issue_id from ops_row_issues order by node_name, opened_at desc, 1 desc")
    history.annotate(ids[12:15], priority="low", assignee="crm")
    history.annotate([ids[4], ids[10]], priority="critical", note="negative", snoozed_until=str(ago(days=-1)))
    filters = [
        *({"owner": owner} for owner in ("finance", "emea", UNSET)),
        *({"priority": priority} for priority in ("high", "low", UNSET)),
        *({"assignee": assignee} for assignee in ("crm", UNSET)),
        *({"search": text} for text in ("NEGATIVE", ids[0], ids[4])),
        *({"test": test} for test in (TEST, "late_orders")),
        {"tag": "daily", "status": UNSET},
        {"search": "orders", "assignee": "crm"},
        {"search": ids[12], "verdict": UNSET},
    ]
    choices = [
        *({"state": s, "sort": sort} for s, sort in product(["active", "snoozed", "archived", "all"], SORTS)),
        *(
            {"state": "all", "sort": sort, **given}
            for given, sort in product(filters, ["oldest", "priority"])
        ),
    ]

    for choice in choices:
        queue = Queue("row-issues", **choice)
        plain, quick = (
            history.column(f"select issue_id from {rows} order by {queue.order} limit 3", queue.parameters)
            for rows in (re.sub("[{}]", "", text) for text in (queue.source, queue.head(3)))
        )
        assert plain and quick == plain, choice
