-- A payload, from JSON in ASCII. jsonb refuses NUL, lone surrogates, and what the database's encoding lacks.
create or replace function ops__json(payload text) returns jsonb
language plpgsql immutable strict set search_path from current as $$
declare
    escape text;
begin
    return payload::jsonb;
exception when data_exception or feature_not_supported then
    payload := replace(replace(payload, '\\', '\u005C'), '\u0000', '');
    for escape in
        select distinct matched[1]
        from regexp_matches(payload, '\\ud[89ab]..\\ud[c-f]..|\\u(?!00[0-7])....', 'g') as matched
    loop
        begin
            perform ('"' || escape || '"')::jsonb;
        exception when data_exception or feature_not_supported then
            payload := regexp_replace(payload, case
                when length(escape) = 12 or escape !~ '^.ud[89a-f]' then replace(escape, '\', '\\')
                when escape ~ '^.ud[89ab]' then '\' || escape || '(?!\\ud[c-f])'
                else '(?<!\\ud[89ab]..)\' || escape
            end, '?', 'g');
        end;
    end loop;
    return payload::jsonb;
end
$$;

-- A time from ISO text, yyyymmdd[hhmmss], or seconds to nanoseconds since 1970. UTC unless it says otherwise.
-- Anything else is null: a failed cast would print the value, and 01/02/2024 has two readings.
create or replace function ops__to_time(value text) returns timestamptz
language plpgsql stable strict set timezone = 'UTC' as $$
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
$$;

-- Text that should be JSON, and is a JSON string if it is not.
create or replace function ops__lenient_json(value text) returns jsonb
language plpgsql immutable strict as $$
begin
    return value::jsonb;
exception when data_exception or feature_not_supported then
    return to_jsonb(value);
end
$$;

-- The items of a JSON list, or a single value as a list of itself.
create or replace function ops__items(value jsonb) returns text[]
language sql immutable as $$
    select array(select item #>> '{}' from jsonb_path_query(value, 'lax $[*] ? (@ != null)') as item)
$$;

create or replace function ops__first_few(items text[], separator text) returns text
language sql immutable as $$
    select array_to_string(items[1:3], separator)
        || case when cardinality(items) > 3 then format(' (and %s more)', cardinality(items) - 3) else '' end
$$;

create or replace function ops__duration(span interval) returns text
language sql immutable as $$
    select amount || ' ' || unit || case when amount = 1 then '' else 's' end
    from (values ('day', 86400, 2), ('hour', 3600, 2), ('minute', 60, 1), ('second', 1, 0))
            as units (unit, seconds, least),
        floor(abs(extract(epoch from span)) / seconds) as amount
    where amount >= units.least
    order by seconds desc
    limit 1
$$;

create or replace function ops__refuse(reason text) returns void
language plpgsql as $$
begin
    raise '%', reason using errcode = 'OPS03';
end
$$;

create or replace function ops__refuse(label text, value jsonb, accepted text) returns void
language sql as $$
    select ops__refuse(format(
        '%s cannot be %s. It accepts %s.', label, left(coalesce(value, 'null')::text, 120), accepted))
$$;
