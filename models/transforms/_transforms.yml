version: 2

models:
  - name: ops_transform_runs
    description: One row per run. Counts and outcome use only final attempts.
    columns:
      - name: run_id
        description: '{{ doc("ops_run_id") }}'
      - name: project_name
        description: The dbt project.
      - name: job_id
        description: '{{ doc("ops_job_id") }}'
      - name: job_run_id
        description: '{{ doc("ops_job_run_id") }}'
      - name: started_at
        description: When its first invocation started.
      - name: completed_at
        description: When its last invocation ended.
      - name: duration_seconds
        description: The time between the two.
      - name: invocations
        description: dbt commands in the run.
      - name: outcome
        description: The worst outcome, in the order `failed`, `warn`, `unknown`, `skipped`, `ok`.
      - name: nodes
        description: Nodes with a result.
      - name: failed_models
        description: '{{ doc("ops_failed_models") }}'
      - name: failed_tests
        description: '{{ doc("ops_failed_tests") }}'
      - name: warned_tests
        description: '{{ doc("ops_warned_tests") }}'
      - name: skipped_nodes
        description: '{{ doc("ops_skipped_nodes") }}'
      - name: is_latest_run
        description: '{{ doc("ops_is_latest_run") }}'

  - name: ops_transform_nodes
    description: One row per node and invocation, for every type of node.
    columns:
      - name: run_id
        description: '{{ doc("ops_run_id") }}'
      - name: job_id
        description: '{{ doc("ops_job_id") }}'
      - name: job_run_id
        description: '{{ doc("ops_job_run_id") }}'
      - name: invocation_id
        description: '{{ doc("ops_invocation_id") }}'
      - name: node_id
        description: '{{ doc("ops_node_id") }}'
      - name: node_name
        description: '{{ doc("ops_node_name") }}'
      - name: resource_type
        description: '{{ doc("ops_resource_type") }}'
      - name: status
        description: '{{ doc("ops_status") }}'
      - name: outcome
        description: '{{ doc("ops_outcome") }}'
      - name: execution_seconds
        description: '{{ doc("ops_execution_seconds") }}'
      - name: started_at
        description: When the node started. For one that never did, when its invocation was recorded.
      - name: completed_at
        description: When it ended.
      - name: rows_affected
        description: Rows that a model, seed or snapshot wrote. Null for a view.
      - name: failures
        description: '{{ doc("ops_failures") }}'
      - name: error_kind
        description: '{{ doc("ops_error_kind") }}'
      - name: message
        description: '{{ doc("ops_message") }}'
      - name: is_final_attempt
        description: '{{ doc("ops_is_final_attempt") }}'
      - name: is_latest_run
        description: '{{ doc("ops_is_latest_run") }}'

  - name: ops_transform_tests
    description: >-
      One row per data or unit test and invocation. Type, model, column and severity are the test's last known
      ones.
    columns:
      - name: run_id
        description: '{{ doc("ops_run_id") }}'
      - name: job_id
        description: '{{ doc("ops_job_id") }}'
      - name: job_run_id
        description: '{{ doc("ops_job_run_id") }}'
      - name: invocation_id
        description: '{{ doc("ops_invocation_id") }}'
      - name: test_id
        description: dbt's unique ID of the test.
      - name: test_name
        description: The test's name.
      - name: test_type
        description: The generic test, such as `not_null`, or `singular`, or `unit`.
      - name: schema_name
        description: The schema of the node under test.
      - name: model_name
        description: >-
          The model, seed, snapshot or source table under test. Null for a singular test of none or of
          several.
      - name: column_name
        description: The column under test. Null when that is an expression.
      - name: severity
        description: "`error` or `warn`."
      - name: status
        description: '{{ doc("ops_status") }}'
      - name: outcome
        description: '{{ doc("ops_outcome") }}'
      - name: failures
        description: '{{ doc("ops_failures") }}'
      - name: detected_at
        description: When the test ran.
      - name: execution_seconds
        description: '{{ doc("ops_execution_seconds") }}'
      - name: error_kind
        description: '{{ doc("ops_error_kind") }}'
      - name: message
        description: '{{ doc("ops_message") }}'
      - name: is_final_attempt
        description: '{{ doc("ops_is_final_attempt") }}'
      - name: is_latest_run
        description: '{{ doc("ops_is_latest_run") }}'
