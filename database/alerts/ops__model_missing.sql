-- A node that was built here, and whose relation is gone: also from where it was before a move, or from one of the
-- places that it serves. One that a running command has dropped and will rebuild is not missed yet.
create or replace function ops__model_missing() returns setof ops__condition
language sql stable as $$
    with kept as not materialized (
        select * from ops__nodes
        where resource_type in ('model', 'seed', 'snapshot') and not is_removed and not is_own
            and materialization in ('table', 'view', 'incremental', 'materialized_view', 'seed', 'snapshot')
            and coalesce(database_name, current_database()) = current_database()
    ),

    absent as materialized (
        select node_key, jsonb_build_array(schema_name, table_name) as listed_place
        from kept
        left join pg_namespace as space on nspname = schema_name::name
        where (is_local or space.oid is not null)
            and not exists (select from pg_class where relnamespace = space.oid and relname = table_name::name)
    ),

    gone (node_key, place, anchor) as (
        select node_key, coalesce(built_place, listed_place), passed_at::text
        from absent
        inner join ops__node_states using (node_key)
        where passed_at is not null and ops__find(built_place) is null
            and node_key not in (select node_key from ops__places where is_one_of_many)
        union all
        (select distinct on (node_key) node_key, place, place::text as anchor
        from ops__places
        where is_one_of_many and node_key = relation_key and invocation_id is not null and failed_at is null
            and ops__find(place) is null
        order by node_key, place)
    )

    select
        'model_missing', 'error', node_id, anchor, null::timestamptz, label || ' is missing',
        format('%s.%s was built, and no longer exists.', place ->> 0, place ->> 1),
        node_key, null::int, owner, array[node_key], null::int, null::timestamptz
    from gone
    inner join kept using (node_key)
    where not exists (select from ops__issues where node_key = gone.node_key and ends_at = 'infinity')
        and (node_key not in (select unnest(node_keys) from ops__running where overdue_at > now())
            or ops__is_open('model_missing', node_key))
$$;
