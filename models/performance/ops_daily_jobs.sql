-- One row per job and UTC day.
{% set ops = warehouse_ops.ops_schema() %}

select
    days.day,
    jobs.project_name,
    jobs.job_id,
    days.builds::bigint as builds,
    days.failures::bigint as failures,
    days.total_seconds,
    days.rows_affected
from {{ ops }}.ops__days as days
left join {{ ops }}.ops__jobs as jobs on days.job_key = jobs.job_key
where days.node_key = 0 and not days.is_month
