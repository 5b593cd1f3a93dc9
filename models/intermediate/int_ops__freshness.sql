-- One row per source table, with its latest freshness check.

with sources as materialized (
    select
        coalesce(resources.node_id, history.node_id) as node_id,
        resources.schema_name,
        resources.table_name,
        resources.owner,
        resources.warn_after_seconds,
        resources.error_after_seconds
    from (select * from {{ ref('stg_ops__resources').render() }} where resource_type = 'source') as resources
    full join (select node_id from {{ ref('int_ops__nodes').render() }} where resource_type = 'source') as history on resources.node_id = history.node_id
    where resources.removed_at is null and resources.is_project_node is not false
),

checked as (
    select
        sources.*,
        last_check.status,
        last_check.checked_at,
        last_check.max_loaded_at,
        least(sources.warn_after_seconds, sources.error_after_seconds) * interval '1 second' as threshold
    from sources
    left join lateral (
        select latest.*
        from (values (0), (1)) as outcomes (passed)
        cross join lateral (
            select checks.*
            from {{ ref('stg_ops__source_checks').render() }} as checks
            where checks.node_hash = hashtext(sources.node_id) and checks.source_id = sources.node_id and checks.passed = outcomes.passed
            order by checks.checked_at desc
            limit 1
        ) as latest
        order by latest.checked_at desc
        limit 1
    ) as last_check on true
)

select
    node_id as source_id,
    schema_name,
    table_name,
    owner,
    checked_at,
    max_loaded_at,
    warn_after_seconds / 3600 as warn_after_hours,
    error_after_seconds / 3600 as error_after_hours,
    max_loaded_at + threshold as due_at,
    coalesce(status, case when threshold is null then 'no threshold' else 'never checked' end) as status,
    extract(epoch from now() - max_loaded_at)::double precision / 3600 as hours_since_load,
    case
        when threshold is not null then coalesce(max_loaded_at + threshold < now(), true)
        else coalesce(status <> 'pass', false)
    end as is_late
from checked
