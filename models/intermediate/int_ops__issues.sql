-- One row per issue: those that are settled, and the conditions as they are now.
{% set ops = warehouse_ops.ops_schema() %}

select
    issues.issue_id,
    issues.node_key,
    issues.job_key,
    issues.alert_kind,
    issues.severity,
    issues.subject,
    issues.title,
    issues.error_kind,
    issues.message,
    issues.failures,
    issues.opened_at,
    issues.last_seen_at,
    issues.closed_at,
    issues.state,
    issues.close_reason,
    issues.occurrences,
    issues.is_recurring,
    issues.last_invocation_key,
    issues.merged_into,
    issues.owner
from (
    select stored.* from {{ ops }}.ops__issues as stored
    where stored.condition_hash is null or stored.closed_at is not null
    union all
    select live.* from {{ ops }}.ops__live_issues((select settings.pass from {{ ops }}.ops__settings as settings), true) as live
) as issues
