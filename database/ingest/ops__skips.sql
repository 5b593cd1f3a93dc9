-- dbt says that an ephemeral model did not compile of all that lies below it, and `dbt build` also when it only skipped
-- it. Such a result is a plain skip when a failure above explains it, or where the lineage is not known, any other.
-- So is a unit test that lost its connection beside another failure: --fail-fast calls that the test's error.
create or replace function ops__explain_skips(results ops__new_result[]) returns ops__new_result[]
language sql stable as $$
    with recursive doubted as materialized (
        select invocation_id, node_id, node_key, case when error_kind <> 'cut_off' then parent_keys end as parent_keys
        from unnest(results) inner join ops__nodes using (node_id)
        where error_kind in ('ephemeral_failed', 'cut_off')
    ),

    failed as materialized (
        select invocation_id, error_kind, case when is_test then parent_keys else array[node_key] end as origins
        from (
            select invocation_id, error_kind, node_key from unnest(results) inner join ops__nodes using (node_id)
            where outcome = 'failed'
            union all
            select invocation_id, error_kind, node_key
            from ops__run_invocations inner join ops__node_results using (invocation_key)
            where invocation_id = any(array(select invocation_id from doubted)) and outcome = 'failed'
        ) as failures
        inner join ops__nodes using (node_key)
        where error_kind <> 'cut_off' and not (lets_others_run or is_test and error_kind = 'ephemeral_failed')
    ),

    above (node_key, ancestor) as (
        select node_key, unnest(parent_keys) from doubted
        union
        select above.node_key, unnest(parent_keys) from above inner join ops__nodes on ops__nodes.node_key = ancestor
    ),

    explained as (
        select distinct invocation_id, node_id
        from doubted
        left join (select node_key, array_agg(ancestor) as ancestors from above group by node_key) as lineage
            using (node_key)
        inner join failed using (invocation_id)
        where coalesce(origins <@ ancestors, error_kind <> 'ephemeral_failed')
    )

    select array(
        select case when explained.node_id is null then result
            else jsonb_populate_record(result, '{"outcome": "skipped", "error_kind": null, "message": null}') end
        from unnest(results) as result
        left join explained using (invocation_id, node_id))
$$;

-- What each failure of an invocation made dbt skip. A model holds back what lies below it. A test holds back what lies
-- below all the nodes that it reads, and is not blamed for what a failed model explains.
create or replace function ops__skipped_for(invocation int) returns table (cause_key int, node_key int)
language plpgsql stable set enable_nestloop = off set enable_seqscan = on set plan_cache_mode = force_generic_plan as $$
#variable_conflict use_column
begin
    return query
    with recursive skipped as materialized (
        select node_key from ops__node_results where invocation_key = invocation and outcome = 'skipped'
    ),

    failed as materialized (
        select node_key, resource_type, is_test, case when is_test then parent_keys else array[node_key] end as origins
        from ops__node_results
        inner join ops__nodes using (node_key)
        where invocation_key = invocation and outcome = 'failed' and not lets_others_run
            and exists (select from skipped)
    ),

    below (origin, node_key) as (
        select parent_key, child_key from ops__edges where parent_key in (select unnest(origins) from failed)
        union
        select origin, child_key from below inner join ops__edges on parent_key = below.node_key
    ),

    held as materialized (
        select origin, node_key from below where node_key in (table skipped)
    ),

    by_models as materialized (
        select origin, held.node_key from held inner join failed on failed.node_key = origin and not is_test
    )

    table by_models
    union all
    select tests.node_key, held.node_key
    from (select node_key, cardinality(origins) as needed, unnest(origins) as origin from failed where is_test) as tests
    inner join held using (origin)
    where held.node_key not in (select node_key from by_models)
    group by tests.node_key, held.node_key, needed
    having count(*) = needed
    union all
    -- A unit test runs before its model.
    select node_key, origins[1] from failed where resource_type = 'unit_test' and origins[1] in (table skipped);
end
$$;

create or replace function ops__skips(pass uuid, run int)
returns table (invocation_id text, cause_id text, node_id text)
language plpgsql stable security definer rows 10 set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
begin
    perform ops__admits(pass);
    return query
    select invocations.invocation_id, causes.node_id, skipped.node_id
    from ops__run_invocations as invocations
    cross join ops__skipped_for(invocation_key) as skips
    inner join ops__nodes as causes on causes.node_key = skips.cause_key
    inner join ops__nodes as skipped on skipped.node_key = skips.node_key
    where run_key = run and exists (
        select from ops__node_results where invocation_key = invocations.invocation_key and outcome = 'skipped');
