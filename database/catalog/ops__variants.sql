-- A var or the environment can name a relation, as when one model serves several tenants. Each further relation is then
-- a node of its own, a variant, with tests of its own. Its ID is that of its base, and @schema:table.

create or replace function ops__has_variants() returns boolean
language sql stable as $$
    select exists (select from ops__nodes where base_id is not null)
$$;

-- The variants that a catalog stands for, by the ID that dbt gives them. A relation that is in another place under the
-- same files is one. Otherwise the code has moved it, unless it has variants already. Tests and ephemeral models follow
-- what they read.
create or replace function ops__variants(catalog jsonb) returns jsonb
language plpgsql stable strict set enable_nestloop = off as $$
declare
    has_same_files constant boolean := ops__has_same_files(catalog);
begin
    if not (has_same_files or ops__has_variants()) then
        return null;
    end if;
    return (
        with recursive listed as materialized (
            select ops__node_id(resource ->> 'node_id') as node_id, resource
            from jsonb_array_elements(catalog -> 'resources') as resource
        ),

        followers as materialized (
            select node_id, parent, parent is distinct from resource ->> 'attached_node' as is_secondary
            from listed, unnest(ops__items(resource -> 'depends_on')) as parent
            where node_id ~ '^(unit_)?test[.]' or resource ->> 'materialized' = 'ephemeral'
        ),

        variants (node_id, suffix, is_secondary) as (
            select node_id, suffix, false
            from listed
            inner join ops__nodes using (node_id)
            cross join ops__place(
                jsonb_build_array(resource -> 'schema', resource -> 'identifier', resource -> 'relation_name')) as place
            cross join translate(format('@%s:%s', place ->> 0, place ->> 1), '.', '_') as suffix
            where (is_built or resource_type = 'source') and not is_own and project_name = catalog ->> 'project_name'
                and table_name is not null and (schema_name, table_name) <> (place ->> 0, place ->> 1)
                and (is_listed and has_same_files or node_id in (select base_id from ops__nodes where is_listed)
                    or node_id || suffix in (select node_id from ops__nodes where base_id is not null))
            union
            select followers.node_id, suffix, followers.is_secondary
            from variants inner join followers on parent = variants.node_id
        )

        select jsonb_object_agg(node_id, ops__node_id(node_id || suffix))
        from (select distinct on (node_id) * from variants order by node_id, is_secondary, suffix) as chosen);
end
$$;

-- An invocation that selects its variants, and keeps only those. dbt lists no unit test as selected.
create or replace function ops__in_variants(inout invocation ops__new_invocation)
language plpgsql immutable as $$
begin
    if invocation.variants is not null and invocation.selected <> '{}' then
        invocation.variants := (
            select jsonb_object_agg(key, value) from jsonb_each(invocation.variants)
            where key in (select unnest(invocation.selected)) or starts_with(key, 'unit_test.'));
        invocation.selected := array(
            select coalesce(invocation.variants ->> id, id) from unnest(invocation.selected) as id);
    end if;
end
$$;

create or replace function ops__with_variants(resources jsonb, variants jsonb) returns jsonb
language sql stable as $$
    select coalesce(jsonb_agg(resource || jsonb_build_object(
        'node_id', coalesce(variants -> ops__node_id(resource ->> 'node_id'), resource -> 'node_id'),
        'attached_node', coalesce(variants -> (resource ->> 'attached_node'), resource -> 'attached_node'),
        'depends_on', array(
            select coalesce(variants ->> parent, parent) from unnest(ops__items(resource -> 'depends_on')) as parent))
    ), '[]')
    from jsonb_array_elements(resources) as resource
$$;

-- Marks the siblings that a catalog's variants stand in for. Returns those that stay listed all the same: all, unless
-- a node's code has changed and it is in a new relation, for then the code has renamed them.
create or replace function ops__set_aside(catalog jsonb, variants jsonb, job int, at timestamptz) returns text[]
language sql set enable_nestloop = off as $$
    with family as materialized (
        select node_key, coalesce(base_id, node_id) as id from ops__nodes
        where coalesce(base_id, node_id) in (
            select ops__node_id(jsonb_path_query(catalog, '$.resources[*].node_id') #>> '{}')
            union
            select unnest(ops__items(catalog -> 'disabled')))
    ),

    marked as (
        update ops__nodes as nodes set aside_since = case when aside_since is null then at end
        from family
        where nodes.node_key = family.node_key and (node_id = coalesce(variants ->> id, id)) <> (aside_since is null)
    )

    select array(
        select node_id from ops__nodes inner join family using (node_key)
        where is_listed and node_id <> coalesce(variants ->> id, id) and id not in (
            select resource ->> 'node_id'
            from jsonb_array_elements(catalog -> 'resources') as resource
            inner join family on family.id = resource ->> 'node_id'
            inner join ops__nodes as sibling using (node_key)
            inner join ops__versions as seen on seen.id = sibling.node_id and job_key = job
            where variants ->> family.id not in (select node_id from ops__nodes)
            group by 1
            having bool_and(code <> resource ->> 'checksum')))
$$;

-- dbt and elementary report a variant as its base. The start hook has noted which ones an invocation runs.
create or replace function ops__results_of_variants(results ops__new_result[]) returns ops__new_result[]
language sql stable as $$
    select array(
        select jsonb_populate_record(
            result, jsonb_build_object('node_id', coalesce(variant.value, result.node_id)))
        from unnest(results) as result
        left join (
            select invocation_id, key, value from ops__run_invocations, jsonb_each_text(variants)
            where invocation_id = any(array(select distinct invocation_id from unnest(results)))
        ) as variant on (variant.invocation_id, variant.key) = (result.invocation_id, result.node_id))
$$;

-- Ends the siblings that no command has stood for in 30 days, and a trial: what was built once, and is gone. A cascade
-- also drops a view, so of a view the schema must be gone. Their tests end with them.
create or replace function ops__end_aside(at timestamptz) returns void
language sql as $$
    with recursive aside as materialized (
        select node_key, is_listed, aside_since, schema_name, table_name, materialization, is_built, is_test
        from ops__nodes
        where aside_since is not null and not is_removed
    ),
    over (node_key) as (
        select node_key from aside
        left join pg_namespace as space on nspname = schema_name::name
        where not is_listed or aside_since < at - interval '30 days' or case
            when is_built and table_name is not null and (space.oid is null or materialization not like '%view')
                and not exists (select from pg_class where relnamespace = space.oid and relname = table_name::name)
            then node_key not in (select unnest(node_keys) from ops__running) and (
                select count(*) = 1 and min(outcome) = 'ok'
                from (select outcome from ops__node_results where node_key = aside.node_key limit 2) as builds)
        end
        union
        select aside.node_key
        from over
        inner join ops__edges on parent_key = over.node_key
        inner join aside on aside.node_key = child_key and (aside.is_test or materialization = 'ephemeral')
    )
    select ops__unlist(array(select node_key from over inner join aside using (node_key) where is_listed), at)
$$;
