-- One row per issue.
{% set ops = warehouse_ops.ops_schema() %}

select
    issues.issue_id,
    nodes.node_id,
    nodes.node_name,
    nodes.resource_type,
    issues.state,
    case issues.severity when 'error' then 'failed' else 'warn' end as outcome,
    issues.error_kind,
    issues.message,
    issues.opened_at,
    issues.last_seen_at,
    issues.closed_at,
    issues.close_reason,
    greatest(issues.occurrences, 1)::bigint as occurrences,
    issues.is_recurring,
    coalesce(states.flaky_until > now(), false) as is_flaky,
    coalesce(nodes.owner, issues.owner) as owner,
    notes.workflow_status,
    notes.assignee,
    notes.note,
    notes.ticket_url,
    notes.annotated_at,
    coalesce(notes.version, 0) as version,
    issues.alert_kind,
    issues.severity,
    coalesce(issues.subject, nodes.node_id) as subject,
    coalesce(issues.title, {{ ops }}.ops__title(
        issues.alert_kind, issues.error_kind, issues.failures,
        nodes.label, nodes.tested_name, nodes.column_name, nodes.test_type
    )) as title,
    notes.verdict,
    coalesce(notes.priority, nodes.priority) as priority,
    case
        when
            not {{ ops }}.ops__is_worse(
                issues.severity, issues.failures, notes.snoozed_severity, notes.snoozed_failures
            )
            then notes.snoozed_until
    end as snoozed_until,
    notes.annotated_by,
    nodes.tags,
    coalesce(jobs.project_name, nodes.package_name) as project_name,
    jobs.job_id,
    runs.run_id as last_run_id,
    issues.failures,
    coalesce(tests.is_limit_reached and issues.closed_at is null, false) as is_limit_reached,
    issues.merged_into
from {{ warehouse_ops.inline('int_ops__issues') }} as issues
left join {{ ops }}.ops__nodes as nodes on issues.node_key = nodes.node_key
left join {{ ops }}.ops__node_states as states on issues.node_key = states.node_key
left join {{ ops }}.ops__row_tests as tests on issues.node_key = tests.node_key
left join {{ ops }}.ops__notes as notes on issues.issue_id = notes.issue_id
left join {{ ops }}.ops__run_invocations as invocations on issues.last_invocation_key = invocations.invocation_key
left join {{ ops }}.ops__runs as runs on invocations.run_key = runs.run_key
left join {{ ops }}.ops__jobs as jobs on coalesce(issues.job_key, runs.job_key, states.job_key) = jobs.job_key
