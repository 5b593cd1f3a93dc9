-- The second longest gap: two weekends are a rhythm, and one outage is not. It takes three gaps.
create or replace function ops__usual_wait(starts timestamptz[], shortest interval) returns interval
language sql immutable as $$
    select case when count(*) >= 3 then (array_agg(wait order by wait desc))[2] end
    from (select start - lag(start) over (order by start) as wait from unnest(starts) as start) as gaps
    where wait > shortest
$$;

create or replace function ops__overdue_at(last_at timestamptz, usual_wait interval) returns timestamptz
language sql stable as $$
    select last_at + greatest(1.5 * usual_wait, usual_wait + interval '30 minutes')
$$;

-- Silent for 30 days and three usual waits, while the project went on.
create or replace function ops__is_retired(job ops__jobs) returns boolean
language sql stable as $$
    select job.due is null and exists (
        select from ops__jobs as other
        where other.project_name is not distinct from job.project_name or job.project_name is null
        having max(other.last_started_at) > job.last_started_at
            and now() > job.last_started_at + greatest(interval '30 days', 3 * job.usual_wait))
$$;

-- Writes each job's rhythm, last success and deadline, and the hook that keeps it from running.
create or replace function ops__settle_jobs(jobs int[]) returns void
language plpgsql as $$
declare
    job ops__jobs;
    builds boolean;
    last_run ops__runs;
    starts timestamptz[];
    clean_at timestamptz;
begin
    for job in select * from ops__jobs where job_key = any(jobs) loop
        -- Freshness checks must not stand in for builds, but a job can consist of them, and of a hook that once failed.
        builds := exists (select from ops__runs where job_key = job.job_key and has_builds and broken_node_key is null);
        select * into last_run from ops__runs
        where job_key = job.job_key and nodes > 0 and (has_builds or not builds)
        order by started_at desc limit 1;

        starts := array(
            select started_at from ops__runs
            where job_key = job.job_key and nodes > 0 and (has_builds or not builds)
                and started_at >= last_run.started_at - interval '16 days'
            union
            (select started_at from ops__runs where job_key = job.job_key and nodes > 0 and (has_builds or not builds)
            order by started_at desc limit 8));
        -- With no run ID, a few commands in quick succession are the steps of one run. Pruning leaves the rhythm as it
        -- was.
        if job.usual_wait is null or starts[1] is not null and (
            select pruned_before is null
                or pruned_before < last_run.started_at - greatest(interval '16 days', 8 * job.usual_wait)
            from ops__settings)
        then
            job.usual_wait := ops__usual_wait(starts, case
                when last_run.job_run_id is null and cardinality(starts) < 100 then interval '20 minutes'
                else '0'
            end);
        end if;

        job.last_succeeded_at := (
            select completed_at
            from (
                select runs, completed_at from ops__runs as runs
                where job_key = job.job_key and is_success and (has_builds or not builds)
                order by started_at desc offset 0
            ) as successes
            where job.due is null
                or not ops__is_followed(runs, ops__due_after(job.due, job.timezone, completed_at, 1))
            limit 1);
        clean_at := (
            select started_at from ops__runs
            where job_key = job.job_key and nodes > 0 and (has_builds or not builds) and broken_node_key is null
                and completed_at is not null
            order by started_at desc limit 1);

        update ops__jobs set
            first_started_at = least(
                first_started_at, (select min(started_at) from ops__runs where job_key = job.job_key)),
            last_started_at = greatest(
                last_run.started_at, (select max(started_at) from ops__running where job_key = job.job_key)),
            last_run_key = (
                select run_key from ops__runs where job_key = job.job_key and outcome is not null
                order by started_at desc limit 1),
            usual_wait = job.usual_wait,
            last_succeeded_at = job.last_succeeded_at,
            misses_deadline_at = case when due is not null then ops__misses_deadline_at(job) end,
            longest_seconds = (
                select extract(epoch from max(completed_at - started_at)) from ops__runs
                where job_key = job.job_key and started_at >= last_run.started_at - interval '16 days'),
            (broken_since, broken_node_key, broken_message) = (
                select
                    min(started_at), (array_agg(broken_node_key order by started_at desc))[1],
                    (array_agg(broken_message order by started_at desc))[1]
                from ops__runs
                where job_key = job.job_key and started_at > coalesce(clean_at, '-infinity')
                    and broken_node_key is not null
                    -- Pruning can take the run that ended an old failure.
                    and started_at >= least(
                        job.broken_since, (select coalesce(pruned_before, '-infinity') from ops__settings)))
        where job_key = job.job_key;
    end loop;
end
$$;
