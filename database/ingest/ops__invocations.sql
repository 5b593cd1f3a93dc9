create or replace function ops__job_hash(project_name text, job_id text) returns bigint
language sql immutable as $$
    select hashtextextended(coalesce(job_id, ''), hashtextextended(coalesce(project_name, ''), 0))
$$;

create or replace function ops__job_key(project text, job text) returns int
language plpgsql as $$
declare
    key int := (select job_key from ops__jobs where job_hash = ops__job_hash(project, job));
begin
    if key is null then
        insert into ops__jobs (job_hash, project_name, job_id)
        values (ops__job_hash(project, job), project, nullif(job, ''))
        returning job_key into key;
    end if;
    return key;
end
$$;

-- No invocation joins a run that began longer ago than this.
create or replace function ops__longest_run() returns interval
language sql immutable as $$
    select interval '16 hours'
$$;

-- The run in which invocations of this job run belong for now. ops__split_runs has the last word.
create or replace function ops__run_key(
    job int, job_run text, invocation text, first_at timestamptz, last_at timestamptz)
returns int
language plpgsql set plan_cache_mode = force_generic_plan as $$
declare
    key int;
begin
    if job_run is null then
        update ops__runs set job_key = job where run_id = invocation returning run_key into key;
    else
        select run_key into key from ops__runs
        where job_key = job and started_at between first_at - ops__longest_run() and last_at + ops__longest_run()
            and job_run_id = job_run
        limit 1;
    end if;
    return coalesce(key, ops__new_run(job, job_run, invocation, first_at));
end
$$;

-- The first run with a job_run_id is named after that, and one that uses it again after its first invocation too.
create or replace function ops__new_run(job int, job_run text, invocation text, first_at timestamptz) returns int
language plpgsql set plan_cache_mode = force_generic_plan as $$
declare
    id text := coalesce(
        (select to_hex(hashtextextended(job_run, job_hash)) from ops__jobs where job_key = job), invocation);
    key int;
begin
    while exists (select from ops__runs where run_id = id) loop
        id := to_hex(hashtextextended(invocation || id, 0));
    end loop;
    insert into ops__runs (run_id, job_key, job_run_id, started_at) values (id, job, job_run, first_at)
    returning run_key into key;
    return key;
end
$$;

-- What arrived of each invocation, laid over what is stored. Results whose invocation has not come stand in for it.
create or replace function ops__merged_invocations(invocations ops__new_invocation[], results ops__new_result[])
returns table (merged ops__run_invocations, stored ops__run_invocations, given ops__new_invocation, needs_run boolean)
language sql stable as $$
    with spans as (
        select
            invocation_id, min(started_at) as first_at, max(greatest(started_at, completed_at)) as last_at,
            bool_or(is_full_refresh) as is_full_refresh, bool_or(is_cut) as is_cut
        from unnest(results)
        group by invocation_id
    ),

    described as (
        select
            invocation_id, min(started_at) as started_at, max(completed_at) as completed_at,
            (array_agg(invocation order by completed_at nulls last))[1] as given
        from unnest(invocations) as invocation
        group by invocation_id
    )

    select
        row(
            stored.invocation_key, stored.run_key,
            case
                when described.given is not distinct from null then case
                    when stored.is_described then stored.started_at
                    else least(stored.started_at, first_at)
                end
                when stored.is_described and first_at >= stored.started_at - interval '1 second' is not false
                    then stored.started_at
                when stored.is_described then least(stored.started_at, described.started_at)
                else described.started_at
            end,
            case
                when described.given is not distinct from null then case
                    when stored.is_described then stored.completed_at
                    else greatest(stored.completed_at, last_at)
                end
                when stored.is_described and last_at <= stored.completed_at + interval '1 second' is not false
                    then coalesce(stored.completed_at, described.completed_at)
                when stored.is_described then greatest(stored.completed_at, described.completed_at)
                else coalesce(described.completed_at, stored.completed_at)
            end,
            stored.selection_hash,
            coalesce(stored.vars_hash, (given).vars_hash),
            stored.run_job_key,
            stored.is_described is true or described.invocation_id is not null,
            (stored.is_full_refresh or (given).is_full_refresh or spans.is_full_refresh) is true,
            (stored.is_empty or (given).is_empty or spans.is_cut) is true,
            (stored.is_in_elementary or (given).is_in_elementary) is true,
            coalesce(stored.was_pruned, exists (
                select from ops__pruned
                where day
                    between coalesce(described.started_at, first_at)::date - 1
                        and coalesce(described.started_at, first_at)::date + 1
                    and hashtextextended(invocation_id, 0) = any(id_hashes))),
            invocation_id,
            coalesce(stored.command, (given).command),
            coalesce(stored.dbt_version, (given).dbt_version),
            coalesce(stored.revision, (given).revision),
            coalesce(stored.variants, (given).variants)
        )::ops__run_invocations,
        stored,
        given,
        stored.invocation_key is null or (not stored.is_described and described.invocation_id is not null)
    from described
    full join spans using (invocation_id)
    left join ops__run_invocations as stored using (invocation_id)
