-- One row per source table, with its latest freshness check.

with catalog as materialized (
    select
        node_id,
        resource_type,
        package_name,
        is_project_node,
        schema_name,
        table_name,
        owner,
        warn_after_seconds,
        error_after_seconds,
        removed_at,
        synced_at
    from {{ ref('stg_ops__resources').render() }}
),

sources as materialized (
    select
        coalesce(resources.node_id, history.node_id) as node_id,
        resources.schema_name,
        resources.table_name,
        resources.owner,
        resources.warn_after_seconds,
        resources.error_after_seconds,
        resources.synced_at
    from (
        select * from catalog
        where resource_type = 'source'
    ) as resources
    full join
        (select
            node_id,
            last_run_at
        from {{ ref('int_ops__nodes').render() }}
        where resource_type = 'source') as history
        on resources.node_id = history.node_id
    where
        resources.removed_at is null
        and resources.is_project_node is not false
        -- elementary forgets a removed source, so a newer catalog that lacks it is the only sign.
        and (resources.node_id is not null or not exists (
            select 1 from catalog
            where catalog.package_name = split_part(history.node_id, '.', 2) and catalog.synced_at > history.last_run_at
        ))
),

checked as (
    select
        sources.*,
        last_check.status,
        last_check.checked_at,
        last_check.max_loaded_at,
        -- Seconds, because a threshold can be too large for an interval.
        least(sources.warn_after_seconds, sources.error_after_seconds) as threshold,
        extract(epoch from now() - last_check.max_loaded_at)::double precision as age
    from sources
    left join lateral (
        select latest.*
        from (values (0), (1)) as outcomes (passed)
        cross join
            lateral (
                select checks.*
                from {{ ref('stg_ops__source_checks').render() }} as checks
                where checks.node_key = hashtextextended(sources.node_id, outcomes.passed)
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
    case when age > threshold then max_loaded_at + threshold * interval '1 second' end as due_at,
    coalesce(status, case when threshold is null then 'no threshold' else 'never checked' end) as status,
    age / 3600 as hours_since_load,
    case
        when threshold is not null then coalesce(age > threshold, true)
        -- The threshold was taken away, so no later check will come.
        when synced_at > checked_at then false
        else coalesce(status <> 'pass', false)
    end as is_late
from checked
