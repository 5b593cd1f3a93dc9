-- One row per node and UTC day.
{% set ops = warehouse_ops.ops_schema() %}

select
    days.day,
    nodes.node_id,
    nodes.owner,
    days.builds,
    days.failures,
    days.total_seconds,
    days.rows_affected,
    nodes.node_name,
    nodes.resource_type,
    nodes.tags,
    days.job_id
from {{ ops }}.ops__nodes as nodes
cross join lateral (
    select
        stored.day,
        sum(stored.builds) as builds,
        sum(stored.failures) as failures,
        sum(stored.total_seconds) as total_seconds,
        sum(stored.rows_affected)::bigint as rows_affected,
        string_agg(jobs.job_id, ', ' order by jobs.job_id) as job_id
    from {{ ops }}.ops__days as stored
    left join {{ ops }}.ops__jobs as jobs on stored.job_key = jobs.job_key
    where stored.node_key = nodes.node_key and not stored.is_month
    group by stored.day
) as days
