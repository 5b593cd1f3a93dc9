-- The one way into the store, for shaped results in any order. Returns the invocations of which something was new.
-- The caller holds the store's lock. Everything is reached by key, and the tables outgrow their statistics.
create or replace function ops__ingest(invocations ops__new_invocation[], results ops__new_result[]) returns int[]
language plpgsql set enable_seqscan = off set enable_mergejoin = off as $$
declare
    left_runs int[];
    touched int[];
    fresh ops__node_results[];
    runs int[];
    moved int[];
    unsettled int[];
    hollow int[];
begin
    if ops__has_variants() then
        results := ops__results_of_variants(results);
    end if;
    perform ops__add_nodes(array_agg(node_id), array_agg(node_name))
    from (
        select node_id, min(node_name) as node_name from unnest(results) group by node_id
        union all
        select ops__node_id(unnest(selected)), null from unnest(invocations)
    ) as named;

    select * into touched, left_runs from ops__note_invocations(invocations, results);
    -- An issue of the last format stays what it was.
    if exists (select from unnest(results) where error_kind in ('ephemeral_failed', 'cut_off'))
        and not ops__is_upgrading()
    then
        results := ops__explain_skips(results);
    end if;
    fresh := case when results = '{}' then '{}' else ops__add_results(results) end;
    -- Neither the plans below nor a reader's may take a table that has doubled for the small one that it was.
    if (select ops__pages(oid) > 2 * relpages + 4 from pg_class where oid = 'ops__node_results'::regclass) then
        perform ops__analyze(null);
    end if;
    perform ops__tally(fresh, 1) where fresh <> '{}';
    if exists (select from unnest(results) where max_loaded_at is not null) then
        touched := touched || ops__add_loads(results);
    end if;
    if exists (select from unnest(results) where batches is not null) then
        perform ops__note_batches(results);
    end if;
    touched := array(select unnest(touched) union select invocation_key from unnest(fresh));
    if touched = '{}' then
        return touched;
    end if;
    perform ops__note_running(invocations, touched);

    select * into runs, moved
    from ops__split_runs(array(select distinct run_key from ops__run_invocations where invocation_key = any(touched)));
    runs := array(select unnest(runs) union select unnest(left_runs));
    -- The nodes and issues have had what was pruned, and more of its story than comes back now.
    unsettled := array(
        select invocation_key from ops__run_invocations
        where invocation_key = any(touched || moved) and not was_pruned);
    if exists (select from ops__node_results where invocation_key = any(unsettled)) then
        hollow := ops__mark_hollow(unsettled);
        perform ops__settle_nodes(unsettled);
        perform ops__settle_issues(unsettled);
        perform ops__settle_skips(unsettled);
        perform ops__note_emptied(hollow) where hollow <> '{}';
        perform ops__judge_builds(unsettled);
        perform ops__resolve_running() where exists (select from ops__running);
    end if;
    -- Results that came before their invocation may have left the job that stands for none.
    perform ops__settle_jobs(ops__settle_runs(runs)
        || array(select job_key from ops__jobs where project_name is null and last_started_at is not null));
    return touched;
end
$$;

-- Until a catalog names a node, its name comes from type.package.[source or model.]name[.version or hash].
create or replace function ops__add_nodes(ids text[], names text[]) returns void
language sql as $$
    insert into ops__nodes (node_id, node_name, resource_type, package_name, test_type, tested_name, severity)
    select distinct on (id)
        id,
        coalesce(name, case
            when kind in ('source', 'unit_test') then split_part(id, '.', -1)
            else regexp_replace(
                substr(id, length(kind || split_part(id, '.', 2)) + 3),
                case kind
                    when 'test' then '[.][0-9a-f]{10}$'
                    when 'model' then '[.]v[0-9][^.]*(?:[.][0-9]+)*$'
                    else '$'
                end,
                '')
        end),
        kind,
        split_part(id, '.', 2),
        case kind when 'unit_test' then 'unit' end,
        case kind when 'unit_test' then split_part(id, '.', 3) end,
        case kind when 'unit_test' then 'error' end
    from unnest(ids, names) as given (id, name), split_part(id, '.', 1) as kind
    where id is not null and not exists (select from ops__nodes where node_id = id)
    order by id, name
$$;

-- Returns the results that were not there yet.
create or replace function ops__add_results(results ops__new_result[]) returns ops__node_results[]
language plpgsql as $$
declare
    fresh ops__node_results[];
