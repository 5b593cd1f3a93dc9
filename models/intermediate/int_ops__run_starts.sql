-- One row per run that has an invocation: its first. A group by would keep a filter on time from its index.

select
    invocations.run_id,
    invocations.project_name,
    invocations.job_id,
    invocations.job_run_id,
    invocations.job_key,
    invocations.is_freshness,
    invocations.started_at
from {{ ref('stg_ops__invocations').render() }} as invocations
where {% call warehouse_ops.lookup() %}
    select (members.invocation_id, members.row_id) = (invocations.invocation_id, invocations.row_id)
    from {{ ref('stg_ops__invocations').render() }} as members
    where members.run_id = invocations.run_id and members.is_build
    order by members.started_at
    limit 1
{% endcall %}
