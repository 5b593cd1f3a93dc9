-- One row per step of a run's longest chain of models, seeds and snapshots.
{% set ops = warehouse_ops.ops_schema() %}

select
    runs.run_id,
    jobs.job_id,
    runs.job_run_id,
    runs.started_at as run_started_at,
    runs.run_key = (select latest_run_key from {{ ops }}.ops__settings) as is_latest_run,
    chain.step,
    chain.node_id,
    chain.node_name,
    chain.execution_seconds
from {{ ops }}.ops__runs as runs
left join {{ ops }}.ops__jobs as jobs on runs.job_key = jobs.job_key
cross join {{ ops }}.ops__critical_path((select pass from {{ ops }}.ops__settings), runs.run_key) as chain
where runs.has_builds
