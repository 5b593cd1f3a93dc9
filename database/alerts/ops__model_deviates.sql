-- model_slower and model_emptier. A model that fails has an alert already.
create or replace function ops__model_deviates() returns setof ops__condition
language sql stable as $$
    select
        alert_kind, 'warn', node_id, since::text, since,
        label || case alert_kind when 'model_slower' then ' got slower' else ' wrote far fewer rows' end,
        case alert_kind
            when 'model_slower' then format('The last build took %s s; the median is %s s.',
                round(last_seconds::numeric, 1), round(median::numeric, 1))
            else format('The last build wrote %s rows; the median is %s.', last_rows, round(median::numeric))
        end,
        node_key, null::int, owner, array[node_key], null::int, well_at
    from ops__deviations as deviations
    inner join ops__nodes using (node_key)
    inner join ops__node_states using (node_key)
    where ended_at is null
        and not exists (select from ops__issues where node_key = deviations.node_key and ends_at = 'infinity')
$$;
