-- One row per model, seed or snapshot that has run: its last build against its last 30 days.
{% set ops = warehouse_ops.ops_schema() %}

select
    nodes.node_id,
    nodes.node_name,
    nodes.owner,
    states.last_build_at as last_built_at,
    recent.builds,
    states.last_seconds,
    coalesce(slower.median, recent.seconds[1]) as median_seconds,
    recent.seconds[2] as p95_seconds,
    slower.node_key is not null as is_slower,
    states.last_rows,
    coalesce(emptier.median, recent.median_rows) as median_rows,
    emptier.node_key is not null as is_emptier,
    recent.failure_rate
from {{ ops }}.ops__nodes as nodes
inner join {{ ops }}.ops__node_states as states on nodes.node_key = states.node_key
left join {{ ops }}.ops__deviations as slower on nodes.node_key = slower.node_key and slower.alert_kind = 'model_slower'
left join
    {{ ops }}.ops__deviations as emptier
    on nodes.node_key = emptier.node_key and emptier.alert_kind = 'model_emptier'
left join lateral (
    select
        count(*) filter (where results.is_baseline) as builds,
        avg((results.outcome = 'failed')::int)::double precision as failure_rate,
        percentile_cont(array[0.5, 0.95]) within group (order by results.execution_seconds)
        filter (where results.is_baseline) as seconds,
        percentile_cont(0.5) within group (order by results.rows_affected)
        filter (where results.is_baseline) as median_rows
    from {{ warehouse_ops.inline('stg_ops__results') }} as results
    where results.node_key = nodes.node_key
) as recent on true
where nodes.is_built and not nodes.is_removed and states.last_at is not null
