-- One row per resource, present or removed. elementary's catalog adds what the package's own lacks,
-- such as another project's nodes. Either may hold a node twice.
{% set elementary = warehouse_ops.elementary_tables() %}

with both_catalogs as (
    select
        resources.node_id,
        resources.path,
        resources.database_name,
        resources.schema_name,
        resources.table_name,
        resources.materialization,
        resources.description,
        resources.owner,
        resources.tags,
        resources.parent_ids,
        resources.tested_node_id,
        resources.test_type,
        resources.column_name,
        resources.severity,
        resources.warn_after_seconds,
        resources.error_after_seconds,
        resources.removed_at,
        catalogs.synced_at,
        true as is_ours
    from {{ warehouse_ops.qualified('ops__resources') }} as resources
    inner join
        {{ warehouse_ops.qualified('ops__catalogs') }} as catalogs
        on resources.project_name = catalogs.project_name

    -- Each of elementary's tables has other columns. What one lacks comes from `lacking`.
    {% set catalog = ['dbt_models', 'dbt_seeds', 'dbt_snapshots', 'dbt_sources', 'dbt_tests', 'dbt_exposures'] %}
    {% for name in catalog if name in elementary %}
        union all

        select theirs.*
        from (
            select
                null as database_name,
                null as schema_name,
                null as alias,
                null as identifier,
                null as materialization,
                null as owner,
                null as owner_name,
                null as owner_email,
                null as model_owners,
                null as depends_on_nodes,
                null as parent_model_unique_id,
                null as test_original_name,
                null as test_column_name,
                null as severity,
                null as freshness_warn_after,
                null as freshness_error_after,
                null as meta
        ) as lacking
        cross join lateral (
            select
                unique_id::text,
                original_path::text,
                database_name::text,
                schema_name::text,
                coalesce(alias, identifier)::text as table_name,
                materialization::text,
                nullif(description, '')::text as description,
                -- Only meta's own owner is public, not a key of that name in an object inside it.
                coalesce(
                    nullif(array_to_string({{ warehouse_ops.qualified('ops__text_list') }}(coalesce(
                        owner,
                        substring(meta from '^[{](?:[^{}]|[{][^{}]*[}])*"owner": ("[^"]*"|\[[^]]*\])'),
                        model_owners
                    )), ', '), ''),
                    owner_name, owner_email
                )::text as owner,
                {{ warehouse_ops.qualified('ops__text_list') }}(tags) as tags,
                {{ warehouse_ops.qualified('ops__text_list') }}(depends_on_nodes) as parent_ids,
                parent_model_unique_id::text,
                test_original_name::text,
                test_column_name::text,
                severity::text,
                {{ warehouse_ops.qualified('ops__threshold_seconds') }}(freshness_warn_after) as warn_after_seconds,
                {{ warehouse_ops.qualified('ops__threshold_seconds') }}(freshness_error_after) as error_after_seconds,
                null::timestamptz as removed_at,
                {{ warehouse_ops.expression('utc_time', 'generated_at') }} as synced_at,
                false as is_ours
            from {{ elementary[name] }}
            where unique_id not in (select own.node_id from {{ warehouse_ops.qualified('ops__resources') }} as own)
        ) as theirs
    {% endfor %}
),

resources as (
    select distinct on (node_id collate "C")
        *,
        split_part(node_id, '.', 1) as resource_type
    from both_catalogs
    order by node_id collate "C" asc, removed_at desc nulls first, synced_at desc nulls last
)

select
    node_id,
    resource_type,
    path,
    database_name,
    schema_name,
    description,
    owner,
    tags,
    parent_ids,
    tested_node_id,
    warn_after_seconds,
    error_after_seconds,
    removed_at,
    synced_at,
    is_ours,
    {{ warehouse_ops.expression('node_name') }} as node_name,
    split_part(node_id, '.', 2) as package_name,
    {{ warehouse_ops.expression('is_project_node') }} as is_project_node,
    case when coalesce(materialization, '') <> 'ephemeral' then table_name end as table_name,
    case resource_type when 'seed' then 'seed' when 'test' then null else materialization end as materialization,
    case resource_type when 'unit_test' then 'unit' when 'test' then coalesce(test_type, 'singular') end as test_type,
    case resource_type when 'unit_test' then 'error' when 'test' then lower(severity) end as severity,
    -- A test's column can be an SQL expression, which is not shown.
    substring(column_name from '^([\w$.]+|"[^"]+")$') as column_name
from resources
