create or replace function ops__elementary_history() returns text[]
language sql immutable as $$
    select '{dbt_invocations, dbt_run_results, dbt_source_freshness_results}'::text[]
$$;

create or replace function ops__elementary_catalog() returns text[]
language sql immutable as $$
    select '{dbt_models, dbt_seeds, dbt_snapshots, dbt_sources, dbt_tests, dbt_exposures}'::text[]
$$;

-- Where elementary's relations should be, by model name: where this project builds them, or in ops_elementary_schema.
create or replace function ops__elementary_places(settings jsonb, context jsonb) returns jsonb
language sql immutable as $$
    select jsonb_object_agg(name, place)
    from (
        select key, ops__place(value) from jsonb_each(context -> 'elementary')
        union all
        select name, jsonb_build_array(settings -> 'elementary_schema', name)
        from unnest(ops__elementary_history() || ops__elementary_catalog()
            || '{data_monitoring_metrics, dbt_columns, dbt_groups,
            dbt_metrics, elementary_test_results, metadata, schema_columns_snapshot, test_result_rows}') as name
        where settings ->> 'elementary_schema' is not null
    ) as places (name, place)
$$;

-- One of the linked tables, if it exists. The link outlives elementary's leaving the project.
create or replace function ops__elementary(name text) returns regclass
language sql stable as $$
    select ops__find_table((select elementary -> name from ops__settings))
$$;

create or replace function ops__trigger_on(relation oid) returns oid
language sql stable as $$
    select min(oid) from pg_trigger
    where tgrelid = relation and tgfoid = 'ops__on_elementary'::regproc and tgenabled in ('O', 'A')
$$;

-- The schema of another target of this project that follows these tables. Only a target named prod... takes over.
create or replace function ops__other_follower(context jsonb, results regclass) returns regnamespace
language sql stable as $$
    select pronamespace::regnamespace
    from pg_trigger inner join pg_proc on pg_proc.oid = tgfoid
    where tgrelid = results and tgname = 'warehouse_ops_' || left(md5(context ->> 'project_name'), 8)
        and pronamespace <> ops__home() and context #>> '{target, 1}' not ilike 'prod%'
$$;

-- Remembers where elementary's tables are, and puts the trigger on those that lack it. That needs only the TRIGGER
-- privilege, and a lock that pg_dump does not hold up.
create or replace function ops__link_elementary(context jsonb, settings jsonb) returns void
language plpgsql as $$
declare
    places constant jsonb := settings -> 'elementary';
    results constant regclass := ops__find_table(places -> 'dbt_run_results');
    wanted record;
begin
    -- A link that is already there stays, with no trigger, so that history_behind tells of what is missed.
    if ops__other_follower(context, coalesce(results, ops__elementary('dbt_run_results'))) is not null then
        return;
    elsif results is not null and ops__find_table(places -> 'dbt_invocations') is not null then
        update ops__settings set elementary = places where elementary <> places;
    end if;

    for wanted in
        select name, relation
        from unnest(ops__elementary_history() || ops__elementary_catalog()) as name, ops__elementary(name) as relation
        where has_table_privilege(relation, 'trigger') and ops__trigger_on(relation) is null
    loop
        begin
            execute format(
                'create or replace trigger %I after %s on %s %s '
                'for each statement execute function ops__on_elementary(%L)',
                'warehouse_ops_' || left(md5(context ->> 'project_name'), 8),
                case when wanted.name = any(ops__elementary_history()) then 'insert' else 'insert or update' end,
                wanted.relation,
                case when wanted.name = any(ops__elementary_history()) then 'referencing new table as added' end,
                wanted.name);
        exception when lock_not_available or deadlock_detected or insufficient_privilege or internal_error then
            exit; -- The next command tries again, and history_behind tells of what is missed meanwhile.
        end;
    end loop;
end
$$;

-- What elementary commits is in the store when it commits. Whatever goes wrong here is counted, and left to `sync`.
-- It declares no type of ours, since that could fail before the handler is in place.
create or replace function ops__on_elementary() returns trigger
language plpgsql security definer set lock_timeout = '250ms' as $$
declare
    name constant text := tg_argv[0];
    arrived record;
begin
    if name = any(ops__elementary_catalog()) then
        perform ops__lock('250ms');
        perform ops__sync_elementary_catalog(null, true);
    elsif exists (select from added offset 100000) then
        raise program_limit_exceeded;
    elsif exists (select from added) then
        execute ops__elementary_query(name, 'added', 'ops__to_time') into arrived;
        if name = 'dbt_invocations' then
            perform ops__receive_invocations(arrived.array);
        else
            perform ops__receive('{}', arrived.array, '250ms');
        end if;
    end if;
    return null;
exception when others or query_canceled then
    begin
        perform nextval('ops__missed_inserts') where name = any(ops__elementary_history());
    exception when others then
        null;
    end;
    return null;
end
$$;

-- elementary writes the invocation last, so that is when its catalog is whole and its job is known.
create or replace function ops__receive_invocations(invocations ops__new_invocation[]) returns void
language plpgsql as $$
begin
    if invocations <> '{}' and ops__receive(invocations, '{}', '250ms') then
        begin
            perform ops__sync_elementary_catalog(
                ops__job_key((invocations[1]).project_name, (invocations[1]).job_id), false);
            perform ops__note_source_columns((invocations[1]).started_at);
        exception when others then
            null; -- The next invocation does both again.
        end;
    end if;
end
$$;
