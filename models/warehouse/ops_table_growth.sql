-- One row per table and UTC day on which its size was noted.
{% set ops = warehouse_ops.ops_schema() %}

select
    sizes.day,
    named.schema_name,
    named.table_name,
    sizes.total_bytes,
    sizes.estimated_rows
from {{ ops }}.ops__sizes as sizes
left join {{ ops }}.ops__tables as named on sizes.table_key = named.table_key
