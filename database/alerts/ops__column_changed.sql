-- A source's columns that were removed or retyped in the last week, and have not gone back.
create or replace function ops__column_changed() returns setof ops__condition
language sql stable as $$
    select
        'column_changed', 'warn', node_id, max(changed_at)::text, min(changed_at),
        (array_agg(detail order by changed_at desc))[1],
        ops__first_few(array_agg(detail order by changed_at desc), '; ') || '.',
        node_key, null::int, owner, array[node_key], null::int, null::timestamptz
    from (
        select distinct on (node_key, column_name)
            *, first_value(old_value) over (partition by node_key, column_name order by changed_at) as first_value
        from ops__changes
        where changed_at > now() - interval '7 days' and column_name is not null
        order by node_key, column_name, changed_at desc
    ) as changes
    inner join ops__nodes using (node_key)
    where resource_type = 'source' and not is_removed and coalesce(first_value, old_value) is not null
        and first_value is distinct from new_value
    group by node_key, node_id, owner
$$;
