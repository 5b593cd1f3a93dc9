"""What ran, and what happened in it?"""

from warehouse_ops.app.rendering import Context
from warehouse_ops.app.visit import Visit
from warehouse_ops.issues import UNSET
from warehouse_ops.warehouse import Row

RUN = """run_id, project_name, job_id, job_run_id, started_at, duration_seconds, outcome, is_running, nodes,
    failed_models, failed_tests, warned_tests, skipped_nodes, revision"""
# An index serves each branch, and would not serve `is not distinct from`.
JOBS = """
    select j.project_name, j.job_id, j.job_name, j.owner, j.status, j.last_run_id, j.last_started_at,
        j.next_due_at, j.on_time_rate, r.run_id, r.started_at, r.duration_seconds, r.outcome, r.is_running
    from {ops_jobs} as j
    left join lateral (
        (select run_id, started_at, duration_seconds, outcome, is_running from {ops_transform_runs}
        where project_name = j.project_name and job_id = j.job_id order by started_at desc limit 30)
        union all
        (select run_id, started_at, duration_seconds, outcome, is_running from {ops_transform_runs}
        where project_name = j.project_name and job_id is null and j.job_id is null
        order by started_at desc limit 30)
    ) as r on true
    order by j.status <> 'error', j.status <> 'warn', j.job_id, j.project_name, r.started_at
"""
# A run of thousands of nodes opens on the ones that explain it.
NOTABLE = 80
STEPS = """
    select n.node_id, n.invocation_id, n.status, n.outcome, n.message, n.failures, n.rows_affected,
        n.started_at, n.execution_seconds, n.is_final_attempt, n.is_full_refresh,
        n.node_id = any(%(path)s) and n.is_final_attempt as is_critical,
        count(*) over (partition by n.node_id) > 1 and n.is_final_attempt as is_retry
    from {ops_transform_nodes} as n
    where n.run_id = %(id)s
"""
SHOWN = {
    "notable": "true",
    "problems": "outcome <> 'ok' or is_retry",
    "critical": "is_critical",
    "all": "true",
}


def jobs(visit: Visit) -> list[list[Row]]:
    """For each job its recent runs, oldest first. A job that never ran has one row with no run."""
    found: dict[tuple[str, str], list[Row]] = {}
    for row in visit.all(JOBS):
        found.setdefault((row["project_name"], row["job_id"]), []).append(row)
    return list(found.values())


def runs(visit: Visit) -> Context:
    visit.choice("outcome", ["ok", "warn", "failed", "skipped", "unknown"])
    where, given = visit.where(
        {
            "project": "project_name = %(project)s",
            "job": "job_id is null" if visit.text("job") == UNSET else "job_id = %(job)s",
            "outcome": "outcome = %(outcome)s",
        }
    )
    query = f"select {RUN} from {{ops_transform_runs}} where {where} order by started_at desc, run_id"
    return {"jobs": jobs(visit), "runs": visit.page(query, **given)}


def run(visit: Visit) -> Context:
    found = visit.one(
        f"select {RUN}, completed_at, commands, dbt_version, invocations from {{ops_transform_runs}} "
        "where run_id = %(id)s",
        "No run has this ID. Retention may have deleted it.",
    )
    path = visit.all("select node_id, execution_seconds from {ops_critical_path} where run_id = %(id)s")
    critical = [step["node_id"] for step in path]
    show = visit.choice("show", SHOWN, "notable")
    steps = f"select * from ({STEPS}) as steps where {SHOWN[show]}"
    in_order = "order by outcome = 'skipped', started_at, node_id"
    if show == "notable":
        first = "outcome = 'failed' desc, outcome = 'warn' desc, is_retry desc, is_critical desc"
        steps = f"{steps} order by {first}, execution_seconds desc nulls last limit {NOTABLE}"
        page, rows = None, visit.all(f"select * from ({steps}) as notable {in_order}", path=critical)
    else:
        page = visit.page(f"{steps} {in_order}", path=critical)
        rows = page.rows
    failures = visit.all(
        """
        with skips as (
            select invocation_id, cause_id, count(*) as skipped,
                (array_agg(node_id order by node_id))[:12] as ids
            from {ops_skips}
            where run_id = %(id)s
            group by invocation_id, cause_id
        )
        select n.node_id, n.status, n.message, n.failures, n.is_final_attempt, s.skipped, s.ids,
            count(*) over () as total
        from {ops_transform_nodes} as n
        left join skips as s on s.invocation_id = n.invocation_id and s.cause_id = n.node_id
        where n.run_id = %(id)s and n.outcome = 'failed'
        order by n.is_final_attempt desc, s.skipped desc nulls last, n.started_at
        limit 20
        """
    )
    ends = (
        (s["started_at"] - found["started_at"]).total_seconds() + (s["execution_seconds"] or 0) for s in rows
    )
    return {
        "run": found,
        "span": found["duration_seconds"] or max(ends, default=0) or 1,
        "path_seconds": sum(step["execution_seconds"] or 0 for step in path),
        "path_steps": len(path),
        "failures": failures,
        "show": show,
        "steps": rows,
        "page": page,
    }
