-- One row per edge of the project's graph.
{% set ops = warehouse_ops.ops_schema() %}

select
    parents.node_id as parent_id,
    children.node_id as child_id
from {{ ops }}.ops__edges as edges
left join {{ ops }}.ops__nodes as parents on edges.parent_key = parents.node_key
left join {{ ops }}.ops__nodes as children on edges.child_key = children.node_key
