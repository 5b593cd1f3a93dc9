version: 2

models:
  - name: int_ops__latest_run
    description: >-
      Private. Always one row: the run that started last, of those that did more than check freshness, or 0.
    columns:
      - {name: run_key, data_type: integer}

  - name: int_ops__issues
    description: 'Private. One row per issue: those that are settled, and the conditions as they are now.'
    columns:
      - {name: issue_id, data_type: text}
      - {name: node_key, data_type: integer}
      - {name: job_key, data_type: integer}
      - {name: alert_kind, data_type: text}
      - {name: severity, data_type: text}
      - {name: subject, data_type: text}
      - {name: title, data_type: text}
      - {name: error_kind, data_type: text}
      - {name: message, data_type: text}
      - {name: failures, data_type: bigint}
      - {name: opened_at, data_type: timestamptz}
      - {name: last_seen_at, data_type: timestamptz}
      - {name: closed_at, data_type: timestamptz}
      - {name: state, data_type: text}
      - {name: close_reason, data_type: text}
      - {name: occurrences, data_type: integer}
      - {name: is_recurring, data_type: boolean}
      - {name: last_invocation_key, data_type: integer}
      - {name: merged_into, data_type: text}
      - {name: owner, data_type: text}

  - name: int_ops__upstream
    description: >-
      Private. One row per exposure: whether all that it is built on has a recorded build, and the oldest of those.
    columns:
      - {name: exposure_key, data_type: integer}
      - {name: oldest_built_at, data_type: timestamptz}
      - {name: is_known, data_type: boolean}
