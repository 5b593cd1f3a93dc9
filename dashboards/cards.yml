# The cards of "Pipeline health". The demo, the benchmark, the docs and each BI tool read this file.
# After a change, run `python -m dashboards.generate`.
#
# sql      One select on one view; `ops.` stands for the schema of the views. The filters on
#          is_latest_run, outcome and time are the ones that reach an index.
# display  size:    one size, as text and in bytes.
#          problem: one count, shown in red unless it is 0. Null means that nothing is known.
#          table:   the rows, in their order.
#          line:    a time, a value and the name of its series.
#          bar:     a label and a value, largest first.
# columns  What the select returns, in order: text, number, boolean, date or time.

# Rows from the top. A row is 12 wide, and a height of 1 is about 40 pixels.
layout:
  - {height: 4, widths: {late_accounts: 3, failed_models: 3, failed_tests: 3, warehouse_size: 3}}
  - {height: 7, widths: {alerts: 12}}
  - {height: 8, widths: {run_durations: 7, slowest_models: 5}}
  - {height: 6, widths: {last_loads: 6, active_issues: 6}}
  - {height: 6, widths: {model_failures: 6, test_failures: 6}}
  - {height: 7, widths: {largest_tables: 5, slower_models: 3, stale_tables: 4}}

cards:
  - key: late_accounts
    title: Late accounts
    description: Accounts whose last successful load is too long ago, or that have none.
    display: problem
    columns: {late_accounts: number}
    sql: select late_accounts from ops.ops_pipeline_health

  - key: failed_models
    title: Failed models, latest run
    description: Models, seeds, snapshots and functions whose final attempt failed. Empty when no run is recorded.
    display: problem
    columns: {failed_models: number}
    sql: select failed_models from ops.ops_pipeline_health

  - key: failed_tests
    title: Failed or warned tests, latest run
    description: Tests whose final attempt failed or warned. Empty when no run is recorded.
    display: problem
    columns: {failed_or_warned_tests: number}
    sql: select failed_tests + warned_tests as failed_or_warned_tests from ops.ops_pipeline_health

  - key: warehouse_size
    title: Size of the warehouse
    description: All tables and materialized views, with their indexes.
    display: size
    columns: {warehouse_size: text, warehouse_bytes: number}
    sql: select pg_size_pretty(warehouse_bytes) as warehouse_size, warehouse_bytes from ops.ops_pipeline_health

  - key: last_loads
    title: Last load of each account
    description: Stalest first. An account that has never loaded is at the top.
    display: table
    columns: {platform: text, account_id: text, last_day_loaded: date, hours_ago: number, is_late: boolean,
              problem: text}
    sql: >-
      select platform, account_id, last_day_loaded, round(hours_since_load::numeric, 1) as hours_ago,
      is_late, problem
      from ops.ops_loads
      order by last_loaded_at nulls first, platform, account_id

  - key: run_durations
    title: Duration of each run, 30 days
    description: Seconds from the start of a run to its end, by job.
    display: line
    columns: {started_at: time, duration_seconds: number, job: text}
    sql: >-
      select started_at, duration_seconds, coalesce(job_id, 'no job') as job
      from ops.ops_transform_runs
      where started_at >= now() - interval '30 days'
      order by started_at, job, duration_seconds

  - key: slowest_models
    title: Ten slowest models, latest run
    description: Seconds that the final attempt of each model, seed or snapshot took.
    display: bar
    columns: {node_name: text, execution_seconds: number}
    sql: >-
      select node_name, execution_seconds
      from ops.ops_transform_nodes
      where is_latest_run and is_final_attempt and outcome <> 'skipped'
      and resource_type in ('model', 'seed', 'snapshot')
      order by execution_seconds desc nulls last, node_name limit 10

  - key: model_failures
    title: Models that failed, 30 days
    description: Every failed attempt, newest first, also those that a retry fixed.
    display: table
    columns: {started_at: time, node_name: text, error_kind: text, message: text}
    sql: >-
      select started_at, node_name, error_kind, message
      from ops.ops_transform_nodes
      where outcome = 'failed' and started_at >= now() - interval '30 days'
      and resource_type in ('model', 'seed', 'snapshot', 'function')
      order by started_at desc, node_name, error_kind, message

  - key: test_failures
    title: Tests that warned or failed, 30 days
    description: By model, column and kind, newest first. A test of no single model shows its own name.
    display: table
    columns: {model_name: text, column_name: text, test_type: text, outcome: text, times: number,
              last_seen_at: time}
    sql: >-
      select coalesce(model_name, test_name) as model_name, column_name, test_type, outcome,
      count(*) as times, max(detected_at) as last_seen_at
      from ops.ops_transform_tests
      where outcome in ('failed', 'warn') and detected_at >= now() - interval '30 days'
      group by 1, column_name, test_type, outcome
      order by last_seen_at desc, model_name, column_name, test_type, outcome

  - key: largest_tables
    title: Twenty largest tables
    description: With their indexes and partitions. The number of rows is PostgreSQL's estimate.
    display: table
    columns: {schema_name: text, table_name: text, estimated_rows: number, size: text}
    sql: >-
      select schema_name, table_name, estimated_rows, pg_size_pretty(total_bytes) as size
      from ops.ops_warehouse_tables
      order by total_bytes desc nulls last, schema_name, table_name limit 20

  - key: alerts
    title: Alerts
    description: What needs a person now, errors first.
    display: table
    columns: {severity: text, subject: text, summary: text, owner: text, since: time, affected_exposures: text}
    sql: >-
      select severity, subject, summary, owner, since, affected_exposures
      from ops.ops_alerts
      order by severity, since nulls first, subject, alert_kind

  - key: active_issues
    title: Active issues by owner
    description: Models, tests and sources that still fail or warn, each owner's oldest first.
    display: table
    columns: {owner: text, node_name: text, outcome: text, opened_at: time, assignee: text}
    sql: >-
      select coalesce(owner, 'no owner') as owner, node_name, outcome, opened_at, assignee
      from ops.ops_issues
      where state = 'active'
      order by 1, opened_at, issue_id

  - key: slower_models
    title: Models that got slower
    description: The last build took much longer than the median of 30 days. Most time lost first.
    display: table
    columns: {node_name: text, last_seconds: number, median_seconds: number}
    sql: >-
      select node_name, round(last_seconds::numeric, 1) as last_seconds,
      round(median_seconds::numeric, 1) as median_seconds
      from ops.ops_model_performance
      where is_slower
      order by last_seconds - median_seconds desc, node_id

  - key: stale_tables
    title: Stale tables
    description: Relations that dbt no longer builds, has not rebuilt for days, or left behind. Largest first.
    display: table
    columns: {schema_name: text, table_name: text, reason: text, days_stale: number, size: text}
    sql: >-
      select schema_name, table_name, reason, round(days_stale::numeric) as days_stale,
      pg_size_pretty(total_bytes) as size
      from ops.ops_stale_tables
      order by total_bytes desc nulls last, schema_name, table_name
