-- One row per exposure.
{% set ops = warehouse_ops.ops_schema() %}

select
    nodes.node_id,
    nodes.node_name,
    nodes.owner,
    nodes.url,
    {{ ops }}.ops__status(levels.level, upstream.is_known) as status,
    coalesce(levels.title, case
        when levels.level = 1 then 'A dbt command is working on it.'
        when upstream.is_known is not true then 'Something that it reads has no recorded build.'
    end) as reason,
    upstream.oldest_built_at as oldest_upstream_built_at,
    levels.issue_id as reason_issue_id,
    nodes.description
from {{ ops }}.ops__nodes as nodes
left join {{ warehouse_ops.inline('int_ops__levels') }} as levels
    on nodes.node_key = levels.node_key
left join {{ warehouse_ops.inline('int_ops__upstream') }} as upstream
    on nodes.node_key = upstream.exposure_key
where nodes.resource_type = 'exposure' and nodes.project_name is not null and not nodes.is_removed
