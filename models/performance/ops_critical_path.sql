-- One row per step of a run's longest chain of models, seeds and snapshots.

with edges as materialized (
    select
        parent_id,
        child_id
    from {{ ref('int_ops__edges').render() }}
    where split_part(child_id, '.', 1) in ('model', 'snapshot')
),

ids as materialized (
    select array(
        select parent_id from edges
        union
        select child_id from edges
        order by 1
    ) as node_ids
),

places as materialized (
    select jsonb_object_agg(listed.node_id, listed.place) as by_id
    from ids
    cross join unnest(ids.node_ids) with ordinality as listed (node_id, place)
),

links as materialized (
    select
        coalesce(array_agg((places.by_id -> edges.parent_id)::int order by edges.parent_id, edges.child_id), '{}')
            as parents,
        coalesce(array_agg((places.by_id -> edges.child_id)::int order by edges.parent_id, edges.child_id), '{}')
            as children
    from edges
    cross join places
)

select
    runs.run_id,
    runs.job_id,
    runs.job_run_id,
    runs.started_at as run_started_at,
    runs.run_id
    = (select coalesce(min(latest.run_id), '') from {{ ref('int_ops__latest_run').render() }} as latest)
        as is_latest_run,
    chain.step,
    chain.node_id,
    {{ warehouse_ops.expression('node_name') }} as node_name,
    chain.execution_seconds
from {{ ref('int_ops__runs').render() }} as runs
cross join lateral {{ warehouse_ops.qualified('ops__longest_chain') }}(
    (select ids.node_ids from ids),
    (select links.parents from links),
    (select links.children from links),
    {% call warehouse_ops.lookup() %}
        -- Of several attempts, the map keeps the last.
        select
            jsonb_object_agg(
                results.node_id,
                case when results.outcome <> 'skipped' then results.execution_seconds end
                order by results.started_at
            )
        from {{ ref('int_ops__run_results').render() }} as results
        where results.run_id = runs.run_id and results.resource_type in ('model', 'seed', 'snapshot')
    {% endcall %}
) as chain
