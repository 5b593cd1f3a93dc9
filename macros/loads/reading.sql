{# Journals are read by a function, because a view on one would stop its loader from dropping or retyping it.
   ops__loads runs with its owner's rights, so it takes no argument and resolves no name through a user's schema. #}
{% macro define_journal_reading() %}
{% set ops = warehouse_ops.qualified %}

-- By project, because several can share the schema.
create or replace function ops__register_journals(payload jsonb) returns jsonb
language plpgsql set search_path from current as $fn$
declare
    journals constant jsonb := payload -> 'journals';
    wrong record;
begin
    select mapped.value, ops__name(relation) as journal, existing.names into wrong
    from jsonb_array_elements(journals) as journal,
        ops__find(journal -> 'place') as relation,
        jsonb_each_text(journal -> 'columns') as mapped,
        lateral (select array_agg(attname::text order by attnum) as names from pg_attribute
            where attrelid = relation and attnum > 0 and not attisdropped) as existing
    where mapped.value <> all(existing.names);
    if found then
        raise 'a column in ops_reloads cannot be %. It accepts a column of %: %.',
            to_json(wrong.value), wrong.journal, array_to_string(wrong.names, ', ');
    end if;
    perform ops__remember('journals of ' || (payload ->> 'project_name'), journals);
    return null;
end
$fn$;

-- The query that sums up one journal by account, written for the columns and types that it has now.
create or replace function ops__journal_query(journal jsonb) returns text
language plpgsql stable set search_path = pg_catalog, pg_temp as $fn$
declare
    relation constant regclass := {{ ops('ops__find') }}(journal -> 'place');
    dlt_loads constant regclass := {{ ops('ops__find') }}(jsonb_build_array(journal #> '{place, 0}', '_dlt_loads'));
    is_dlt constant boolean := relation = dlt_loads and journal -> 'columns' = '{}';
    own_names constant jsonb := case
        when is_dlt then '{"account_id": "schema_name", "loaded_at": "inserted_at"}' else journal -> 'columns' end;
    fields jsonb;
    missing text;
begin
    if relation is null then
        raise exception using errcode = 'OPS01', message = 'does not exist';
    end if;

    select
        jsonb_object_agg(wanted.name, format(
            case
                when not wanted.is_time then '%s::text'
                when atttypid in ('timestamptz'::regtype, 'timestamp'::regtype, 'date'::regtype) then '%s'
                else '%2$s(%1$s::text)'
            end,
            -- 7.00 is account 7, and 20240301.00 is a day.
            format(case when atttypid = 'numeric'::regtype then 'trim_scale(journal.%I)' else 'journal.%I' end, attname),
            $name${{ ops('ops__to_time') }}$name$)) filter (where attname is not null),
        string_agg(wanted.name, ', ') filter (where attname is null and (wanted.is_required or own_names ? wanted.name))
    into fields, missing
    from (values
        ('account_id', false, true), ('loaded_at', true, true), ('window_start', true, not is_dlt is true),
        ('window_end', true, not is_dlt is true), ('status', false, false), ('_dlt_load_id', false, false)
    ) as wanted (name, is_time, is_required)
    left join pg_attribute on attrelid = relation and not attisdropped and attname = coalesce(own_names ->> wanted.name, wanted.name);
    if missing is not null then
        raise exception using errcode = 'OPS01', message = 'has no column for ' || missing;
    elsif fields ? '_dlt_load_id' and dlt_loads is null then
        raise exception using errcode = 'OPS01', message = 'has _dlt_load_id, but its schema has no _dlt_loads';
    end if;

    return format($query$
        with entries as materialized (
            select
                %s as account_id, %s::timestamptz as loaded_at, %s::date as first_day, %s::date as last_day,
                coalesce(lower(btrim(%s::text)), 'loaded') as status, %s as is_committed, %s
            from %s as journal
        ),
        judged as (
            select
                *,
                -- A time in the future would keep an account from ever being late.
                is_committed and status = 'loaded' and isfinite(loaded_at) and loaded_at < now() + interval '1 day' as is_loaded,
                is_committed and status = 'failed' as is_failed,
                is_committed and status = 'failed' and loaded_at is null as is_untimed,
                first_day >= '0001-01-01' and first_day <= last_day and last_day <= '9999-12-31' as has_window
            from entries
        )
        select
            account_id,
            max(loaded_at) filter (where is_loaded) as last_loaded_at,
            count(*) filter (where is_loaded) as loads,
            count(*) filter (where is_failed) as failed_loads,
            range_agg(daterange(first_day, last_day, '[]')) filter (where is_loaded and has_window) as days,
            -- For a failed row with no time, the order of writing says whether it came last.
            (max(loaded_at) filter (where is_failed) > max(loaded_at) filter (where is_loaded)
                or (max(written) filter (where is_untimed), max(place) filter (where is_untimed))
                    > (max(written) filter (where is_loaded), max(place) filter (where is_loaded))
                or bool_or(is_failed) and bool_or(is_loaded) is not true) is true as last_load_failed
        from judged
        group by account_id
    $query$,
        fields ->> 'account_id', fields ->> 'loaded_at',
        coalesce(fields ->> 'window_start', 'null'), coalesce(fields ->> 'window_end', 'null'),
        case when is_dlt then $$(case journal.status::text when '0' then 'loaded' else 'failed' end)$$
            else coalesce(fields ->> 'status', 'null') end,
        coalesce(fields ->> '_dlt_load_id' || ' in (select load_id::text from ' || dlt_loads || $$ where status::text = '0')$$, 'true'),
        case when (select relkind in ('r', 'p') from pg_class where oid = relation)
            then '-age(journal.xmin) as written, journal.ctid as place' else 'null::int as written, null::tid as place' end,
        relation);
end
$fn$;

-- {accounts}, or {problem} in words that hold none of the journal's values.
create or replace function ops__read_journal(journal jsonb, is_probe boolean) returns jsonb
language plpgsql set search_path = pg_catalog, pg_temp set timezone = 'UTC' set datestyle = 'ISO' set jit = off as $fn$
declare
    accounts jsonb;
begin
    execute format('select jsonb_agg(accounts) from (%s %s) as accounts',
        {{ ops('ops__journal_query') }}(journal), case when is_probe then 'limit 0' end) into accounts;
    -- Rolling back releases the journal's lock, which a reader's open transaction would keep from its loader.
    raise exception using errcode = 'OPS00';
exception
    when sqlstate 'OPS00' then
        return case when accounts is null and not is_probe then '{"problem": "is empty"}' else jsonb_build_object('accounts', accounts) end;
    when sqlstate 'OPS01' then
        return jsonb_build_object('problem', sqlerrm);
    when insufficient_privilege then
        return '{"problem": "cannot be read by the dbt role"}';
    when lock_not_available then
        return '{"problem": "is locked"}';
    when others then
        return jsonb_build_object('problem', format('cannot be read (SQLSTATE %s)', sqlstate));
end
$fn$;

create or replace function ops__loads() returns table (
    platform text, late_after_hours double precision, problem text, account_id text, last_loaded_at timestamptz,
    loads bigint, failed_loads bigint, days datemultirange, last_load_failed boolean)
language sql security definer rows 20 set search_path = pg_catalog, pg_temp set lock_timeout = '2s' as $fn$
    select
        journal ->> 'platform',
        (journal ->> 'late_after_hours')::double precision,
        format('The journal %s.%s ', journal #>> '{place, 0}', journal #>> '{place, 1}') || (content ->> 'problem') || '.',
        accounts.*
    from (
        select distinct jsonb_array_elements(value) from {{ ops('ops__state') }} where starts_with(key, 'journals of ')
    ) as registered (journal)
    cross join {{ ops('ops__read_journal') }}(journal, false) as content
    left join jsonb_to_recordset(content -> 'accounts') as accounts (
        account_id text, last_loaded_at timestamptz, loads bigint, failed_loads bigint, days datemultirange,
        last_load_failed boolean) on true
$fn$;

{% endmacro %}
