# The cards of "Pipeline health". The demo, the benchmark, the docs and each BI tool read this file.
# After a change, run `make dashboards`. A card's number is its place here, so a new one goes last.
#
# display  headline: one row, whose first value is in large type.
#          problem:  one count, shown in red unless it is 0.
#          size:     one size, as text and in bytes.
#          table:    the rows, in their order.
#          ranking:  a table whose numbers have bars.
#          line:     a time, a value and the name of its series.
#          bar:      a day, a sum and, if it is stacked, the name of its series.
# columns  What the select returns, in order. A `word` is short, and `text` can be of any length.
#          The others are id, number, bytes, boolean, date, month and time. A time is in UTC, and its name says so.
# filters  For each filter that narrows the card, what it is compared with.
# The rest are the clauses of one select. `ops.` stands for the schema of the views. The conditions on
# is_latest_run, outcome and time are the ones that reach an index.

# Rows from the top. A row is 12 wide, and a height of 1 is about 40 pixels.
layout:
  - {height: 4, widths: {status: 12}}
  - {height: 11, widths: {alerts: 12}}
  - {height: 5, widths: {jobs: 12}}
  - {height: 5, widths: {exposures: 12}}
  - {height: 8, widths: {models: 12}}
  - {height: 9, widths: {active_issues: 12}}
  - {height: 6, widths: {changes: 12}}
  - {height: 5, widths: {failed_models: 6, failed_tests: 6}}
  - {height: 6, widths: {late_accounts: 2, last_loads: 10}}
  - {height: 7, widths: {build_time: 4, rows_written: 4, failed_builds: 4}}
  - {height: 6, widths: {model_failures: 12}}
  - {height: 6, widths: {test_failures: 12}}
  - {height: 8, widths: {run_durations: 6, monthly_build_time: 6}}
  - {height: 10, widths: {slowest_models: 8, slower_models: 4}}
  - {height: 8, widths: {warehouse_size: 3, table_sizes: 9}}
  - {height: 7, widths: {largest_tables: 6, growing_tables: 6}}
  - {height: 7, widths: {stale_tables: 5, unused: 7}}

# The values that each filter offers.
filters:
  job: select distinct coalesce(job_id, 'no job') as job from ops.ops_jobs order by 1
  owner: >-
    select unnest(string_to_array(owner, ', ')) as owner from ops.ops_resources
    union select unnest(string_to_array(owner, ', ')) from ops.ops_jobs
    union select 'no owner' order by 1
  model: >-
    select distinct node_name as model from ops.ops_resources
    where resource_type in ('model', 'seed', 'snapshot', 'source') order by 1

