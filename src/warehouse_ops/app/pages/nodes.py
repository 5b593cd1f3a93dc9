"""What is in the project, how is each node doing, and what changed?"""

from datetime import datetime

from starlette.exceptions import HTTPException

from warehouse_ops.app import charts, lineage
from warehouse_ops.app.formats import COUNTS, SECONDS
from warehouse_ops.app.pages.now import ALERTS, WORST_FIRST, by_root_cause
from warehouse_ops.app.pages.storage import size_chart
from warehouse_ops.app.rendering import Context
from warehouse_ops.app.visit import Visit
from warehouse_ops.issues import containing, name_of
from warehouse_ops.warehouse import Row

HAS_WORDS = "lower(node_id || ' ' || coalesce(table_name, '')) like all(%(words)s)"
BEST_MATCH = """lower(node_name) = lower(%(q)s) desc, resource_type in ('test', 'unit_test'),
    starts_with(lower(node_name), lower(%(q)s)) desc, length(node_name), node_id"""
BLAMED = "select issue_id from {ops_exposure_alerts} where node_id = %(id)s"
RESULTS = """
    select run_id, job_id, started_at, status, outcome, execution_seconds, rows_affected, failures, message,
        is_full_refresh
    from {ops_transform_nodes} where node_id = %(node)s order by started_at desc limit 8
"""
FAILING_ROWS = """
    select started_at::date as day, max(failures) as failures from {ops_transform_nodes}
    where node_id = %(id)s and started_at >= current_date - %(span)s + 1 group by day
"""


def found(visit: Visit) -> Context:
    query = f"select node_id, resource_type from {{ops_resources}} where {HAS_WORDS} order by {BEST_MATCH}"
    return {"nodes": visit.all(f"{query} limit 8", q=visit.text("q"), words=_words(visit))}


def nodes(visit: Visit) -> Context:
    visit.choice("status", ["error", "warn", "running", "unknown", "ok"])
    where, given = visit.where(
        {
            "q": HAS_WORDS,
            "type": "resource_type = %(type)s",
            "status": "status = %(status)s",
            "owner": "%(owner)s = any(string_to_array(owner, ', '))",
            "tag": "%(tag)s = any(string_to_array(tags, ', '))",
            "above": "node_id in (select parent_id from {ops_lineage} where child_id = %(above)s)",
            "below": "node_id in (select child_id from {ops_lineage} where parent_id = %(below)s)",
        }
    )
    order = BEST_MATCH if "q" in given else f"{WORST_FIRST}, resource_type in ('test', 'unit_test'), node_id"
    query = f"""
        select node_id, resource_type, status, reason, owner, last_built_at
        from {{ops_resources}} where {where} order by {order}
    """
    return {"nodes": visit.page(query, words=_words(visit), **given)}


def node(visit: Visit) -> Context:
    id = visit.request.path_params["id"]
    depth = int(visit.choice("depth", ["1", "2", "3", "4"], "4" if id.startswith("exposure.") else "2"))
    around = lineage.Neighbourhood(visit, id, depth)
    # One query, because each read of a status evaluates the alerts.
    related = visit.all(
        """
        select node_id, status, last_outcome, tested_node_id,
            case when node_id = %(id)s then to_json(r) end as about
        from {ops_resources} as r
        where node_id = any(%(ids)s) or tested_node_id = %(id)s
        """,
        ids=around.node_ids,
    )
    about = next((row["about"] for row in related if row["node_id"] == id), None)
    if about and about["last_built_at"]:
        about["last_built_at"] = datetime.fromisoformat(about["last_built_at"])
    tests = [row for row in related if row["tested_node_id"] == id]
    context = {
        "id": id,
        "about": about,
        "depth": depth,
        "graph": around.draw({row["node_id"]: row["status"] for row in related}),
        "outcomes": {row["node_id"]: row["last_outcome"] for row in related},
        "box": lineage,
        "tests": sorted(tests, key=lambda test: (lineage.URGENCY.get(test["status"], 2), test["node_id"])),
        "changes": visit.all(
            "select * from {ops_changes} where node_id = %(id)s order by changed_at desc limit 8"
        ),
    }
    if about and about["resource_type"] == "exposure":
        blamed = f"{ALERTS} where issue_id in ({BLAMED})"
        exposure = visit.one(
            "select url, oldest_upstream_built_at from {ops_exposures} where node_id = %(id)s"
        )
        return context | {"exposure": exposure, "issues": [], "causes": by_root_cause(visit.all(blamed))}
    context |= _history(visit, about)
    if not (about or context["graph"] or context["results"] or context["changes"] or context["issues"]):
        raise HTTPException(404, f'Nothing is known of "{name_of(id)}". Try the search.')
    return context | {"exposure": None}


def changes(visit: Visit) -> Context:
    where, given = visit.where(
        {
            "q": "strpos(lower(node_id), lower(%(q)s)) > 0",
            "kind": "change_kind = %(kind)s",
            "revision": "starts_with(revision, %(revision)s)",
        }
    )
    query = (
        f"select * from {{ops_changes}} where {where} order by changed_at desc, node_id, change_kind, detail"
    )
    return {"changes": visit.page(query, **given)}


def _history(visit: Visit, about: Row | None) -> Context:
    span = int(visit.choice("days", ["30", "90", "365"], "90"))
    days = visit.all(
        """
        select day, sum(total_seconds) / nullif(sum(builds), 0) as seconds,
            sum(rows_affected) / nullif(sum(builds - failures), 0) as rows,
            nullif(sum(failures), 0) as failures
        from {ops_daily_nodes}
        where node_id = %(id)s and day > current_date - %(span)s
        group by day
        """,
        span=span,
    )
    plots = [
        charts.daily(title, {day["day"]: day[column] for day in days}, visit.now.date(), units)
        for title, column, units in [
            ("Time per run", "seconds", SECONDS),
            ("Rows per run", "rows", COUNTS),
            ("Failures", "failures", COUNTS),
        ]
        if any(day[column] for day in days)
    ]
    if visit.request.path_params["id"].startswith("test."):
        counts = {day["day"]: day["failures"] for day in visit.all(FAILING_ROWS, span=span)}
        if any(counts.values()):
            plots.insert(0, charts.daily("Failing rows", counts, visit.now.date(), COUNTS))
    if about and about["table_name"]:
        plots.append(size_chart(visit, about["schema_name"], about["table_name"], span))
    is_source = about and about["resource_type"] == "source"
    return {
        "span": span,
        "charts": [plot for plot in plots if plot],
        "freshness": is_source
        and visit.first("select * from {ops_source_freshness} where source_id = %(id)s"),
        "columns": visit.all(
            "select * from {ops_columns} where node_id = %(id)s order by position, column_name"
        ),
        "results": visit.all(RESULTS, node=visit.request.path_params["id"]),
        "issues": visit.all(
            """
            select issue_id, state, severity, title, opened_at, assignee
            from {ops_issues} where node_id = %(id)s order by state, opened_at desc limit 8
            """
        ),
        "has_row_issues": visit.first("select true from {ops_row_issues} where node_id = %(id)s limit 1"),
    }


def _words(visit: Visit) -> list[str]:
    return [containing(word) for word in (visit.text("q") or "").lower().split()]
