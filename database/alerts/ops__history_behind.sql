-- A command that could not even reach the inbox leaves its second and 24 bits of its job's hash in a sequence. With
-- commands of several jobs, the bits are 0.
create or replace function ops__mark_lost(report jsonb) returns void
language sql as $$
    select setval('ops__lost_command', floor(extract(epoch from (report ->> 'started_at')::timestamptz))::bigint << 24
        | case when last_value = 0 or last_value & 16777215 = bits then bits else 0 end)
    from ops__lost_command, lateral (select ops__job_hash(report ->> 'project_name',
        ops__variable(report, 'job_id')) & 16777215) as job (bits)
$$;

-- When that command started, until it is imported or its job has run again. Of several jobs, every one must.
create or replace function ops__lost_at() returns timestamptz
language plpgsql as $$
declare
    mark constant bigint := (select last_value from ops__lost_command);
    at constant timestamptz := to_timestamp(mark >> 24);
    job_bits constant bigint := mark & 16777215;
begin
    if mark = 0 then
        return null;
    elsif job_bits = 0 then
        return (
            select at from ops__jobs as jobs
            having count(*) filter (where last_started_at > at) = 0
                or bool_or(job_id is not null and last_started_at <= at and not ops__is_retired(jobs)));
    end if;
    return (
        select at where not exists (
            select from ops__jobs
            inner join ops__runs as runs using (job_key)
            inner join ops__run_invocations as invocations using (run_key)
            where runs.started_at > at - interval '17 hours' and invocations.completed_at is not null and (
                job_hash & 16777215 = job_bits and (runs.started_at > at and nodes > 0
                    or date_trunc('second', invocations.started_at) = at)
                -- A run_results.json names no job, and dates the start a moment before the hook does.
                or selection_hash is null and invocations.started_at between at - interval '1 second'
                    and at + interval '1 second')));
end
$$;

-- A mark that is made up for must not come back when the run that did it is pruned.
create or replace function ops__forget_lost() returns void
language sql as $$
    select setval('ops__lost_command', 0) from ops__lost_command where last_value > 0 and ops__lost_at() is null
$$;

-- The views may be missing something, so nothing that they show can be trusted.
create or replace function ops__history_behind() returns setof ops__condition
language sql as $$
    with gaps (subject, anchor, since, message) as (
        select 'inbox', null, min(received_at), 'Results met a lock and are waiting. The next dbt command takes them in, and so does `sync`.'
        from ops__inbox
        where results <> '[]'
        having count(*) > 0
        union all
        select 'elementary', null, null, 'elementary holds runs that are not taken in. Run: dbt run-operation warehouse_ops.sync'
        where ops__is_behind_elementary()
        union all
        select 'command', at::text, at, 'A dbt command could not be recorded. Import its run_results.json, or run its job again.'
        from ops__lost_at() as at
        where at is not null
    )

    select
        'history_behind', 'error', 'history/' || subject, anchor, since, 'The history is behind', message, null::int,
        null::int, null,
        array(select node_key from ops__nodes where not is_test and not is_own), null::int, null::timestamptz
    from gaps
$$;
