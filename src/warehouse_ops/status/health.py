"""The answer, as it is also printed by --json."""

from warehouse_ops.terminal import Failure
from warehouse_ops.warehouse import Connection, Row, Warehouse

HEALTH = "select status, error_alerts, warn_alerts, snoozed_alerts, checked_at from {ops_pipeline_health}"
JOBS = """
    select project_name, job_id, job_name, status, last_outcome, last_started_at, next_due_at
    from {ops_jobs}
    order by array_position(array['error', 'warn', 'running'], status), last_started_at desc nulls last,
        job_id
"""
OWNERS = """
    select owner, active, new, opened, recurred, archived
    from {ops_owners}
    order by active desc, owner
"""
ALERTS = """
    select issue_id, root_issue_id, alert_kind, severity, title, summary, node_id, owner, assignee, since
    from {ops_alerts}
    where %s
    order by severity, issue_id <> root_issue_id, skipped_nodes desc nulls last, since, title
"""
EXPOSURE = """
    select node_id, node_name, owner, status, reason, now() as checked_at
    from {ops_exposures}
    where %s in (node_name, node_id)
"""
MODEL = """
    select node_id, node_name, owner, status, reason, reason_issue_id, now() as checked_at
    from {ops_resources}
    where %s in (node_name, node_id, split_part(node_id, '@', 1), node_name || substring(node_id from '@.*'))
        and resource_type in ('model', 'seed', 'snapshot', 'source')
    order by array_position(array['ok', 'running', 'warn', 'error'], status) nulls first
"""


def of_pipeline(warehouse: Warehouse, connection: Connection) -> Row:
    return warehouse.query(connection, HEALTH)[0] | {
        "jobs": warehouse.query(connection, JOBS),
        "alerts": warehouse.query(connection, ALERTS % "true"),
        "owners": warehouse.query(connection, OWNERS),
    }


def of_exposure(warehouse: Warehouse, connection: Connection, name: str) -> Row:
    node = _only(warehouse.query(connection, EXPOSURE, [name]), "exposure", name)
    feeding = "issue_id in (select issue_id from {ops_exposure_alerts} where node_id = %s)"
    return node | {"alerts": warehouse.query(connection, ALERTS % feeding, [node["node_id"]])}


def of_model(warehouse: Warehouse, connection: Connection, name: str) -> Row:
    # Of a model's variants the worst comes last, and stands for them all.
    worst = {node["node_id"].partition("@")[0]: node for node in warehouse.query(connection, MODEL, [name])}
    nodes = list(worst.values())
    built = [node for node in nodes if not node["node_id"].startswith("source.")]
    node = _only(built or nodes, "model", name)  # A model is often named after its source.
    own_or_worst = ALERTS % "node_id = %(node_id)s or issue_id = %(reason_issue_id)s"
    return node | {"alerts": warehouse.query(connection, own_or_worst, node)}


def _only(nodes: list[Row], kind: str, name: str) -> Row:
    if not nodes:
        raise Failure(f'There is no {kind} "{name}". Give its name or its unique_id, as `dbt ls` has them.')
    if len(nodes) > 1:
        raise Failure(
            f'"{name}" is ambiguous. Give one of: {", ".join(sorted(n["node_id"] for n in nodes))}.'
        )
    return nodes[0]
