version: 2

models:
  - name: ops_loads
    description: >-
      One row per platform and account in the reload journals. A journal that is missing, empty or unreadable is one
      late row with no account.
    columns:
      - name: platform
        data_type: text
        description: The journal's `platform`, or its source's name.
      - name: account_id
        data_type: text
        description: The account, as text.
      - name: last_day_loaded
        data_type: date
        description: The last day of any loaded window.
      - name: last_loaded_at
        data_type: timestamptz
        description: When the account last loaded.
      - name: hours_since_load
        data_type: double precision
        description: Hours since then.
      - name: is_late
        data_type: boolean
        description: Whether that is longer ago than the journal allows, or never.
      - name: loads
        data_type: bigint
        description: Loads that succeeded.
      - name: failed_loads
        data_type: bigint
        description: Loads that failed.
      - name: last_load_failed
        data_type: boolean
        description: Whether a failure was written after the last success.
      - name: missing_days
        data_type: integer
        description: Days between the first and last loaded day that no window covers.
      - name: problem
        data_type: text
        description: Why the journal cannot be read.

  - name: ops_source_freshness
    description: One row per source table, with its last check and its age now.
    columns:
      - name: source_id
        data_type: text
        description: dbt's unique ID of the source table.
      - name: schema_name
        data_type: text
        description: '{{ doc("ops_schema_name") }}'
      - name: table_name
        data_type: text
        description: '{{ doc("ops_table_name") }}'
      - name: owner
        data_type: text
        description: '{{ doc("ops_owner") }}'
      - name: status
        data_type: text
        description: dbt's status at the last check, or `never checked`, or `no threshold`.
      - name: checked_at
        data_type: timestamptz
        description: When freshness was last checked.
      - name: max_loaded_at
        data_type: timestamptz
        description: The newest load that the check saw. Null for an empty table or a check that broke.
      - name: hours_since_load
        data_type: double precision
        description: Hours from then until now.
      - name: warn_after_hours
        data_type: double precision
        description: The source's `warn_after`.
      - name: error_after_hours
        data_type: double precision
        description: The source's `error_after`.
      - name: is_late
        data_type: boolean
        description: Whether its last check failed or warned, it was never checked, or a check is overdue.
