-- One row per run, with its start. Most queries ask for the last month, so that is read wholesale.
-- Anything older takes a lookup per row.

select runs.*
from (
    select
        recent.run_id,
        recent.project_name,
        recent.job_id,
        recent.job_run_id,
        opening.started_at
    from (
        select
            run_id,
            project_name,
            job_id,
            job_run_id
        from {{ ref('stg_ops__invocations').render() }}
        where started_at >= now() - interval '31 days' and is_build
        group by run_id, project_name, job_id, job_run_id
        -- Always true. The planner would expect a run per invocation, and compile the query.
        having sign(count(*)) = 1
    ) as recent
    cross join lateral (
        select members.started_at
        from {{ ref('stg_ops__invocations').render() }} as members
        where members.run_id = recent.run_id and members.is_build
        order by members.started_at
        limit 1
    ) as opening
    where opening.started_at >= now() - interval '31 days'

    union all

    select
        starts.run_id,
        starts.project_name,
        starts.job_id,
        starts.job_run_id,
        starts.started_at
    from {{ ref('int_ops__run_starts').render() }} as starts
    where starts.started_at < now() - interval '31 days'

    union all

    select
        results.invocation_id as run_id,
        null::text as project_name,
        null::text as job_id,
        null::text as job_run_id,
        results.started_at
    from {{ ref('stg_ops__results').render() }} as results
    -- The first result of an invocation that was never recorded.
    where results.can_be_orphan and case
        when results.invocation_id in (
            select recent.invocation_id
            from {{ ref('stg_ops__invocations').render() }} as recent
            where recent.started_at >= now() - interval '31 days'
            limit 50000
        ) then null
        else {% call warehouse_ops.lookup() %}
            select not exists (
                select 1
                from {{ ref('int_ops__results').render() }} as earlier
                where
                    earlier.invocation_id = results.invocation_id
                    and (earlier.started_at, earlier.row_id) < (results.started_at, results.row_id)
            )
            where results.is_project_node and not exists (
                select 1
                from {{ ref('stg_ops__invocations').render() }} as invocations
                where invocations.invocation_id = results.invocation_id
            )
        {% endcall %}::int
    end = 1
) as runs
-- A run of only this package's or elementary's nodes is no run.
where {% call warehouse_ops.lookup() %}
    select true
    from (
        select invocations.invocation_id
        from {{ ref('stg_ops__invocations').render() }} as invocations
        where invocations.run_id = runs.run_id
        union all
        select runs.run_id
    ) as members
    where {% call warehouse_ops.lookup() %}
        select true
        from {{ ref('int_ops__results').render() }} as results
        where results.invocation_id = members.invocation_id
        limit 1
    {% endcall %}
    limit 1
{% endcall %}
