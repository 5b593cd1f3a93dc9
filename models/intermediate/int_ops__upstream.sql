-- One row per exposure: whether all that it is built on has a recorded build, and the oldest of those.
{% set ops = warehouse_ops.ops_schema() %}

select
    exposed.exposure_key,
    min(states.built_at) filter (where nodes.is_built) as oldest_built_at,
    bool_and(states.built_at is not null or not nodes.is_built) and count(states.last_at) > 0 as is_known
from {{ ops }}.ops__exposed as exposed
inner join {{ ops }}.ops__nodes as nodes on exposed.node_key = nodes.node_key
left join {{ ops }}.ops__node_states as states on exposed.node_key = states.node_key
where nodes.is_runnable
group by exposed.exposure_key
