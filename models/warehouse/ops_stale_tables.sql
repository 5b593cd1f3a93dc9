-- One row per relation that dbt no longer keeps current, in the schemas that it builds in.

with resources as materialized (
    select
        node_id,
        node_name,
        resource_type,
        package_name,
        is_project_node,
        schema_name,
        removed_at,
        -- PostgreSQL cuts a name to 63 bytes.
        table_name::name::text collate "default" as table_name
    from {{ ref('stg_ops__resources').render() }}
    where coalesce(database_name, current_database()) = current_database()
),

builds as materialized (
    select
        node_id,
        node_name,
        last_built_at
    from {{ ref('int_ops__nodes').render() }}
    where resource_type in ('model', 'seed', 'snapshot') and last_built_at is not null
),

-- What each name means to dbt. A null schema stands for any.
mentions as (
    select
        case when resources.resource_type <> 'test' then resources.schema_name end as schema_name,
        resources.table_name,
        builds.last_built_at,
        resources.removed_at is null or not resources.is_project_node as is_claimed,
        resources.removed_at is null
        and resources.is_project_node
        and resources.resource_type in ('model', 'seed', 'snapshot') as is_current
    from resources
    left join builds on resources.node_id = builds.node_id

    union all

    -- The view that points to a model's latest version.
    select
        schema_name,
        node_name,
        null,
        true,
        false
    from resources
    where removed_at is null and node_id ~ '^model[.].*[.].*[.]v'

    union all

    -- A node's own name dates the table that it left, and claims it for a project whose catalog we lack.
    select
        null,
        builds.node_name,
        builds.last_built_at,
        split_part(builds.node_id, '.', 2) not in (select package_name from resources),
        false
    from builds
    -- A node that has a table says nothing of another one of its name.
    where builds.node_id not in (
        select node_id from resources
        where table_name is not null
    )
),

relations as (
    select
        relations.schema_name,
        relations.table_name,
        relations.table_kind,
        relations.total_bytes,
        coalesce(bool_or(mentions.is_claimed), false) as is_claimed,
        coalesce(bool_or(mentions.is_current), false) as is_current,
        coalesce(max(mentions.last_built_at) filter (where mentions.is_current), max(mentions.last_built_at))
            as last_built_at
    from {{ ref('stg_ops__relations').render() }} as relations
    left join mentions
        on
            relations.table_name = mentions.table_name
            and relations.schema_name = coalesce(mentions.schema_name, relations.schema_name)
    where
        relations.schema_name in (
            select resources.schema_name from resources
            where resources.is_project_node and resources.resource_type in ('model', 'seed', 'snapshot')
        )
        and relations.table_name not in (
            select jsonb_array_elements_text(state.value)
            from {{ warehouse_ops.qualified('ops__state') }} as state
            where state.key = 'objects'
        )
        and relations.relation_id not in (
            select depend.objid from pg_catalog.pg_depend as depend
            where depend.deptype = 'e' and depend.classid = 'pg_catalog.pg_class'::regclass
        )
    group by relations.schema_name, relations.table_name, relations.table_kind, relations.total_bytes
)

select
    schema_name,
    table_name,
    table_kind,
    case
        when is_claimed then 'not_rebuilt'
        when table_name ~ '__dbt_(backup|tmp)' then 'leftover'
        else 'orphaned'
    end as reason,
    last_built_at,
    extract(epoch from now() - last_built_at)::double precision / 86400 as days_stale,
    total_bytes
from relations
where
    not is_claimed
    or (
        is_current
        -- A node with no recorded build is at least as old as the history.
        and coalesce(last_built_at, (
            select min(results.started_at) from {{ ref('stg_ops__results').render() }} as results
        )) < now() - {{ warehouse_ops.settings().stale_after_days if execute }} * interval '24 hours'
    )
