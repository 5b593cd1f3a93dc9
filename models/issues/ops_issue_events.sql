-- One row per thing that happened to an issue or a row issue.
{% set ops = warehouse_ops.ops_schema() %}

select
    issues.issue_id,
    ends.event,
    ends.happened_at,
    null::text as actor,
    ends.detail,
    null::integer as version
from (
    select
        alerts.issue_id,
        alerts.opened_at,
        alerts.closed_at,
        alerts.close_reason,
        alerts.is_recurring
    from {{ warehouse_ops.inline('int_ops__issues') }} as alerts
    union all
    select
        issue_id,
        opened_at,
        closed_at,
        close_reason,
        is_recurring
    from {{ ops }}.ops__failed_rows
) as issues
cross join
    lateral (
        values
            (case when issues.is_recurring then 'recurred' else 'opened' end, issues.opened_at, null),
            ('archived', issues.closed_at, issues.close_reason)
    ) as ends (event, happened_at, detail)
where ends.happened_at is not null

union all

select
    issue_id,
    event,
    happened_at,
    actor,
    detail,
    version
from {{ ops }}.ops__events
