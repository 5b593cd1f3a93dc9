"""The review queue, and one issue in it."""

from dataclasses import replace

from starlette.exceptions import HTTPException

from warehouse_ops.app.pages.nodes import RESULTS
from warehouse_ops.app.pages.now import ALERTS
from warehouse_ops.app.rendering import Context
from warehouse_ops.app.visit import PAGE_SIZE, Visit
from warehouse_ops.issues import CHOICES, FILTERS, VIEWS, Queue

COUNTED = {"issues": 10_000, "row-issues": 1000}
LISTED = """issue_id, node_id, node_name, state, owner, assignee, workflow_status, priority, verdict, note,
    ticket_url, snoozed_until, opened_at, occurrences, is_recurring, is_flaky, is_limit_reached, version"""


def queue_of(visit: Visit) -> Queue:
    kind = visit.request.path_params["kind"]
    if kind not in VIEWS:
        raise HTTPException(404, "The app has no such page.")
    texts = {name: visit.text(name) or "" for name in FILTERS}
    choices = {name: visit.choice(name, choices, getattr(Queue, name)) for name, choices in CHOICES.items()}
    return Queue(kind, **(texts | choices))


def queue(visit: Visit) -> Context:
    chosen = queue_of(visit)
    columns = f"{LISTED}, severity, title, subject, message" if chosen.kind == "issues" else LISTED
    head = chosen.head(visit.page_number * PAGE_SIZE + 1)
    page = visit.page(f"select {columns} from {head} order by {chosen.order}", **chosen.parameters)
    count, most = len(page.rows), COUNTED[chosen.kind]
    if page.has_more or page.number > 1:
        head = replace(chosen, sort="newest").head(most + 1)
        counted = f"select count(*) from (select from {head} limit {most + 1}) as some_issues"
        count = visit.one(counted, **chosen.parameters)["count"]
    owners = "select * from {ops_owners} where active > 0 order by active desc, owner limit 12"
    return {
        "queue": chosen,
        "issues": page,
        "count": count,
        "most": most,
        "owners": visit.all(owners) if chosen.kind == "issues" else [],
    }


def issue(visit: Visit) -> Context:
    kind = queue_of(visit).kind
    found = visit.one(
        f"select * from {VIEWS[kind]} where issue_id = %(id)s",
        "No issue has this ID. Retention may have deleted it.",
    )
    related = []
    if kind == "issues" and found["state"] == "active":
        related = visit.all(
            f"""
            with alerts as ({ALERTS})
            select * from alerts
            where root_issue_id in (select root_issue_id from alerts where issue_id = %(id)s)
            order by issue_id <> %(id)s, issue_id <> root_issue_id, title
            limit 21
            """
        )
    has_rows = "select true from {ops_row_issues} where node_id = %(test)s limit 1"
    return {
        "kind": kind,
        "issue": found,
        "alert": related[0] if related else None,
        "related": related[1:],
        "has_row_issues": visit.first(has_rows, test=found["node_id"]),
        "results": visit.all(RESULTS, node=found["node_id"]),
        "events": visit.all(
            """
            select * from {ops_issue_events} where issue_id = %(id)s
            order by happened_at desc, version desc nulls last limit 200
            """
        ),
    }
