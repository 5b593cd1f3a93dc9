-- Archived issues go with the runs of their time, unless someone annotated them.
create or replace function ops__is_expired(issue_id text, closed_at timestamptz, cutoff timestamptz) returns boolean
language sql stable as $$
    select closed_at < cutoff is true
        and not exists (select from ops__notes where ops__notes.issue_id = ops__is_expired.issue_id)
$$;

-- Old runs that stay: those that a node's state, an issue, a job or an unfinished command points to, and each
-- model's last full refresh, from which elementary's anomaly tests train.
create or replace function ops__spared_runs(cutoff timestamptz) returns int[]
language sql stable as $$
    select array(
        select run_key from ops__run_invocations
        where invocation_key in (
            select unnest(array[last_invocation_key, passed_invocation_key]) from ops__node_states
            union
            select unnest(array[first_invocation_key, last_invocation_key, passed_invocation_key]) from ops__issues
            where not ops__is_expired(issue_id, closed_at, cutoff)
            union
            select invocation_key from ops__running
            union
            (select distinct on (node_key) invocation_key
            from ops__run_invocations inner join ops__node_results as results using (invocation_key)
            where is_full_refresh and (select elementary <> '{}' from ops__settings)
            order by node_key, results.started_at desc))
        union
        select run_key from ops__jobs inner join ops__runs using (job_key)
        where completed_at = last_succeeded_at and due is not null or started_at = broken_since
        union
        select last_run_key from ops__jobs as jobs where last_run_key is not null and not ops__is_retired(jobs))
$$;

-- Deletes about 20,000 results' worth of whole runs, oldest first, and returns the counts and where to go on.
create or replace function ops__prune_runs(cutoff timestamptz, spared int[], after jsonb, is_dry boolean) returns jsonb
language plpgsql as $$
declare
    runs int[];
    invocations int[];
    counts jsonb;
begin
    select
        array_agg(run_key),
        jsonb_build_object(
            'runs', count(outcome), 'ops__runs', count(*),
            'after', jsonb_agg(position order by started_at desc, run_key desc) -> 0)
    into runs, counts
    from (
        select
            *, jsonb_build_array(started_at, run_key) as position,
            sum(greatest(nodes, 100)) over (order by started_at, run_key) - nodes as before
        from (
            select * from ops__runs
            where coalesce(completed_at, started_at) < cutoff and started_at < cutoff
                and run_key not in (select unnest(spared))
                and (started_at, run_key)
                    > (coalesce((after ->> 0)::timestamptz, '-infinity'), coalesce((after ->> 1)::int, 0))
            order by started_at, run_key
            limit 200
        ) as oldest
    ) as weighed
    where before <= 20000;
    if runs is null then
        return null;
    end if;

    invocations := array(select invocation_key from ops__run_invocations where run_key = any(runs));
    counts := counts || jsonb_build_object(
        'ops__run_invocations', cardinality(invocations),
        'ops__node_results', (select count(*) from ops__node_results where invocation_key = any(invocations)));
    if not is_dry then
        insert into ops__pruned as pruned (day, id_hashes)
        select started_at::date, array_agg(hashtextextended(invocation_id, 0)) from ops__run_invocations
        where invocation_key = any(invocations) and not was_pruned
        group by 1
        on conflict (day) do update set id_hashes = pruned.id_hashes || excluded.id_hashes;
        delete from ops__node_results where invocation_key = any(invocations);
        delete from ops__run_invocations where invocation_key = any(invocations);
        delete from ops__runs where run_key = any(runs);
    end if;
    return counts;
end
$$;

-- Not while another schema follows it and this one does not: that is production's, seen from another target.
create or replace function ops__may_prune_elementary() returns boolean
language sql stable as $$
    select ops__trigger_on(results) is not null
        or not exists (select from pg_trigger where tgrelid = results and starts_with(tgname, 'warehouse_ops_'))
    from ops__elementary('dbt_run_results') as results
$$;

-- The rest of the work, as [table, condition] for a slice of each table, since elementary's have no index to go by.
-- In a condition, $1 is the cutoff and $2 the invocations that stay. The order changes by the day, so that a hook that
-- gets only a few seconds comes to every slice.
create or replace function ops__prune_plan(day date) returns jsonb
language sql as $$
    with targets (relation, condition) as (
        select 'ops__issues'::regclass, 'ops__is_expired(issue_id, closed_at, $1)'
        union all
        select 'ops__failed_rows', 'ops__is_expired(issue_id, closed_at, $1)'
        union all
        select 'ops__events', $sql$happened_at < $1 and event <> 'annotated' and not exists (
            select from ops__issues where issue_id = old.issue_id and not ops__is_expired(issue_id, closed_at, $1))$sql$
        union all
        select ops__elementary(name), $sql$generated_at collate "C" < to_char($1, 'YYYY-MM-DD HH24:MI:SS')
            and invocation_id not in (select unnest($2))$sql$
        from unnest(ops__elementary_history()) as name
        union all
        select ops__elementary('elementary_test_results'),
            'detected_at < $1 and invocation_id not in (select unnest($2))'
        union all
        select ops__elementary('test_result_rows'), format(
            'detected_at < $1 and not exists (select from %s as test where test.id = old.elementary_test_results_id '
            'and (test.detected_at >= $1 or test.invocation_id = any($2)))', tests)
        from ops__elementary('elementary_test_results') as tests
        where tests is not null
    )
    select coalesce(jsonb_agg(
        jsonb_build_array(ops__name(relation), ops__slice(pages, step, steps) || ' and ' || condition)
        order by md5(concat(day, relation, step))), '[]')
    from targets, ops__pages(relation) as pages, lateral (select (pages / 10000 + 1)::int) as counted (steps),
        generate_series(0, steps - 1) as step
    where has_table_privilege(relation, 'delete')
        and (relation = any(ops__own_relations()) or ops__may_prune_elementary())
