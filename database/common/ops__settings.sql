-- Returns the value if it is of the kind: 'name', 'positive', or choices joined by commas. env_var() gives text.
create or replace function ops__checked(label text, value jsonb, kind text) returns jsonb
language plpgsql as $$
declare
    given constant text := value #>> '{}';
begin
    if kind = 'name' then
        if jsonb_typeof(value) = 'string' and octet_length(given) between 1 and 63 then
            return value;
        end if;
        kind := 'a PostgreSQL name: text of 1 to 63 bytes';
    elsif kind = 'positive' then
        if (case when given ~ '^ *[0-9]*[.]?[0-9]+(e-?[0-9]{1,2})? *$'
            then given::numeric > 0 and given::numeric <= 100000 end)
        then
            return to_jsonb(given::float8);
        end if;
        kind := 'a number above 0, up to 100000';
    elsif lower(btrim(given)) = any(string_to_array(kind, ', ')) then
        return to_jsonb(lower(btrim(given)));
    end if;
    perform ops__refuse(label, value, kind);
    return null;
end
$$;

-- A list as it was meant. From env_var() it is text: "[]", "['a', 'b']" or "a,b".
create or replace function ops__list(value jsonb) returns jsonb
language sql stable as $$
    select case
        when jsonb_typeof(value) = 'array' then value
        when jsonb_typeof(value) <> 'string' or exists (select from pg_roles where rolname::text = value #>> '{}')
            then jsonb_build_array(value)
        when jsonb_typeof(ops__lenient_json(value #>> '{}')) = 'array' then ops__lenient_json(value #>> '{}')
        when value #>> '{}' ~ '^ *\[ *\{' then ops__lenient_json(replace(value #>> '{}', '''', '"'))
        else to_jsonb(array_remove(array(
            select btrim(item, ' "''')
            from string_to_table(regexp_replace(value #>> '{}', '^ *\[(.*)\] *$', '\1'), ',') as item), ''))
    end
$$;

create or replace function ops__defaults() returns jsonb
language sql immutable as $$
    select '{"reader_roles": [], "reloads": [], "jobs": [], "late_after_hours": 36, "stale_after_days": 7,
        "recorder": "auto", "elementary_schema": null, "checks": "warn", "ignore_checks": [],
        "retention_days": null}'::jsonb
$$;

-- Every var, checked, with its default.
create or replace function ops__read_settings(context jsonb) returns jsonb
language plpgsql as $$
declare
    settings jsonb := ops__defaults();
    name text;
    value jsonb;
    has_elementary boolean;
begin
    for name, value in select substr(var.key, 5), var.value from jsonb_each(context -> 'vars') as var loop
        continue when not settings ? name or value in ('null', '""')
            or name not in ('recorder', 'checks') and lower(value #>> '{}') in ('none', 'null');
        settings := settings || jsonb_build_object(name, case
            when name in ('reloads', 'jobs')
                then case jsonb_typeof(value) when 'string' then ops__list(value) else value end
            when name in ('reader_roles', 'ignore_checks') then to_jsonb(array(
                select ops__checked(
                    'ops_' || name, item, case name when 'reader_roles' then 'name' else ops__finding_names() end)
                from jsonb_array_elements(ops__list(value)) as item
                where item <> '""'))
            -- YAML reads a bare `off` as false.
            when name = 'checks' and lower(value #>> '{}') = 'false' then '"off"'
            else ops__checked('ops_' || name, value, case name
                when 'recorder' then 'auto, elementary, builtin, none'
                when 'checks' then 'warn, error, off'
                when 'elementary_schema' then 'name'
                else 'positive'
            end)
        end);
    end loop;

    has_elementary := settings ->> 'elementary_schema' is not null or context -> 'elementary' ? 'dbt_run_results';
    if settings ->> 'recorder' = 'auto' then
        settings := settings
            || jsonb_build_object('recorder', case when has_elementary then 'elementary' else 'builtin' end);
    elsif settings ->> 'recorder' = 'elementary' and not has_elementary then
        perform ops__refuse('ops_recorder', '"elementary"',
            'auto, builtin or none, until elementary is installed and enabled or ops_elementary_schema is set');
    end if;
    return settings || jsonb_build_object(
        'reloads', case
            when settings -> 'reloads' = '[]' then '[]'
            else ops__read_journals(settings, context -> 'sources')
        end,
        'jobs', case when settings -> 'jobs' = '[]' then '[]' else ops__read_jobs(settings -> 'jobs') end,
        'elementary', case when has_elementary then ops__elementary_places(settings, context) else '{}' end);
end
$$;

-- An operation's arguments, less those left out.
create or replace function ops__arguments(context jsonb, operation text, accepted text[]) returns jsonb
language plpgsql as $$
begin
    perform ops__refuse('an argument of ' || operation, to_jsonb(name),
        coalesce(nullif(array_to_string(accepted, ', '), ''), 'no arguments'))
    from jsonb_object_keys(context -> 'arguments') as name
    where name <> all(accepted);
    return jsonb_strip_nulls(context -> 'arguments');
end
$$;
