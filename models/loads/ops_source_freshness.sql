-- One row per source table.

select
    source_id,
    schema_name,
    table_name,
    owner,
    status,
    checked_at,
    max_loaded_at,
    hours_since_load,
    warn_after_hours,
    error_after_hours,
    is_late
from {{ ref('int_ops__freshness').render() }}
