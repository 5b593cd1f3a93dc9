-- Journals are read by a function, because a view on one would stop its loader from dropping or retyping it.

-- A journal's rows under our names, written for the columns and types that it has now.
create or replace function ops__journal_entries(journal jsonb) returns text
language plpgsql stable as $$
declare
    relation constant regclass := ops__find(journal -> 'place');
    dlt_loads constant regclass := ops__find(jsonb_build_array(journal #> '{place, 0}', '_dlt_loads'));
    is_dlt constant boolean := relation = dlt_loads and journal -> 'columns' = '{}';
    own_names constant jsonb := case
        when is_dlt then '{"account_id": "schema_name", "loaded_at": "inserted_at"}'
        else journal -> 'columns'
    end;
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
        fields ->> 'account_id', fields ->> 'loaded_at',
        coalesce(fields ->> 'window_start', 'null'), coalesce(fields ->> 'window_end', 'null'),
        coalesce(fields ->> '_dlt_load_id' || ' in (select load_id::text from ' || dlt_loads || $sql$
            where status::text = '0')$sql$, 'true'),
        case
            when is_dlt then $sql$(case journal.status::text when '0' then 'loaded' else 'failed' end)$sql$
            else coalesce(fields ->> 'status', 'null')
        end,
        case
            when (select relkind in ('r', 'p') from pg_class where oid = relation)
                then 'journal.xmin::text::bigint as written_by, journal.ctid as written_at'
            else 'null::bigint as written_by, null::tid as written_at'
        end,
        relation,
        -- Reading a time from text is slow, so it is done once a row.
        case when fields::text like '%ops\_\_to\_time%' then 'offset 0' end);
end
$$;

-- A journal summed up in one parallel pass, by account, status and block of 62 days, in which each day that a window
-- covers is a bit. Or one row with a problem, in words that hold none of the journal's values. The planner cannot know
-- how few the blocks are, and would sort the journal on disk, in one process.
create or replace function ops__journal(journal jsonb, is_probe boolean, with_days boolean) returns table (
    problem text, account_id text, is_failed boolean, is_timed boolean, block int, entries bigint, last_at timestamptz,
    first_day date, last_day date, bits bigint, age bigint, written_at tid)
language plpgsql set enable_sort = off set parallel_tuple_cost = 0 as $$
begin
    return query execute format($query$
        select
            null::text, account_id,
            case
                when status <> 'loaded'
                    then case lower(btrim(status)) when 'failed' then true when 'loaded' then false end
                else false
            end as is_failed,
            -- A time in the future would keep an account from ever being late.
            loaded_at > '-infinity' and loaded_at < $1 as is_timed,
            case when $4 and first_day >= '0001-01-01' and first_day <= last_day and last_day <= '9999-12-31'
                and status is distinct from 'failed' then (first_day - '0001-01-01') / 62 end as block,
            count(*), max(loaded_at), min(first_day), max(last_day),
            bit_or(case when $4 and isfinite(first_day) and isfinite(last_day)
                then ((1::bigint << least(last_day - first_day + 1, 62)) - 1) << (first_day - '0001-01-01') %% 62 end),
            -- In transactions, whose numbers wrap around. age() would forbid a parallel pass.
            min(($2 - written_by) & 4294967295), max(written_at)
        from (%s) as entries
        where not $3
        group by account_id, is_failed, is_timed, block
    $query$, ops__journal_entries(journal))
    using now() + interval '1 day', pg_snapshot_xmax(pg_current_snapshot())::text::bigint + 1000000, is_probe,
        with_days;
    -- Rolling back releases the journal's lock, which a reader's open transaction would keep from its loader.
    raise exception using errcode = case when found or is_probe then 'OPS00' else 'OPS01' end, message = 'is empty';