begin
    with invocations as materialized (
        select stored.*
        from (select distinct invocation_id from unnest(results)) as given
        inner join ops__run_invocations as stored using (invocation_id)
    ),

    given as (
        select distinct on (invocation_key, node_key)
            result.*, invocation_key, node_key, is_empty, nodes.is_built,
            coalesce(result.materialization, nodes.materialization) as built_as,
            invocations.is_full_refresh as is_rebuild
        from unnest(results) as result
        inner join invocations using (invocation_id)
        inner join ops__nodes as nodes using (node_id)
        where (invocation_key, node_key) not in (
            select invocation_key, node_key from ops__node_results
            where invocation_key = any(array(select invocation_key from invocations)))
        order by invocation_key, node_key, execution_seconds is null
    ),

    added as (
        insert into ops__node_results as stored (
            started_at, completed_at, execution_seconds, rows_affected, failures,
            max_loaded_at, invocation_key, node_key, compile_seconds, is_final, is_counted, is_empty, is_baseline,
            is_hollow, status, outcome, materialization, error_kind, message)
        select
            started_at, completed_at, execution_seconds,
            case when built_as is distinct from 'view' then rows_affected end,
            -- Most results are tests that passed, and the views put their 0 back.
            case when status is distinct from 'pass' or failures <> 0 then failures end,
            max_loaded_at, invocation_key, node_key, compile_seconds, true, false, is_empty,
            is_built and outcome = 'ok' and status in ('success', 'warn') and not is_empty
                and not (is_rebuild and built_as is not distinct from 'incremental'),
            case when is_empty then is_cut end, status, outcome,
            case when is_built then built_as end, error_kind, message
        from given
        order by started_at
        returning stored
    )

    select array(select stored from added) into fresh;
    return fresh;
end
$$;

-- elementary writes a source's newest load after its result. Returns the invocations that gained one.
create or replace function ops__add_loads(results ops__new_result[]) returns int[]
language plpgsql as $$
declare
    gained int[];
begin
    with updated as (
        update ops__node_results as stored set max_loaded_at = given.max_loaded_at
        from unnest(results) as given
        inner join ops__run_invocations as invocations using (invocation_id)
        inner join ops__nodes as nodes using (node_id)
        where given.max_loaded_at is not null and stored.max_loaded_at is null
            and (stored.invocation_key, stored.node_key) = (invocations.invocation_key, nodes.node_key)
        returning stored.invocation_key
    )
    select array(table updated) into gained;
    return gained;
end
$$;

-- Adds results to their days, or with a sign of -1 takes them out again.
create or replace function ops__tally(arrived ops__node_results[], sign int) returns void
language plpgsql as $$
begin
    with daily as materialized (
        select
            node_key, result.started_at::date as day, run_job_key as job_key, count(*) as results,
            count(*) filter (where result.outcome <> 'skipped') as builds,
            count(*) filter (where result.outcome = 'failed') as failures,
            coalesce(sum(execution_seconds), 0) as seconds, sum(rows_affected) as rows
        from unnest(arrived) as result
        inner join ops__run_invocations using (invocation_key)
        where not was_pruned
        group by 1, 2, 3
    )
    insert into ops__days as days (
        node_key, is_month, day, job_key,
        results, builds, failures, total_seconds, rows_affected)
    select
        coalesce(node_key, 0), day is null, coalesce(day, month), coalesce(job_key, 0),
        sign * sum(daily.results), sign * sum(builds), sign * sum(failures), sign * sum(seconds), sign * sum(rows)
    from daily, lateral (select date_trunc('month', day)::date) as months (month)
    group by grouping sets ((node_key, day, job_key), (node_key, month), (day, job_key))
    on conflict (node_key, is_month, day, job_key) do update set
        results = days.results + excluded.results,
        builds = days.builds + excluded.builds,
        failures = days.failures + excluded.failures,
        total_seconds = days.total_seconds + excluded.total_seconds,
        rows_affected = coalesce(
            days.rows_affected + excluded.rows_affected, days.rows_affected, excluded.rows_affected);

    delete from ops__days as days
    where sign < 0 and days.results = 0 and (is_month, day) in (
        select is_month, case when is_month then date_trunc('month', started_at) else started_at end::date
        from unnest(arrived), unnest('{false, true}'::boolean[]) as is_month);
end
$$;
