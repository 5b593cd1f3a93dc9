-- One row per failure and node that dbt skipped for it.
{% set ops = warehouse_ops.ops_schema() %}

select
    runs.run_id,
    invocations.invocation_id,
    causes.node_id as cause_id,
    skipped.node_id
from {{ ops }}.ops__runs as runs
inner join {{ ops }}.ops__run_invocations as invocations on runs.run_key = invocations.run_key
cross join {{ ops }}.ops__skips((select pass from {{ ops }}.ops__settings), invocations.invocation_key) as skips
inner join {{ ops }}.ops__nodes as causes on skips.cause_key = causes.node_key
inner join {{ ops }}.ops__nodes as skipped on skips.node_key = skipped.node_key
where runs.skipped_nodes > 0
