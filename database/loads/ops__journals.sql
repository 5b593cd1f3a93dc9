-- ops_reloads, checked, with each journal's place looked up among the project's sources.
create or replace function ops__read_journals(settings jsonb, sources jsonb) returns jsonb
language plpgsql as $$
declare
    shape constant text :=
        'a list of journals, each with source and table, and optionally platform, columns and late_after_hours';
    names constant text[] := '{account_id, window_start, window_end, loaded_at, status, _dlt_load_id}';
    reload jsonb;
    place jsonb;
    columns jsonb;
    journals jsonb := '[]';
begin
    if jsonb_typeof(settings -> 'reloads') <> 'array' then
        perform ops__refuse('ops_reloads', settings -> 'reloads', shape);
    end if;
    for reload in select jsonb_strip_nulls(jsonb_array_elements(settings -> 'reloads')) loop
        if (case when jsonb_typeof(reload -> 'source') = 'string' and jsonb_typeof(reload -> 'table') = 'string'
            then reload - '{source, table, platform, columns, late_after_hours}'::text[] = '{}' end) is not true
        then
            perform ops__refuse('an entry of ops_reloads', reload, shape);
        end if;
        place := (
            select ops__place(source -> 'place') from jsonb_array_elements(sources) as source
            where (source -> 'source', source -> 'table') = (reload -> 'source', reload -> 'table')
            limit 1);
        columns := coalesce(reload -> 'columns', '{}');
        if place is null then
            perform ops__refuse('the source of an entry of ops_reloads',
                to_jsonb(concat(reload ->> 'source', '.', reload ->> 'table')),
                'a table that the project declares under sources:');
        elsif (case when jsonb_typeof(columns) = 'object' then columns - names = '{}' end) is not true then
            perform ops__refuse('columns in ops_reloads', columns,
                'a map from ' || array_to_string(names, ', ') || ' to the journal''s own names');
        end if;
        perform ops__checked('a column in ops_reloads', value, 'name') from jsonb_each(columns);
        journals := journals || jsonb_build_object(
            'place', place, 'platform', coalesce(reload ->> 'platform', reload ->> 'source'), 'columns', columns,
            'late_after_hours', ops__checked('late_after_hours in ops_reloads',
                coalesce(reload -> 'late_after_hours', settings -> 'late_after_hours'), 'positive'));
    end loop;
    return journals;
end
$$;

-- By project, because several can share the schema.
create or replace function ops__register_journals(project text, given jsonb) returns void
language sql as $$
    insert into ops__projects as projects (project_name, journals) values (project, given)
    on conflict (project_name) do update set journals = given where projects.journals <> given
$$;

create or replace function ops__verify_journals(journals jsonb) returns void
language sql as $$
    select ops__refuse('a column in ops_reloads', to_jsonb(mapped.value),
        format('a column of %s: %s', ops__name(relation), array_to_string(existing.names, ', ')))
    from jsonb_array_elements(journals) as journal,
        ops__find(journal -> 'place') as relation,
        jsonb_each_text(journal -> 'columns') as mapped,
        lateral (
            select array_agg(attname::text order by attnum) as names from pg_attribute
            where attrelid = relation and attnum > 0 and not attisdropped
        ) as existing
    where mapped.value <> all(existing.names)
$$;

-- Whether a hook can afford to read them: tables of under 8 MB together.
create or replace function ops__journals_are_short() returns boolean
language sql stable as $$
    select (bool_and(relkind = 'r') and sum(greatest(relpages, pg_stat_get_live_tuples(oid) / 100)) < 1000) is true
    from ops__projects, jsonb_array_elements(journals) as journal
    inner join pg_class on pg_class.oid = ops__find(journal -> 'place')
$$;
