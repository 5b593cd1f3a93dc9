-- The invocations of these runs. Two are the same task when they ran the same nodes.
create or replace function ops__tasks(runs int[]) returns table (
    invocation_key int, run_key int, started_at timestamptz, completed_at timestamptz, task bigint, has_passed boolean)
language sql stable as $$
    select
        invocation_key, run_key, started_at, completed_at, coalesce(ran.task, selection_hash),
        completed_at is not null and ran.has_failed is not true
    from ops__run_invocations as invocations
    cross join lateral (
        select
            sum(hashint4(node_key)) filter (where node_key not in (
                select node_key from ops__nodes
                where resource_type in ('operation', 'exposure', 'function', 'saved_query'))) as task,
            bool_or(outcome = 'failed') as has_failed
        from ops__node_results
        where invocation_key = invocations.invocation_key
    ) as ran
    where run_key = any(runs)
$$;

-- A job_run_id can be used again: a constant, a cleared task, a re-run. An invocation begins a new run after a pause of
-- 6 hours, 16 hours into one, and when it repeats a task of the run too late or too often to be a retry. A failure may
-- wait long for its retry, unless the ID is one that comes again: the next start of an hourly job would pass for one.
-- Returns the runs that were looked at, and the invocations that moved.
create or replace function ops__split_runs(inout runs int[], out moved int[])
language plpgsql as $$
declare
    nearby int[];
    step record;
    run_start timestamptz;
    run_end timestamptz;
    is_reused boolean;
    opener int;
    members int[] := '{}';
    openers int[] := '{}';
begin
    nearby := array(
        select distinct other.run_key
        from ops__runs as run
        cross join lateral (
            select min(started_at) as first_at, max(started_at) as last_at, count(*) as invocations
            from ops__run_invocations where run_key = run.run_key
        ) as span
        inner join ops__runs as other
            on other.job_key = run.job_key and other.job_run_id = run.job_run_id
            and other.started_at between first_at - ops__longest_run() and last_at + ops__longest_run()
        where run.run_key = any(runs) and (span.invocations > 1 or other.run_key <> run.run_key));
    moved := '{}';
    if nearby = '{}' then
        return;
    end if;

    for step in
        with steps as (
            select
                tasks.*, job_key, job_run_id,
                lag(true) over job_run is null as is_first,
                lag(tasks.started_at) over same_task as previous_start,
                lag(tasks.started_at, 5) over same_task as fifth_last_start,
                tasks.started_at - lag(coalesce(tasks.completed_at, tasks.started_at)) over same_task as pause,
                lag(has_passed) over same_task as had_passed
            from ops__tasks(array(
                select unnest(nearby)
                union
                select run_key from ops__runs where run_key = any(runs) and job_run_id is not null)) as tasks
            inner join ops__runs using (run_key)
            window
                job_run as (partition by job_key, job_run_id order by tasks.started_at, invocation_key),
                same_task as (
                    partition by job_key, job_run_id, coalesce(task, -invocation_key)
                    order by tasks.started_at, invocation_key)
        )
        select *, bool_or(had_passed and pause > '15 minutes') over (partition by job_key, job_run_id) as comes_again
        from steps
        order by job_key, job_run_id, started_at, invocation_key
    loop
        if step.is_first or step.started_at > least(run_end + interval '6 hours', run_start + ops__longest_run())
            or step.previous_start >= run_start
                and step.pause > (case when is_reused then '15 minutes' else '90 minutes' end)::interval
            or step.fifth_last_start >= run_start
        then
            is_reused := not step.is_first or step.comes_again or exists (
                select from ops__runs
                where job_key = step.job_key and job_run_id = step.job_run_id and started_at < step.started_at
                    and run_key <> all(nearby));
            opener := step.invocation_key;
            run_start := step.started_at;
            run_end := null;
        end if;
        run_end := greatest(run_end, step.started_at, step.completed_at);
        members := members || step.invocation_key;
        openers := openers || opener;
    end loop;

    -- A run stays with the invocation that it has had longest.
    with parts as (
        select
            part.opener, invocations.*,
            invocation_key = min(invocation_key) over (partition by run_key) as keeps_run
        from unnest(members, openers) as part (invocation_key, opener)
        inner join ops__run_invocations as invocations using (invocation_key)
    ),

    homes as materialized (
        select
            parts.opener,
            coalesce(
                min(parts.run_key) filter (where keeps_run),
                ops__new_run(job_key, job_run_id, min(invocation_id), min(parts.started_at))) as run_key
        from parts
        inner join ops__runs using (run_key)
        group by parts.opener, job_key, job_run_id
    ),

    moves as (
        update ops__run_invocations as stored set run_key = homes.run_key
        from parts inner join homes using (opener)
        where stored.invocation_key = parts.invocation_key and parts.run_key <> homes.run_key
        returning stored.invocation_key, parts.run_key as old_run, homes.run_key as new_run
    )

    select
        array(select invocation_key from moves),
        array(select unnest(runs) union select unnest(array[old_run, new_run]) from moves)
    into moved, runs;
