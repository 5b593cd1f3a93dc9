version: 2

models:
  - name: ops_transform_runs
    description: One row per run. Counts and outcome use only final attempts.
    columns:
      - name: run_id
        data_type: text
        description: '{{ doc("ops_run_id") }}'
      - name: project_name
        data_type: text
        description: The dbt project.
      - name: job_id
        data_type: text
        description: '{{ doc("ops_job_id") }}'
      - name: job_run_id
        data_type: text
        description: '{{ doc("ops_job_run_id") }}'
      - name: started_at
        data_type: timestamptz
        description: When its first invocation started.
      - name: completed_at
        data_type: timestamptz
        description: When its last invocation ended. Null while one has not reported.
      - name: duration_seconds
        data_type: double precision
        description: The time between the two.
      - name: invocations
        data_type: bigint
        description: dbt commands in the run.
      - name: outcome
        data_type: text
        description: >-
          The worst outcome, in the order `failed`, `warn`, `unknown`, `skipped`, `ok`. An invocation that has not
          reported counts as `unknown`.
      - name: nodes
        data_type: bigint
        description: Nodes with a result.
      - name: failed_models
        data_type: bigint
        description: '{{ doc("ops_failed_models") }}'
      - name: failed_tests
        data_type: bigint
        description: '{{ doc("ops_failed_tests") }}'
      - name: warned_tests
        data_type: bigint
        description: '{{ doc("ops_warned_tests") }}'
      - name: skipped_nodes
        data_type: bigint
        description: '{{ doc("ops_skipped_nodes") }}'
      - name: is_latest_run
        data_type: boolean
        description: '{{ doc("ops_is_latest_run") }}'
      - name: commands
        data_type: text
        description: Its dbt commands, such as `build, freshness`.
      - name: dbt_version
        data_type: text
        description: dbt's version.
      - name: revision
        data_type: text
        description: '{{ doc("ops_revision") }}'
      - name: is_running
        data_type: boolean
        description: Whether an invocation has started, has not reported, and is not overdue.

  - name: ops_transform_nodes
    description: One row per node and invocation, for every type of node.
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
      - name: invocation_id
        data_type: text
        description: '{{ doc("ops_invocation_id") }}'
      - name: node_id
        data_type: text
        description: '{{ doc("ops_node_id") }}'
      - name: node_name
        data_type: text
        description: '{{ doc("ops_node_name") }}'
      - name: resource_type
        data_type: text
        description: '{{ doc("ops_resource_type") }}'
      - name: status
        data_type: text
        description: '{{ doc("ops_status") }}'
      - name: outcome
        data_type: text
        description: '{{ doc("ops_outcome") }}'
      - name: execution_seconds
        data_type: double precision
        description: '{{ doc("ops_execution_seconds") }}'
      - name: started_at
        data_type: timestamptz
        description: When the node started. For one that never did, when its invocation was recorded.
      - name: completed_at
        data_type: timestamptz
        description: When it ended.
      - name: rows_affected
        data_type: bigint
        description: Rows that a model, seed or snapshot wrote. Null for a view.
      - name: failures
        data_type: bigint
        description: '{{ doc("ops_failures") }}'
      - name: error_kind
        data_type: text
        description: '{{ doc("ops_error_kind") }}'
      - name: message
        data_type: text
        description: '{{ doc("ops_message") }}'
      - name: is_final_attempt
        data_type: boolean
        description: '{{ doc("ops_is_final_attempt") }}'
      - name: is_latest_run
        data_type: boolean
        description: '{{ doc("ops_is_latest_run") }}'
      - name: materialization
        data_type: text
        description: How a model, seed or snapshot was built.
      - name: is_full_refresh
        data_type: boolean
        description: Whether the command had `--full-refresh`.
      - name: compile_seconds
        data_type: double precision
        description: How long dbt took to compile the node.

  - name: ops_transform_tests
    description: >-
      One row per data or unit test and invocation. Type, model, column and severity are the test's last known ones.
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
      - name: invocation_id
        data_type: text
        description: '{{ doc("ops_invocation_id") }}'
      - name: test_id
        data_type: text
        description: dbt's unique ID of the test.
      - name: test_name
        data_type: text
        description: The test's name.
      - name: test_type
        data_type: text
        description: The generic test, such as `not_null`, or `singular`, or `unit`.
      - name: schema_name
        data_type: text
        description: The schema of the node under test.
      - name: model_name
        data_type: text
        description: >-
          The model, seed, snapshot or source table under test. Null for a singular test of none or of several.
      - name: column_name
        data_type: text
        description: The column under test. Null when that is an expression.
      - name: severity
        data_type: text
        description: '`error` or `warn`.'
      - name: status
        data_type: text
        description: '{{ doc("ops_status") }}'
      - name: outcome
        data_type: text
        description: '{{ doc("ops_outcome") }}'
      - name: failures
        data_type: bigint
        description: '{{ doc("ops_failures") }}'
      - name: detected_at
        data_type: timestamptz
        description: When the test ran.
      - name: execution_seconds
        data_type: double precision
        description: '{{ doc("ops_execution_seconds") }}'
      - name: error_kind
        data_type: text
        description: '{{ doc("ops_error_kind") }}'
      - name: message
        data_type: text
        description: '{{ doc("ops_message") }}'
      - name: is_final_attempt
        data_type: boolean
        description: '{{ doc("ops_is_final_attempt") }}'
      - name: is_latest_run
        data_type: boolean
        description: '{{ doc("ops_is_latest_run") }}'

  - name: ops_skips
    description: >-
      One row per failure and node that dbt skipped for it, by today's lineage, in runs that ended with skips.
      Filter it by run.
    columns:
      - name: run_id
        data_type: text
        description: '{{ doc("ops_run_id") }}'
      - name: invocation_id
        data_type: text
        description: '{{ doc("ops_invocation_id") }}'
      - name: cause_id
        data_type: text
        description: The model or test that failed.
      - name: node_id
        data_type: text
        description: The node that was skipped.
