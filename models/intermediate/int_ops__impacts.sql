-- One row per active issue, with the nodes that it made skip.

with recursive issues as materialized (
    select
        node_id,
        resource_type,
        outcome,
        error_kind,
        message,
        issue_id,
        opened_at,
        last_run_id
    from {{ ref('int_ops__open_spells').render() }}
    where removed_at is null
),

edges as materialized (
    select
        parent_id,
        child_id
    from {{ ref('int_ops__edges').render() }}
    where not is_removed
),

-- A failing test holds back what is built on the nodes that it tests.
reached (root_id, node_id) as (
    select
        issues.node_id,
        coalesce(edges.parent_id, issues.node_id)
    from issues
    left join edges on issues.resource_type in ('test', 'unit_test') and issues.node_id = edges.child_id
    union
    select
        reached.root_id,
        edges.child_id
    from reached
    inner join edges on reached.node_id = edges.parent_id
),

skipped as materialized (
    select
        runs.run_id,
        unnest({% call warehouse_ops.lookup() %}
            select array_agg(finals.node_id)
            from (
                select results.node_id
                from {{ ref('int_ops__run_results').render() }} as results
                where results.run_id = runs.run_id
                group by results.node_id
                having (array_agg(results.outcome order by results.started_at desc))[1] = 'skipped'
            ) as finals
        {% endcall %}) as node_id
    from (
        select distinct last_run_id as run_id from issues
        where outcome = 'failed'
    ) as runs
),

totals as materialized (
    select
        reached.root_id,
        count(*) filter (
            where issues.outcome = 'failed' and reached.node_id <> reached.root_id
            and (issues.last_run_id, reached.node_id) in (select
                run_id,
                node_id
            from skipped)
        ) as skipped_nodes,
        array_agg(reached.node_id) filter (
            where issues.resource_type in ('model', 'seed', 'snapshot') and reached.node_id <> reached.root_id
        ) as blocked_ids
    from reached
    inner join issues on reached.root_id = issues.node_id
    group by reached.root_id
)

select
    issues.*,
    totals.skipped_nodes,
    -- It could not find a table, and a model above it has failed.
    issues.error_kind = 'missing_relation'
    and issues.node_id in (select unnest(causes.blocked_ids) from totals as causes) as is_consequence
from issues
inner join totals on issues.node_id = totals.root_id
