-- One row per exposure: whether all that it is built on has a recorded build, and the oldest of those.
{% set ops = warehouse_ops.ops_schema() %}

select
    exposed.exposure_key,
    min(states.built_at) filter (where nodes.is_built and nodes.is_runnable) as oldest_built_at,
    bool_and(states.built_at is not null or not (nodes.is_built and nodes.is_runnable)) and case
        when bool_or(nodes.is_runnable) then count(states.last_at) > 0
        -- dbt runs nothing for it, so all that is known is whether the project runs.
        else exists (
            select 1 from {{ ops }}.ops__jobs as jobs
            where jobs.last_started_at is not null
        )
    end as is_known
from {{ ops }}.ops__exposed as exposed
inner join {{ ops }}.ops__nodes as nodes on exposed.node_key = nodes.node_key
left join {{ ops }}.ops__node_states as states on exposed.node_key = states.node_key
-- A variant that never ran is one that a command only listed.
where nodes.aside_since is null or states.last_at is not null
group by exposed.exposure_key
