-- One row per model, seed or snapshot that is still in the project: its last build against its last 30 days.

with nodes as materialized (
    select
        history.node_id,
        history.node_name,
        resources.owner,
        coalesce(resources.materialization in ('incremental', 'snapshot'), false) as adds_rows,
        coalesce(resources.materialization = 'incremental', false) as is_incremental
    from {{ ref('int_ops__nodes').render() }} as history
    left join {{ ref('stg_ops__resources').render() }} as resources on history.node_id = resources.node_id
    where
        history.resource_type in ('model', 'seed', 'snapshot')
        and (resources.removed_at > history.last_run_at) is not true
)

select
    nodes.node_id,
    nodes.node_name,
    nodes.owner,
    last_build.started_at as last_built_at,
    last_build.execution_seconds as last_seconds,
    last_build.rows_affected as last_rows,
    month.builds,
    month.failure_rate,
    month.seconds[1] as median_seconds,
    month.seconds[2] as p95_seconds,
    month.median_rows,
    coalesce(
        month.builds >= 4 and last_build.execution_seconds >= greatest(2 * month.seconds[1], month.seconds[1] + 5),
        false
    ) as is_slower,
    -- The rows that a model adds vary by the hour, so it must also be below nearly every build up to its
    -- last usual one. Those after that would make a model that stays empty look normal.
    coalesce(
        month.builds >= 4
        and month.median_rows >= 10
        and last_build.rows_affected < month.median_rows / 2
        and (not nodes.adds_rows or last_build.rows_affected < {% call warehouse_ops.lookup() %}
            select percentile_cont(0.05) within group (order by builds.rows_affected)
            from (
                select
                    results.rows_affected,
                    bool_or(results.rows_affected >= month.median_rows / 2)
                        over (order by results.started_at desc) as is_up_to_last_usual
                from {{ ref('stg_ops__results').render() }} as results
                where
                    results.node_key = hashtextextended(nodes.node_id, 1)
                    and results.started_at >= now() - interval '30 days'
                    and results.status = 'success'
                    and not (results.is_full_refresh and nodes.is_incremental)
            ) as builds
            where builds.is_up_to_last_usual
        {% endcall %}),
        false
    ) as is_emptier
from nodes
left join lateral (
    select
        results.started_at,
        results.execution_seconds,
        results.rows_affected
    from {{ ref('stg_ops__results').render() }} as results
    where
        results.node_key = hashtextextended(nodes.node_id, 1)
        and results.status = 'success'
        and not (results.is_full_refresh and nodes.is_incremental)
    order by results.started_at desc
    limit 1
) as last_build on true
cross join lateral (
    select
        count(*) filter (where recent.is_baseline) as builds,
        avg((recent.outcome = 'failed')::int)::double precision as failure_rate,
        percentile_cont(array[0.5, 0.95]) within group (order by recent.execution_seconds) filter (
            where recent.is_baseline
        ) as seconds,
        percentile_cont(0.5) within group (order by recent.rows_affected) filter (
            where recent.is_baseline
        ) as median_rows
    from (
        select distinct on (results.invocation_id collate "C") -- noqa: RF03
            results.outcome,
            results.execution_seconds,
            results.rows_affected,
            results.status = 'success' and not (results.is_full_refresh and nodes.is_incremental) as is_baseline
        from {{ ref('stg_ops__results').render() }} as results
        where
            results.node_key in (hashtextextended(nodes.node_id, 0), hashtextextended(nodes.node_id, 1))
            and results.started_at >= now() - interval '30 days'
            and results.status not in ('skipped', 'no-op', 'reused')
    ) as recent
) as month
