version: 2

models:
  - name: stg_ops__results
    description: >-
      Private. One row per attempt of the last 30 days that did real work. The package's tables live in this model's
      schema.
    columns:
      - {name: node_key, data_type: integer}
      - {name: outcome, data_type: text}
      - {name: is_baseline, data_type: boolean}
      - {name: execution_seconds, data_type: double precision}
      - {name: rows_affected, data_type: bigint}