end
$$;

-- A killed command, or a failed hook, no longer counts once the run has tried the same task again.
create or replace function ops__superseded(runs int[]) returns int[]
language sql stable as $$
    select array(
        select invocation_key
        from (
            select
                invocation_key,
                lead(true) over (partition by run_key, task order by started_at, invocation_key)
                    or (task is null and lead(true) over (partition by run_key order by started_at, invocation_key))
                    as is_tried_again
            from ops__tasks(runs)
        ) as tasks
        where is_tried_again)
$$;

-- Marks each node's final attempt, and the failure by which a run counts towards an issue.
create or replace function ops__settle_attempts(runs int[], superseded int[]) returns void
language plpgsql as $$
begin
    with attempts as (
        select
            results.ctid as row_id, results.is_final as was_final, results.is_counted as was_counted, was_pruned,
            -- A pass under --empty does not take the place of a real failure.
            case bool_and(outcome = 'ok' and results.is_empty) over later
                when true then outcome <> 'ok' and not results.is_empty
                when false then false
                else true
            end and not (
                invocation_key = any(superseded)
                and node_key in (select node_key from ops__nodes where resource_type = 'operation')) as is_final,
            outcome in ('failed', 'warn') and coalesce(
                max(results.started_at) filter (where outcome in ('failed', 'warn')) over earlier
                    < coalesce(
                        max(results.started_at) filter (where outcome = 'ok' and not results.is_empty) over earlier,
                        '-infinity'),
                true) as is_counted
        from ops__run_invocations as invocations
        inner join ops__node_results as results using (invocation_key)
        where run_key = any(runs)
        window
            attempt as (partition by run_key, node_key order by results.started_at, invocation_key),
            earlier as (attempt rows between unbounded preceding and 1 preceding),
            later as (attempt rows between 1 following and unbounded following)
    ),

    changed as (
        update ops__node_results as results set is_final = attempts.is_final, is_counted = attempts.is_counted
        from attempts
        where results.ctid = row_id and (was_final, was_counted) <> (attempts.is_final, attempts.is_counted)
        returning node_key, started_at, was_pruned, attempts.is_counted::int - was_counted::int as gain
    )

    update ops__issues as issues set occurrences = occurrences + gains.gain
    from (
        select spell.issue_key, sum(gain) as gain
        from changed
        cross join lateral (
            select issue_key from ops__issues
            where node_key = changed.node_key and ends_at > changed.started_at
            order by ends_at
            limit 1
        ) as spell
        where gain <> 0 and not was_pruned
        group by spell.issue_key
    ) as gains
    where issues.issue_key = gains.issue_key;
end
$$;

-- With no run ID each command is a run, and `dbt test` must not meet a deadline that the `dbt run` before it failed.
create or replace function ops__leaves_a_failure(run ops__runs, at timestamptz) returns boolean
language plpgsql stable as $$
begin
    if run.job_run_id is not null or (select due is null from ops__jobs where job_key = run.job_key) then
        return false;
    end if;
    return exists (
        select from ops__issues as issues
        inner join ops__run_invocations on invocation_key = last_invocation_key
        where (closed_at is null or closed_at > at) and opened_at < at and severity = 'error'
            and run_job_key = run.job_key);
