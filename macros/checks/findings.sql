{# Each ops__check_* function returns findings as [name, cause, fix]. #}
{% macro define_checks() %}

create or replace function ops__first_few(items text[], separator text) returns text
language sql immutable as $fn$
    select array_to_string(items[1:3], separator)
        || case when cardinality(items) > 3 then format(' (and %s more)', cardinality(items) - 3) else '' end
$fn$;

create or replace function ops__check_recording(context jsonb) returns setof text[]
language plpgsql set search_path from current as $fn$
declare
    results constant regclass := ops__find_table(context #> '{relations, elementary, dbt_run_results}');
    invocations constant regclass := ops__find_table(context #> '{relations, elementary, dbt_invocations}');
    is_here constant boolean := context -> 'elementary_is_here';
    is_hook constant boolean := context -> 'is_hook';
    id constant text := context ->> 'invocation_id';
    node constant text := context ->> 'node_id';
begin
    if not (context -> 'elementary_records')::boolean then
        if not is_hook and not (has_table_privilege('ops__results', 'insert') and has_table_privilege('ops__invocations', 'insert')) then
            return next array['not_recorded', 'the dbt role cannot write the history',
                format('grant all on %s, %s to %I', ops__name('ops__results'::regclass), ops__name('ops__invocations'::regclass), current_user)];
        end if;
    elsif results is null or invocations is null then
        return next array['not_recorded', 'elementary''s tables were never built, so it records nothing', 'dbt run --select elementary'];
    elsif results is distinct from ops__elementary('dbt_run_results') and exists (select from ops__state where starts_with(key, 'built ')) then
        return next array['not_recorded', 'the views were built without elementary''s tables, so they show nothing that it records',
            'dbt run --select package:warehouse_ops'];
    elsif is_hook and (node is null or (ops__elementary_has(results, id, node) and ops__elementary_has(invocations, id))) then
        return;
    elsif is_here and context ->> 'switched_off' is not null then
        return next array['not_recorded', 'elementary''s uploads are switched off by ' || (context ->> 'switched_off'),
            'remove that var, or set ops_recorder: builtin'];
    elsif is_here and not has_database_privilege(current_database(), 'temporary') then
        return next array['not_recorded', 'elementary cannot record without the TEMPORARY privilege',
            format('grant temporary on database %I to %I', current_database(), current_user)];
    elsif is_hook and is_here then
        return next array['not_recorded', 'elementary did not record all of this invocation',
            'look for disable_run_results or disable_dbt_invocation_autoupload in its vars, or set ops_recorder: builtin'];
    elsif is_hook then
        return next array['not_recorded', 'elementary runs in another project, so nothing recorded this one''s nodes',
            'set ops_recorder: builtin; the views then show both histories'];
    end if;
end
$fn$;

create or replace function ops__check_views(context jsonb) returns setof text[]
language sql set search_path from current as $fn$
    with views as (
        select
            format('%I.%I', place ->> 0, place ->> 1) as name,
            (select relkind from pg_class where oid = ops__find(place)) as kind,
            exists (select from ops__state where key = 'built ' || place::text) as was_built
        from jsonb_array_elements((context #> '{relations, public}') || (context #> '{relations, private}')) as place
    )
    select array['view_missing', 'missing from the database: ' || ops__first_few(array_agg(name order by name !~ '[.]"?ops_', name), ', '),
        'dbt run --select package:warehouse_ops']
    from views where kind is null and (was_built or not (context -> 'is_hook')::boolean)
    having count(*) > 0
    union all
    select array['view_is_table',
        'built as a table, which goes stale: ' || ops__first_few(array_agg(name order by name !~ '[.]"?ops_', name), ', '),
        'in dbt_project.yml, set +materialized: ops_view under models: warehouse_ops:, and build the package']
    from views where kind <> 'v'
    having count(*) > 0
$fn$;

create or replace function ops__check_readers(context jsonb) returns setof text[]
language sql set search_path from current as $fn$
    with readers as (
        select *, format('dbt run-operation warehouse_ops.grant_reader --args ''{role: %s, create: true}''',
            replace(to_json(name)::text, '''', '\u0027')) as command
        from ops__readers(context -> 'readers')
    )
    select array['reader_missing', format('role %I does not exist', name), command]
    from readers where role is null
    union all
    select array['reader_cannot_read', format('role %I lacks: %s', name, ops__first_few(lacking, '; ')), command]
    from readers, lateral (
        select ops__missing_grants(role, ops__find_all(context #> '{relations, public}'))
            || array(select format('grant connect on database %I to %I', current_database(), name)
                where not has_database_privilege(role, current_database(), 'connect'))
    ) as missing (lacking)
    where role is not null and lacking <> '{}'
    union all
    select array['reader_reaches_private',
        format('role %I reaches %s through %s', name, ops__first_few(array_agg(distinct target), ', '), how),
        -- grant_reader prints the SQL that is too long for a line.
        case when bool_and(is_direct) or count(distinct fix) > 3 then command else string_agg(distinct fix, '; ') end]
    from readers, ops__ways_in(role, context -> 'relations')
    where role is not null
    group by name, command, how
$fn$;

-- By what is stored, because a test's meta overrides elementary's setting.
create or replace function ops__check_samples(context jsonb) returns setof text[]
language plpgsql set search_path from current as $fn$
declare
    place record;
    has_rows boolean;
begin
    for place in
        select ops__find(context #> array['relations', 'elementary', name]) as relation, condition, cleanup
        from (values
            ('test_result_rows', 'true', 'delete from %s'),
            -- Without an index for it, the hook looks only at the tests that just failed.
            ('elementary_test_results', $$result_rows not in ('', '[]', 'null')$$
                || case when (context -> 'is_hook')::boolean then ' and test_unique_id = any($1)' else '' end,
                'update %s set result_rows = null')
        ) as places (name, condition, cleanup)
    loop
        continue when has_table_privilege(place.relation, 'select') is not true;
        execute format('select exists (select from %s where %s)', place.relation, place.condition)
            into has_rows using array(select jsonb_array_elements_text(context -> 'failed_ids'));
        if has_rows then
            return next array['sample_rows', 'elementary is storing sample rows of your data in ' || ops__name(place.relation),
                'set test_sample_row_count: 0, in vars and in any test''s meta, then ' || format(place.cleanup, ops__name(place.relation))];
        end if;
    end loop;
end
$fn$;

create or replace function ops__check_journals(context jsonb) returns setof text[]
language sql set search_path from current as $fn$
    select array['journal_unreadable', format('the journal %s %s', name, problem), case
        when problem like '%dbt role' then format('grant usage on schema %I to %I; grant select on %s to %2$I', journal #>> '{place, 0}', current_user, name)
        else 'have its loader write it, or correct ops_reloads' end]
    from jsonb_array_elements(context -> 'journals') as journal,
        format('%I.%I', journal #>> '{place, 0}', journal #>> '{place, 1}') as name,
        jsonb_extract_path_text(ops__read_journal(journal, true), 'problem') as problem
    where problem <> 'is locked'
    union all
    select array['journal_unreadable', 'ops_reloads has changed since the views were built, so they do not follow it',
        'dbt run --select package:warehouse_ops']
    where exists (select from ops__state where starts_with(key, 'built '))
        and not coalesce((select value from ops__state where key = 'journals of ' || (context ->> 'project_name')), '[]')
            @> (context -> 'journals')
$fn$;

create or replace function ops__check(context jsonb) returns jsonb
language plpgsql set search_path from current set lock_timeout = '50ms' as $fn$
declare
    subject text;
    findings jsonb := '[]';
    found jsonb;
begin
    foreach subject in array array['recording', 'views', 'readers', 'samples', 'journals'] loop
        begin
            execute format('select jsonb_agg(finding) from ops__check_%s($1) as finding', subject) into found using context;
        exception when others then
            found := jsonb_build_array(array['check_failed', format('the check of %s could not run: %s', subject, sqlerrm),
                'dbt run-operation warehouse_ops.check']);
        end;
        findings := findings || coalesce(found, '[]');
    end loop;
    return findings;
end
$fn$;

{% endmacro %}
