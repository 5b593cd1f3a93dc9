-- One row per source table, with its latest freshness check.
{% set ops = warehouse_ops.ops_schema() %}

select
    nodes.node_id as source_id,
    nodes.schema_name,
    nodes.table_name,
    nodes.owner,
    coalesce(states.last_status, case when nodes.is_runnable then 'never checked' else 'no threshold' end) as status,
    states.last_at as checked_at,
    states.max_loaded_at,
    date_part('epoch', now() - states.max_loaded_at) / 3600 as hours_since_load,
    nodes.warn_after_seconds / 3600 as warn_after_hours,
    nodes.error_after_seconds / 3600 as error_after_hours,
    nodes.ended_at is null and coalesce(
        states.last_outcome <> 'ok'
        or (nodes.is_runnable and {{ ops }}.ops__is_unchecked(
            states.check_due_at, states.max_loaded_at, least(nodes.warn_after_seconds, nodes.error_after_seconds)
        )),
        nodes.is_runnable
    ) as is_late
from {{ ops }}.ops__nodes as nodes
left join {{ ops }}.ops__node_states as states on nodes.node_key = states.node_key
where
    nodes.resource_type = 'source' and not nodes.is_removed and not nodes.is_own
    and (nodes.project_name is not null or states.last_at is not null)
