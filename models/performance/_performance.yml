version: 2

models:
  - name: ops_model_performance
    description: >-
      One row per model, seed or snapshot that has run: its last build against its successful builds of the last 30
      days. Full refreshes of incremental models, `--empty` and `--sample` are left out.
    columns:
      - name: node_id
        data_type: text
        description: '{{ doc("ops_node_id") }}'
      - name: node_name
        data_type: text
        description: '{{ doc("ops_node_name") }}'
      - name: owner
        data_type: text
        description: '{{ doc("ops_owner") }}'
      - name: last_built_at
        data_type: timestamptz
        description: '{{ doc("ops_last_built_at") }}'
      - name: builds
        data_type: bigint
        description: Builds in the last 30 days.
      - name: last_seconds
        data_type: double precision
        description: How long the last build took.
      - name: median_seconds
        data_type: double precision
        description: Their median. While `is_slower`, the median from before the slowdown.
      - name: p95_seconds
        data_type: double precision
        description: Their 95th percentile.
      - name: is_slower
        data_type: boolean
        description: >-
          Whether every build since some point took twice the median of the three or more before it, and 5 seconds
          more.
      - name: last_rows
        data_type: bigint
        description: Rows that the last build wrote.
      - name: median_rows
        data_type: double precision
        description: The median of rows. While `is_emptier`, that from before the drop.
      - name: is_emptier
        data_type: boolean
        description: >-
          Whether, likewise, they wrote under half of a median of 10 rows or more. An incremental model or a
          snapshot must also be under its 5th percentile.
      - name: failure_rate
        data_type: double precision
        description: The share of its attempts in 30 days that failed, skips aside.

  - name: ops_critical_path
    description: >-
      One row per step of a run's longest chain of models, seeds and snapshots, by execution time and today's
      lineage. Filter it by run or time.
    columns:
      - name: run_id
        data_type: text
        description: '{{ doc("ops_run_id") }}'
      - name: job_id
        data_type: text
        description: '{{ doc("ops_job_id") }}'
      - name: job_run_id
        data_type: text
        description: '{{ doc("ops_job_run_id") }}'
      - name: run_started_at
        data_type: timestamptz
        description: When the run started.
      - name: is_latest_run
        data_type: boolean
        description: '{{ doc("ops_is_latest_run") }}'
      - name: step
        data_type: integer
        description: The position in the chain, from 1.
      - name: node_id
        data_type: text
        description: '{{ doc("ops_node_id") }}'
      - name: node_name
        data_type: text
        description: '{{ doc("ops_node_name") }}'
      - name: execution_seconds
        data_type: double precision
        description: '{{ doc("ops_execution_seconds") }}'

  - name: ops_daily_nodes
    description: One row per node and UTC day on which it had a result. Retention leaves it alone.
    columns:
      - name: day
        data_type: date
        description: '{{ doc("ops_day") }}'
      - name: node_id
        data_type: text
        description: '{{ doc("ops_node_id") }}'
      - name: owner
        data_type: text
        description: '{{ doc("ops_owner") }}'
      - name: builds
        data_type: bigint
        description: '{{ doc("ops_builds") }}'
      - name: failures
        data_type: bigint
        description: '{{ doc("ops_day_failures") }}'
      - name: total_seconds
        data_type: double precision
        description: '{{ doc("ops_total_seconds") }}'
      - name: rows_affected
        data_type: bigint
        description: '{{ doc("ops_day_rows") }}'
      - name: node_name
        data_type: text
        description: '{{ doc("ops_node_name") }}'
      - name: resource_type
        data_type: text
        description: '{{ doc("ops_resource_type") }}'
      - name: tags
        data_type: text
        description: '{{ doc("ops_tags") }}'
      - name: job_id
        data_type: text
        description: The jobs that ran it that day, joined by commas.

  - name: ops_monthly_nodes
    description: 'One row per node and UTC month: the days, summed. Retention leaves it alone.'
    columns:
      - name: month
        data_type: date
        description: The first day of the month.
      - name: node_id
        data_type: text
        description: '{{ doc("ops_node_id") }}'
      - name: owner
        data_type: text
        description: '{{ doc("ops_owner") }}'
      - name: builds
        data_type: bigint
        description: '{{ doc("ops_builds") }}'
      - name: failures
        data_type: bigint
        description: '{{ doc("ops_day_failures") }}'
      - name: total_seconds
        data_type: double precision
        description: '{{ doc("ops_total_seconds") }}'
      - name: rows_affected
        data_type: bigint
        description: '{{ doc("ops_day_rows") }}'
      - name: node_name
        data_type: text
        description: '{{ doc("ops_node_name") }}'
      - name: resource_type
        data_type: text
        description: '{{ doc("ops_resource_type") }}'
      - name: tags
        data_type: text
        description: '{{ doc("ops_tags") }}'

  - name: ops_daily_jobs
    description: One row per job and UTC day. Retention leaves it alone.
    columns:
      - name: day
        data_type: date
        description: '{{ doc("ops_day") }}'
      - name: project_name
        data_type: text
        description: '{{ doc("ops_project_name") }}'
      - name: job_id
        data_type: text
        description: '{{ doc("ops_job_id") }}'
      - name: builds
        data_type: bigint
        description: '{{ doc("ops_builds") }}'
      - name: failures
        data_type: bigint
        description: '{{ doc("ops_day_failures") }}'
      - name: total_seconds
        data_type: double precision
        description: '{{ doc("ops_total_seconds") }}'
      - name: rows_affected
        data_type: bigint
        description: '{{ doc("ops_day_rows") }}'
