-- Growth does not make a table's contents untrustworthy, so it has no seat.
create or replace function ops__table_growing() returns setof ops__condition
language sql stable as $$
    select
        'table_growing', 'warn', name, growing_since::text, growing_since::timestamptz, name || ' is growing fast',
        format('It grew by %s in a week; its trend was %s.',
            pg_size_pretty(added_bytes), pg_size_pretty(expected_bytes)),
        null::int, null::int,
        (select min(owner) from ops__nodes as nodes
            where (nodes.schema_name, nodes.table_name) = (tables.schema_name, tables.table_name)),
        '{}'::int[], null::int, null::timestamptz
    from ops__tables as tables, concat(schema_name, '.', table_name) as name
    where growing_since is not null and ops__find(jsonb_build_array(schema_name, table_name)) is not null
$$;
