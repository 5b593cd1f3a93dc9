-- One row per spell of one failing row of a tracked test.

with spells as (
    select
        *,
        bool_or(was_retried and opened_at >= now() - interval '30 days') over same_row
        or count(closed_at) filter (where opened_at >= now() - interval '30 days') over same_row >= 3 as is_flaky
    from {{ warehouse_ops.qualified('ops__row_issues') }}
    window same_row as (partition by test_id, row_key)
)

select
    spells.issue_id,
    spells.test_id as node_id,
    tests.node_name,
    'test' as resource_type,
    spells.row_key,
    case when coalesce(spells.closed_at, tests.removed_at) is null then 'active' else 'archived' end as state,
    spells.opened_at,
    spells.last_seen_at,
    coalesce(spells.closed_at, tests.removed_at) as closed_at,
    case when spells.closed_at is not null then 'passed' when tests.removed_at is not null then 'removed' end
        as close_reason,
    spells.occurrences::bigint,
    spells.is_recurring,
    spells.is_flaky,
    tests.owner,
    annotations.workflow_status,
    annotations.assignee,
    annotations.note,
    annotations.ticket_url,
    annotations.annotated_at,
    coalesce(annotations.version, 0) as version
from spells
left join {{ ref('stg_ops__resources').render() }} as tests on spells.test_id = tests.node_id
left join {{ ref('stg_ops__annotations').render() }} as annotations on spells.issue_id = annotations.issue_id
where not spells.was_retried
