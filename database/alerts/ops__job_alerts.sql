-- What a job builds, and has not been built since this time.
create or replace function ops__job_seats(job int, since timestamptz) returns int[]
language sql stable as $$
    select array(
        select node_key from ops__node_states inner join ops__nodes using (node_key)
        where job_key = job and is_built and not is_removed and passed_at > since is not true)
$$;

-- job_overdue, deadline_missed, and hook_failed or run_failed. Runs with no job ID count as a job only while nothing
-- else has run since, and a declared deadline takes the place of the rhythm.
create or replace function ops__job_alerts() returns setof ops__condition
language sql stable as $$
    select
        kind, 'error', coalesce(alerts.subject, name), anchor, since, name || alerts.title, alerts.message,
        null::int, job_key, jobs.owner,
        ops__job_seats(job_key, since) || array(
            select node_key from ops__node_states
            where skipped_at is not null and kind in ('hook_failed', 'run_failed')
                and hook.node_key = any(skipped_for)),
        null::int, null::timestamptz
    from ops__jobs as jobs
    cross join concat_ws('/', jobs.project_name, job_id) as name
    left join ops__nodes as hook on hook.node_key = broken_node_key
    cross join lateral (
        select
            'job_overdue', null, last_started_at::text, last_started_at + usual_wait, ' is overdue',
            format('The last run started %s hours ago; the usual wait is up to %s.',
                round(extract(epoch from now() - last_started_at) / 3600, 1),
                round(extract(epoch from usual_wait) / 3600, 1))
        where now() > ops__overdue_at(last_started_at, usual_wait) and usual_wait is not null and due is null and (
            job_id is not null or not exists (
                select from ops__jobs as other inner join ops__runs as runs using (job_key)
                where other.project_name = jobs.project_name and runs.started_at > jobs.last_started_at and has_builds))
        union all
        select
            'deadline_missed', null, last_succeeded_at::text, misses_deadline_at, ' missed its deadline',
            coalesce('Its last successful run ended ' || ops__duration(now() - last_succeeded_at) || ' ago.',
                'It has no successful run.')
        where now() >= misses_deadline_at
        union all
        select
            case when hook.node_name = 'dbt' then 'run_failed' else 'hook_failed' end,
            case when hook.node_name <> 'dbt' then hook.node_id end, null, broken_since,
            case when hook.node_name = 'dbt' then ': dbt failed' else ': a hook failed' end, broken_message
        where broken_since is not null
            and (jobs.project_name is not null
                or not exists (select from ops__runs where started_at > jobs.last_started_at and is_success))
    ) as alerts (kind, subject, anchor, since, title, message)
    where case when kind is not null
        then (jobs.project_name is not null or kind <> 'job_overdue') and not ops__is_retired(jobs) end
$$;
