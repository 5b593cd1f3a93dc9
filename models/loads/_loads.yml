version: 2

models:
  - name: ops_loads
    description: >-
      One row per platform and account in the reload journals. A journal that is missing, empty or unreadable
      is one late row with no account.
    columns:
      - name: platform
        description: The journal's `platform`, or its source's name.
      - name: account_id
        description: The account, as text.
      - name: last_day_loaded
        description: The last day of any loaded window.
      - name: last_loaded_at
        description: When the account last loaded.
      - name: hours_since_load
        description: Hours since then.
      - name: is_late
        description: Whether that is longer ago than the journal allows, or never.
      - name: loads
        description: Loads that succeeded.
      - name: failed_loads
        description: Loads that failed.
      - name: last_load_failed
        description: Whether a failure was written after the last success.
      - name: missing_days
        description: Days between the first and last loaded day that no window covers.
      - name: problem
        description: Why the journal cannot be read.

  - name: ops_source_freshness
    description: One row per source table, with its age now.
    columns:
      - name: source_id
        description: dbt's unique ID of the source table.
      - name: schema_name
        description: '{{ doc("ops_schema_name") }}'
      - name: table_name
        description: '{{ doc("ops_table_name") }}'
      - name: owner
        description: '{{ doc("ops_owner") }}'
      - name: status
        description: dbt's status at the last check, or `never checked`, or `no threshold`.
      - name: checked_at
        description: When freshness was last checked.
      - name: max_loaded_at
        description: The newest load that the check saw. Null for an empty table or a check that broke.
      - name: hours_since_load
        description: Hours from then until now.
      - name: warn_after_hours
        description: The source's `warn_after`.
      - name: error_after_hours
        description: The source's `error_after`.
      - name: is_late
        description: Whether the source is past a threshold now, or has one and no known load.
