"""A pytest plugin: a troubled shop, with the roles that review it, for the tests of the app and of export.

PYTEST_DONT_REWRITE: tests import it before pytest could.
"""

import uuid
from types import SimpleNamespace

import pytest

from integration_tests.tests.history import Node, Result, ago, database_error

pytest_plugins = ["integration_tests.tests.histories"]

RAW, ORDERS, REVENUE = "source.shop.raw.orders", "model.shop.orders", "model.shop.revenue"
CUSTOMERS, BOARD = "model.shop.customers", "exposure.shop.board"
EMAILS = "test.shop.not_null_customers_email.5c1f0e9a7b"
NODES = [
    Node(RAW),
    Node(ORDERS, [RAW], owner="finance"),
    Node(REVENUE, [ORDERS], owner="finance"),
    Node(CUSTOMERS, owner="crm"),
    Node(EMAILS, [CUSTOMERS], test_type="not_null", column="email", severity="WARN"),
    Node(BOARD, [REVENUE], owner="finance"),
]
PASSING = {
    ORDERS: Result(seconds=30, rows=500),
    REVENUE: Result(seconds=20, rows=60),
    CUSTOMERS: Result(seconds=10, rows=80),
    EMAILS: "pass",
}
BROKEN = PASSING | {
    ORDERS: Result("error", message=database_error("division by zero")),
    REVENUE: "skipped",
    EMAILS: Result("warn", failures=2),
}


@pytest.fixture(scope="session")
def roles(_builtin):
    """`reviewer` may edit, and `inspector` may also read failing rows."""
    project = _builtin.project
    reviewer, inspector = (f"{project.database.name}_{name}" for name in ("on_call", "analyst"))
    project.admin(f"create role {reviewer} login in role {project.reader_role}")
    project.admin(f"create role {inspector} login in role {reviewer}")
    grants = "insert into ops__roles values (%s, 'reviewer'), (%s, 'inspector')"
    _builtin.execute(grants, [reviewer, inspector])
    _builtin.execute("select ops__seal()")
    return SimpleNamespace(
        project=project, reader=project.reader_role, reviewer=reviewer, inspector=inspector
    )


@pytest.fixture
def shop(builtin_history):
    """All passed yesterday. An hour ago orders failed, which skipped revenue, and a test warned."""
    builtin_history.catalog(*NODES)
    builtin_history.invoke(ago(hours=25), PASSING, job_id="nightly")
    builtin_history.invoke(ago(hours=1), BROKEN, job_id="nightly")
    return builtin_history


def issue_of(history, node_id):
    (id,) = history.column(
        "select issue_id from ops_issues where node_id = %s and state = 'active'", [node_id]
    )
    return id


def annotate(history, issue_id, actor=None, **changes):
    history.call("annotate", {"issue_id": issue_id, "actor": actor, "changes": changes})


def store_failures(history, rows, *, test=EMAILS, limit=None, **ops):
    """The test stores what the query `rows` returns, keyed by its `id`, and the hook captures that."""
    table = test.split(".")[2][-40:]
    history.execute(f'create schema if not exists audit; drop table if exists audit."{table}"')
    history.execute(f'create table audit."{table}" as {rows}')
    stored = {"test_id": test, "name": table, "place": ["audit", table], "is_stored": True, "status": "warn"}
    context = {
        "invocation": {"invocation_id": str(uuid.uuid4()), "completed_at": ago()},
        "tests": [stored | {"row_limit": limit, "ops": {"key": ["id"], **ops}}],
    }
    assert history.call("capture_rows", context) == []
