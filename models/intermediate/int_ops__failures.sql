-- One row per failure or warning, with the pass that ended it. The failures that one pass ended are a spell.

select
    failures.node_id,
    failures.node_name,
    failures.node_key,
    failures.resource_type,
    failures.invocation_id,
    failures.run_id,
    failures.started_at,
    failures.outcome,
    failures.error_kind,
    failures.message,
    next_pass.started_at as passed_at,
    next_pass.run_id as passed_run_id,
    coalesce(next_pass.run_id = failures.run_id, false) as was_retried
from {{ ref('int_ops__results').render() }} as failures
left join lateral (
    select
        passes.started_at,
        passes.run_id
    from {{ ref('int_ops__results').render() }} as passes
    where
        passes.node_key = hashtextextended(failures.node_id, 1)
        and passes.started_at > failures.started_at
    order by passes.started_at
    limit 1
) as next_pass on true
-- dbt reports a hook only when it fails, so nothing could close its issue. As a number, the condition makes
-- the planner expect few rows, and so not compile the query.
where failures.outcome in ('failed', 'warn') and (failures.resource_type = 'operation')::int = 0
