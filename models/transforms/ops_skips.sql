-- One row per failure and node that dbt skipped for it.
{% set ops = warehouse_ops.ops_schema() %}

select
    runs.run_id,
    skips.invocation_id,
    skips.cause_id,
    skips.node_id
from {{ ops }}.ops__runs as runs
cross join {{ ops }}.ops__skips((select pass from {{ ops }}.ops__settings), runs.run_key) as skips
where runs.skipped_nodes > 0
