-- One row per column of a node: those that its relation has, and those that only dbt's YAML names.
{% set ops = warehouse_ops.ops_schema() %}

select
    nodes.node_id,
    fields.column_name,
    fields.data_type,
    fields.description,
    (
        select string_agg(distinct tests.test_type, ', ' order by tests.test_type)
        from {{ ops }}.ops__nodes as tests
        where
            tests.tested_key = nodes.node_key and not tests.is_removed
            and lower(btrim(tests.column_name, '"')) = lower(fields.column_name)
    ) as tests,
    fields.position
from {{ ops }}.ops__nodes as nodes
cross join
    lateral (
        select
            built.data_type,
            built.position,
            coalesce(built.column_name, described.key) as column_name,
            nullif(described.value, '') as description
        from (
            select
                attributes.attname::text collate "default" as column_name,
                replace(format_type(attributes.atttypid, attributes.atttypmod), '"', '') as data_type,
                attributes.attnum::integer as position
            from pg_catalog.pg_namespace as schemas
            inner join pg_catalog.pg_class as classes on schemas.oid = classes.relnamespace
            inner join pg_catalog.pg_attribute as attributes on classes.oid = attributes.attrelid
            where
                schemas.nspname = nodes.schema_name::name and classes.relname = nodes.table_name::name
                and coalesce(nodes.database_name, current_database()) = current_database()
                and attributes.attnum > 0 and not attributes.attisdropped
        ) as built
        full join
            jsonb_each_text(nodes.columns) as described
            on lower(built.column_name) = lower(btrim(described.key, '"'))
    ) as fields
where nodes.resource_type in ('model', 'seed', 'snapshot', 'source') and not nodes.is_removed and not nodes.is_own
