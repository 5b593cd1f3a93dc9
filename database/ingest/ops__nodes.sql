-- Writes where each node of these invocations now stands.
create or replace function ops__settle_nodes(touched int[]) returns void
language plpgsql as $$
declare
    returned int[];
begin
    with arrived as (
        select distinct on (node_key)
            node_key, results.started_at, invocation_key, status, results.outcome, max_loaded_at,
            max(results.started_at) filter (where is_pass) over node as passed_at,
            max(greatest(results.started_at, results.completed_at)) filter (where is_pass) over node as built_at,
            first_value(invocation_key) over (partition by node_key order by is_pass desc, results.started_at desc)
                as passed_invocation_key,
            first_value(job_key) over runner as job_key,
            first_value(job_id is not null) over runner as is_named,
            first_value(results.started_at) over runner as job_at,
            first_value(vars_hash) over runner as vars_hash
        from ops__run_invocations
        inner join ops__jobs on job_key = run_job_key
        inner join ops__node_results as results using (invocation_key)
        cross join lateral (select results.outcome = 'ok' and not results.is_empty) as verdict (is_pass)
        where invocation_key = any(touched)
        window
            node as (partition by node_key),
            -- A manual run does not take a node from the job that runs it.
            runner as (partition by node_key order by job_id is not null desc, results.started_at desc)
        order by node_key, results.started_at desc, results.outcome = 'ok'
    )

    insert into ops__node_states (
        node_key, last_at, last_invocation_key, last_status, last_outcome, max_loaded_at,
        passed_at, passed_invocation_key, built_at, built_place, job_key, job_at, vars_hash)
    select
        new.node_key,
        greatest(new.started_at, old.last_at),
        case when is_last then new.invocation_key else old.last_invocation_key end,
        case when is_last then new.status else old.last_status end,
        case when is_last then new.outcome else old.last_outcome end,
        case when is_last then new.max_loaded_at else old.max_loaded_at end,
        greatest(new.passed_at, old.passed_at),
        case
            when new.passed_at >= coalesce(old.passed_at, '-infinity') then new.passed_invocation_key
            else old.passed_invocation_key
        end,
        greatest(new.built_at, old.built_at),
        case
            when is_built and table_name is not null and new.passed_at >= coalesce(old.passed_at, '-infinity')
                then jsonb_build_array(schema_name, table_name)
            else old.built_place
        end,
        case when is_runner then new.job_key else old.job_key end,
        case when is_runner then new.job_at else old.job_at end,
        case when is_runner then new.vars_hash else old.vars_hash end
    from arrived as new
    inner join ops__nodes using (node_key)
    left join ops__node_states as old using (node_key)
    left join ops__jobs as jobs on jobs.job_key = old.job_key
    cross join lateral (
        select
            new.started_at >= old.last_at is not false,
            old.job_at is null or (is_named, new.job_at) >= (job_id is not null, old.job_at)
    ) as news (is_last, is_runner)
    on conflict (node_key) do update set (
        last_at, last_invocation_key, last_status, last_outcome,
        max_loaded_at, passed_at, passed_invocation_key, built_at,
        built_place, job_key, job_at, vars_hash, skipped_at
    ) = (
        excluded.last_at, excluded.last_invocation_key, excluded.last_status, excluded.last_outcome,
        excluded.max_loaded_at, excluded.passed_at, excluded.passed_invocation_key, excluded.built_at,
        excluded.built_place, excluded.job_key, excluded.job_at, excluded.vars_hash,
        case when ops__node_states.skipped_at > coalesce(excluded.passed_at, '-infinity')
            then ops__node_states.skipped_at end);

    returned := array(
        select distinct node_key from ops__node_results inner join ops__nodes using (node_key)
        where invocation_key = any(touched) and started_at > ended_at and outcome <> 'skipped');
    if returned <> '{}' then
        perform ops__end_nodes(returned, null);
    end if;

    -- With too few checks for a rhythm, a source is expected to be checked daily.
    update ops__node_states as states set check_due_at = ops__overdue_at(last_at, (
        select coalesce(
            ops__usual_wait(array_agg(started_at), '20 minutes'),
            greatest(interval '1 day', max(started_at) - min(started_at)))
        from (
            select started_at from ops__node_results
            where node_key = states.node_key and started_at >= states.last_at - interval '16 days'
            union
            (select started_at from ops__node_results where node_key = states.node_key order by started_at desc limit 4)
        ) as checks))
    where node_key in (select node_key from ops__nodes where resource_type = 'source')
        and last_invocation_key = any(touched);
end
$$;

-- Results can come before it is known that their invocation was --empty. Then its nodes go back to where they stood.
create or replace function ops__mark_empty(invocations int[]) returns void
language plpgsql as $$
declare
    nodes constant int[] := array(select node_key from ops__node_results where invocation_key = any(invocations));
begin
    update ops__node_results set is_empty = true, is_baseline = false, is_hollow = is_hollow is true
    where invocation_key = any(invocations);

    update ops__node_states as states set
        (passed_at, passed_invocation_key, built_at) = (
            select started_at, invocation_key, greatest(started_at, completed_at) from ops__node_results
            where node_key = states.node_key and outcome = 'ok' and not is_empty
            order by started_at desc limit 1),
        skipped_at = case when skip_reason = 'never_started' then skipped_at end
    where node_key = any(nodes);

    perform ops__settle_skips(array(
        select distinct invocation_key
        from ops__node_states as states
        inner join ops__node_results as results using (node_key)
        where node_key = any(nodes) and started_at > coalesce(passed_at, '-infinity') and outcome = 'skipped'));
end
$$;
