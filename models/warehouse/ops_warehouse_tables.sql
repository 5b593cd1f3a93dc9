-- One row per table or materialized view, with partitions summed into their root.

select
    schema_name,
    table_name,
    table_kind,
    estimated_rows,
    dead_rows,
    table_bytes,
    index_bytes,
    total_bytes,
    is_estimate,
    last_vacuumed_at,
    last_analyzed_at
from {{ ref('stg_ops__relations').render() }}
where table_kind <> 'view'
