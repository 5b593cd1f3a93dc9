-- A source's columns that were removed or retyped in the last week, have not gone back, and were not accepted.
create or replace function ops__column_changed() returns setof ops__condition
language sql stable as $$
    select
        'column_changed', 'warn', node_id, null, min(changed_at),
        (array_agg(detail order by changed_at desc))[1],
        ops__first_few(array_agg(detail order by changed_at desc), '; ') || '.',
        node_key, null::int, owner, array[node_key], null::int, null::timestamptz
    from (
        select distinct on (node_key, column_name)
            *, first_value(coalesce(old_value, new_value)) over in_order as first_type
        from ops__changes as changes
        where changed_at > now() - interval '7 days' and column_name is not null and not exists (
            select from ops__issues
            where node_key = changes.node_key and alert_kind = 'column_changed' and close_reason = 'accepted'
                and closed_at >= changed_at)
        window in_order as (partition by node_key, column_name order by changed_at)
        order by node_key, column_name, changed_at desc
    ) as changes
    inner join ops__nodes using (node_key)
    where resource_type = 'source' and not is_removed and first_type is distinct from new_value
    group by node_key, node_id, owner
$$;