exception
    when sqlstate 'OPS00' then
        return;
    when others then
        problem := case sqlstate
            when 'OPS01' then sqlerrm
            when '42501' then 'cannot be read by the dbt role'
            when '55P03' then 'is locked'
            else format('cannot be read (SQLSTATE %s)', sqlstate)
        end;
        return next;
end
$$;

-- One row per platform and account, over all journals, and one per journal that cannot be read. The last two columns
-- are filled only with_days, which takes twice as long.
create or replace function ops__accounts(pass uuid, with_days boolean) returns table (
    platform text, account_id text, problem text, place jsonb, last_loaded_at timestamptz, late_at timestamptz,
    is_late boolean, failed_at timestamptz, loads bigint, failed_loads bigint, last_load_failed boolean,
    last_day_loaded date, missing_days int)
language sql stable security definer rows 20 set lock_timeout = '2s' as $$
    with journals as materialized (
        select
            row_number() over (order by (journal ->> 'late_after_hours')::float8) as journal_key,
            journal ->> 'platform' as platform, journal
        from (
            select distinct jsonb_array_elements(journals) from ops__projects where ops__admits(pass)
        ) as listed (journal)
    ),

    blocks as materialized (
        select
            journal_key, platform, blocks.*,
            is_timed and not is_failed as is_loaded, is_failed and is_timed is null as is_untimed_failure
        from journals, ops__journal(journal, false, with_days) as blocks
    ),

    -- An account in several journals is late by the strictest.
    sums as (
        select
            min(journal_key) as journal_key, account_id, problem,
            max(last_at) filter (where is_loaded) as last_loaded_at,
            max(last_at) filter (where is_failed and is_timed) as failed_at,
            coalesce(sum(entries) filter (where is_loaded), 0) as loads,
            coalesce(sum(entries) filter (where is_failed), 0) as failed_loads,
            -- For a failed row with no time, the order of writing says whether it came last. A view has only its
            -- window.
            coalesce(
                (min(age) filter (where is_untimed_failure), max(written_at) filter (where is_loaded))
                    < (min(age) filter (where is_loaded), max(written_at) filter (where is_untimed_failure)),
                max(last_day) filter (where is_untimed_failure) > max(last_day) filter (where is_loaded)) as failed_last
        from blocks
        group by platform, account_id, problem, case when problem is not null then journal_key end
    ),

    -- `reach` is the last day that the windows of earlier blocks cover.
    spans as (
        select
            platform, account_id, '0001-01-01'::date + 62 * block as start,
            bit_or(bits) & ((1::bigint << 62) - 1) as bits,
            max(last_day) as last_day, coalesce(max(max(last_day)) over earlier, min(first_day) - 1) as reach
        from blocks
        where is_loaded and block is not null
        group by platform, account_id, block
        window earlier as (
            partition by platform collate "C", account_id collate "C" order by block
            rows between unbounded preceding and 1 preceding)
    ),

    days as (
        select
            platform, account_id, max(last_day) as last_day,
            sum(greatest(least(last_day, start + 61) - reach, 0)
                - bit_count((bits >> least(greatest(reach + 1 - start, 0), 62))::bit(64))) as missing
        from spans
        group by platform, account_id
    )

    select
        journals.platform, sums.account_id,
        format('The journal %s.%s ', journal #>> '{place, 0}', journal #>> '{place, 1}') || problem || '.',
        journal -> 'place', last_loaded_at, late_at, late_at < now() is not false,
        case when failed_at > last_loaded_at is not false then failed_at end, loads::bigint, failed_loads::bigint,
        (failed_at > last_loaded_at or failed_last or failed_loads > 0 and loads = 0) is true, last_day, missing::int
    from sums
    inner join journals using (journal_key)
    cross join lateral (
        select last_loaded_at + (journal ->> 'late_after_hours')::float8 * interval '1 hour') as due (late_at)
    -- As arrays, so that rows with no account find each other too.
    left join days on array[days.platform, days.account_id, null] = array[journals.platform, sums.account_id, problem]
$$;
