-- One row per spell of one failing row of a tracked test.
{% set ops = warehouse_ops.ops_schema() %}

select
    failed.issue_id,
    nodes.node_id,
    nodes.node_name,
    'test' as resource_type,
    failed.row_key,
    failed.state,
    failed.opened_at,
    coalesce(failed.last_seen_at, tests.last_seen_at) as last_seen_at,
    failed.closed_at,
    failed.close_reason,
    (coalesce(failed.last_run, tests.runs) - failed.first_run + 1)::bigint as occurrences,
    failed.is_recurring,
    coalesce(failed.flaky_until > now(), false) as is_flaky,
    coalesce(failed.owner, nodes.owner) as owner,
    notes.workflow_status,
    notes.assignee,
    notes.note,
    notes.ticket_url,
    notes.annotated_at,
    coalesce(notes.version, 0) as version,
    notes.verdict,
    coalesce(notes.priority, nodes.priority) as priority,
    notes.snoozed_until,
    notes.annotated_by,
    nodes.tags,
    tests.is_limit_reached,
    failed.node_key as test_key
from {{ ops }}.ops__failed_rows as failed
left join {{ ops }}.ops__nodes as nodes on failed.node_key = nodes.node_key
left join {{ ops }}.ops__row_tests as tests on failed.node_key = tests.node_key
left join {{ ops }}.ops__notes as notes on failed.issue_id = notes.issue_id
