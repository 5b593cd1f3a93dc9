-- Notes each table's size, by name, so that it is followed through dbt's rebuilds.
create or replace function ops__note_sizes(today date) returns void
language plpgsql as $$
begin
    with measured as materialized (
        select * from ops__relations(ops__pass(), null)
        where table_kind <> 'view' and not is_estimate and table_name !~ '__dbt_(tmp|backup)'
    ),
    added as (
        insert into ops__tables (schema_name, table_name)
        select schema_name, table_name from measured except select schema_name, table_name from ops__tables
        returning table_key, schema_name, table_name
    )
    insert into ops__sizes (table_key, day, total_bytes, estimated_rows)
    select table_key, today, total_bytes, estimated_rows
    from measured
    inner join (table added union all select table_key, schema_name, table_name from ops__tables) as tables
        using (schema_name, table_name)
    on conflict do nothing;
    perform ops__judge_growth(today);
end
$$;

-- A table breaks its trend when a week adds three times what the four weeks before led to expect, and that is at
-- least 256 MB and a tenth of its size. Then old days are thinned: to one a week after 35, one a month after 180.
create or replace function ops__judge_growth(today date) returns void
language plpgsql as $$
begin
    with trends as (
        select
            table_key,
            regr_slope(total_bytes, day - today) filter (where day > today - 30) as bytes_per_day,
            max(total_bytes) filter (where day = today) as size,
            -- One look can catch a table in the middle of a reload.
            (select max(size) from unnest(
                (array_agg(total_bytes order by day desc) filter (where day <= today - 7))[1:3]) as size
            ) as size_before,
            case when count(*) filter (where day <= today - 7) >= 4 then greatest(
                regr_slope(total_bytes, day - today) filter (where day <= today - 7)
                    * (today - max(day) filter (where day <= today - 7)),
                0)
            end as expected
        from ops__sizes
        where day >= today - 35
        group by table_key
    ),
    judged as (
        select
            table_key, bytes_per_day, size - size_before as added, expected,
            expected is not null and size - size_before > greatest(3 * expected, 256 * 1024 * 1024, size / 10)
                as is_growing
        from trends
        where size is not null
    )
    update ops__tables as tables set
        bytes_per_day = judged.bytes_per_day,
        growing_since = case when is_growing then coalesce(growing_since, today) end,
        added_bytes = case when is_growing then added end,
        expected_bytes = case when is_growing then expected end
    from judged
    where tables.table_key = judged.table_key
        and (is_growing or growing_since is not null or tables.bytes_per_day is distinct from judged.bytes_per_day);

    delete from ops__sizes as sizes
    using (
        select day, day = min(day) over (
            partition by case when day < today - 180 then date_trunc('month', day) else date_trunc('week', day) end
        ) as is_kept
        from (select distinct day from ops__sizes where day < today - 35) as days
    ) as thinned
    where sizes.day = thinned.day and not is_kept;
end
$$;
