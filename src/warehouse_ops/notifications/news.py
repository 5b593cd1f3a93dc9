"""What a destination has not been told: the difference between the views and what it last heard."""

from collections.abc import Callable
from dataclasses import dataclass, field

from warehouse_ops.warehouse import Connection, Row, Warehouse

# Only the public views are read, so a message holds nothing that a reader could not see.
ALERTS = """
    select issue_id, root_issue_id, severity, title, summary, owner, tags, assignee, ticket_url,
        affected_exposures
    from {ops_alerts}
    order by severity, issue_id <> root_issue_id, affected_exposures is null, skipped_nodes desc nulls last,
        since, title
"""
ISSUES = """
    select issue_id, state, close_reason, merged_into, note, snoozed_until > now() as is_snoozed
    from {ops_issues}
    where issue_id = any(%s)
"""
REMEMBERED = ("issue_id", "severity", "title", "owner")


@dataclass
class News:
    alerts: dict[str, Row]  # All that are open, whoever they go to.
    opened: list[Row] = field(default_factory=list)
    worse: list[Row] = field(default_factory=list)
    recovered: list[Row] = field(default_factory=list)
    unchanged: list[Row] = field(default_factory=list)
    told: list[Row] = field(default_factory=list)  # What the destination knows once it has the message.

    def __bool__(self) -> bool:
        return bool(self.opened or self.worse or self.recovered)


def gather(
    warehouse: Warehouse, connection: Connection, sent: list[Row], is_routed: Callable[[Row], bool]
) -> News:
    alerts = {row["issue_id"]: row for row in warehouse.query(connection, ALERTS)}
    known = {row["issue_id"]: row for row in sent}
    ids = [*alerts, *known]
    issues = {row["issue_id"]: row for row in warehouse.query(connection, ISSUES, [ids])} if ids else {}
    for issue_id, issue in issues.items():
        if issue["merged_into"] and (before := known.pop(issue_id, None)):
            known.setdefault(issue["merged_into"], before | {"issue_id": issue["merged_into"]})

    news = News(alerts)
    for issue_id, alert in alerts.items():
        alert["note"] = issues.get(issue_id, {}).get("note")
        before = known.pop(issue_id, None)
        if is_routed(alert):
            if not before or before["severity"] == "snoozed":
                news.opened.append(alert)
            elif (before["severity"], alert["severity"]) == ("warn", "error"):
                news.worse.append(alert)
            else:
                news.unchanged.append(alert)
        elif not before:
            continue
        news.told.append({key: alert[key] for key in REMEMBERED})

    failing = {alert["title"] for alert in alerts.values()}
    for issue_id, before in known.items():
        issue = issues.get(issue_id, {})
        if issue.get("state") == "active":  # Snoozed, or behind another failure: not recovered.
            news.told.append(before | ({"severity": "snoozed"} if issue["is_snoozed"] else {}))
        elif before["title"] not in failing:  # It may have failed again since, as a new issue.
            news.recovered.append(before | {"close_reason": issue.get("close_reason")})
    return news