end
$$;

-- Writes each run's counts and outcome, from its final attempts. Returns the jobs of these runs.
create or replace function ops__settle_runs(runs int[]) returns int[]
language plpgsql as $$
declare
    jobs constant int[] := array(select distinct job_key from ops__runs where run_key = any(runs));
    worst constant text[] := '{ok, skipped, unknown, warn, failed}';
    troubled int[];
    superseded int[] := '{}';
begin
    delete from ops__runs as run
    where run_key = any(runs) and not exists (select from ops__run_invocations where run_key = run.run_key);

    troubled := array(
        select run_key from ops__run_invocations where run_key = any(runs) and completed_at is null
        union
        select run_key
        from ops__nodes
        inner join ops__node_results using (node_key)
        inner join ops__run_invocations using (invocation_key)
        where resource_type = 'operation' and run_key = any(runs));
    if troubled <> '{}' then
        superseded := ops__superseded(troubled);
    end if;
    perform ops__settle_attempts(runs, superseded);

    update ops__runs as run set
        started_at = commands.started_at,
        completed_at = case when not is_unfinished then commands.completed_at end,
        running_until = commands.running_until,
        invocations = commands.invocations,
        commands = commands.commands,
        dbt_version = commands.dbt_version,
        revision = commands.revision,
        outcome = worst[greatest(worst_place, case when is_unfinished then 3 end)],
        is_success = (
            worst[worst_place] in ('ok', 'warn') and finals.skipped_nodes = 0 and not is_unfinished and not is_empty
            and not ops__leaves_a_failure(run, commands.completed_at)
        ) is true,
        nodes = finals.nodes,
        failed_models = finals.failed_models,
        failed_tests = finals.failed_tests,
        warned_tests = finals.warned_tests,
        skipped_nodes = finals.skipped_nodes,
        has_builds = finals.has_builds is true,
        last_result_at = finals.last_result_at,
        broken_node_key = finals.broken_node_key,
        broken_message = finals.broken_message
    from unnest(runs) as settled (run_key)
    cross join lateral (
        select
            count(*) as invocations, min(invocations.started_at) as started_at, max(completed_at) as completed_at,
            bool_or(completed_at is null and invocation_key <> all(superseded)) as is_unfinished,
            max(overdue_at) filter (where invocation_key <> all(superseded)) as running_until,
            bool_and(is_empty) as is_empty, string_agg(distinct invocations.command, ', ') as commands,
            max(dbt_version) as dbt_version,
            (array_agg(revision order by invocations.started_at desc) filter (where revision is not null))[1]
                as revision
        from ops__run_invocations as invocations
        left join ops__running using (invocation_key)
        where run_key = settled.run_key
    ) as commands
    cross join lateral (
        select
            count(*) as nodes, max(array_position(worst, outcome)) as worst_place,
            count(*) filter (where outcome = 'failed' and (is_built or resource_type = 'function')) as failed_models,
            count(*) filter (where outcome = 'failed' and is_test) as failed_tests,
            count(*) filter (where outcome = 'warn' and is_test) as warned_tests,
            count(*) filter (where outcome = 'skipped') as skipped_nodes,
            bool_or(is_built or is_test or resource_type in ('function', 'operation')) as has_builds,
            max(greatest(results.started_at, results.completed_at)) as last_result_at,
            min(node_key) filter (where resource_type = 'operation') as broken_node_key,
            (array_agg(message order by node_key) filter (where resource_type = 'operation'))[1] as broken_message
        from ops__node_results as results
        inner join ops__nodes using (node_key)
        where invocation_key = any(array(
            select invocation_key from ops__run_invocations where run_key = settled.run_key
        )) and is_final
    ) as finals
    where run.run_key = settled.run_key;

    update ops__settings set latest_run_key = latest.run_key
    from (select run_key from ops__runs where has_builds order by started_at desc, run_id limit 1) as latest
    where latest_run_key <> latest.run_key;
    return jobs;
end
$$;
