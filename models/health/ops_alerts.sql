-- One row per thing that needs a person now.

with issues as materialized (
    select * from {{ ref('int_ops__impacts').render() }}
),

sources as materialized (
    select * from {{ ref('int_ops__freshness').render() }}
    where is_late
),

alerts as (
    select
        case
            when resource_type = 'source' then 'source_stale'
            when resource_type not in ('test', 'unit_test') then 'model_failed'
            when outcome = 'warn' then 'test_warned'
            else 'test_failed'
        end as alert_kind,
        case
            when
                outcome = 'failed' or node_id in (
                    select source_id from sources
                    where hours_since_load > error_after_hours
                )
                then 'error'
            else 'warn'
        end as severity,
        node_id as subject,
        opened_at as since,
        concat_ws(' ', message, 'Nodes skipped: ' || nullif(skipped_nodes, 0) || '.') as summary,
        node_id
    from issues
    where is_consequence is not true

    union all

    select
        case when is_late then 'load_late' else 'load_failed' end as alert_kind,
        case when is_late then 'error' else 'warn' end as severity,
        concat_ws('/', platform, account_id) as subject,
        case when is_late then last_loaded_at + late_after_hours * interval '1 hour' else last_loaded_at end as since,
        concat_ws(
            ' ',
            problem,
            case
                when problem is null and last_loaded_at is null then 'The account has never loaded.'
                when
                    problem is null and is_late
                    then format('Last loaded %s hours ago.', round(hours_since_load::numeric, 1))
            end,
            case when last_load_failed then 'Its last load failed.' end
        ) as summary,
        null as node_id
    from {{ ref('stg_ops__loads').render() }}
    where is_late or last_load_failed

    union all

    select
        'source_stale' as alert_kind,
        case when hours_since_load > error_after_hours then 'error' else 'warn' end as severity,
        source_id as subject,
        coalesce(due_at, checked_at) as since,
        case
            when checked_at is null then 'The source has a freshness threshold, and was never checked.'
            when max_loaded_at is null then 'The last check found no load.'
            else format('The last load that a check saw is %s hours old.', round(hours_since_load::numeric, 1))
        end as summary,
        source_id as node_id
    from sources
    where source_id not in (select issues.node_id from issues)

    union all

    select
        changes.alert_kind,
        'warn' as severity,
        models.node_id as subject,
        models.last_built_at as since,
        changes.summary,
        models.node_id
    from {{ ref('int_ops__performance').render() }} as models
    cross join
        lateral (
            values
            ('model_slower', models.is_slower, format(
                'The last build took %s s; the median is %s s.',
                round(models.last_seconds::numeric, 1),
                round(models.median_seconds::numeric, 1)
            )),
            ('model_emptier', models.is_emptier, format(
                'The last build wrote %s rows; the median is %s.', models.last_rows, round(models.median_rows::numeric)
            ))
        ) as changes (alert_kind, is_raised, summary)
    where changes.is_raised and models.node_id not in (select issues.node_id from issues)

    union all

    -- Runs with no job ID count as a job only while nothing else has run since. A long silent job is retired.
    select
        'job_overdue' as alert_kind,
        'error' as severity,
        concat_ws('/', project_name, job_id) as subject,
        last_started_at + usual_wait as since,
        format(
            'The last run started %s hours ago; the usual wait is up to %s.',
            round(extract(epoch from now() - last_started_at) / 3600, 1),
            round(extract(epoch from usual_wait) / 3600, 1)
        ) as summary,
        null as node_id
    from {{ ref('int_ops__job_rhythms').render() }}
    where
        now() - last_started_at > greatest(1.5 * usual_wait, usual_wait + interval '30 minutes')
        and (
            is_last_to_run
            or (job_id is not null and now() - last_started_at < greatest(interval '30 days', 3 * usual_wait))
        )

    union all

    select
        'run_unfinished' as alert_kind,
        'error' as severity,
        concat_ws('/', project_name, job_id) as subject,
        min(unfinished_since) as since,
        format('A dbt %s started, and has not finished.', min(command)) as summary,
        null as node_id
    from {{ warehouse_ops.qualified('ops__tasks') }}
    where
        now() - unfinished_since > coalesce(make_interval(secs => 2 * longest_seconds + 600), interval '2 hours')
        and last_started_at > now() - interval '7 days'
    group by project_name, job_id

    union all

    select
        'hook_failed' as alert_kind,
        'error' as severity,
        node_id as subject,
        min(started_at) as since,
        min(message) as summary,
        null as node_id
    from {{ ref('int_ops__run_results').render() }}
    where
        run_id = (select latest.run_id from {{ ref('int_ops__latest_run').render() }} as latest)
        and resource_type = 'operation'
        and status = 'error'
    group by node_id
)

select
    alerts.alert_kind,
    alerts.severity,
    alerts.subject,
    resources.owner,
    alerts.since,
    alerts.summary,
    issues.skipped_nodes,
    exposures.names as affected_exposures,
    issues.issue_id
from alerts
left join issues on alerts.node_id = issues.node_id
left join {{ ref('stg_ops__resources').render() }} as resources on alerts.node_id = resources.node_id
left join {{ ref('int_ops__exposed').render() }} as exposures on alerts.node_id = exposures.node_id
