-- Looks at the columns that these nodes' relations have now. It reads only the catalog, so it waits for no lock.
create or replace function ops__note_columns(nodes int[], at timestamptz, revision text) returns void
language plpgsql as $$
begin
    perform ops__note_types(jsonb_object_agg(node_key, relations.types), at, revision)
    from (
        select node_key, coalesce(
            jsonb_object_agg(attname, format_type(atttypid, atttypmod)) filter (where attname is not null), '{}'
        ) as types
        from ops__nodes
        left join pg_namespace as space on nspname = schema_name::name
        left join pg_class as class on relnamespace = space.oid and relname = table_name::name
        left join pg_attribute on attrelid = class.oid and attnum > 0 and not attisdropped
        where node_key = any(nodes) and not is_removed and not is_own
            and coalesce(database_name, current_database()) = current_database()
            -- A source whose table has gone has lost every column. A model has model_missing for that.
            and (class.oid is not null or resource_type = 'source' and is_local)
        group by node_key
    ) as relations
    left join ops__node_columns as known using (node_key)
    where relations.types <> coalesce(known.types, '{}');
end
$$;

-- Takes a map from node keys to their columns' types, and notes what differs from the last look.
create or replace function ops__note_types(nodes jsonb, at timestamptz, revision text) returns void
language plpgsql as $$
begin
    if nodes is null then
        return;
    end if;
    insert into ops__changes (node_key, changed_at, change_kind, detail, revision, column_name, old_value, new_value)
    select
        known.node_key, at,
        case when old is null then 'column_added' when new is null then 'column_removed' else 'column_retyped' end,
        concat_ws('.', schema_name, table_name, name) || case
            when old is null then ' was added, as ' || new
            when new is null then ' was removed'
            else format(' went from %s to %s', old, new)
        end,
        -- No revision of the project changes a source.
        case when resource_type <> 'source' then revision end, name, old, new
    from jsonb_each(nodes) as given
    inner join ops__node_columns as known on known.node_key = given.key::int and known.seen_at < at
    inner join ops__nodes using (node_key)
    cross join lateral (
        select key as name, before.value as old, after.value as new
        from jsonb_each_text(known.types) as before full join jsonb_each_text(given.value) as after using (key)
    ) as columns
    -- Two branches that build one model take turns, and its code then changes only once.
    where old is distinct from new and (resource_type = 'source' or not exists (
        select from ops__changes as earlier
        where earlier.node_key = known.node_key and earlier.changed_at > at - interval '30 days'
            and (column_name, old_value, new_value) is not distinct from (name, old, new)
            and not exists (
                select from ops__changes as edit
                where edit.node_key = known.node_key and edit.changed_at > earlier.changed_at
                    and edit.change_kind = 'code')));

    insert into ops__node_columns as known (node_key, types, seen_at)
    select key::int, value, at from jsonb_each(nodes)
    on conflict (node_key) do update set types = excluded.types, seen_at = at where known.seen_at < at;
    perform ops__spread_changes(at);
end
$$;

create or replace function ops__note_source_columns(at timestamptz) returns void
language sql as $$
    select ops__note_columns(array(select node_key from ops__nodes where resource_type = 'source'), at, null)
$$;
