-- One row per node and UTC month.
{% set ops = warehouse_ops.ops_schema() %}

select
    months.day as month,
    nodes.node_id,
    nodes.owner,
    months.builds::bigint as builds,
    months.failures::bigint as failures,
    months.total_seconds,
    months.rows_affected,
    nodes.node_name,
    nodes.resource_type,
    nodes.tags
from {{ ops }}.ops__days as months
left join {{ ops }}.ops__nodes as nodes on months.node_key = nodes.node_key
where months.is_month
