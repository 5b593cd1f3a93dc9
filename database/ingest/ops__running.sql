-- A killed dbt reports nothing, so each start is noted with the nodes that it selected and a time to be done by.
create or replace function ops__note_running(invocations ops__new_invocation[], touched int[]) returns void
language plpgsql as $$
declare
    started record;
    selection record;
begin
    delete from ops__running as running
    using ops__run_invocations as stored
    where running.invocation_key = any(touched) and stored.invocation_key = running.invocation_key
        and stored.completed_at is not null;

    for started in
        select stored.*, given.selected, given.watch_id, jobs.job_key, jobs.longest_seconds
        from unnest(invocations) as given
        inner join ops__run_invocations as stored using (invocation_id)
        inner join ops__jobs as jobs on job_key = run_job_key
        where given.completed_at is null and stored.completed_at is null
    loop
        select
            array_agg(node_key) as node_keys, sum(hashint4(node_key)) as hash, sum(last.execution_seconds) as seconds,
            bool_or(last.outcome is null) as has_new_node
        into selection
        from ops__nodes as nodes
        left join ops__node_states as states using (node_key)
        left join lateral (
            select execution_seconds, outcome from ops__node_results
            where node_key = nodes.node_key and started_at = states.passed_at
            limit 1
        ) as last on true
        where node_id in (select ops__node_id(unnest(started.selected))) and (is_runnable or not is_listed)
            and (is_built or is_test or resource_type = 'source' and started.command = 'freshness');

        update ops__run_invocations set selection_hash = selection.hash where invocation_key = started.invocation_key;
        -- Its nodes one after another are the most that it should take, and so is the job's longest command.
        insert into ops__running (invocation_key, job_key, started_at, overdue_at, node_keys, command, watch_id)
        values (
            started.invocation_key, started.job_key, started.started_at,
            started.started_at + make_interval(secs => greatest(
                2 * least(selection.seconds, started.longest_seconds) + 600,
                case when selection.has_new_node is not false or started.is_full_refresh then 7200 end)),
            selection.node_keys, started.command, started.watch_id)
        on conflict do nothing;
    end loop;
end
$$;

-- An unfinished invocation stops mattering once its job has finished a later one, and each of its nodes has a result.
-- Results of --empty make up only for a command that was --empty too.
create or replace function ops__resolve_running() returns void
language plpgsql as $$
begin
    delete from ops__running as running
    where exists (
        select from ops__jobs as jobs
        inner join ops__runs as runs on runs.job_key = jobs.job_key or jobs.job_id is null
        where jobs.job_key = running.job_key and runs.started_at > running.started_at - ops__longest_run()
            and exists (
                select from ops__run_invocations as later
                where later.run_key = runs.run_key and later.started_at > running.started_at
                    and later.completed_at is not null
                    and exists (select from ops__node_results where invocation_key = later.invocation_key))
    ) and not exists (
        select from ops__nodes as nodes, ops__run_invocations as killed
        where killed.invocation_key = running.invocation_key and node_key = any(running.node_keys) and ended_at is null
            and not exists (
                select from ops__node_results
                where node_key = nodes.node_key and started_at > running.started_at
                    and (killed.is_empty or not is_empty)));
end
$$;
