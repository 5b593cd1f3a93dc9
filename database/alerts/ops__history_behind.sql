-- A command that could not even reach the inbox leaves a number in a sequence: its second, a bit that is set once there
-- are several such commands, and 23 bits of its job's hash. With commands of several jobs, those are 0.
create or replace function ops__mark_lost(report jsonb) returns void
language sql as $$
    select setval('ops__lost_command', (greatest(second, last_value >> 24) << 24)
        + case when last_value >> 24 not in (0, second) then 8388608 else last_value & 8388608 end
        + case when last_value = 0 or last_value & 8388607 = bits then bits else 0 end)
    from ops__lost_command, lateral (
        select
            floor(extract(epoch from (report ->> 'started_at')::timestamptz))::bigint,
            ops__job_hash(report ->> 'project_name', ops__variable(report, 'job_id')) & 8388607
    ) as command (second, bits)
$$;

-- When that command started, until it is imported or all that it may have run has run again: the nodes of its job, or
-- with no job to go by, every node.
create or replace function ops__lost_at() returns timestamptz
language plpgsql as $$
declare
    mark constant bigint := (select last_value from ops__lost_command);
    at constant timestamptz := to_timestamp(mark >> 24);
    job ops__jobs;
begin
    if mark = 0 then
        return null;
    end if;
    select * into job from ops__jobs where job_hash & 8388607 = mark & 8388607;
    if mark & 8388608 = 0 and exists (
        select from ops__runs as runs
        inner join ops__run_invocations as invocations using (run_key)
        where runs.started_at > at - 2 * ops__longest_run() and invocations.completed_at is not null and (
            job_key = job.job_key and date_trunc('second', invocations.started_at) = at
            -- A run_results.json names no job, and dates the start a moment before the hook does.
            or selection_hash is null
                and invocations.started_at between at - interval '1 second' and at + interval '1 second'))
    then
        return null;
    end if;
    return (
        select at
        from ops__node_states
        inner join ops__nodes using (node_key)
        inner join ops__jobs as runner using (job_key)
        where (job.job_id is null or job_key = job.job_key) and (is_built or is_test) and ended_at is null
            and not ops__is_retired(runner)
        having bool_and((passed_at > at or last_at > at and last_outcome <> 'ok') is true) is not true);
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
        select 'inbox', null, min(received_at),
            'Results met a lock and are waiting. The next dbt command takes them in, and so does `sync`.'
        from ops__inbox
        where results <> '[]'
        having count(*) > 0
        union all
        select 'elementary', null, null,
            'elementary holds runs that are not taken in. Run: dbt run-operation warehouse_ops.sync'
        where ops__is_behind_elementary()
        union all
        select 'command', at::text, at,
            'A dbt command could not be recorded. Import its run_results.json, or run all of its job again.'
        from ops__lost_at() as at
        where at is not null
    )

    select
        'history_behind', 'error', 'history/' || subject, anchor, since, 'The history is behind', message,
        null::int, null::int, null, array(select node_key from ops__nodes where not is_test and not is_own),
        null::int, null::timestamptz
    from gaps
$$;
