-- One row per node and invocation.

select
    run_id,
    job_id,
    job_run_id,
    invocation_id,
    node_id,
    node_name,
    resource_type,
    status,
    outcome,
    execution_seconds,
    started_at,
    completed_at,
    rows_affected,
    failures,
    error_kind,
    message,
    is_final as is_final_attempt,
    is_latest_run,
    materialization,
    is_full_refresh,
    compile_seconds::double precision as compile_seconds
from {{ builtins.ref('warehouse_ops', 'stg_ops__results').render() }}
