-- Journals are read by a function, because a view on one would stop its loader from dropping or retyping it.

-- A journal's rows under our names, written for the columns and types that it has now.
create or replace function ops__journal_entries(journal jsonb) returns text
language plpgsql stable as $$
declare
    relation constant regclass := ops__find(journal -> 'place');
    dlt_loads constant regclass := ops__find(jsonb_build_array(journal #> '{place, 0}', '_dlt_loads'));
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
                else 'ops__to_time(%s::text)'
            end,
            -- 7.00 is account 7, and 20240301.00 is a day.
            format(case when atttypid = 'numeric'::regtype then 'trim_scale(journal.%I)' else 'journal.%I' end, attname)
        )) filter (where attname is not null),
        string_agg(wanted.name, ', ') filter (where attname is null and (wanted.is_required or own_names ? wanted.name))
    into fields, missing
    from (values
        ('account_id', false, true), ('loaded_at', true, true), ('window_start', true, not is_dlt is true),
        ('window_end', true, not is_dlt is true), ('status', false, false), ('_dlt_load_id', false, false)
    ) as wanted (name, is_time, is_required)
    left join pg_attribute on attrelid = relation and not attisdropped
        and attname = coalesce(own_names ->> wanted.name, wanted.name);
    if missing is not null then
        raise exception using errcode = 'OPS01', message = 'has no column for ' || missing;
    elsif fields ? '_dlt_load_id' and dlt_loads is null then
        raise exception using errcode = 'OPS01', message = 'has _dlt_load_id, but its schema has no _dlt_loads';
    end if;

    return format(
        'select %s as account_id, %s::timestamptz as loaded_at, %s::date as first_day, %s::date as last_day, '
        'case when %s then %s::text else ''uncommitted'' end as status, %s from %s as journal %s',
        fields ->> 'account_id', fields ->> 'loaded_at', coalesce(fields ->> 'window_start', 'null'),
        coalesce(fields ->> 'window_end', 'null'),
        coalesce(fields ->> '_dlt_load_id' || ' in (select load_id::text from ' || dlt_loads || $sql$
            where status::text = '0')$sql$, 'true'),
        case when is_dlt then $sql$(case journal.status::text when '0' then 'loaded' else 'failed' end)$sql$
            else coalesce(fields ->> 'status', 'null') end,
        case when (select relkind in ('r', 'p') from pg_class where oid = relation)
            then 'journal.xmin as written, journal.ctid as place' else 'null::xid as written, null::tid as place' end,
        relation,
        -- Reading a time from text is slow, so it is done once a row.
        case when fields::text like '%ops\_\_to\_time%' then 'offset 0' end);
end
$$;

