-- One row per run. Each join is an aggregate, so PostgreSQL leaves it out when a query uses none of its columns.

select
    runs.run_id,
    runs.project_name,
    runs.job_id,
    runs.job_run_id,
    runs.started_at,
    ending.completed_at,
    extract(epoch from ending.completed_at - runs.started_at)::double precision as duration_seconds,
    {% call warehouse_ops.lookup() %}
        select greatest(count(distinct invocations.invocation_id), 1)
        from {{ ref('stg_ops__invocations').render() }} as invocations
        where invocations.run_id = runs.run_id and invocations.is_build
    {% endcall %} as invocations,
    (counted.totals).outcome,
    (counted.totals).nodes,
    (counted.totals).failed_models,
    (counted.totals).failed_tests,
    (counted.totals).warned_tests,
    (counted.totals).skipped_nodes,
    runs.run_id
    = (select coalesce(min(latest.run_id), '') from {{ ref('int_ops__latest_run').render() }} as latest)
        as is_latest_run
from {{ ref('int_ops__runs').render() }} as runs
left join lateral (
    select max(found.completed_at) as completed_at
    from (
        select
            coalesce(
                {% call warehouse_ops.lookup() %}
                    select max(invocations.completed_at)
                    from {{ ref('stg_ops__invocations').render() }} as invocations
                    where invocations.run_key = hashtextextended(runs.run_id, 0) and invocations.is_build
                {% endcall %},
                {% call warehouse_ops.lookup() %}
                    select max(greatest(results.started_at, results.completed_at))
                    from {{ ref('int_ops__results').render() }} as results
                    where results.invocation_id = runs.run_id
                {% endcall %}
            ) as completed_at
    ) as found
) as ending on true
left join lateral (
    select (array_agg(found.totals))[1] as totals
    from (
        select
            {% call warehouse_ops.lookup() %}
                select totals from {{ ref('int_ops__run_totals').render() }} as totals
                where totals.run_id = runs.run_id
                limit 1
            {% endcall %} as totals
    ) as found
) as counted on true
