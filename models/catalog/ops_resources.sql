-- One row per model, seed, snapshot, source, test, exposure or analysis in the project now.
{% set ops = warehouse_ops.ops_schema() %}

select
    nodes.node_id,
    nodes.node_name,
    nodes.resource_type,
    nodes.package_name,
    nodes.path,
    case when not nodes.is_test and nodes.table_name is not null then nodes.schema_name end as schema_name,
    case when not nodes.is_test then nodes.table_name end as table_name,
    nodes.materialization,
    nodes.description,
    nodes.owner,
    nodes.tags,
    states.last_outcome,
    case when nodes.is_built then states.built_at end as last_built_at,
    nodes.tests::bigint as tests,
    {{ ops }}.ops__status(levels.level, case
        when nodes.resource_type = 'exposure' then upstream.is_known
        when nodes.is_runnable and nodes.resource_type <> 'analysis' then states.passed_at is not null
        -- dbt runs nothing for it, so all that is known is whether the project runs.
        else exists (
            select 1 from {{ ops }}.ops__jobs as jobs
            where jobs.last_started_at is not null
        )
    end) as status,
    coalesce(states.flaky_until > now(), false) as is_flaky,
    levels.title as reason,
    levels.issue_id as reason_issue_id,
    nullif(nodes.project_name, '') as project_name,
    projects.project_version,
    tested.node_id as tested_node_id
from {{ ops }}.ops__nodes as nodes
left join {{ ops }}.ops__node_states as states on nodes.node_key = states.node_key
left join {{ ops }}.ops__projects as projects on nodes.project_name = projects.project_name
left join {{ ops }}.ops__nodes as tested on nodes.tested_key = tested.node_key
left join {{ warehouse_ops.inline('int_ops__upstream') }} as upstream
    on nodes.node_key = upstream.exposure_key
left join {{ warehouse_ops.inline('int_ops__levels') }} as levels
    on nodes.node_key = levels.node_key
where
    nodes.project_name is not null and not nodes.is_removed and not nodes.is_own
    and nodes.resource_type in ('model', 'seed', 'snapshot', 'source', 'test', 'unit_test', 'exposure', 'analysis')
