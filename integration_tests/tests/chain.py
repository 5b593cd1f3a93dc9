"""A small project with a day of good history, for the tests of status."""

import json

from integration_tests.tests.history import Node

SOURCE, BOARD = "source.shop.raw.people", "exposure.shop.board"
A, B, V, OTHER, FIN = (f"model.shop.{name}" for name in ("a", "b", "v", "other", "fin"))
NOT_NULL, RELATED = "test.shop.not_null_a_email.0123456789", "test.shop.relationships_other.0123456789"
HOOK = "operation.shop.shop-on-run-start-0"
CHAIN = [
    Node(SOURCE),
    Node(A, [SOURCE], owner="platform"),
    Node(NOT_NULL, [A], test_type="not_null", column="email"),
    Node(B, [A]),
    Node(V, [B], materialization="view"),
    Node(BOARD, [V], owner="finance"),
    Node(OTHER),
]
BUILT = {A: "success", NOT_NULL: "pass", B: "success", V: "success"}
A_FAILS = {A: "error", NOT_NULL: "skipped", B: "skipped", V: "skipped"}
KINDS = "select alert_kind, subject from ops_alerts order by 1, 2"
HEALTH = "select status, error_alerts, warn_alerts, snoozed_alerts from ops_pipeline_health"


def not_ok(history):
    """The pipeline, the jobs and the nodes that are not `ok`, by name."""
    return dict(
        history.read(
            """select * from (
                select 'pipeline', status from ops_pipeline_health
                union all select job_id, status from ops_jobs
                union all select node_name, status from ops_resources where resource_type <> 'exposure'
                union all select node_name, status from ops_exposures
            ) as everything where status <> 'ok'"""
        )
    )


def all_are(status, names):
    return dict.fromkeys(names.split(), status)


def the_alert(history):
    [issue_id] = history.column("select issue_id from ops_alerts")
    return issue_id


def declare(history, due, **options):
    """What the start hook does with the var ops_jobs."""
    jobs = json.dumps([{"job_id": "nightly", "due": due, **options}])
    history.execute("select ops__declare_jobs('shop', ops__read_jobs(%s), true)", [jobs])
