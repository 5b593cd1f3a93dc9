-- One row per node in the history, with its latest results. It costs a few index probes per node.

-- Each step jumps to the next ID in the index. IDs too long for that index have one of their own.
with recursive ids (node_id) as (
    select min(node_id) from {{ ref('stg_ops__results').render() }} where octet_length(node_id) <= 2600
    union all
    select (
        select min(results.node_id)
        from {{ ref('stg_ops__results').render() }} as results
        where results.node_id > ids.node_id and octet_length(results.node_id) <= 2600
    )
    from ids
    where ids.node_id is not null
),

nodes as (
    select
        unnest(array(
            select node_id from ids where {{ warehouse_ops.expression('is_project_node') }}
            union
            select node_id from {{ ref('int_ops__results').render() }} where octet_length(node_id) > 2600
        )) as node_id
)

select
    nodes.node_id,
    split_part(nodes.node_id, '.', 1) as resource_type,
    last_passed.started_at as last_passed_at,
    last_passed.run_id as last_passed_run_id,
    coalesce(last_passed.completed_at, last_passed.started_at) as last_built_at,
    last_failed.started_at as last_failed_at,
    last_failed.run_id as last_failed_run_id,
    last_failed.outcome as last_failed_outcome,
    last_failed.error_kind,
    last_failed.message,
    coalesce(last_passed.node_name, last_other.node_name) as node_name,
    greatest(last_passed.started_at, last_other.started_at) as last_run_at,
    case when last_other.started_at >= last_passed.started_at or last_passed.started_at is null then last_other.outcome else 'ok' end as last_outcome,
    case when last_other.started_at >= last_passed.started_at or last_passed.started_at is null then last_other.run_id else last_passed.run_id end as last_run_id
from nodes
left join lateral (
    select results.*
    from {{ ref('int_ops__results').render() }} as results
    where results.node_hash = hashtext(nodes.node_id) and results.node_id = nodes.node_id and results.passed = 1
    order by results.started_at desc
    limit 1
) as last_passed on true
left join lateral (
    select results.*
    from {{ ref('int_ops__results').render() }} as results
    where results.node_hash = hashtext(nodes.node_id) and results.node_id = nodes.node_id and results.passed = 0
    order by results.started_at desc
    limit 1
) as last_other on true
-- Only since the node last passed, so this is null for a healthy one.
left join lateral (
    select results.*
    from {{ ref('int_ops__results').render() }} as results
    where
        results.node_hash = hashtext(nodes.node_id)
        and results.node_id = nodes.node_id
        and results.passed = 0
        and results.outcome not in ('skipped', 'unknown')
        and results.started_at >= coalesce(last_passed.started_at, '-infinity')
    order by results.started_at desc
    limit 1
) as last_failed on true
