version: 2

models:
  - name: stg_ops__results
    description: >-
      Private. One row per node and invocation, with its run. The package's tables live in this model's schema.
    columns:
      - {name: run_id, data_type: text}
      - {name: job_id, data_type: text}
      - {name: job_run_id, data_type: text}
      - {name: invocation_id, data_type: text}
      - {name: is_full_refresh, data_type: boolean}
      - {name: node_id, data_type: text}
      - {name: node_name, data_type: text}
      - {name: resource_type, data_type: text}
      - {name: is_test, data_type: boolean}
      - {name: test_type, data_type: text}
      - {name: tested_schema, data_type: text}
      - {name: tested_name, data_type: text}
      - {name: column_name, data_type: text}
      - {name: severity, data_type: text}
      - {name: status, data_type: text}
      - {name: outcome, data_type: text}
      - {name: started_at, data_type: timestamptz}
      - {name: completed_at, data_type: timestamptz}
      - {name: execution_seconds, data_type: double precision}
      - {name: compile_seconds, data_type: real}
      - {name: rows_affected, data_type: bigint}
      - {name: failures, data_type: bigint}
      - {name: materialization, data_type: text}
      - {name: error_kind, data_type: text}
      - {name: message, data_type: text}
      - {name: is_final, data_type: boolean}
      - {name: is_latest_run, data_type: boolean}
