-- One row per dependency. A removed node keeps the parents that it last had.

select distinct
    parents.parent_id,
    resources.node_id as child_id,
    resources.removed_at is not null as is_removed
from {{ ref('stg_ops__resources').render() }} as resources
cross join unnest(resources.parent_ids) as parents (parent_id)
where resources.is_project_node and split_part(parents.parent_id, '.', 2) not in ('elementary', 'warehouse_ops')
