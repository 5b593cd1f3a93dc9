-- One row per run.

select
    run_id,
    project_name,
    job_id,
    job_run_id,
    started_at,
    completed_at,
    extract(epoch from completed_at - started_at)::double precision as duration_seconds,
    invocations,
    outcome,
    nodes,
    failed_models,
    failed_tests,
    warned_tests,
    skipped_nodes,
    run_id = (select coalesce(min(latest.run_id), '') from {{ ref('int_ops__latest_run').render() }} as latest) as is_latest_run
from {{ ref('int_ops__runs').render() }}
