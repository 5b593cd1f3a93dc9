-- One row per node and invocation, with its run. The package's tables live in this model's schema.
{% set ops = warehouse_ops.ops_schema() %}

select
    runs.run_id,
    jobs.job_id,
    runs.job_run_id,
    invocations.invocation_id,
    invocations.is_full_refresh,
    nodes.node_id,
    nodes.node_name,
    nodes.resource_type,
    nodes.is_test,
    nodes.test_type,
    nodes.tested_schema,
    nodes.tested_name,
    nodes.column_name,
    nodes.severity,
    results.status,
    results.outcome,
    results.started_at,
    results.completed_at,
    results.execution_seconds,
    results.compile_seconds,
    results.rows_affected,
    results.failures,
    results.materialization,
    results.error_kind,
    results.message,
    results.is_final,
    invocations.run_key = (select latest.run_key from {{ builtins.ref('warehouse_ops', 'int_ops__latest_run').render() }} as latest) as is_latest_run
from {{ ops }}.ops__node_results as results
left join {{ ops }}.ops__nodes as nodes on results.node_key = nodes.node_key
left join {{ ops }}.ops__run_invocations as invocations on results.invocation_key = invocations.invocation_key
left join {{ ops }}.ops__runs as runs on invocations.run_key = runs.run_key
left join {{ ops }}.ops__jobs as jobs on runs.job_key = jobs.job_key
