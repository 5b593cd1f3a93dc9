-- One row per data or unit test and invocation.
{% set ops = warehouse_ops.ops_schema() %}

select
    runs.run_id,
    jobs.job_id,
    runs.job_run_id,
    invocations.invocation_id,
    nodes.node_id as test_id,
    nodes.node_name as test_name,
    nodes.test_type,
    nodes.tested_schema as schema_name,
    nodes.tested_name as model_name,
    nodes.column_name,
    nodes.severity,
    results.status,
    results.outcome,
    coalesce(results.failures, case when results.status = 'pass' then 0 end) as failures,
    results.started_at as detected_at,
    results.execution_seconds,
    results.error_kind,
    results.message,
    results.is_final as is_final_attempt,
    invocations.run_key = (select latest_run_key from {{ ops }}.ops__settings) as is_latest_run
from {{ ops }}.ops__node_results as results
left join {{ ops }}.ops__nodes as nodes on results.node_key = nodes.node_key
left join {{ ops }}.ops__run_invocations as invocations on results.invocation_key = invocations.invocation_key
left join {{ ops }}.ops__runs as runs on invocations.run_key = runs.run_key
left join {{ ops }}.ops__jobs as jobs on invocations.run_job_key = jobs.job_key
where nodes.is_test
