-- Always one row. PostgreSQL leaves out each part whose columns a query does not select.
{% set ops = warehouse_ops.ops_schema() %}

with alerts as (
    select
        max(open_issues.level) as level,
        count(*) filter (where open_issues.severity = 'error' and not open_issues.is_snoozed) as error_alerts,
        count(*) filter (where open_issues.severity = 'warn' and not open_issues.is_snoozed) as warn_alerts,
        count(*) filter (where open_issues.is_snoozed) as snoozed_alerts
    from {{ ops }}.ops__open_issues((select pass from {{ ops }}.ops__settings)) as open_issues
)

select
    (
        select count(*) from {{ ops }}.ops__accounts(settings.pass, false) as accounts
        where accounts.is_late
    ) as late_accounts,
    runs.failed_models::bigint as failed_models,
    runs.failed_tests::bigint as failed_tests,
    runs.warned_tests::bigint as warned_tests,
    runs.skipped_nodes::bigint as skipped_nodes,
    (
        select coalesce(sum(relations.total_bytes), 0)::bigint
        from {{ ops }}.ops__relations(settings.pass, null) as relations
    ) as warehouse_bytes,
    runs.run_id as last_run_id,
    runs.outcome as last_run_outcome,
    runs.started_at as last_run_started_at,
    date_part('epoch', now() - runs.last_result_at) / 3600 as hours_since_last_run,
    {{ ops }}.ops__status(
        greatest(alerts.level, (exists (
            select 1 from {{ ops }}.ops__running as running
            where running.overdue_at > now()
            union all
            select 1 from {{ ops }}.ops__inbox
        ))::int),
        exists (
            select 1 from {{ ops }}.ops__jobs as jobs
            where jobs.last_started_at is not null
        )
    ) as status,
    alerts.error_alerts,
    alerts.warn_alerts,
    alerts.snoozed_alerts,
    now() as checked_at
from {{ ops }}.ops__settings as settings
left join {{ ops }}.ops__runs as runs on settings.latest_run_key = runs.run_key
left join alerts on true
