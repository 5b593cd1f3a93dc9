-- One row per node and invocation.
{% set ops = warehouse_ops.ops_schema() %}

select
    runs.run_id,
    jobs.job_id,
    runs.job_run_id,
    invocations.invocation_id,
    nodes.node_id,
    nodes.node_name,
    nodes.resource_type,
    results.status,
    results.outcome,
    results.execution_seconds,
    results.started_at,
    results.completed_at,
    results.rows_affected,
    coalesce(results.failures, case when nodes.is_test and results.status = 'pass' then 0 end) as failures,
    results.error_kind,
    results.message,
    results.is_final as is_final_attempt,
    invocations.run_key = (select latest_run_key from {{ ops }}.ops__settings) as is_latest_run,
    results.materialization,
    invocations.is_full_refresh,
    results.compile_seconds::double precision as compile_seconds
from {{ ops }}.ops__node_results as results
left join {{ ops }}.ops__nodes as nodes on results.node_key = nodes.node_key
left join {{ ops }}.ops__run_invocations as invocations on results.invocation_key = invocations.invocation_key
left join {{ ops }}.ops__runs as runs on invocations.run_key = runs.run_key
left join {{ ops }}.ops__jobs as jobs on invocations.run_job_key = jobs.job_key
