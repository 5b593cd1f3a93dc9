"""What a destination has not been told: the difference between the views and what it last heard."""

from collections.abc import Callable
from dataclasses import dataclass, field

from warehouse_ops.warehouse import Connection, Row, Warehouse

# The same for each issue of one thing that breaks, mends and breaks again.
PROBLEM = "concat_ws(' ', replace(alert_kind, 'test_warned', 'test_failed'), subject) as problem"
# Only the public views are read, so a message holds nothing that a reader could not see.
ALERTS = f"""
    select issue_id, root_issue_id, severity, title, summary, owner, tags, assignee, ticket_url,
        affected_exposures, {PROBLEM}
    from {{ops_alerts}}
    order by severity, issue_id <> root_issue_id, affected_exposures is null, skipped_nodes desc nulls last,
        since, title
"""
ISSUES = """
    select issue_id, state, close_reason, merged_into, note, snoozed_until > now() as is_snoozed
    from {ops_issues}
    where issue_id = any(%s)
"""
# Less those that needed nobody: one that a retry fixed, was snoozed, or only missed a failed model's table.
PASSED = f"""
    select issue_id, severity, title, owner, tags, close_reason, {PROBLEM}
    from {{ops_issues}}
    where closed_at > %(at)s and close_reason = 'passed'
        and snoozed_until > closed_at is not true
        and (error_kind is distinct from 'missing_relation' or opened_at > %(at)s)
    order by closed_at desc
"""
REMEMBERED = ("issue_id", "severity", "title", "owner", "problem")


@dataclass
class News:
    alerts: dict[str, Row]  # All that are open, whoever they go to.
    opened: list[Row] = field(default_factory=list)
    worse: list[Row] = field(default_factory=list)
    recovered: list[Row] = field(default_factory=list)
    passing: list[Row] = field(default_factory=list)  # Opened and recovered since it last heard.
    unchanged: list[Row] = field(default_factory=list)
    told: Row = field(default_factory=dict)  # What the destination knows once it has the message.

    def __bool__(self) -> bool:
        return bool(self.opened or self.worse or self.recovered or self.passing)


def gather(warehouse: Warehouse, connection: Connection, told: Row, is_routed: Callable[[Row], bool]) -> News:
    """`told` is that of the last news that the destination got, and empty if it is new."""
    now = warehouse.query(connection, "select clock_timestamp() as now")[0]["now"]
    alerts = {row["issue_id"]: row for row in warehouse.query(connection, ALERTS)}
    known = {row["issue_id"]: row for row in told.get("alerts", [])}
    ids = [*alerts, *known]
    issues = {row["issue_id"]: row for row in warehouse.query(connection, ISSUES, [ids])} if ids else {}
    passed = warehouse.query(connection, PASSED, {"at": told.get("at", now)})
    for issue_id, issue in issues.items():
        if issue["merged_into"] and (before := known.pop(issue_id, None)):
            known.setdefault(issue["merged_into"], before | {"issue_id": issue["merged_into"]})
    heard = {*ids, *known, *told.get("passed", [])}

    news, still_open = News(alerts), []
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
        still_open.append({key: alert[key] for key in REMEMBERED})

    said = {alert["problem"] for alert in news.opened}  # What has failed again is not called recovered.
    for issue_id, before in known.items():
        issue = issues.get(issue_id, {})
        if issue.get("state") == "active":  # Snoozed, or behind another failure: not recovered.
            still_open.append(before | ({"severity": "snoozed"} if issue["is_snoozed"] else {}))
        elif before["problem"] not in said:
            news.recovered.append(before | {"close_reason": issue.get("close_reason")})

    said |= {alert["problem"] for alert in news.recovered}
    for issue in passed if "at" in told else []:
        if issue["issue_id"] not in heard and issue["problem"] not in said and is_routed(issue):
            news.passing.append(issue)
            said.add(issue["problem"])

    # The IDs too, since dbt's clock can be ahead of the database's.
    news.told = {"alerts": still_open, "at": now.isoformat(), "passed": [row["issue_id"] for row in passed]}
    return news