-- Sums up entries by account, in one pass that can run in parallel and keeps little in memory. The days that windows
-- cover are bits in blocks of 62 days, and what reaches past a block is one more range.
create or replace function ops__journal_summary(entries text) returns text
language sql immutable as $$
    select format($query$
        with blocks as materialized (
            select
                account_id, status,
                -- A time in the future would keep an account from ever being late.
                loaded_at > '-infinity' and loaded_at < (select now() + '1 day') as is_timed,
                case when first_day >= '0001-01-01' and first_day <= last_day and last_day <= '9999-12-31'
                    then (first_day - '0001-01-01') / 62 end as block,
                count(*) as entries, max(loaded_at) as last_at, min(first_day) as first_day, max(last_day) as last_day,
                bit_or(case when first_day >= '0001-01-01' and last_day <= '9999-12-31' and first_day <= last_day
                    then ((1::bigint << least(last_day - first_day + 1,
                        62)) - 1) << (first_day - '0001-01-01') %% 62 end) as bits
            from (%1$s) as entries
            group by 1, 2, 3, 4
        ),
        judged as materialized (
            select
                *, coalesce(lower(btrim(status)), 'loaded') = 'loaded' and is_timed as is_loaded,
                lower(btrim(status)) = 'failed' as is_failed,
                '0001-01-01'::date + 62 * block as block_start
            from blocks
        ),
        accounts as materialized (
            select
                account_id,
                max(last_at) filter (where is_loaded) as last_loaded_at,
                max(last_at) filter (where is_failed and is_timed) as failed_at,
                coalesce(sum(entries) filter (where is_loaded), 0) as loads,
                coalesce(sum(entries) filter (where is_failed), 0) as failed_loads,
                bool_or(is_failed and is_timed is null) as has_untimed
            from judged
            group by account_id
        ),
        covered as (
            select account_id, range_agg(days) as days
            from judged
            cross join lateral (select bit_count((bits << 2)::bit(64)) = least(last_day,
                block_start + 61) - first_day + 1) as shape (is_solid)
            cross join lateral (
                select daterange(case when is_solid then first_day else least(block_start + 62, last_day) end,
                    last_day, '[]')
                union all
                -- Each run of ones, from its first bit. Adding one to it flips just those bits and the next.
                select daterange(block_start + day, block_start + day + bit_count((rest # (rest + 1))::bit(64))::int - 1)
                from generate_series(0, 61) as day, lateral (select (bits & ((1::bigint << 62) - 1)) >> day) as shifted (rest)
                where not is_solid and (bits & ~(bits << 1)) >> day & 1 = 1
            ) as ranges (days)
            where is_loaded and block is not null
            group by account_id
        ),
        -- For a failed row with no time, the order of writing says whether it came last.
        written as (
            select
                account_id,
                (min(age(written)) filter (where loaded_at is null), max(place) filter (where loaded_at is not null))
                    < (min(age(written)) filter (where loaded_at is not null), max(place)
                        filter (where loaded_at is null)) as failed_last
            from (%1$s) as entries
            where exists (select from accounts where has_untimed)
                and account_id in (select account_id from accounts where has_untimed)
                and coalesce(lower(btrim(status)), 'loaded') = case when loaded_at is null then 'failed' else 'loaded' end
            group by account_id
        )
        select
            accounts.account_id, last_loaded_at, loads, failed_loads, days,
            (failed_at > last_loaded_at or failed_last or failed_loads > 0 and loads = 0) is true as last_load_failed,
            case when failed_at > last_loaded_at is not false then failed_at end as failed_at
        from accounts
        left join covered on array[covered.account_id] = array[accounts.account_id]
        left join written on written.account_id = accounts.account_id
    $query$, entries)
$$;

-- {accounts}, or {problem} in words that hold none of the journal's values. The planner cannot know how few the blocks
-- are, and would sort the journal on disk.
create or replace function ops__journal(journal jsonb, is_probe boolean) returns jsonb
language plpgsql set enable_sort = off as $$
declare
    accounts jsonb;
begin
    if is_probe then
        execute format('select from (%s) as entries limit 0', ops__journal_entries(journal));
    else
        execute format('select jsonb_agg(accounts) from (%s) as accounts',
            ops__journal_summary(ops__journal_entries(journal))) into accounts;
    end if;
    -- Rolling back releases the journal's lock, which a reader's open transaction would keep from its loader.
    raise exception using errcode = 'OPS00';
exception
    when sqlstate 'OPS00' then
        return case when accounts is null and not is_probe then '{"problem": "is empty"}'
            else jsonb_build_object('accounts', accounts) end;
    when sqlstate 'OPS01' then
        return jsonb_build_object('problem', sqlerrm);
    when insufficient_privilege then
        return '{"problem": "cannot be read by the dbt role"}';
    when lock_not_available then
        return '{"problem": "is locked"}';
    when others then
        return jsonb_build_object('problem', format('cannot be read (SQLSTATE %s)', sqlstate));
end
$$;

-- One row per platform and account, over all journals, and one per journal that cannot be read.
create or replace function ops__accounts(pass uuid) returns table (
    platform text, account_id text, problem text, place jsonb, last_loaded_at timestamptz, late_at timestamptz,
    is_late boolean,
    failed_at timestamptz, loads bigint, failed_loads bigint, last_load_failed boolean, days datemultirange)
language sql stable security definer rows 20 set lock_timeout = '2s' as $$
    with entries as (
        select
            journal ->> 'platform' as platform, journal ->> 'place' as place,
            (journal ->> 'late_after_hours')::float8 as late_after_hours,
            format('The journal %s.%s ', journal #>> '{place, 0}', journal #>> '{place, 1}') || (content ->> 'problem')
                || '.' as problem,
            accounts.*
        from (select distinct jsonb_array_elements(journals) from ops__projects
            where ops__admits(pass)) as registered (journal)
        cross join ops__journal(journal, false) as content
        left join jsonb_to_recordset(content -> 'accounts') as accounts (
            account_id text, last_loaded_at timestamptz, failed_at timestamptz, loads bigint, failed_loads bigint,
            days datemultirange,
            last_load_failed boolean) on true
    ),
    merged as (
        select
            platform, account_id, problem, min(place)::jsonb as place, max(last_loaded_at) as last_loaded_at,
            max(last_loaded_at) + min(late_after_hours) * interval '1 hour' as late_at, max(failed_at) as failed_at,
            coalesce(sum(loads), 0)::bigint as loads, coalesce(sum(failed_loads), 0)::bigint as failed_loads,
            bool_or(last_load_failed) is true as last_load_failed, array_agg(days) as days
        from entries
        group by platform, account_id, problem
    )
    select
        platform, account_id, problem, place, last_loaded_at, late_at, late_at < now() is not false, failed_at, loads,
        failed_loads,
        last_load_failed, (select range_agg(part) from unnest(days) as whole, unnest(whole) as part)
    from merged
$$;
