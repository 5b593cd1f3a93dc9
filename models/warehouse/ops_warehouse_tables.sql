-- One row per table or materialized view, with partitions summed into their root.
{% set ops = warehouse_ops.ops_schema() %}

select
    relations.schema_name,
    relations.table_name,
    relations.table_kind,
    relations.estimated_rows,
    relations.dead_rows,
    relations.table_bytes,
    relations.index_bytes,
    relations.total_bytes,
    relations.is_estimate,
    relations.last_vacuumed_at,
    relations.last_analyzed_at,
    round(trends.bytes_per_day)::bigint as bytes_per_day,
    case
        when
            trends.bytes_per_day is not null
            then greatest(relations.total_bytes + 90 * trends.bytes_per_day, 0)::bigint
    end as bytes_in_90_days
from {{ ops }}.ops__relations((select pass from {{ ops }}.ops__settings), null) as relations
left join
    {{ ops }}.ops__tables as trends
    on relations.schema_name = trends.schema_name and relations.table_name = trends.table_name
where relations.table_kind <> 'view'
