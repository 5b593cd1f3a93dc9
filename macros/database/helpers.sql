{# Small functions that the others and the views share. #}
{% macro define_helpers() %}

create or replace function ops__remember(name text, content jsonb) returns void
language sql set search_path from current as $fn$
    insert into ops__state (key, value)
    select name, content
    where not exists (select from ops__state where key = name and value = content)
    on conflict (key) do update set value = excluded.value
$fn$;

-- The relation at [schema, name]. Unlike to_regclass, this needs no privilege on the schema.
create or replace function ops__find(place jsonb) returns regclass
language sql stable strict as $fn$
    select class.oid::regclass
    from pg_class as class
    inner join pg_namespace as namespace on namespace.oid = class.relnamespace
    where namespace.nspname = (place ->> 0)::name and class.relname = (place ->> 1)::name
$fn$;

create or replace function ops__name(relation oid) returns text
language sql stable strict as $fn$
    select format('%s.%I', relnamespace::regnamespace, relname) from pg_class where oid = relation
$fn$;

create or replace function ops__grantee(role oid) returns text
language sql stable strict as $fn$
    select case when role = 0 then 'public' else role::regrole::text end
$fn$;

-- Takes back what default privileges gave on these relations and functions.
create or replace function ops__seal(objects oid[]) returns void
language plpgsql set search_path from current as $fn$
declare
    statement text;
begin
    for statement in
        select format('revoke all on %s from %s', ops__name(class.oid), ops__grantee(acl.grantee))
        from pg_class as class, aclexplode(class.relacl) as acl
        where class.oid = any(objects) and acl.grantee <> class.relowner
        union
        select format('revoke all on function %s from %s', proc.oid::regprocedure, ops__grantee(acl.grantee))
        from pg_proc as proc, aclexplode(coalesce(proc.proacl, acldefault('f', proc.proowner))) as acl
        where proc.oid = any(objects) and acl.grantee <> proc.proowner
    loop
        execute statement;
    end loop;
end
$fn$;

-- A time from ISO text, yyyymmdd[hhmmss], or seconds to nanoseconds since 1970. UTC unless it says otherwise.
-- Anything else is null: a failed cast would print the value, and 01/02/2024 has two readings.
create or replace function ops__to_time(value text) returns timestamptz
language plpgsql stable strict set timezone = 'UTC' as $fn$
begin
    value := regexp_replace(btrim(value), '^((?:19|20)[0-9]{6})([0-9]{6})$', '\1T\2');
    if value ~ '^([0-9]{4}[-/][0-9]|(19|20)[0-9]{6}($|T))' then
        return value::timestamptz;
    elsif value ~ '^[0-9]{9,19}([.][0-9]+)?$|^[0-9][.]?[0-9]*e[+][0-9]+$' then
        return to_timestamp(value::numeric / 1000::numeric ^ greatest(floor((log(value::numeric) - 8) / 3), 0));
    end if;
    return null;
exception when data_exception then
    return null;
end
$fn$;

-- The strings of a JSON list. Text that is not one is a list of itself.
create or replace function ops__text_list(value text) returns text[]
language plpgsql immutable strict as $fn$
begin
    return array(select jsonb_array_elements_text(value::jsonb));
exception when data_exception then
    return array[value];
end
$fn$;

-- A freshness threshold, from dbt's JSON of a count and a period.
create or replace function ops__threshold_seconds(threshold text) returns double precision
language sql immutable as $fn$
    select substring(threshold from '"count": ?([0-9]{1,12})')::double precision
        * case substring(threshold from '"period": ?"([a-z]+)"')
            when 'minute' then 60 when 'hour' then 3600 when 'day' then 86400
        end
$fn$;

-- A test's ID spells out its arguments, and can be too long for an index.
create or replace function ops__node_id(id text) returns text
language sql immutable as $fn$
    select case when octet_length(id) > 2500 then left(id, 500) || '.' || left(md5(id), 10) else id end
$fn$;

{% endmacro %}
