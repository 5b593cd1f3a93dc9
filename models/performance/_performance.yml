version: 2

models:
  - name: ops_model_performance
    description: >-
      One row per model, seed or snapshot that has run: its last build against its successful builds of the
      last 30 days. Full refreshes of incremental models are left out.
    columns:
      - name: node_id
        description: '{{ doc("ops_node_id") }}'
      - name: node_name
        description: '{{ doc("ops_node_name") }}'
      - name: owner
        description: '{{ doc("ops_owner") }}'
      - name: last_built_at
        description: '{{ doc("ops_last_built_at") }}'
      - name: builds
        description: Builds in the baseline. The two flags need four.
      - name: last_seconds
        description: How long the last build took.
      - name: median_seconds
        description: The baseline's median.
      - name: p95_seconds
        description: The baseline's 95th percentile.
      - name: is_slower
        description: Whether the last build took twice the median, and 5 seconds more.
      - name: last_rows
        description: Rows that the last build wrote.
      - name: median_rows
        description: The baseline's median.
      - name: is_emptier
        description: >-
          Whether it wrote under half of a median of 10 rows or more. An incremental model or a snapshot must
          also be under its 5th percentile.
      - name: failure_rate
        description: The share of its attempts in 30 days that failed, skips aside.

  - name: ops_critical_path
    description: >-
      One row per step of a run's longest chain of models, seeds and snapshots, by execution time and today's
      lineage. Filter it by run or time.
    columns:
      - name: run_id
        description: '{{ doc("ops_run_id") }}'
      - name: job_id
        description: '{{ doc("ops_job_id") }}'
      - name: job_run_id
        description: '{{ doc("ops_job_run_id") }}'
      - name: run_started_at
        description: When the run started.
      - name: is_latest_run
        description: '{{ doc("ops_is_latest_run") }}'
      - name: step
        description: The position in the chain, from 1.
      - name: node_id
        description: '{{ doc("ops_node_id") }}'
      - name: node_name
        description: '{{ doc("ops_node_name") }}'
      - name: execution_seconds
        description: '{{ doc("ops_execution_seconds") }}'
