"""Can I trust the warehouse now?"""

from warehouse_ops.app.pages.runs import jobs
from warehouse_ops.app.rendering import Context
from warehouse_ops.app.visit import Visit
from warehouse_ops.warehouse import Row

ALERTS = """
    select issue_id, root_issue_id, severity, alert_kind, title, summary, subject, node_id, owner, since,
        skipped_nodes, affected_exposures, latest_change, assignee, workflow_status, ticket_url, priority
    from {ops_alerts}
"""
WORST_FIRST = "array_position(array['error', 'warn', 'unknown', 'running', 'ok'], status)"


def now(visit: Visit) -> Context:
    return {
        "health": visit.one(
            """
            select status, error_alerts, warn_alerts, snoozed_alerts, checked_at, last_run_id,
                last_run_started_at
            from {ops_pipeline_health}
            """
        ),
        "causes": by_root_cause(visit.all(ALERTS)),
        "jobs": jobs(visit),
        "exposures": visit.all(
            f"select node_id, status, reason from {{ops_exposures}} order by {WORST_FIRST}, node_name"
        ),
        "changes": visit.all("select * from {ops_changes} order by changed_at desc limit 5"),
    }


def by_root_cause(alerts: list[Row]) -> list[list[Row]]:
    """Each cause, followed by what it caused. Errors come first, then the urgent, then the far-reaching."""
    groups: dict[str, list[Row]] = {}
    for alert in sorted(
        alerts, key=lambda a: (a["issue_id"] != a["root_issue_id"], a["severity"], a["title"])
    ):
        groups.setdefault(alert["root_issue_id"], []).append(alert)
    return sorted(
        groups.values(),
        key=lambda group: (
            all(alert["severity"] != "error" for alert in group),
            min({"critical": 0, "high": 1}.get(alert["priority"], 2) for alert in group),
            not group[0]["affected_exposures"],
            -len(group) - (group[0]["skipped_nodes"] or 0),
        ),
    )
