-- The next check is overdue, and the last load that one saw is past the threshold by now.
create or replace function ops__is_unchecked(
    check_due_at timestamptz, max_loaded_at timestamptz, threshold_seconds float8)
returns boolean
language sql stable as $$
    select now() > check_due_at and date_part('epoch', now() - max_loaded_at) <= threshold_seconds is not true
$$;

-- A source whose last check failed or warned has an alert already.
create or replace function ops__source_unchecked() returns setof ops__condition
language sql stable as $$
    select
        'source_unchecked', 'warn', node_id, last_at::text, check_due_at, node_name || ' is not being checked',
        coalesce('The last freshness check was ' || ops__duration(now() - last_at) || ' ago.',
            'The source has a freshness threshold, and was never checked.'),
        node_key, null::int, owner, array[node_key], null::int, null::timestamptz
    from ops__nodes
    left join ops__node_states using (node_key)
    where resource_type = 'source' and is_runnable and not is_own and (
        last_at is null and aside_since is null
        or last_outcome not in ('failed', 'warn')
            and ops__is_unchecked(check_due_at, max_loaded_at, least(warn_after_seconds, error_after_seconds)))
$$;
