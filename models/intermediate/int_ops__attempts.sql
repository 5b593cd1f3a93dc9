-- One row per node and invocation, with its place in the run.

select
    results.*,
    results.run_id = (select coalesce(min(latest.run_id), '') from {{ ref('int_ops__latest_run').render() }} as latest) as is_latest_run,
    results.run_id = results.invocation_id or not exists (
        select 1
        from {{ ref('int_ops__results').render() }} as later
        where
            later.node_hash = hashtext(results.node_id)
            and later.passed in (0, 1)
            and later.node_id is not distinct from results.node_id
            and later.started_at between results.started_at and (
                select max(invocations.completed_at) + interval '10 minutes'
                from {{ ref('stg_ops__invocations').render() }} as invocations
                where invocations.run_hash = hashtext(results.run_id)
            )
            and later.invocation_id <> results.invocation_id
            and (later.started_at > results.started_at or later.invocation_id > results.invocation_id)
            and later.run_id = results.run_id
        limit 1 offset 0
    ) as is_final_attempt
from {{ ref('int_ops__run_results').render() }} as results
-- A result that was uploaded twice shows once.
where results.row_id = (
    select copies.row_id
    from {{ ref('stg_ops__results').render() }} as copies
    where
        copies.node_hash = hashtext(results.node_id)
        and copies.passed = results.passed
        and copies.started_at = results.started_at
        and (copies.node_id, copies.invocation_id) is not distinct from (results.node_id, results.invocation_id)
    limit 1
)
