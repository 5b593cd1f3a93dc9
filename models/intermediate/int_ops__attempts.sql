-- One row per node and invocation, with its place in the run.

select
    results.*,
    results.run_id
    = (select coalesce(min(latest.run_id), '') from {{ ref('int_ops__latest_run').render() }} as latest)
        as is_latest_run,
    results.run_id = results.invocation_id or {% call warehouse_ops.lookup() %}
        select true
        from {{ ref('int_ops__results').render() }} as later
        where
            later.node_key in (hashtextextended(results.node_id, 0), hashtextextended(results.node_id, 1))
            and later.started_at between results.started_at and (
                select max(invocations.completed_at) + interval '10 minutes'
                from {{ ref('stg_ops__invocations').render() }} as invocations
                where invocations.run_key = hashtextextended(results.run_id, 0)
            )
            and later.invocation_id <> results.invocation_id
            and (later.started_at > results.started_at or later.invocation_id > results.invocation_id)
            and later.run_id = results.run_id
        limit 1
    {% endcall %} is null as is_final_attempt
from {{ ref('int_ops__run_results').render() }} as results
-- A result that elementary uploaded twice shows once.
{% if warehouse_ops.elementary_tables() %}
    where {% call warehouse_ops.lookup() %} -- noqa: LT02
        select true
        from {{ ref('stg_ops__results').render() }} as copies
        where
            copies.node_key = results.node_key
            and copies.started_at = results.started_at
            and copies.invocation_id is not distinct from results.invocation_id
            and copies.row_id < results.row_id
        limit 1
    {% endcall %} is not true
{% endif %}
