-- A var or the environment can name a relation, as when one model serves several tenants. Each further relation is then
-- a node of its own, a variant, with tests of its own. Its ID is that of its base, and @schema:table.

-- The variants that a catalog stands for, by the ID that dbt gives them. A relation that is in another place under the
-- same files is one. Otherwise the code has moved it, unless it has variants already.
create or replace function ops__variants(catalog jsonb, has_same_files boolean) returns jsonb
language sql stable set enable_nestloop = off as $$
    with listed as materialized (
        select ops__node_id(resource ->> 'node_id') as node_id, resource
        from jsonb_array_elements(catalog -> 'resources') as resource
    ),

    relations as materialized (
        select node_id, suffix
        from listed
        inner join ops__nodes using (node_id)
        cross join ops__place(
            jsonb_build_array(resource -> 'schema', resource -> 'identifier', resource -> 'relation_name')) as place
        cross join translate(format('@%s:%s', place ->> 0, place ->> 1), '.', '_') as suffix
        where (is_built or resource_type = 'source') and not is_own and project_name = catalog ->> 'project_name'
            and (schema_name, table_name) <> (place ->> 0, place ->> 1)
            and (is_listed and has_same_files or node_id in (select base_id from ops__nodes where is_listed)
                or node_id || suffix in (select node_id from ops__nodes where base_id is not null))
    )

    select jsonb_object_agg(node_id, ops__node_id(node_id || suffix))
    from (
        table relations
        union all
        (select distinct on (1) listed.node_id, suffix
        from listed
        cross join unnest(ops__items(resource -> 'depends_on')) as parent
        inner join relations on relations.node_id = parent
        where listed.node_id ~ '^(unit_)?test[.]'
        order by 1, parent is distinct from resource ->> 'attached_node', parent)
    ) as variants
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
-- new files have brought this job to a new relation, for then the code has renamed them.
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
            select key from jsonb_each_text(variants), ops__version_lines
            where job_key = job and project_name = catalog ->> 'project_name' and files_hash <> catalog ->> 'files_hash'
                and value not in (select node_id from ops__nodes)))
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

-- Ends the siblings that no command has stood for in 30 days, those that never ran, and a trial: one build, in a schema
-- that has since been dropped.
create or replace function ops__end_aside(at timestamptz) returns void
language sql as $$
    with aside as materialized (
        select
            *, cardinality(array(select 1 from ops__node_results where node_key = nodes.node_key limit 2)) as runs
        from ops__nodes as nodes
        where aside_since is not null and is_listed and node_key not in (select unnest(node_keys) from ops__running)
    ),
    over as materialized (
        select node_key from aside
        where aside_since < at - interval '30 days' or runs = 0 and is_runnable and resource_type <> 'source'
            or runs < 2 and is_built and is_runnable and schema_name not in (select nspname::text from pg_namespace)
    )
    select ops__unlist(array(
        table over union select node_key from aside where is_test and parent_keys && array(table over)), at)
$$;
