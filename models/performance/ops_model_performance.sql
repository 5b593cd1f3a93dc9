-- One row per model, seed or snapshot that has run.

select
    node_id,
    node_name,
    owner,
    last_built_at,
    builds,
    last_seconds,
    median_seconds,
    p95_seconds,
    is_slower,
    last_rows,
    median_rows,
    is_emptier,
    failure_rate
from {{ ref('int_ops__performance').render() }}