$$;

-- Writes invocations, each in a run. Returns those that are new or changed, and the runs that one of them has left.
create or replace function ops__note_invocations(
    invocations ops__new_invocation[], results ops__new_result[], out touched int[], out left_runs int[])
language plpgsql as $$
declare
    -- Results that came before their invocation were counted for no job.
    adopted constant ops__node_results[] := array(
        select result
        from ops__run_invocations as stored
        inner join ops__node_results as result using (invocation_key)
        where stored.invocation_id in (select invocation_id from unnest(invocations)) and not stored.is_described);
    emptied int[];
begin
    if adopted <> '{}' then
        perform ops__tally(adopted, -1);
    end if;

    with changes as materialized (
        select
            *,
            coalesce((select project_name from ops__imported_manifests where invocation_id = (merged).invocation_id),
                (given).project_name) as project,
            nullif((given).job_id, '') as job,
            nullif((given).job_run_id, '') as job_run,
            case when (given).job_run_id <> '' then '' else (merged).invocation_id end as alone
        from ops__merged_invocations(invocations, results)
        where merged is distinct from stored
    ),

    runs as materialized (
        select
            concat_ws(' ', ops__job_hash(project, job), job_run, alone) as name, job_key,
            ops__run_key(job_key, job_run, first_id, first_at, last_at) as run_key
        from (
            select
                project, job, job_run, alone, ops__job_key(project, job) as job_key,
                min((merged).invocation_id) as first_id, min((merged).started_at) as first_at,
                max((merged).started_at) as last_at
            from changes
            where needs_run
            group by project, job, job_run, alone
        ) as groups
        order by first_at
    ),

    placed as materialized (
        select
            (merged).*, stored,
            coalesce(runs.run_key, (merged).run_key) as new_run_key,
            coalesce(runs.job_key, (merged).run_job_key) as job_key
        from changes
        left join runs on needs_run and runs.name = concat_ws(' ', ops__job_hash(project, job), job_run, alone)
    ),

    added as (
        insert into ops__run_invocations (
            run_key, run_job_key, started_at, completed_at, vars_hash, is_described, is_full_refresh, is_empty,
            is_in_elementary, was_pruned, invocation_id, command, dbt_version, revision, variants)
        select
            new_run_key, job_key, started_at, completed_at, vars_hash, is_described, is_full_refresh, is_empty,
            is_in_elementary, was_pruned, invocation_id, command, dbt_version, revision, variants
        from placed
        where invocation_key is null
        order by started_at, invocation_id
        returning invocation_key
    ),

    updated as (
        update ops__run_invocations as old set (
            run_key, run_job_key, started_at, completed_at, vars_hash,
            is_described, is_full_refresh, is_empty, is_in_elementary,
            command, dbt_version, revision, variants
        ) = (
            new_run_key, job_key, placed.started_at, placed.completed_at, placed.vars_hash,
            placed.is_described, placed.is_full_refresh, placed.is_empty, placed.is_in_elementary,
            placed.command, placed.dbt_version, placed.revision, placed.variants)
        from placed
        where old.invocation_key = placed.invocation_key
        returning old.invocation_key
    )

    select
        array(table added union all table updated),
        array(select (stored).run_key from placed where (stored).run_key <> new_run_key),
        array(select invocation_key from placed where is_empty and not (stored).is_empty)
    into touched, left_runs, emptied;

    if adopted <> '{}' then
        perform ops__tally(adopted, 1);
    end if;
    if emptied <> '{}' then
        perform ops__mark_empty(emptied);
    end if;
    if exists (select from unnest(invocations) where job_name <> '') then
        update ops__jobs set job_name = given.job_name
        from unnest(invocations) as given
        where job_hash = ops__job_hash(given.project_name, given.job_id) and given.job_name <> ''
            and ops__jobs.job_name is distinct from given.job_name;
    end if;
end
$$;
