-- One row per node in the history, with its latest results. It costs a few index probes per node.

-- Each step jumps to the next key in the index.
with recursive keys as (
    (select
        node_key,
        node_id,
        is_project_node
    from {{ ref('stg_ops__results').render() }}
    order by node_key limit 1)
    union all
    select following.*
    from keys
    cross join lateral (
        select
            results.node_key,
            results.node_id,
            results.is_project_node
        from {{ ref('stg_ops__results').render() }} as results
        where results.node_key > keys.node_key
        order by results.node_key
        limit 1
    ) as following
),

nodes as (
    select unnest(array(
        select distinct node_id from keys
        where is_project_node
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
    case
        when
            last_other.started_at >= last_passed.started_at or last_passed.started_at is null
            then last_other.outcome
        else 'ok'
    end as last_outcome,
    case
        when
            last_other.started_at >= last_passed.started_at or last_passed.started_at is null
            then last_other.run_id
        else last_passed.run_id
    end as last_run_id
from nodes
left join lateral (
    select results.*
    from {{ ref('int_ops__results').render() }} as results
    where results.node_key = hashtextextended(nodes.node_id, 1)
    order by results.started_at desc
    limit 1
) as last_passed on true
left join lateral (
    select results.*
    from {{ ref('int_ops__results').render() }} as results
    where results.node_key = hashtextextended(nodes.node_id, 0)
    order by results.started_at desc
    limit 1
) as last_other on true
-- Only since the node last passed, so this is null for a healthy one.
left join lateral (
    select results.*
    from {{ ref('int_ops__results').render() }} as results
    where
        results.node_key = hashtextextended(nodes.node_id, 0)
        and results.outcome not in ('skipped', 'unknown')
        and results.started_at >= coalesce(last_passed.started_at, '-infinity')
    order by results.started_at desc
    limit 1
) as last_failed on true
