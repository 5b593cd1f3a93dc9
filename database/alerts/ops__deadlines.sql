-- The values of one field of a cron expression, or null if it is not one.
create or replace function ops__cron_field(field text, lowest int, highest int, names text) returns int[]
language sql immutable as $$
    with parts as (
        select
            coalesce(substring(part[2] from '^[0-9]+$')::int,
                array_position(string_to_array(names, ' '), part[2]) + lowest - 1) as first,
            coalesce(substring(part[3] from '^[0-9]+$')::int,
                array_position(string_to_array(names, ' '), part[3]) + lowest - 1) as last,
            part
        from string_to_table(lower(field), ',') as item,
            regexp_match(
                item, '^(?:([*])|([0-9]{1,2}|[a-z]{3})(?:-([0-9]{1,2}|[a-z]{3}))?)(?:/([1-9][0-9]?))?$') as part
    ),
    ranges as (
        select
            case when part[1] = '*' then lowest else first end as first,
            case
                when part[3] is not null then last
                when part[1] = '*' or part[4] is not null then highest
                else first
            end as last,
            coalesce(part[4]::int, 1) as step
        from parts
    )
    select array(select generate_series(first, last, step) from ranges)
    where (select bool_and((lowest <= first and first <= last and last <= highest) is true) from ranges)
$$;

-- The times that a cron expression names after `since`, up to `until`, on the clock of this zone.
create or replace function ops__due_times(due text, zone text, since timestamptz, until timestamptz)
returns setof timestamptz
language plpgsql stable strict set search_path from current as $$
declare
    fields constant text[] := regexp_split_to_array(coalesce(
        '{"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}'::jsonb
            ->> btrim(due),
        btrim(due)), '\s+');
    minutes constant int[] := ops__cron_field(fields[1], 0, 59, '');
    hours constant int[] := ops__cron_field(fields[2], 0, 23, '');
    days constant int[] := ops__cron_field(fields[3], 1, 31, '');
    months constant int[] := ops__cron_field(fields[4], 1, 12, 'jan feb mar apr may jun jul aug sep oct nov dec');
    weekdays constant int[] := ops__cron_field(fields[5], 0, 7, 'sun mon tue wed thu fri sat');
begin
    return query
    select distinct at
    from generate_series((since at time zone zone)::date::timestamp, until at time zone zone, '1 day') as day,
        lateral (
            select
                extract(day from day)::int = any(days),
                array[extract(dow from day), extract(isodow from day)]::int[] && weekdays
        ) as matches (by_day, by_weekday),
        unnest(hours) as hour, unnest(minutes) as minute,
        lateral (select (day + make_interval(hours => hour, mins => minute)) at time zone zone) as times (at)
    where cardinality(fields) = 5 and extract(month from day)::int = any(months) and at > since and at <= until
        and days is not null and weekdays is not null
        -- As in cron: with both fields restricted, either is enough.
        and case
            when fields[3] like '*%' or fields[5] like '*%' then by_day and by_weekday
            else by_day or by_weekday
        end
    order by at;
end
$$;

-- The nth due time after this one.
create or replace function ops__due_after(due text, zone text, since timestamptz, nth int) returns timestamptz
language plpgsql stable strict set search_path from current as $$
declare
    horizon interval;
    at timestamptz;
begin
    foreach horizon in array '{3 days, 70 days, 9 years}'::interval[] loop
        at := (select * from ops__due_times(due, zone, since, since + horizon) offset nth - 1 limit 1);
        exit when at is not null;
    end loop;
    return at;
end
$$;

-- With no run ID each command is a run. One that the job follows, before it is due, with a failure or soon with
-- another step is not yet the job's success.
create or replace function ops__is_followed(run ops__runs, due_at timestamptz) returns boolean
language sql stable as $$
    select run.job_run_id is null and exists (
        select from ops__runs as later
        inner join ops__run_invocations as step using (run_key)
        where later.job_key = run.job_key and later.started_at > run.started_at and later.started_at < due_at
            and later.outcome is not null and not step.is_empty and step.command is distinct from 'freshness'
            and (later.outcome = 'failed' or later.started_at < run.completed_at + interval '20 minutes'
                and step.selection_hash
                    <> (select min(selection_hash) from ops__run_invocations where run_key = run.run_key)))
$$;

