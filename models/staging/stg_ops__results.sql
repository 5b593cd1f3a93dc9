-- One row per attempt of the last 30 days that did real work. The package's tables live in this model's schema.
{% set ops = warehouse_ops.ops_schema() %}

select
    node_key,
    outcome,
    is_baseline,
    execution_seconds,
    rows_affected
from {{ ops }}.ops__node_results
where started_at >= now() - interval '720 hours' and status not in ('skipped', 'no-op', 'reused') and not is_empty
