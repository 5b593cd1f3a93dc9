version: 2

models:
  - name: ops_warehouse_tables
    description: One row per table or materialized view, with partitions summed into their root.
    columns:
      - name: schema_name
        data_type: text
        description: '{{ doc("ops_schema_name") }}'
      - name: table_name
        data_type: text
        description: '{{ doc("ops_table_name") }}'
      - name: table_kind
        data_type: text
        description: '`table`, `partitioned table` or `materialized view`.'
      - name: estimated_rows
        data_type: bigint
        description: PostgreSQL's count of live rows. On a read replica, null for a table that was never analyzed.
      - name: dead_rows
        data_type: bigint
        description: Rows that wait for a vacuum.
      - name: table_bytes
        data_type: bigint
        description: Size without indexes.
      - name: index_bytes
        data_type: bigint
        description: Size of the indexes.
      - name: total_bytes
        data_type: bigint
        description: '{{ doc("ops_total_bytes") }}'
      - name: is_estimate
        data_type: boolean
        description: Whether the table was locked, so that its size is that of its last vacuum or analyze.
      - name: last_vacuumed_at
        data_type: timestamptz
        description: The last vacuum, manual or automatic.
      - name: last_analyzed_at
        data_type: timestamptz
        description: The last analyze, manual or automatic.
      - name: bytes_per_day
        data_type: bigint
        description: Its growth, fitted to the last 30 days. Null before the second day.
      - name: bytes_in_90_days
        data_type: bigint
        description: Its size in 90 days at that rate.

  - name: ops_stale_tables
    description: >-
      One row per relation that dbt no longer keeps current, in the schemas that it builds in. The package drops
      none of them.
    columns:
      - name: schema_name
        data_type: text
        description: '{{ doc("ops_schema_name") }}'
      - name: table_name
        data_type: text
        description: '{{ doc("ops_table_name") }}'
      - name: table_kind
        data_type: text
        description: '`table`, `partitioned table`, `materialized view` or `view`.'
      - name: reason
        data_type: text
        description: >-
          `orphaned` (no node builds it), `not_rebuilt` (for `ops_stale_after_days`) or `leftover` (a `__dbt_backup`
          or `__dbt_tmp`).
      - name: last_built_at
        data_type: timestamptz
        description: '{{ doc("ops_last_built_at") }}'
      - name: days_stale
        data_type: double precision
        description: Days since then.
      - name: total_bytes
        data_type: bigint
        description: '{{ doc("ops_total_bytes") }}'

  - name: ops_table_growth
    description: >-
      One row per table and UTC day on which its size was noted. After 35 days one day a week is kept, and after 180
      one a month.
    columns:
      - name: day
        data_type: date
        description: '{{ doc("ops_day") }}'
      - name: schema_name
        data_type: text
        description: '{{ doc("ops_schema_name") }}'
      - name: table_name
        data_type: text
        description: '{{ doc("ops_table_name") }}'
      - name: total_bytes
        data_type: bigint
        description: '{{ doc("ops_total_bytes") }}'
      - name: estimated_rows
        data_type: bigint
        description: PostgreSQL's count of live rows.

  - name: ops_unused
    description: One row per model's table, or index on one, that nothing but dbt has read for 30 days.
    columns:
      - name: schema_name
        data_type: text
        description: '{{ doc("ops_schema_name") }}'
      - name: table_name
        data_type: text
        description: '{{ doc("ops_table_name") }}'
      - name: index_name
        data_type: text
        description: The index. Null when the whole table is unused.
      - name: unread_since
        data_type: timestamptz
        description: Since when it is known to be unread.
      - name: total_bytes
        data_type: bigint
        description: The disk that dropping it would free.
      - name: build_seconds_30d
        data_type: double precision
        description: The time that the model and its tests took in the last 30 days. Null for an index.
      - name: node_id
        data_type: text
        description: '{{ doc("ops_node_id") }}'
      - name: share_in_dbt
        data_type: double precision
        description: >-
          The share of that time, under a tenth, in which a dbt command was working on it. A read just then can pass for
          dbt's own.
