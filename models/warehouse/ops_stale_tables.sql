-- One row per relation that dbt no longer keeps current, in the schemas that it builds in.
{% set ops = warehouse_ops.ops_schema() %}

with nodes as (
    select
        nodes.node_id,
        nodes.node_name,
        nodes.package_name,
        nodes.project_name,
        nodes.schema_name,
        nodes.is_test,
        nodes.is_built and not nodes.is_own as is_ours_to_build,
        nodes.project_name is not null and (nodes.is_own or not nodes.is_removed) as is_present,
        case when nodes.is_built then states.built_at end as built_at,
        -- PostgreSQL cuts a name to 63 bytes.
        nodes.table_name::name::text collate "default" as table_name
    from {{ ops }}.ops__nodes as nodes
    left join {{ ops }}.ops__node_states as states on nodes.node_key = states.node_key
    where coalesce(nodes.database_name, current_database()) = current_database()
),

-- What each name means to dbt. A null schema stands for any.
mentions as (
    select
        table_name,
        built_at,
        is_present as is_claimed,
        is_present and is_ours_to_build as is_current,
        case when not is_test then schema_name end as schema_name
    from nodes

    union all

    -- The view that points to a model's latest version.
    select
        node_name,
        null,
        true,
        false,
        schema_name
    from nodes
    where is_present and node_id ~ '^model[.].*[.].*[.]v'

    union all

    -- A node's own name dates the table that it left, and claims it for a project whose catalog we lack.
    select
        node_name,
        built_at,
        package_name not in (
            select listed.package_name from nodes as listed
            where listed.project_name is not null
        ),
        false,
        null
    from nodes
    where table_name is null and built_at is not null
),

relations as (
    select
        classes.oid as relation_id,
        coalesce(bool_or(mentions.is_claimed), false) as is_claimed,
        coalesce(bool_or(mentions.is_current), false) as is_current,
        coalesce(max(mentions.built_at) filter (where mentions.is_current), max(mentions.built_at)) as last_built_at
    from pg_catalog.pg_class as classes
    inner join pg_catalog.pg_namespace as schemas on classes.relnamespace = schemas.oid
    left join mentions
        on
            classes.relname::text collate "default" = mentions.table_name
            and (mentions.schema_name is null or schemas.nspname = mentions.schema_name::name)
    where
        classes.relkind in ('r', 'p', 'm', 'v')
        and schemas.nspname in (
            select nodes.schema_name::name from nodes
            where nodes.is_ours_to_build
        )
    group by classes.oid
),

stale as (
    select * from relations
    where
        (
            not is_claimed
            or (
                is_current
                -- A node with no recorded build is at least as old as the history.
                and coalesce(last_built_at, (select min(jobs.first_started_at) from {{ ops }}.ops__jobs as jobs))
                < now() - (select stale_after_days from {{ ops }}.ops__settings) * interval '24 hours'
            )
        )
        and obj_description(relation_id, 'pg_class') is distinct from 'Private to warehouse_ops.'
        and relation_id not in (
            select depend.objid from pg_catalog.pg_depend as depend
            where depend.deptype = 'e' and depend.classid = 'pg_catalog.pg_class'::regclass
        )
)

select
    measured.schema_name,
    measured.table_name,
    measured.table_kind,
    case
        when stale.is_claimed then 'not_rebuilt'
        when measured.table_name ~ '__dbt_(backup|tmp)' then 'leftover'
        else 'orphaned'
    end as reason,
    stale.last_built_at,
    date_part('epoch', now() - stale.last_built_at) / 86400 as days_stale,
    measured.total_bytes
from
    {{ ops }}.ops__relations(
        (select pass from {{ ops }}.ops__settings), array(select listed.relation_id from stale as listed)
    ) as measured
inner join stale on measured.relation_id = stale.relation_id