end
$$;

-- Counts the skips of the issues that last failed here, and notes which nodes are now waiting to be built.
create or replace function ops__settle_skips(touched int[]) returns void
language plpgsql set enable_nestloop = off set enable_seqscan = on as $$
declare
    invocation int;
begin
    if not exists (
        select from ops__node_results where invocation_key = any(touched) and outcome in ('failed', 'skipped'))
    then
        return;
    end if;

    for invocation in
        (select distinct on (node_key) invocation_key
        from ops__node_results inner join ops__node_states using (node_key)
        where invocation_key = any(touched) and outcome = 'skipped' and not is_empty
            and started_at > coalesce(passed_at, '-infinity')
        order by node_key, started_at desc)
        union
        select last_invocation_key from ops__issues
        where closed_at is null and last_invocation_key = any(touched) and severity = 'error'
    loop
        with skips as materialized (
            select * from ops__skipped_for(invocation)
        ),

        counted as (
            update ops__issues as issues set skipped_nodes = counts.nodes
            from (select cause_key, count(*) as nodes from skips group by cause_key) as counts
            where issues.node_key = cause_key and ends_at = 'infinity' and last_invocation_key = invocation
        )

        -- A skip with no failure above it, as under --fail-fast, waits for any of the invocation's.
        update ops__node_states as states set
            skipped_at = results.started_at,
            skip_reason = case
                when skipped_at is not null and skip_reason = 'emptied' then skip_reason
                when causes.keys is null then 'stopped'
                else 'skipped'
            end,
            skipped_for = coalesce(causes.keys, array(
                select node_key from ops__node_results
                where invocation_key = invocation and outcome = 'failed'
                    and (skipped_at is null or skip_reason <> 'emptied')
                limit 20))
        from ops__node_results as results
        inner join ops__nodes as nodes using (node_key)
        left join (select node_key, (array_agg(cause_key))[1:20] as keys from skips group by node_key) as causes
            using (node_key)
        where results.invocation_key = invocation and results.outcome = 'skipped' and not results.is_empty
            and is_built and nodes.materialization is distinct from 'ephemeral'
            and states.node_key = results.node_key and results.started_at >= coalesce(states.skipped_at, '-infinity')
            and results.started_at > coalesce(states.passed_at, '-infinity');
    end loop;

    -- An orchestrator never starts the tasks below a failed one, so dbt reports no skip of what that job would have
    -- built: what has run since the job last built the node above it. A test holds back what lies below its model
    -- when the run has just built that.
    with failed as materialized (
        select
            issues.node_key, seat.node_key as seat_key, issues.last_seen_at, runs.job_key, runs.started_at as run_at,
            (select earlier.started_at
                from ops__node_results as pass
                inner join ops__run_invocations using (invocation_key)
                inner join ops__runs as earlier using (run_key)
                where node_key = seat.node_key and pass.started_at < runs.started_at and pass.outcome = 'ok'
                    and earlier.job_key = runs.job_key
                order by pass.started_at desc limit 1) as earlier_run_at
        from ops__issues as issues
        inner join ops__nodes as nodes using (node_key)
        inner join ops__node_states as seat on seat.node_key = coalesce(tested_key, issues.node_key)
        inner join ops__run_invocations as invocations on invocation_key = issues.last_invocation_key
        inner join ops__runs as runs using (run_key)
        where issues.closed_at is null and alert_kind in ('model_failed', 'test_failed') and job_run_id is not null
            and invocation_key = any(touched) and seat.last_at >= least(runs.started_at, invocations.started_at)
            and invocation_key not in (
                select invocation_key from ops__node_results inner join ops__nodes using (node_key)
                where invocation_key = any(touched) and outcome = 'skipped' and is_built)
    )
    update ops__node_states as states set
        skipped_at = last_seen_at, skip_reason = 'never_started', skipped_for = array[failed.node_key]
    from ops__roots(array(select seat_key from failed)) as below
    inner join (select distinct on (seat_key) * from failed) as failed on seat_key = below.root_key
    inner join ops__nodes as nodes on nodes.node_key = below.node_key
    where states.node_key = below.node_key and is_built and materialization is distinct from 'ephemeral'
        and states.job_key = failed.job_key and states.skipped_at is null
        and states.last_at < run_at and states.last_at < earlier_run_at is not true;
end
$$;