-- A success meets the next due time. The one after that needs another.
create or replace function ops__misses_deadline_at(job ops__jobs) returns timestamptz
language sql stable as $$
    select coalesce(
        ops__due_after(job.due, job.timezone, job.last_succeeded_at - interval '1 microsecond', 2), job.declared_at)
$$;

create or replace function ops__read_jobs(jobs jsonb) returns jsonb
language plpgsql as $$
declare
    shape constant text := 'a list of jobs, each with job_id and due, and optionally timezone and owner';
    job jsonb;
begin
    if jsonb_typeof(jobs) <> 'array' then
        perform ops__refuse('ops_jobs', jobs, shape);
    end if;
    for job in select jsonb_array_elements(jobs) loop
        if (case when jsonb_typeof(job) = 'object' then
            job - '{job_id, due, timezone, owner}'::text[] = '{}' and job ->> 'job_id' <> '' and job ->> 'due' <> ''
        end) is not true then
            perform ops__refuse('an entry of ops_jobs', job, shape);
        elsif (
            select count(*) from jsonb_array_elements(jobs) as other where other ->> 'job_id' = job ->> 'job_id'
        ) > 1 then
            perform ops__refuse('ops_jobs', job -> 'job_id', 'each job_id once');
        end if;
        -- A job that is stored as it stands has passed these before.
        continue when exists (
            select from ops__jobs where due = job ->> 'due' and timezone = coalesce(job ->> 'timezone', 'UTC'));
        if job ->> 'timezone' is not null
            and not exists (select from pg_timezone_names where lower(name) = lower(job ->> 'timezone'))
        then
            perform ops__refuse('timezone in ops_jobs', job -> 'timezone',
                'the name of a time zone, such as Europe/Amsterdam');
        elsif ops__due_after(job ->> 'due', 'UTC', now(), 1) is null then
            perform ops__refuse('due in ops_jobs', job -> 'due',
                'a cron expression of five fields that names a time, such as "30 6 * * 1-5"');
        end if;
    end loop;
    return jobs;
end
$$;

-- Any command adds and changes deadlines. Only a build of the package takes one away, so that an older branch cannot.
create or replace function ops__declare_jobs(project text, jobs jsonb, is_complete boolean) returns void
language plpgsql as $$
declare
    declared constant int[] := array(
        select ops__job_key(project, job ->> 'job_id') from jsonb_array_elements(jobs) as job);
    changed int[];
begin
    if is_complete then
        update ops__jobs set (due, timezone, owner, declared_at, misses_deadline_at) = (null, null, null, null, null)
        where project_name = project and due is not null and job_key <> all(declared);
    end if;
    if declared = '{}' then
        return;
    end if;
    with updated as (
        update ops__jobs as stored set
            due = job ->> 'due', timezone = zone, owner = ops__owner(job -> 'owner'),
            declared_at = coalesce(declared_at, now())
        from jsonb_array_elements(jobs) as job, coalesce(job ->> 'timezone', 'UTC') as zone
        where job_hash = ops__job_hash(project, job ->> 'job_id')
            and (stored.due, stored.timezone, stored.owner)
                is distinct from (job ->> 'due', zone, ops__owner(job -> 'owner'))
        returning job_key
    )
    select array(table updated) into changed;
    perform ops__settle_jobs(changed);
end
$$;

-- The share of the last 30 days' deadlines that a job met, since it was first seen and as far as its runs are kept.
create or replace function ops__on_time_rate(pass uuid, job int) returns double precision
language sql stable security definer as $$
    with span as (
        select
            due, timezone,
            greatest(least(first_started_at, declared_at), now() - interval '30 days', pruned_before) as since
        from ops__jobs, ops__settings
        where job_key = job and due is not null and ops__admits(ops__on_time_rate.pass)
    ),
    deadlines as materialized (
        select array_agg(at order by at) as times, count(*) as total
        from span, ops__due_times(due, timezone, since, now()) as at
    )
    select count(distinct place)::float8 / nullif((select total from deadlines), 0)
    from deadlines, ops__runs as runs, width_bucket(completed_at - interval '1 microsecond', times) as place
    where job_key = job and is_success and place < total and not ops__is_followed(runs, times[place + 1])
        and started_at >= (select since from span) - ops__longest_run() and completed_at >= (select since from span)
        and (has_builds
            or not exists (select from ops__runs where job_key = job and has_builds and broken_node_key is null))
$$;
