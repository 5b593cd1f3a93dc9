-- A source's columns that were removed or retyped in the last week, have not gone back, and were not accepted.
create or replace function ops__column_changed() returns setof ops__condition
language sql stable as $$
    with changes as (
        select
            *,
            lag(old_value) over in_order = new_value and changed_at < lag(changed_at) over in_order + interval '7 days'
                as is_undoing
        from ops__changes as changes
        where changed_at > now() - interval '14 days' and column_name is not null and not exists (
            select from ops__issues
            where node_key = changes.node_key and alert_kind = 'column_changed' and close_reason = 'accepted'
                and closed_at >= changed_at)
        window in_order as (partition by node_key, column_name order by changed_at)
    ),

    latest as (
        select distinct on (node_key, column_name)
            *, first_value(coalesce(old_value, new_value)) over in_order as first_type,
            -- It was the new name of a column that has its old one again.
            first_value(old_value) over in_order is null and new_value is null
                and bool_or(is_undoing and old_value is null) over (partition by node_key, changed_at)
                as is_renamed_back
        from changes
        where changed_at > now() - interval '7 days'
        window in_order as (partition by node_key, column_name order by changed_at)
        order by node_key, column_name, changed_at desc
    )

    select
        'column_changed', 'warn', node_id, null, min(changed_at),
        (array_agg(sentence order by changed_at desc))[1],
        ops__first_few(array_agg(sentence order by changed_at desc), '; ') || '.',
        node_key, null::int, owner, array[node_key], null::int, null::timestamptz
    from latest
    inner join ops__nodes using (node_key)
    cross join replace(detail, ' was added, as ', format(' went from %s to ', first_type)) as sentence
    where resource_type = 'source' and not is_removed and first_type is distinct from new_value
        and (is_undoing and first_type = old_value or is_renamed_back) is not true
    group by node_key, node_id, owner
$$;
