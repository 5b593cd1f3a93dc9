version: 2

models:
  - name: ops_issues
    description: >-
      One row per spell of failures or warnings of a node, from the first until the node passes or is removed.
    columns:
      - name: issue_id
        description: '{{ doc("ops_issue_id") }}'
      - name: node_id
        description: '{{ doc("ops_node_id") }}'
      - name: node_name
        description: '{{ doc("ops_node_name") }}'
      - name: resource_type
        description: '{{ doc("ops_resource_type") }}'
      - name: state
        description: '{{ doc("ops_state") }}'
      - name: outcome
        description: "`failed` or `warn`, as last seen."
      - name: error_kind
        description: '{{ doc("ops_error_kind") }}'
      - name: message
        description: '{{ doc("ops_message") }}'
      - name: opened_at
        description: '{{ doc("ops_opened_at") }}'
      - name: last_seen_at
        description: '{{ doc("ops_last_seen_at") }}'
      - name: closed_at
        description: '{{ doc("ops_closed_at") }}'
      - name: close_reason
        description: '{{ doc("ops_close_reason") }}'
      - name: occurrences
        description: '{{ doc("ops_occurrences") }}'
      - name: is_recurring
        description: '{{ doc("ops_is_recurring") }}'
      - name: is_flaky
        description: '{{ doc("ops_is_flaky") }}'
      - name: owner
        description: '{{ doc("ops_owner") }}'
      - name: workflow_status
        description: '{{ doc("ops_workflow_status") }}'
      - name: assignee
        description: '{{ doc("ops_assignee") }}'
      - name: note
        description: '{{ doc("ops_note") }}'
      - name: ticket_url
        description: '{{ doc("ops_ticket_url") }}'
      - name: annotated_at
        description: '{{ doc("ops_annotated_at") }}'
      - name: version
        description: '{{ doc("ops_version") }}'

  - name: ops_row_issues
    description: One row per spell of one failing row of a test that has `meta.ops.key`.
    columns:
      - name: issue_id
        description: '{{ doc("ops_issue_id") }}'
      - name: node_id
        description: '{{ doc("ops_node_id") }}'
      - name: node_name
        description: '{{ doc("ops_node_name") }}'
      - name: resource_type
        description: '{{ doc("ops_resource_type") }}'
      - name: row_key
        description: A hash of the row's key, under a secret that readers cannot see.
      - name: state
        description: '{{ doc("ops_state") }}'
      - name: opened_at
        description: '{{ doc("ops_opened_at") }}'
      - name: last_seen_at
        description: '{{ doc("ops_last_seen_at") }}'
      - name: closed_at
        description: '{{ doc("ops_closed_at") }}'
      - name: close_reason
        description: '{{ doc("ops_close_reason") }}'
      - name: occurrences
        description: '{{ doc("ops_occurrences") }}'
      - name: is_recurring
        description: '{{ doc("ops_is_recurring") }}'
      - name: is_flaky
        description: '{{ doc("ops_is_flaky") }}'
      - name: owner
        description: '{{ doc("ops_owner") }}'
      - name: workflow_status
        description: '{{ doc("ops_workflow_status") }}'
      - name: assignee
        description: '{{ doc("ops_assignee") }}'
      - name: note
        description: '{{ doc("ops_note") }}'
      - name: ticket_url
        description: '{{ doc("ops_ticket_url") }}'
      - name: annotated_at
        description: '{{ doc("ops_annotated_at") }}'
      - name: version
        description: '{{ doc("ops_version") }}'
