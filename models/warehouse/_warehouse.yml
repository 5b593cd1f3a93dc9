version: 2

models:
  - name: ops_warehouse_tables
    description: One row per table or materialized view, with partitions summed into their root.
    columns:
      - name: schema_name
        description: '{{ doc("ops_schema_name") }}'
      - name: table_name
        description: '{{ doc("ops_table_name") }}'
      - name: table_kind
        description: "`table`, `partitioned table` or `materialized view`."
      - name: estimated_rows
        description: PostgreSQL's count of live rows.
      - name: dead_rows
        description: Rows that wait for a vacuum.
      - name: table_bytes
        description: Size without indexes.
      - name: index_bytes
        description: Size of the indexes.
      - name: total_bytes
        description: '{{ doc("ops_total_bytes") }}'
      - name: is_estimate
        description: Whether the table was locked, so that its size is that of its last vacuum or analyze.
      - name: last_vacuumed_at
        description: The last vacuum, manual or automatic.
      - name: last_analyzed_at
        description: The last analyze, manual or automatic.

  - name: ops_stale_tables
    description: >-
      One row per relation that dbt no longer keeps current, in the schemas that it builds in. The package
      drops none of them.
    columns:
      - name: schema_name
        description: '{{ doc("ops_schema_name") }}'
      - name: table_name
        description: '{{ doc("ops_table_name") }}'
      - name: table_kind
        description: "`table`, `partitioned table`, `materialized view` or `view`."
      - name: reason
        description: >-
          `orphaned` (no node builds it), `not_rebuilt` (for `ops_stale_after_days`) or `leftover` (a
          `__dbt_backup` or `__dbt_tmp`).
      - name: last_built_at
        description: '{{ doc("ops_last_built_at") }}'
      - name: days_stale
        description: Days since then.
      - name: total_bytes
        description: '{{ doc("ops_total_bytes") }}'
