-- Each ops__check_* function returns findings as [name, cause, fix].

create or replace function ops__finding_names() returns text
language sql immutable as $$
    select 'not_recorded, view_missing, view_is_table, upgrade_pending, reader_missing, reader_cannot_read, '
        'reader_reaches_private, sample_rows, journal_unreadable, rows_not_captured, prune_failed, unknown_setting, '
        'check_failed'
$$;

create or replace function ops__check_recording(context jsonb, settings jsonb) returns setof text[]
language plpgsql as $$
declare
    results constant regclass := ops__find_table(settings #> '{elementary, dbt_run_results}');
    is_here constant boolean := context -> 'elementary' ? 'dbt_run_results';
    switched_off constant text := (
        select min(key) from jsonb_each_text(context -> 'vars')
        where key in ('disable_run_results', 'disable_dbt_invocation_autoupload') and lower(value) = 'true');
begin
    if not has_table_privilege('ops__node_results', 'insert') and not context ? 'invocation' then
        return next array['not_recorded', 'the dbt role cannot write the history',
            format('grant all on all tables in schema %I to %I', current_schema, current_user)];
    elsif settings ->> 'recorder' <> 'elementary' then
        return;
    elsif results is null then
        return next array['not_recorded', 'elementary''s tables were never built, so it records nothing',
            'dbt run --select elementary'];
    elsif ops__other_follower(context, results) is not null then
        return next array['not_recorded',
            format('elementary''s tables feed schema %s, of another target, so this one leaves them alone',
                ops__other_follower(context, results)),
            'give this target an elementary of its own, or run uninstall in the other'];
    elsif results is distinct from ops__elementary('dbt_run_results') then
        return next array['not_recorded',
            'the views were built without elementary''s tables, so they show nothing that it records',
            'dbt run --select package:warehouse_ops'];
    elsif ops__unreadable_elementary() is not null then
        return next array['not_recorded', 'the dbt role cannot read elementary''s tables',
            ops__unreadable_elementary()];
    elsif is_here and switched_off is not null then
        return next array['not_recorded', 'elementary''s uploads are switched off by ' || switched_off,
            'remove that var, or set ops_recorder: builtin'];
    end if;
end
$$;

create or replace function ops__check_views(context jsonb, settings jsonb) returns setof text[]
language sql as $$
    with views as materialized (
        select
            format('%I.%I', place ->> 0, place ->> 1) as name, relkind as kind,
            listed.key in (select model_name from ops__views) as was_built
        from jsonb_each(context -> 'models') as listed
        cross join ops__place(listed.value) as place
        left join pg_namespace as space on nspname = (place ->> 0)::name
        left join pg_class on relnamespace = space.oid and relname = (place ->> 1)::name
    )
    select array['view_missing',
        'missing from the database: ' || ops__first_few(array_agg(name order by name !~ '[.]"?ops_', name), ', '),
        case when not ops__is_owner() then format('as role %s, ', ops__owning_role()) else '' end
            || 'dbt run --select package:warehouse_ops']
    from views
    where kind is null
        and (was_built or not context ? 'invocation' or context -> 'is_building' = 'true' and not ops__is_owner())
    having count(*) > 0
    union all
    select array['view_is_table',
        'built as a table, which goes stale: '
            || ops__first_few(array_agg(name order by name !~ '[.]"?ops_', name), ', '),
        'in dbt_project.yml, set +materialized: ops_view under models: warehouse_ops:, and build the package']
    from views where kind <> 'v'
    having count(*) > 0
    union all
    select array['upgrade_pending',
        'views of the last release are still there, and show nothing that is recorded from now on',
        'dbt run --select package:warehouse_ops']
    where case when ops__has_format_1()
        then ops__views_on(ops__format_1_objects(), '{}') && ops__public_views(context) or ops__is_upgrading() end
$$;

create or replace function ops__check_readers(context jsonb, settings jsonb) returns setof text[]
language plpgsql as $$
declare
    places constant jsonb := jsonb_build_object('models', context -> 'models', 'elementary', settings -> 'elementary');
    reader record;
    command text;
    lacking text[];
begin
    for reader in select * from ops__readers(settings -> 'reader_roles') order by role nulls first loop
        command := format('dbt run-operation warehouse_ops.grant_reader --args ''{role: %s, create: true}''',
            replace(to_json(reader.name)::text, '''', '\u0027'));
        if reader.role is null then
            return next array['reader_missing', format('role %I does not exist', reader.name), command];
            continue;
        end if;
        lacking := ops__lacking(reader.role, 'reader', ops__public_views(places));
        if lacking <> '{}' then
            return next array['reader_cannot_read',
                format('role %I lacks: %s', reader.name, ops__first_few(lacking, '; ')), command];
        end if;
        return query
            select array['reader_reaches_private',
                format('role %I reaches %s through %s',
                    reader.name, ops__first_few(array_agg(distinct target), ', '), how),
                -- grant_reader prints the SQL that is too long for a line.
                case
                    when bool_and(is_direct) or count(distinct fix) > 3 then command
                    else string_agg(distinct fix, '; ')
                end]
            from ops__ways_in(reader.role, places)
            group by how;
    end loop;
end
$$;

-- By what is stored, because a test's meta overrides elementary's setting.
create or replace function ops__check_samples(context jsonb, settings jsonb) returns setof text[]
language plpgsql as $$
declare
    failed constant text[] := array(
        select jsonb_path_query(
            context, '$.invocation.results[*] ? (@.status == "fail" || @.status == "warn").node_id') #>> '{}');
    place record;
    has_rows boolean;
begin
    for place in
        select ops__find(settings -> 'elementary' -> name) as relation, condition, cleanup
        from (values
            ('test_result_rows', 'true', 'delete from %s'),
            -- The hook looks only at the tests that just failed.
            ('elementary_test_results',
                $sql$result_rows not in ('', '[]', 'null')$sql$ || case
                    when context ? 'invocation' then ' and test_unique_id = any($1) and $1 <> ''{}'''
                    else ''
                end,
                'update %s set result_rows = null')
        ) as places (name, condition, cleanup)
    loop
        continue when has_table_privilege(place.relation, 'select') is not true;
        execute format('select exists (select from %s where %s)', place.relation, place.condition)
            into has_rows using failed;
        if has_rows then
            return next array['sample_rows',
                'elementary is storing sample rows of your data in ' || ops__name(place.relation),
                'set test_sample_row_count: 0, in vars and in any test''s meta, then '
                    || format(place.cleanup, ops__name(place.relation))];
        end if;
    end loop;
end
$$;

create or replace function ops__check_journals(context jsonb, settings jsonb) returns setof text[]
language sql as $$
    select array['journal_unreadable', format('the journal %s %s', name, problem), case
        when problem like '%dbt role' then format('grant usage on schema %I to %I; grant select on %s to %2$I',
            journal #>> '{place, 0}', current_user, name)
        else 'have its loader write it, or correct ops_reloads'
    end]
    from jsonb_array_elements(settings -> 'reloads') as journal,
        format('%I.%I', journal #>> '{place, 0}', journal #>> '{place, 1}') as name,
        ops__journal(journal, true, false)
    where problem <> 'is locked'
    union all
    select array['journal_unreadable', 'ops_reloads has changed since the views were built, so they do not follow it',
        'dbt run --select package:warehouse_ops']
    where exists (select from ops__views)
        and not coalesce((select journals from ops__projects where project_name = context ->> 'project_name'), '[]')
            @> (settings -> 'reloads')
$$;

-- A var that is nearly one of ours: it begins like one, or differs by a letter or two. A project's own ops_ var is
-- left be.
create or replace function ops__check_vars(context jsonb, settings jsonb) returns setof text[]
language sql as $$
    select distinct on (given)
        array['unknown_setting', format('the var %s is not one of the package''s', given), 'rename it to ' || known]
    from jsonb_array_elements_text(context -> 'var_names') as given,
        regexp_replace(translate(lower(given), '-', '_'), '^warehouse_(?=ops_)', '') as plain,
        jsonb_object_keys(ops__defaults()) as setting, concat('ops_', setting) as known,
        lateral (
            select count(*) as letters from (
                (select string_to_table(plain, null) except all select string_to_table(known, null))
                union all
                (select string_to_table(known, null) except all select string_to_table(plain, null))
            ) as differing
        ) as distance
    where plain ~ '^[ops]{2,4}_|^ops' and not ops__defaults() ? coalesce(substring(lower(given) from '^ops_(.*)'), '')
        and (letters <= least(length(known) / 8, 2) + (length(plain) = length(known))::int
            or left(plain, 12) = left(known, 12)
            or length(plain) >= 10 and starts_with(known, rtrim(plain, 's')))
    order by given, letters
$$;

create or replace function ops__run_checks(context jsonb, settings jsonb) returns jsonb
language plpgsql set lock_timeout = '50ms' as $$
declare
    subject text;
    findings jsonb := '[]';
    found jsonb;
begin
    foreach subject in array array_remove(array[
        'recording', 'views', 'readers',
        case when settings -> 'elementary' <> '{}' then 'samples' end,
        case when settings -> 'reloads' <> '[]' then 'journals' end,
        case when context -> 'var_names' <> '[]' then 'vars' end], null)
    loop
        begin
            execute format('select jsonb_agg(finding) from ops__check_%s($1, $2) as finding', subject)
                into found using context, settings;
        exception when others then
            found := jsonb_build_array(array['check_failed',
                format('the check of %s could not run: %s', subject, sqlerrm),
                'dbt run-operation warehouse_ops.check']);
        end;
        findings := findings || coalesce(found, '[]');
    end loop;
    return findings;
end
$$;

-- The lines to print, and a `failure` if these findings must fail the command.
create or replace function ops__report(findings jsonb, settings jsonb, is_fatal boolean) returns jsonb
language sql immutable as $$
    select jsonb_build_object(
        'lines', coalesce(
            jsonb_agg(format('WARNING [%s] %s. Fix: %s', finding ->> 0, finding ->> 1, finding ->> 2)
                order by place), '[]'),
        'failure', case when is_fatal
            then 'the sanity checks found ' || string_agg(distinct finding ->> 0, ', ') || '.' end)
    from jsonb_array_elements(findings) with ordinality as listed (finding, place)
    where not settings -> 'ignore_checks' ? (finding ->> 0)
$$;

create or replace function ops__check(context jsonb) returns jsonb
language plpgsql security definer as $$
declare
    settings constant jsonb := ops__read_settings(context);
begin
    perform ops__arguments(context, 'check', '{}');
    return ops__report(ops__run_checks(context, settings), settings, true);
end
$$;
