version: 2

models:
  - name: ops_issues
    description: >-
      One row per issue: a spell of one node's failures or warnings, or one occurrence of any other alert.
    columns:
      - name: issue_id
        data_type: text
        description: '{{ doc("ops_issue_id") }}'
      - name: node_id
        data_type: text
        description: '{{ doc("ops_node_id") }}'
      - name: node_name
        data_type: text
        description: '{{ doc("ops_node_name") }}'
      - name: resource_type
        data_type: text
        description: '{{ doc("ops_resource_type") }}'
      - name: state
        data_type: text
        description: '{{ doc("ops_state") }}'
      - name: outcome
        data_type: text
        description: '`failed` for an error and `warn` for a warning, as last seen.'
      - name: error_kind
        data_type: text
        description: '{{ doc("ops_error_kind") }}'
      - name: message
        data_type: text
        description: '{{ doc("ops_message") }}'
      - name: opened_at
        data_type: timestamptz
        description: '{{ doc("ops_opened_at") }}'
      - name: last_seen_at
        data_type: timestamptz
        description: '{{ doc("ops_last_seen_at") }}'
      - name: closed_at
        data_type: timestamptz
        description: '{{ doc("ops_closed_at") }}'
      - name: close_reason
        data_type: text
        description: '`passed`, `retried` (in the run that opened it), `removed`, `accepted` or `merged`.'
      - name: occurrences
        data_type: bigint
        description: '{{ doc("ops_occurrences") }}'
      - name: is_recurring
        data_type: boolean
        description: '{{ doc("ops_is_recurring") }}'
      - name: is_flaky
        data_type: boolean
        description: '{{ doc("ops_is_flaky") }}'
      - name: owner
        data_type: text
        description: '{{ doc("ops_owner") }}'
      - name: workflow_status
        data_type: text
        description: '{{ doc("ops_workflow_status") }}'
      - name: assignee
        data_type: text
        description: '{{ doc("ops_assignee") }}'
      - name: note
        data_type: text
        description: '{{ doc("ops_note") }}'
      - name: ticket_url
        data_type: text
        description: '{{ doc("ops_ticket_url") }}'
      - name: annotated_at
        data_type: timestamptz
        description: '{{ doc("ops_annotated_at") }}'
      - name: version
        data_type: integer
        description: '{{ doc("ops_version") }}'
      - name: alert_kind
        data_type: text
        description: '{{ doc("ops_alert_kind") }}'
      - name: severity
        data_type: text
        description: '{{ doc("ops_alert_severity") }}'
      - name: subject
        data_type: text
        description: '{{ doc("ops_subject") }}'
      - name: title
        data_type: text
        description: '{{ doc("ops_title") }}'
      - name: verdict
        data_type: text
        description: '{{ doc("ops_verdict") }}'
      - name: priority
        data_type: text
        description: '{{ doc("ops_priority") }}'
      - name: snoozed_until
        data_type: timestamptz
        description: '{{ doc("ops_snoozed_until") }}'
      - name: annotated_by
        data_type: text
        description: '{{ doc("ops_annotated_by") }}'
      - name: tags
        data_type: text
        description: '{{ doc("ops_tags") }}'
      - name: project_name
        data_type: text
        description: '{{ doc("ops_project_name") }}'
      - name: job_id
        data_type: text
        description: '{{ doc("ops_job_id") }}'
      - name: last_run_id
        data_type: text
        description: The run in which the node last failed or warned.
      - name: failures
        data_type: bigint
        description: Rows that the test last found.
      - name: is_limit_reached
        data_type: boolean
        description: '{{ doc("ops_is_limit_reached") }}'
      - name: merged_into
        data_type: text
        description: The issue that a backfill joined this one to.

  - name: ops_row_issues
    description: One row per spell of one failing row of a test that has `meta.ops.key`.
    columns:
      - name: issue_id
        data_type: text
        description: '{{ doc("ops_issue_id") }}'
      - name: node_id
        data_type: text
        description: '{{ doc("ops_node_id") }}'
      - name: node_name
        data_type: text
        description: '{{ doc("ops_node_name") }}'
      - name: resource_type
        data_type: text
        description: '{{ doc("ops_resource_type") }}'
      - name: row_key
        data_type: text
        description: A hash of the row's key, under a secret that readers cannot see.
      - name: state
        data_type: text
        description: '{{ doc("ops_state") }}'
      - name: opened_at
        data_type: timestamptz
        description: '{{ doc("ops_opened_at") }}'
      - name: last_seen_at
        data_type: timestamptz
        description: '{{ doc("ops_last_seen_at") }}'
      - name: closed_at
        data_type: timestamptz
        description: '{{ doc("ops_closed_at") }}'
      - name: close_reason
        data_type: text
        description: '`passed`, `retried` or `removed`.'
      - name: occurrences
        data_type: bigint
        description: '{{ doc("ops_occurrences") }}'
      - name: is_recurring
        data_type: boolean
        description: '{{ doc("ops_is_recurring") }}'
      - name: is_flaky
        data_type: boolean
        description: '{{ doc("ops_is_flaky") }}'
      - name: owner
        data_type: text
        description: The value of the test's `meta.ops.owner_column`, else the test's owner.
      - name: workflow_status
        data_type: text
        description: '{{ doc("ops_workflow_status") }}'
      - name: assignee
        data_type: text
        description: '{{ doc("ops_assignee") }}'
      - name: note
        data_type: text
        description: '{{ doc("ops_note") }}'
      - name: ticket_url
        data_type: text
        description: '{{ doc("ops_ticket_url") }}'
      - name: annotated_at
        data_type: timestamptz
        description: '{{ doc("ops_annotated_at") }}'
      - name: version
        data_type: integer
        description: '{{ doc("ops_version") }}'
      - name: verdict
        data_type: text
        description: '{{ doc("ops_verdict") }}'
      - name: priority
        data_type: text
        description: '{{ doc("ops_priority") }}'
      - name: snoozed_until
        data_type: timestamptz
        description: Set by `annotate`.
      - name: annotated_by
        data_type: text
        description: '{{ doc("ops_annotated_by") }}'
      - name: tags
        data_type: text
        description: '{{ doc("ops_tags") }}'
      - name: is_limit_reached
        data_type: boolean
        description: '{{ doc("ops_is_limit_reached") }}'
      - name: test_key
        data_type: integer
        description: Its test in `ops_tracked_tests`. An index serves one key and `state` by `opened_at`.

  - name: ops_tracked_tests
    description: One row per test whose failing rows are, or were, tracked as issues.
    columns:
      - name: test_key
        data_type: integer
        description: Joins to `ops_row_issues`.
      - name: node_id
        data_type: text
        description: '{{ doc("ops_node_id") }}'
      - name: node_name
        data_type: text
        description: '{{ doc("ops_node_name") }}'
      - name: owner
        data_type: text
        description: The owner of each of its rows that names none.
      - name: tags
        data_type: text
        description: '{{ doc("ops_tags") }}'
      - name: priority
        data_type: text
        description: Its `meta.ops.priority`.
      - name: has_row_owners
        data_type: boolean
        description: Whether one of its rows ever named an owner, through `meta.ops.owner_column`.
      - name: last_captured_at
        data_type: timestamptz
        description: When its stored failures were last read.
      - name: is_limit_reached
        data_type: boolean
        description: '{{ doc("ops_is_limit_reached") }}'

  - name: ops_issue_events
    description: One row per thing that happened to an issue or a row issue.
    columns:
      - name: issue_id
        data_type: text
        description: '{{ doc("ops_issue_id") }}'
      - name: event
        data_type: text
        description: '`opened`, `recurred`, `worsened`, `annotated`, `merged` or `archived`.'
      - name: happened_at
        data_type: timestamptz
        description: When.
      - name: actor
        data_type: text
        description: Who annotated.
      - name: detail
        data_type: text
        description: The fields that were set, or why it was archived.
      - name: version
        data_type: integer
        description: The version that an annotation made.
