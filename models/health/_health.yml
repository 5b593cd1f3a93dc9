version: 2

models:
  - name: ops_pipeline_health
    description: >-
      Always one row: the state of the pipeline at a glance. The columns of the latest run are null when there
      is none.
    columns:
      - name: late_accounts
        description: Rows of `ops_loads` that are late.
      - name: failed_models
        description: '{{ doc("ops_failed_models") }}'
      - name: failed_tests
        description: '{{ doc("ops_failed_tests") }}'
      - name: warned_tests
        description: '{{ doc("ops_warned_tests") }}'
      - name: skipped_nodes
        description: '{{ doc("ops_skipped_nodes") }}'
      - name: warehouse_bytes
        description: Size of all tables and materialized views, with their indexes.
      - name: last_run_id
        description: The latest run.
      - name: last_run_outcome
        description: Its worst outcome.
      - name: last_run_started_at
        description: When it started.
      - name: hours_since_last_run
        description: Hours since it ended.

  - name: ops_alerts
    description: One row per thing that needs a person now. Empty when all is well.
    columns:
      - name: alert_kind
        description: >-
          `model_failed`, `test_failed`, `test_warned`, `hook_failed`, `source_stale`, `load_late`,
          `load_failed`, `job_overdue`, `run_unfinished`, `model_slower` or `model_emptier`.
      - name: severity
        description: "`error` or `warn`."
      - name: subject
        description: A node's ID, `platform/account` or `project/job`.
      - name: owner
        description: '{{ doc("ops_owner") }}'
      - name: since
        description: When it began, where that is known.
      - name: summary
        description: What is wrong, in the package's own words.
      - name: skipped_nodes
        description: Nodes downstream of an issue that were skipped in the run where it last failed.
      - name: affected_exposures
        description: Names of the exposures downstream, joined by commas.
      - name: issue_id
        description: The issue behind the alert, if there is one.
