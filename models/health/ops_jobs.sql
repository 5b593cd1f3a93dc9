-- One row per project and job. Its status covers its own alerts, those of the nodes that it runs, and what feeds them.
{% set ops = warehouse_ops.ops_schema() %}

with found as (
    select array(select {{ ops }}.ops__open_issues((select pass from {{ ops }}.ops__settings))) as alerts
),

alerts as (
    select listed.* from found cross join unnest(found.alerts) as listed
),

levels as (
    select
        bearing.job_key,
        max(bearing.level) as level
    from (
        select
            alerts.level,
            unnest(case
                when
                    alerts.alert_kind = 'history_behind'
                    then array(select jobs.job_key from {{ ops }}.ops__jobs as jobs)
                else array[alerts.job_key, states.job_key, invocations.run_job_key]
            end) as job_key
        from alerts
        left join {{ ops }}.ops__node_states as states on alerts.node_key = states.node_key  -- noqa: ST09
        left join
            {{ ops }}.ops__run_invocations as invocations
            on states.last_invocation_key = invocations.invocation_key
        union all
        -- Several jobs can run a node, and it counts against each whose last run it failed in.
        select
            alerts.level,
            jobs.job_key
        from {{ ops }}.ops__jobs as jobs
        inner join {{ ops }}.ops__runs as last_run on jobs.last_run_key = last_run.run_key
        inner join {{ ops }}.ops__run_invocations as invocations on last_run.run_key = invocations.run_key
        inner join {{ ops }}.ops__node_results as results on invocations.invocation_key = results.invocation_key
        inner join alerts on results.node_key = alerts.node_key and results.started_at >= alerts.since
        where last_run.outcome <> 'ok' and results.outcome in ('failed', 'warn')
        union all
        select
            fed.level,
            states.job_key
        from {{ ops }}.ops__node_levels((select pass from {{ ops }}.ops__settings), (select alerts from found)) as fed
        inner join {{ ops }}.ops__node_states as states on fed.node_key = states.node_key
        where fed.level > 1 and states.built_place is not null
        union all
        select
            1 as level,
            running.job_key
        from {{ ops }}.ops__running as running
        where running.overdue_at > now()
    ) as bearing
    group by bearing.job_key
)

select
    jobs.project_name,
    jobs.job_id,
    {{ ops }}.ops__status(levels.level, last_run.run_id is not null) as status,
    last_run.run_id as last_run_id,
    last_run.outcome as last_outcome,
    last_run.started_at as last_started_at,
    coalesce({{ ops }}.ops__due_after(jobs.due, jobs.timezone, now(), 1), jobs.last_started_at + jobs.usual_wait)
        as next_due_at,
    {{ ops }}.ops__on_time_rate((select pass from {{ ops }}.ops__settings), jobs.job_key) as on_time_rate,
    jobs.job_name,
    jobs.owner,
    jobs.last_succeeded_at,
    jobs.due,
    jobs.timezone
from {{ ops }}.ops__jobs as jobs
left join levels on jobs.job_key = levels.job_key
left join {{ ops }}.ops__runs as last_run on jobs.last_run_key = last_run.run_key
where jobs.project_name is not null and (last_run.run_id is not null or jobs.due is not null)
