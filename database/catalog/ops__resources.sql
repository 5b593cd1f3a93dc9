-- An owner as dbt gives it: a name, an object with a name or an email, or a list of those.
create or replace function ops__owner(owner jsonb) returns text
language sql immutable as $$
    select string_agg(name, ', ')
    from jsonb_path_query(owner, 'lax $[*]') as one,
        unnest(ops__items(case
            when jsonb_typeof(one) <> 'object' then one
            when one ->> 'name' <> '' then one -> 'name'
            else one -> 'email'
        end)) as name
    where name <> ''
$$;

create or replace function ops__threshold(threshold jsonb) returns float8
language sql immutable as $$
    select substring(threshold ->> 'count' from '^[0-9]{1,12}(?:[.][0-9]+)?$')::float8
        * case threshold ->> 'period' when 'minute' then 60 when 'hour' then 3600 when 'day' then 86400 end
$$;

-- The node under test. A test of a source has no attached node, or under dbt 2.0 one that does not exist.
create or replace function ops__tested_id(resource jsonb, parents text[]) returns text
language sql immutable as $$
    select coalesce(
        (select parent from unnest(parents) as parent, regexp_replace(parent, '@[^.]*:[^.]*$', '') as base
        where parent = resource ->> 'attached_node'
            or strpos(resource ->> 'test_model',
                format('source(%L, %L)', split_part(base, '.', 3), split_part(base, '.', -1))) > 0
            or substring(base from '^[^.]*[.][^.]*[.](.*)')
                = substring(resource ->> 'file_key_name' from '^(?:models|seeds|snapshots)[.](.*)')
        order by parent is distinct from resource ->> 'attached_node'
        limit 1),
        case when cardinality(parents) = 1 or resource ->> 'test_name' is not null then parents[1] end)
$$;

