-- Writes where each node of these invocations now stands.
create or replace function ops__settle_nodes(touched int[]) returns void
language plpgsql as $$
declare
    returned int[];
begin
    with arrived as materialized (
        select results.*, invocations.vars_hash, job_key, job_id is not null as is_named
        from ops__run_invocations as invocations
        inner join ops__runs using (run_key)
        inner join ops__jobs using (job_key)
        inner join ops__node_results as results using (invocation_key)
        where invocation_key = any(touched)
    ),

    latest as (
        select
            node_key,
            max(started_at) as last_at,
            max(started_at) filter (where outcome = 'ok' and not is_empty) as passed_at,
            -- A manual run does not take a node from the job that runs it.
            coalesce(max(started_at) filter (where is_named), max(started_at)) as job_at
        from arrived
        group by node_key
    ),

    settled as (
        select distinct on (latest.node_key)
            latest.node_key, last, passed, runner,
            last.started_at >= states.last_at is not false as is_last,
            passed.started_at >= coalesce(states.passed_at, '-infinity') as is_last_pass,
            (runner.is_named, runner.started_at) >= (jobs.job_id is not null, states.job_at) is not false as is_last_runner,
            states
        from latest
        inner join arrived as last on (last.node_key, last.started_at) = (latest.node_key, latest.last_at)
        inner join arrived as runner on (runner.node_key, runner.started_at) = (latest.node_key, latest.job_at)
        left join arrived as passed
            on (passed.node_key, passed.started_at, passed.outcome) = (latest.node_key, latest.passed_at, 'ok')
        left join ops__node_states as states on states.node_key = latest.node_key
        left join ops__jobs as jobs on jobs.job_key = states.job_key
        order by latest.node_key, last.outcome = 'ok', runner.is_named desc
    )

    insert into ops__node_states (
        node_key, last_at, last_invocation_key, last_status, last_outcome, max_loaded_at, passed_at, passed_invocation_key, built_at,
        job_key, job_at, vars_hash)
    select
        node_key,
        greatest((last).started_at, (states).last_at),
        case when is_last then (last).invocation_key else (states).last_invocation_key end,
        case when is_last then (last).status else (states).last_status end,
        case when is_last then (last).outcome else (states).last_outcome end,
        case when is_last then (last).max_loaded_at else (states).max_loaded_at end,
        greatest((passed).started_at, (states).passed_at),
        case when is_last_pass then (passed).invocation_key else (states).passed_invocation_key end,
        greatest((passed).started_at, (passed).completed_at, (states).built_at),
        case when is_last_runner then (runner).job_key else (states).job_key end,
        case when is_last_runner then (runner).started_at else (states).job_at end,
        case when is_last_runner then (runner).vars_hash else (states).vars_hash end
    from settled
    on conflict (node_key) do update set (
        last_at, last_invocation_key, last_status, last_outcome, max_loaded_at, passed_at, passed_invocation_key, built_at,
        job_key, job_at, vars_hash, skipped_at
    ) = (
        excluded.last_at, excluded.last_invocation_key, excluded.last_status, excluded.last_outcome, excluded.max_loaded_at,
        excluded.passed_at, excluded.passed_invocation_key, excluded.built_at, excluded.job_key, excluded.job_at, excluded.vars_hash,
        case when ops__node_states.skipped_at > coalesce(excluded.passed_at, '-infinity') then ops__node_states.skipped_at end);

    returned := array(
        select node_key from ops__nodes inner join ops__node_states using (node_key)
        where node_key in (select node_key from ops__node_results where invocation_key = any(touched))
            and ended_at < last_at and last_outcome <> 'skipped');
    if returned <> '{}' then
        perform ops__end_nodes(returned, null);
    end if;

    -- With too few checks for a rhythm, a source is expected to be checked daily.
    update ops__node_states as states set check_due_at = ops__overdue_at(last_at, (
        select coalesce(ops__usual_wait(array_agg(started_at), '20 minutes'), greatest(interval '1 day', max(started_at) - min(started_at)))
        from (
            select started_at from ops__node_results where node_key = states.node_key and started_at >= states.last_at - interval '16 days'
            union
            (select started_at from ops__node_results where node_key = states.node_key order by started_at desc limit 4)
        ) as checks))
    where node_key in (select node_key from ops__nodes where resource_type = 'source') and last_invocation_key = any(touched);
end
$$;
