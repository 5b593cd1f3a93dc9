-- A microbatch model's later runs cover only its lookback, so they can pass while an earlier batch is still missing.

-- `batches` is dbt's own {successful, failed}, each a list of [start, end].
create or replace function ops__note_batches(results ops__new_result[]) returns void
language sql as $$
    insert into ops__batches as stored (node_key, starts_at, tried_at, has_failed)
    select distinct on (1, 2) node_key, (batch ->> 0)::timestamptz, result.started_at, listed.key = 'failed'
    from unnest(results) as result
    inner join ops__nodes using (node_id)
    inner join ops__run_invocations using (invocation_id)
    cross join jsonb_each(batches) as listed
    cross join jsonb_array_elements(listed.value) as batch
    where not is_empty
    order by 1, 2, 3 desc
    on conflict (node_key, starts_at) do update set tried_at = excluded.tried_at, has_failed = excluded.has_failed
    where stored.tried_at < excluded.tried_at
$$;

-- A model that fails has an alert already.
create or replace function ops__batches_missing() returns setof ops__condition
language sql stable as $$
    select
        'batches_missing', 'error', node_id, null, min(tried_at), label || ' lacks batches',
        format('The batches of %s failed, and have not been built since.',
            ops__first_few(array_agg(to_char(starts_at, 'YYYY-MM-DD HH24:MI "UTC"') order by starts_at), ', ')),
        node_key, null::int, owner, array[node_key], null::int, null::timestamptz
    from ops__batches as batches
    inner join ops__nodes using (node_key)
    where has_failed and ended_at is null
        and not exists (select from ops__issues where node_key = batches.node_key and ends_at = 'infinity')
    group by node_key, node_id, label, owner
$$;
