version: 2

models:
  - name: int_ops__upstream
    description: >-
      Private. One row per exposure: whether all that it is built on has a recorded build, and the oldest of those.
    columns:
      - {name: exposure_key, data_type: integer}
      - {name: oldest_built_at, data_type: timestamptz}
      - {name: is_known, data_type: boolean}

  - name: int_ops__levels
    description: Private. One row per node that an alert or a running command bears on.
    columns:
      - {name: node_key, data_type: integer}
      - {name: level, data_type: integer}
      - {name: issue_id, data_type: text}
      - {name: title, data_type: text}

  - name: int_ops__issues
    description: "Private. One row per issue: those that are settled, and the conditions as they are now."
    columns:
      - {name: issue_key, data_type: bigint}
      - {name: opened_at, data_type: timestamptz}
      - {name: last_seen_at, data_type: timestamptz}
      - {name: ends_at, data_type: timestamptz}
      - {name: closed_at, data_type: timestamptz}
      - {name: well_at, data_type: timestamptz}
      - {name: failures, data_type: bigint}
      - {name: condition_hash, data_type: bigint}
      - {name: node_key, data_type: integer}
      - {name: job_key, data_type: integer}
      - {name: first_invocation_key, data_type: integer}
      - {name: last_invocation_key, data_type: integer}
      - {name: passed_invocation_key, data_type: integer}
      - {name: occurrences, data_type: integer}
      - {name: skipped_nodes, data_type: integer}
      - {name: is_recurring, data_type: boolean}
      - {name: was_retried, data_type: boolean}
      - {name: issue_id, data_type: text}
      - {name: alert_kind, data_type: text}
      - {name: severity, data_type: text}
      - {name: close_reason, data_type: text}
      - {name: error_kind, data_type: text}
      - {name: message, data_type: text}
      - {name: subject, data_type: text}
      - {name: anchor, data_type: text}
      - {name: title, data_type: text}
      - {name: owner, data_type: text}
      - {name: seat_keys, data_type: "integer[]"}
      - {name: merged_into, data_type: text}
      - {name: state, data_type: text}
