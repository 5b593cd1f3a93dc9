-- One row per node that has failed or warned since it last passed.

with resources as materialized (
    select
        node_id,
        package_name,
        removed_at,
        synced_at,
        is_ours,
        materialization = 'ephemeral'
        or (resource_type = 'source' and coalesce(warn_after_seconds, error_after_seconds) is null) as never_runs
    from {{ ref('stg_ops__resources').render() }}
),

catalogs as (
    select
        package_name,
        max(synced_at) as synced_at,
        bool_or(is_ours) as lists_unit_tests
    from resources
    group by package_name
),

failing as materialized (
    select
        node_id,
        node_name,
        resource_type,
        last_passed_at,
        last_failed_at,
        last_failed_run_id,
        last_failed_outcome,
        error_kind,
        message
    from {{ ref('int_ops__nodes').render() }}
    where last_failed_at is not null and resource_type <> 'operation'
)

select
    failing.node_id,
    failing.node_name,
    failing.resource_type,
    failing.last_failed_outcome as outcome,
    failing.error_kind,
    failing.message,
    failing.last_failed_run_id as last_run_id,
    failing.last_failed_at as last_seen_at,
    opening.started_at as opened_at,
    {{ warehouse_ops.expression('issue_id', 'failing.node_id, opening.invocation_id') }} as issue_id,
    {% call warehouse_ops.lookup() %}
        select count(distinct results.run_id)
        from {{ ref('int_ops__results').render() }} as results
        where
            results.node_key = hashtextextended(failing.node_id, 0)
            and results.outcome not in ('skipped', 'unknown')
            and results.started_at between opening.started_at and failing.last_failed_at
    {% endcall %} as occurrences,
    {% call warehouse_ops.lookup() %}
        select true
        from {{ ref('int_ops__failures').render() }} as earlier
        where earlier.node_key = hashtextextended(failing.node_id, 0) and earlier.started_at < opening.started_at and not earlier.was_retried
        order by earlier.started_at desc
        limit 1
    {% endcall %} is not null as is_recurring,
    -- A node is removed when a catalog that is newer than its last failure does not list it, or lists it as
    -- something that dbt does not run.
    case
        when resources.removed_at > failing.last_failed_at then resources.removed_at
        when resources.never_runs and resources.synced_at > failing.last_failed_at then resources.synced_at
        when
            resources.node_id is null
            and catalogs.synced_at > failing.last_failed_at
            and (catalogs.lists_unit_tests or failing.resource_type <> 'unit_test')
            then catalogs.synced_at
    end as removed_at
from failing
cross join
    lateral (
        select
            results.invocation_id,
            results.started_at
        from {{ ref('int_ops__results').render() }} as results
        where
            results.node_key = hashtextextended(failing.node_id, 0)
            and results.outcome not in ('skipped', 'unknown')
            and results.started_at >= coalesce(failing.last_passed_at, '-infinity')
        order by results.started_at
        limit 1
    ) as opening
left join resources on failing.node_id = resources.node_id
left join catalogs on split_part(failing.node_id, '.', 2) = catalogs.package_name