cards:
  - key: late_accounts
    title: Late accounts
    description: Accounts whose last successful load is too long ago, or that have none.
    display: problem
    columns: {late_accounts: number}
    select: late_accounts
    view: ops_pipeline_health

  - key: failed_models
    title: Failed models, latest run
    description: Models, seeds, snapshots and functions whose final attempt failed, in the newest run of any job.
    display: headline
    columns: {failed_models: number, job: text, job_run_id: text, started_utc: time}
    select: failed_models, coalesce(job_id, 'no job') as job, job_run_id, started_at at time zone 'UTC' as started_utc
    view: ops_transform_runs
    where: is_latest_run

  - key: failed_tests
    title: Failed or warned tests, latest run
    description: Tests whose final attempt failed or warned, in the newest run of any job.
    display: headline
    columns: {failed_or_warned_tests: number, job: text, job_run_id: text, started_utc: time}
    select: >-
      failed_tests + warned_tests as failed_or_warned_tests, coalesce(job_id, 'no job') as job, job_run_id,
      started_at at time zone 'UTC' as started_utc
    view: ops_transform_runs
    where: is_latest_run

  - key: warehouse_size
    title: Size of the warehouse
    description: All tables and materialized views, with their indexes.
    display: size
    columns: {warehouse_size: word, warehouse_bytes: bytes}
    select: pg_size_pretty(warehouse_bytes) as warehouse_size, warehouse_bytes
    view: ops_pipeline_health

  - key: last_loads
    title: Last load of each account
    description: Late accounts first, then those whose last load failed, then the stalest.
    display: table
    columns: {platform: text, account_id: text, is_late: boolean, last_load_failed: boolean, last_day_loaded: date,
              hours_ago: number, missing_days: number, problem: text}
    select: >-
      platform, account_id, is_late, last_load_failed, last_day_loaded,
      round(hours_since_load::numeric, 1) as hours_ago, missing_days, problem
    view: ops_loads
    order_by: is_late desc, last_load_failed desc, last_loaded_at nulls first, platform, account_id

  - key: run_durations
    title: Duration of each run, 30 days
    description: Seconds from the start of a run to its end, by job.
    display: line
    columns: {started_utc: time, duration_seconds: number, job: text}
    select: started_at at time zone 'UTC' as started_utc, duration_seconds, coalesce(job_id, 'no job') as job
    view: ops_transform_runs
    where: started_at >= now() - interval '30 days'
    # Newest first, so that a tool's limit on rows drops the oldest.
    order_by: started_at desc, job, duration_seconds
    filters: {job: job_id}

  - key: slowest_models
    title: Ten slowest models, latest run
    description: Seconds that the final attempt of each model, seed or snapshot took, in the newest run of any job.
    display: ranking
    columns: {node_name: text, run: text, seconds: number}
    select: >-
      regexp_replace(node_id, '^([^.]+[.]){2}', '') as node_name,
      concat_ws(', ', job_id, coalesce(job_run_id, invocation_id)) as run, round(execution_seconds::numeric, 1) as seconds
    view: ops_transform_nodes
    where: >-
      is_latest_run and is_final_attempt and outcome <> 'skipped' and resource_type in ('model', 'seed', 'snapshot')
    order_by: execution_seconds desc nulls last, node_id
    limit: 10
    filters:
      owner: &owner_of_result >-
        (select owner from ops.ops_resources where node_id = ops_transform_nodes.node_id)
      model: node_name

  - key: model_failures
    title: Models that failed, 30 days
    description: Every failed attempt, newest first, also those that a retry fixed.
    display: table
    columns: {started_utc: time, node_name: text, job: text, error_kind: word, message: text}
    select: >-
      started_at at time zone 'UTC' as started_utc, regexp_replace(node_id, '^([^.]+[.]){2}', '') as node_name,
      coalesce(job_id, 'no job') as job, error_kind, message
    view: ops_transform_nodes
    where: >-
      outcome = 'failed' and started_at >= now() - interval '30 days'
      and resource_type in ('model', 'seed', 'snapshot', 'function')
    order_by: started_at desc, node_id, job, error_kind, message
    filters: {job: job_id, owner: *owner_of_result, model: node_name}

  - key: test_failures
    title: Tests that warned or failed, 30 days
    description: By test and job, newest first.
    display: table
    columns: {model_name: text, column_name: text, test_type: text, outcome: word, times: number,
              last_seen_utc: time, job: text, test_name: text}
    select: >-
      model_name, column_name, test_type, outcome, count(*) as times,
      max(detected_at) at time zone 'UTC' as last_seen_utc, coalesce(job_id, 'no job') as job, test_name
    view: ops_transform_tests
    where: outcome in ('failed', 'warn') and detected_at >= now() - interval '30 days'
    group_by: test_id, test_name, model_name, column_name, test_type, outcome, job_id
    order_by: last_seen_utc desc, test_id, outcome, job
    filters:
      job: job_id
      owner: (select owner from ops.ops_resources where node_id = ops_transform_tests.test_id)
      model: model_name

  - key: largest_tables
    title: Twenty largest tables
    description: With their indexes and partitions. The number of rows is PostgreSQL's estimate.
    display: table
    columns: {schema_name: text, table_name: text, estimated_rows: number, size: bytes}
    select: schema_name, table_name, estimated_rows, total_bytes as size
    view: ops_warehouse_tables
    order_by: total_bytes desc nulls last, schema_name, table_name
    limit: 20

  - key: alerts
    title: Alerts
    description: What is open now, whichever run it came from. Errors first, then the newest.
    display: table
    columns: {severity: word, alert: text, details: text, owner: text, since_utc: time, affected_exposures: text,
              handling: text, issue_id: id}
    select: >-
      severity, title as alert, summary as details, owner,
      since at time zone 'UTC' as since_utc, affected_exposures,
      concat_ws(', ', workflow_status, assignee, ticket_url) as handling, issue_id
    view: ops_alerts
    order_by: severity, since desc nulls first, issue_id
    filters:
      job: job_id
      owner: owner
      model: >-
        (select coalesce(tested.node_name, node.node_name) from ops.ops_resources as node
        left join ops.ops_resources as tested on node.tested_node_id = tested.node_id
        where node.node_id = ops_alerts.node_id)

  - key: active_issues
    title: Active issues by owner
    description: Each owner's oldest first, with what the team has noted. Snoozed issues are here too.
    display: table
    columns: {owner: text, severity: word, issue: text, opened_utc: time, workflow_status: text, assignee: text,
              note: text, ticket: text, snoozed_until_utc: time, issue_id: id}
    select: >-
      coalesce(owner, 'no owner') as owner, severity, title as issue, opened_at at time zone 'UTC' as opened_utc,
      workflow_status, assignee, note, ticket_url as ticket,
      case when snoozed_until > now() then snoozed_until at time zone 'UTC' end as snoozed_until_utc, issue_id
    view: ops_issues
    where: state = 'active'
    order_by: 1, opened_at, issue_id
    filters:
      job: job_id
      owner: owner
      model: >-
        (select coalesce(tested.node_name, node.node_name) from ops.ops_resources as node
        left join ops.ops_resources as tested on node.tested_node_id = tested.node_id
        where node.node_id = ops_issues.node_id)

  - key: slower_models
    title: Models that got slower
    description: The last build took much longer than the median of 30 days. Most time lost first.
    display: table
    columns: {node_name: text, last_seconds: number, median_seconds: number}
    select: >-
      regexp_replace(node_id, '^([^.]+[.]){2}', '') as node_name, round(last_seconds::numeric, 1) as last_seconds,
      round(median_seconds::numeric, 1) as median_seconds
    view: ops_model_performance
    where: is_slower
    order_by: last_seconds - median_seconds desc, node_id
    filters: {owner: owner, model: node_name}

  - key: stale_tables
    title: Stale tables
    description: Relations that dbt no longer builds, has not rebuilt for days, or left behind. Largest first.
    display: table
    columns: {table_name: text, reason: word, days_stale: number, size: bytes}
    select: >-
      schema_name || '.' || table_name as table_name, reason, round(days_stale::numeric) as days_stale,
      total_bytes as size
    view: ops_stale_tables
    order_by: total_bytes desc nulls last, 1

  - key: status
    title: Status of the whole pipeline
    description: The worst of everything that is open, in every job. No filter narrows it.
    display: headline
    columns: {status: word, errors: number, warnings: number, snoozed: number, hours_since_last_run: number,
              checked_utc: time}
    select: >-
      status, error_alerts as errors, warn_alerts as warnings, snoozed_alerts as snoozed,
      round(hours_since_last_run::numeric, 1) as hours_since_last_run, checked_at at time zone 'UTC' as checked_utc
    view: ops_pipeline_health

  - key: jobs
    title: Last run of each job
    description: Worst first. A job has a share of runs on time once the var ops_jobs gives it a deadline.
    display: table
    columns: {status: word, project_name: text, job: text, owner: text, last_outcome: word, last_started_utc: time,
              last_succeeded_utc: time, next_due_utc: time, percent_on_time: number}
    select: >-
      status, project_name, concat(coalesce(job_id, 'no job'), ' (' || nullif(job_name, job_id) || ')') as job, owner,
      last_outcome, last_started_at at time zone 'UTC' as last_started_utc,
      last_succeeded_at at time zone 'UTC' as last_succeeded_utc, next_due_at at time zone 'UTC' as next_due_utc,
      floor(100 * on_time_rate::numeric) as percent_on_time
    view: ops_jobs
    order_by: status <> 'error', status <> 'warn', status = 'ok', project_name, job_id
    filters: {job: job_id}

  - key: exposures
    title: Exposures
    description: Whether each dashboard or app can be trusted, from everything that feeds it. Worst first.
    display: table
    columns: {status: word, exposure: text, owner: text, reason: text, oldest_build_utc: time, url: text}
    select: >-
      status, node_name as exposure, owner, reason,
      oldest_upstream_built_at at time zone 'UTC' as oldest_build_utc, url
    view: ops_exposures
    order_by: status <> 'error', status <> 'warn', status = 'ok', node_id
    filters: {owner: owner}

  - key: models
    title: Status of each model
    description: Models, seeds, snapshots and sources, with the worst of what is open on them or feeds them.
    display: table
    columns: {status: word, node_name: text, owner: text, reason: text, last_outcome: word, last_built_utc: time}
    select: >-
      status, regexp_replace(node_id, '^([^.]+[.]){2}', '') as node_name, owner, reason, last_outcome,
      last_built_at at time zone 'UTC' as last_built_utc
    view: ops_resources
    where: resource_type in ('model', 'seed', 'snapshot', 'source')
    order_by: status <> 'error', status <> 'warn', status = 'ok', node_id
    filters: {owner: owner, model: node_name}

  - key: changes
    title: What changed, 30 days
    description: Changes to code, config and columns, newest first.
    display: table
    columns: {changed_utc: time, node_name: text, change_kind: word, detail: text, revision: text}
    select: >-
      changed_at at time zone 'UTC' as changed_utc, regexp_replace(node_id, '^([^.]+[.]){2}', '') as node_name,
      change_kind, detail, revision
    view: ops_changes
    where: changed_at >= now() - interval '30 days'
    order_by: changed_at desc, node_id, change_kind, detail
    filters:
      owner: (select owner from ops.ops_resources where node_id = ops_changes.node_id)
      model: node_name

  - key: build_time
    title: Build minutes a day, 30 days
    description: Of models, seeds and snapshots, by UTC day.
    display: bar
    columns: {day: date, minutes: number}
    select: day, sum(total_seconds) / 60 as minutes
    <<: &daily_builds
      view: ops_daily_nodes
      where: day >= (now() at time zone 'UTC')::date - 30 and resource_type in ('model', 'seed', 'snapshot')
      group_by: day
      order_by: day
      # No job: a node's day sums up every job that built it.
      filters: {owner: owner, model: node_name}

  - key: rows_written
    title: Rows written a day, 30 days
    description: By models, seeds and snapshots, by UTC day.
    display: bar
    columns: {day: date, rows_written: number}
    select: day, sum(rows_affected) as rows_written
    <<: *daily_builds

  - key: failed_builds
    title: Failed builds a day, 30 days
    description: Of models, seeds and snapshots, by UTC day.
    display: bar
    columns: {day: date, failed_builds: number}
    select: day, sum(failures) as failed_builds
    <<: *daily_builds

  - key: monthly_build_time
    title: Build hours a month, 13 months
    description: By job. It outlives retention, so this month stands beside the same month last year.
    display: bar
    columns: {month: month, hours: number, job: text}
    select: >-
      date_trunc('month', day::timestamp)::date as month, sum(total_seconds) / 3600 as hours,
      coalesce(job_id, 'no job') as job
    view: ops_daily_jobs
    where: day >= (date_trunc('month', now() at time zone 'UTC') - interval '12 months')::date
    group_by: 1, job_id
    order_by: 1, job
    filters: {job: job_id}

  - key: table_sizes
    title: Size of the five largest tables, 90 days
    description: As noted once a day, with their indexes.
    display: line
    columns: {day: date, size: bytes, table_name: text}
    select: day, total_bytes as size, schema_name || '.' || table_name as table_name
    view: ops_table_growth
    where: >-
      day >= (now() at time zone 'UTC')::date - 90 and (schema_name, table_name) in
      (select schema_name, table_name from ops.ops_warehouse_tables order by total_bytes desc nulls last limit 5)
    order_by: day, 3

  - key: growing_tables
    title: Twenty fastest growing tables
    description: With the size that each reaches if it goes on like this.
    display: table
    columns: {table_name: text, growth_a_day: bytes, size: bytes, in_90_days: bytes}
    select: >-
      schema_name || '.' || table_name as table_name, bytes_per_day as growth_a_day, total_bytes as size,
      bytes_in_90_days as in_90_days
    view: ops_warehouse_tables
    where: bytes_per_day > 0
    order_by: bytes_per_day desc, 1
    limit: 20

  - key: unused
    title: Tables and indexes that nobody reads
    description: Nothing but dbt has read them for 30 days. Largest first, with the build time of those days.
    display: table
    columns: {table_name: text, index_name: text, unread_since_utc: time, size: bytes, build_minutes: number}
    select: >-
      schema_name || '.' || table_name as table_name, index_name, unread_since at time zone 'UTC' as unread_since_utc,
      total_bytes as size, round(build_seconds_30d::numeric / 60, 1) as build_minutes
    view: ops_unused
    order_by: total_bytes desc nulls last, 1, index_name