$$;

-- One committed step of the operation, or of the hook's few seconds a day. Stopping anywhere leaves whole runs.
create or replace function ops__prune(context jsonb) returns jsonb
language plpgsql security definer as $$
declare
    is_hook constant boolean := not context ? 'arguments';
    settings constant jsonb := ops__read_settings(context);
    arguments constant jsonb := case
        when is_hook then jsonb_build_object('days', settings -> 'retention_days')
        else ops__arguments(context, 'prune', '{days, dry_run}')
    end;
    days constant float8 := ops__checked('days', arguments -> 'days', 'positive');
    is_dry constant boolean :=
        ops__checked('dry_run', coalesce(arguments -> 'dry_run', 'false'), 'true, false') = '"true"';
    progress jsonb := coalesce(context -> 'progress', jsonb_build_object('since', now(), 'counts', '{}'::jsonb));
    cutoff constant timestamptz := (progress ->> 'since')::timestamptz - days * interval '24 hours';
    spared int[];
    target jsonb;
    deleted bigint;
    counts jsonb;
begin
    perform ops__claim(context);
    if ops__is_upgrading() then
        perform ops__refuse('the upgrade is not finished. Run: dbt run --select package:warehouse_ops');
    elsif not context ? 'progress' and ops__is_behind_elementary() then
        perform ops__refuse(
            'elementary holds runs that are not taken in. Run `dbt run-operation warehouse_ops.sync` first');
    end if;
    spared := ops__spared_runs(cutoff);

    if not progress ? 'slice' then
        perform ops__lock('10s');
        perform ops__forget_lost();
        update ops__settings set pruned_before = greatest(pruned_before, cutoff) where not is_dry;
        counts := ops__prune_runs(cutoff, spared, progress -> 'after', is_dry);
        progress := progress
            || case when counts is null then '{"slice": 0}' else jsonb_build_object('after', counts -> 'after') end;
    else
        target := ops__prune_plan(cutoff::date) -> (progress -> 'slice')::int;
        if target is null then
            return jsonb_build_object(
                'lines', case when is_hook then '{}' else ops__prune_summary(progress -> 'counts', is_dry) end);
        end if;
        execute format(
            case
                when is_dry then 'select count(*) from %s as old where %s'
                else 'with deleted as (delete from %s as old where %s returning 1) select count(*) from deleted'
            end,
            target ->> 0, target ->> 1)
        into deleted
        using cutoff, array(
            select invocation_id from ops__runs as runs inner join ops__run_invocations using (run_key)
            where run_key = any(spared)
                or runs.started_at between cutoff - interval '3 days' and cutoff + interval '1 day'
                    and coalesce(runs.completed_at, runs.started_at) >= cutoff);
        counts := jsonb_build_object(target ->> 0, deleted);
        progress := progress || jsonb_build_object('slice', (progress -> 'slice')::int + 1);
    end if;

    progress := jsonb_set(progress, '{counts}', (progress -> 'counts') || coalesce((
        select jsonb_object_agg(key, value::bigint + coalesce((progress -> 'counts' -> key)::bigint, 0))
        from jsonb_each(counts - 'after')), '{}'));
    return jsonb_build_object(
        'progress', progress,
        'next', case when not is_hook or clock_timestamp() < (progress ->> 'since')::timestamptz + interval '5 seconds'
            then 'prune' end);
exception when others then
    if is_hook then
        return ops__report(
            jsonb_build_array(array['prune_failed', 'old history was not all deleted: ' || sqlerrm,
                format('dbt run-operation warehouse_ops.prune --args ''{days: %s}''', days)]),
            settings, settings ->> 'checks' = 'error');
    end if;
    return jsonb_build_object(
        'lines', ops__prune_summary(progress -> 'counts', is_dry),
        'failure', format('prune stopped: %s. It is safe to run again.', sqlerrm));
end
$$;

create or replace function ops__prune_summary(counts jsonb, is_dry boolean) returns text[]
language sql stable as $$
    select format('%s %s runs.', verb, coalesce(counts ->> 'runs', '0')) || array(
        select format('%s %s rows from %s.',
            verb, value, case when key ~ '^ops__\w+$' then quote_ident(current_schema) || '.' || key else key end)
        from jsonb_each_text(counts - 'runs') where value <> '0' order by key)
    from (select case when is_dry then 'would delete' else 'deleted' end) as words (verb)
$$;