-- Writes the nodes that a catalog lists, where they differ. Returns whether any did.
create or replace function ops__write_nodes(catalog jsonb, is_here boolean) returns boolean
language plpgsql set enable_nestloop = off as $$
begin
    perform ops__add_nodes(array_agg(ops__node_id(id)), null)
    from jsonb_path_query(catalog, 'strict $.resources[*]') as resource,
        unnest(ops__items(resource -> 'depends_on') || (resource ->> 'node_id')) as id;

    with given as materialized (
        select
            nodes.node_key, nodes.node_id, nodes.resource_type, nodes.is_test, resource,
            coalesce(resource ->> 'name', nodes.node_name) as node_name,
            ops__items(resource -> 'depends_on') as parents,
            ops__place(
                jsonb_build_array(resource -> 'schema', resource -> 'identifier', resource -> 'relation_name')
            ) as place,
            coalesce(
                ops__owner(resource -> 'owner'), ops__owner(catalog -> 'groups' -> (resource ->> 'group')),
                case when catalog -> 'groups' ? (resource ->> 'group') then resource ->> 'group' end) as owner,
            ops__threshold(resource #> '{freshness, warn_after}') as warn_after,
            ops__threshold(resource #> '{freshness, error_after}') as error_after,
            nullif(resource ->> 'materialized', 'test') as materialization
        from (
            select distinct on (1) ops__node_id(resource ->> 'node_id') as node_id, resource
            from jsonb_array_elements(catalog -> 'resources') as resource
        ) as listed
        inner join ops__nodes as nodes using (node_id)
    ),

    parents as (
        select node_key, array_agg(distinct parent_key) as keys
        from (
            select given.node_key, parent.node_key
            from given, unnest(parents) as id
            inner join ops__nodes as parent on parent.node_id = id
            union all
            -- This can be an older branch, so a parent that it lacks stays one until it is shown to be gone.
            select child_key, parent_key
            from ops__edges inner join ops__nodes as parent on parent.node_key = parent_key
            where not ops__edges.is_test and parent.ended_at is null and parent_key not in (select node_key from given)
                and parent.project_name = catalog ->> 'project_name'
        ) as edges (node_key, parent_key)
        group by node_key
    ),

    wanted as (
        select
            own.node_key,
            own.node_name,
            catalog ->> 'project_name' as project_name,
            true as is_listed,
            false as is_disabled,
            own.materialization is distinct from 'ephemeral'
                and (own.resource_type <> 'source' or coalesce(own.warn_after, own.error_after) is not null)
                as is_runnable,
            is_here or exists (select from pg_namespace where nspname = (own.place ->> 0)::name) as is_local,
            case when own.resource_type = 'snapshot' then own.resource ->> 'hard_deletes' = 'ignore' end
                as ignores_deletes,
            own.resource ->> 'on_error' is not distinct from 'continue' as lets_others_run,
            tested.node_key as tested_key,
            own.warn_after as warn_after_seconds,
            own.error_after as error_after_seconds,
            own.resource ->> 'path' as path,
            own.resource ->> 'database' as database_name,
            own.place ->> 0 as schema_name,
            case when own.materialization is distinct from 'ephemeral' and own.resource_type <> 'analysis'
                then own.place ->> 1 end as table_name,
            case
                when own.resource_type = 'seed' then 'seed'
                when own.resource_type not in ('test', 'analysis') then own.materialization
            end as materialization,
            coalesce(own.owner, tested.owner) as owner,
            (select string_agg(distinct tag, ', ' order by tag)
                from unnest(ops__items(own.resource -> 'tags')) as tag) as tags,
            case own.resource_type
                when 'unit_test' then 'unit'
                when 'test' then coalesce(own.resource ->> 'test_name', 'singular')
            end as test_type,
            tested.place ->> 0 as tested_schema,
            tested.node_name as tested_name,
            -- A test's column can be an SQL expression, which is not shown.
            substring(own.resource ->> 'column_name' from '^([\w$.]+|"[^"]+")$') as column_name,
            case own.resource_type
                when 'unit_test' then 'error'
                when 'test' then lower(own.resource ->> 'severity')
            end as severity,
            substring(lower(own.resource ->> 'priority') from '^(?:critical|high|medium|low)$') as priority,
            substring(own.resource ->> 'url' from '(?i)^https?://.*') as url,
            coalesce(parents.keys, '{}') as parent_keys,
            nullif(own.resource ->> 'description', '') as description,
            nullif(nullif(own.resource -> 'columns', '{}'), 'null') as columns,
            nullif(array(
                select left(md5(word), 8) from unnest(ops__items(own.resource -> 'words')) as word
                union
                select unnest(ops__items(own.resource -> 'word_hashes'))
                order by 1), '{}') as word_hashes
        from given as own
        left join parents using (node_key)
        left join given as tested on own.is_test and tested.node_id = ops__tested_id(own.resource, own.parents)
    )

    update ops__nodes as nodes set (
        node_name, project_name, is_listed, is_disabled, is_runnable, is_local, tested_key,
        warn_after_seconds, error_after_seconds, path, database_name, schema_name,
        table_name, materialization, owner, tags, test_type, tested_schema,
        tested_name, column_name, severity, priority, url, parent_keys,
        description, columns, word_hashes, ignores_deletes, lets_others_run
    ) = (
        wanted.node_name, wanted.project_name, true, false, wanted.is_runnable, wanted.is_local, wanted.tested_key,
        wanted.warn_after_seconds, wanted.error_after_seconds, wanted.path, wanted.database_name, wanted.schema_name,
        wanted.table_name, wanted.materialization, wanted.owner, wanted.tags, wanted.test_type, wanted.tested_schema,
        wanted.tested_name, wanted.column_name, wanted.severity, wanted.priority, wanted.url, wanted.parent_keys,
        wanted.description, wanted.columns, wanted.word_hashes, wanted.ignores_deletes, wanted.lets_others_run)
    from wanted
    where nodes.node_key = wanted.node_key and to_jsonb(nodes) <> to_jsonb(nodes) || to_jsonb(wanted);
    return found;
end
$$;
