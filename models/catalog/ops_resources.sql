-- One row per model, seed, snapshot, source, test or exposure in the project now.

with resources as materialized (
    select *
    from {{ ref('stg_ops__resources').render() }}
    where
        is_project_node
        and removed_at is null
        and resource_type in ('model', 'seed', 'snapshot', 'source', 'test', 'unit_test', 'exposure')
),

test_counts as (
    select
        tested_node_id,
        count(*) as tests
    from resources
    group by tested_node_id
)

select
    resources.node_id,
    resources.node_name,
    resources.resource_type,
    resources.package_name,
    resources.path,
    case when resources.test_type is null and resources.table_name is not null then resources.schema_name end
        as schema_name,
    case when resources.test_type is null then resources.table_name end as table_name,
    resources.materialization,
    resources.description,
    resources.owner,
    (select string_agg(distinct tag, ', ' order by tag) from unnest(resources.tags) as tag) as tags,
    history.last_outcome,
    case when resources.resource_type in ('model', 'seed', 'snapshot') then history.last_built_at end as last_built_at,
    coalesce(test_counts.tests, 0) as tests
from resources
left join {{ ref('int_ops__nodes').render() }} as history on resources.node_id = history.node_id
left join test_counts on resources.node_id = test_counts.tested_node_id
