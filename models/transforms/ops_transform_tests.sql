-- One row per data or unit test and invocation.

select
    run_id,
    job_id,
    job_run_id,
    invocation_id,
    node_id as test_id,
    node_name as test_name,
    test_type,
    tested_schema as schema_name,
    tested_name as model_name,
    column_name,
    severity,
    status,
    outcome,
    failures,
    started_at as detected_at,
    execution_seconds,
    error_kind,
    message,
    is_final as is_final_attempt,
    is_latest_run
from {{ builtins.ref('warehouse_ops', 'stg_ops__results').render() }}
where is_test
