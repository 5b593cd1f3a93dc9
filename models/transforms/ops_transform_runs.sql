-- One row per run.
{% set ops = warehouse_ops.ops_schema() %}

select
    runs.run_id,
    jobs.project_name,
    jobs.job_id,
    runs.job_run_id,
    runs.started_at,
    runs.completed_at,
    date_part('epoch', runs.completed_at - runs.started_at) as duration_seconds,
    runs.invocations::bigint as invocations,
    runs.outcome,
    runs.nodes::bigint as nodes,
    runs.failed_models::bigint as failed_models,
    runs.failed_tests::bigint as failed_tests,
    runs.warned_tests::bigint as warned_tests,
    runs.skipped_nodes::bigint as skipped_nodes,
    runs.run_key = (select latest_run_key from {{ ops }}.ops__settings) as is_latest_run,
    runs.commands,
    runs.dbt_version,
    runs.revision,
    coalesce(runs.running_until > now(), false) as is_running
from {{ ops }}.ops__runs as runs
left join {{ ops }}.ops__jobs as jobs on runs.job_key = jobs.job_key
where runs.outcome is not null
