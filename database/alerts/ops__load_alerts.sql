-- load_late and load_failed. They bear on the tables of the source that the journal belongs to, and have its owner.
create or replace function ops__load_alerts() returns setof ops__condition
language sql as $$
    with accounts as materialized (
        select *, concat_ws('/', platform, account_id) as name from ops__accounts(ops__pass(), false)
        where is_late or last_load_failed
    ),

    sources as materialized (
        select place, min(journal.owner) as owner, array_agg(sibling.node_key) as seat_keys
        from (select distinct place from accounts) as places
        inner join ops__nodes as journal
            on jsonb_build_array(schema_name, table_name) = place and resource_type = 'source'
        inner join ops__nodes as sibling
            on sibling.resource_type = 'source' and sibling.package_name = journal.package_name
            and split_part(sibling.node_id, '.', 3) = split_part(journal.node_id, '.', 3)
        group by place
    )

    select
        case when is_late then 'load_late' else 'load_failed' end, case when is_late then 'error' else 'warn' end, name,
        last_loaded_at::text, case when is_late then late_at else failed_at end,
        name || case
            when problem is not null then ': its journal is unreadable'
            when is_late then ' is late'
            else ': its last load failed'
        end,
        concat_ws(' ', problems,
            case
                when problem is null and last_loaded_at is null then 'The account has never loaded.'
                when problem is null and is_late then
                    format('Last loaded %s hours ago.', round(extract(epoch from now() - last_loaded_at) / 3600, 1))
            end,
            case when last_load_failed then 'Its last load failed.' end),
        null::int, null::int, owner, coalesce(seat_keys, '{}'), null::int, null::timestamptz
    from (
        select distinct on (name) *, string_agg(problem, ' ') over (partition by name) as problems from accounts
        order by name, is_late desc
    ) as named
    left join sources using (place)
$$;
