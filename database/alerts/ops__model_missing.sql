-- A node that was built here, and whose relation is gone, also from where it was before a move. One that a running
-- command has dropped and will rebuild is not missed yet.
create or replace function ops__model_missing() returns setof ops__condition
language sql stable as $$
    with absent as materialized (
        select node_key, node_id, label, schema_name, table_name, owner
        from ops__nodes
        left join pg_namespace as space on nspname = schema_name::name
        where resource_type in ('model', 'seed', 'snapshot') and not is_removed and not is_own
            and (is_local or space.oid is not null)
            and materialization in ('table', 'view', 'incremental', 'materialized_view', 'seed', 'snapshot')
            and coalesce(database_name, current_database()) = current_database()
            and not exists (select from pg_class where relnamespace = space.oid and relname = table_name::name)
    )
    select
        'model_missing', 'error', node_id, passed_at::text, null::timestamptz, label || ' is missing',
        format('%s.%s was built, and no longer exists.',
            coalesce(built_place ->> 0, schema_name), coalesce(built_place ->> 1, table_name)),
        node_key, null::int, owner, array[node_key], null::int, null::timestamptz
    from absent
    inner join ops__node_states using (node_key)
    where passed_at is not null and ops__find(built_place) is null
        and not exists (select from ops__issues where node_key = absent.node_key and ends_at = 'infinity')
        and (node_key not in (select unnest(node_keys) from ops__running where overdue_at > now())
            or ops__is_open('model_missing', node_key))
$$;
