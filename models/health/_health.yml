version: 2

models:
  - name: ops_pipeline_health
    description: >-
      Always one row: the state of the pipeline at a glance. The columns of the latest run are null when there is
      none.
    columns:
      - name: late_accounts
        data_type: bigint
        description: Rows of `ops_loads` that are late.
      - name: failed_models
        data_type: bigint
        description: '{{ doc("ops_failed_models") }}'
      - name: failed_tests
        data_type: bigint
        description: '{{ doc("ops_failed_tests") }}'
      - name: warned_tests
        data_type: bigint
        description: '{{ doc("ops_warned_tests") }}'
      - name: skipped_nodes
        data_type: bigint
        description: '{{ doc("ops_skipped_nodes") }}'
      - name: warehouse_bytes
        data_type: bigint
        description: Size of all tables and materialized views, with their indexes.
      - name: last_run_id
        data_type: text
        description: The latest run.
      - name: last_run_outcome
        data_type: text
        description: Its worst outcome.
      - name: last_run_started_at
        data_type: timestamptz
        description: When it started.
      - name: hours_since_last_run
        data_type: double precision
        description: Hours since it ended.
      - name: status
        data_type: text
        description: '{{ doc("ops_health") }}'
      - name: error_alerts
        data_type: bigint
        description: Rows of `ops_alerts` that are errors.
      - name: warn_alerts
        data_type: bigint
        description: Rows of `ops_alerts` that are warnings.
      - name: snoozed_alerts
        data_type: bigint
        description: Open issues that are snoozed.
      - name: checked_at
        data_type: timestamptz
        description: 'When this row was worked out: now.'

  - name: ops_alerts
    description: One row per thing that needs a person now. Empty when all is well.
    columns:
      - name: alert_kind
        data_type: text
        description: '{{ doc("ops_alert_kind") }}'
      - name: severity
        data_type: text
        description: '{{ doc("ops_alert_severity") }}'
      - name: subject
        data_type: text
        description: '{{ doc("ops_subject") }}'
      - name: owner
        data_type: text
        description: '{{ doc("ops_owner") }}'
      - name: since
        data_type: timestamptz
        description: When it began, or else when a writer first saw it.
      - name: summary
        data_type: text
        description: What is wrong, in the package's own words.
      - name: skipped_nodes
        data_type: bigint
        description: >-
          Nodes that dbt skipped for it when it last failed. For `model_not_rebuilt`, the nodes that wait below it.
      - name: affected_exposures
        data_type: text
        description: Names of the exposures downstream, joined by commas.
      - name: issue_id
        data_type: text
        description: '{{ doc("ops_issue_id") }}'
      - name: title
        data_type: text
        description: '{{ doc("ops_title") }}'
      - name: assignee
        data_type: text
        description: '{{ doc("ops_assignee") }}'
      - name: workflow_status
        data_type: text
        description: '{{ doc("ops_workflow_status") }}'
      - name: ticket_url
        data_type: text
        description: '{{ doc("ops_ticket_url") }}'
      - name: priority
        data_type: text
        description: '{{ doc("ops_priority") }}'
      - name: node_id
        data_type: text
        description: '{{ doc("ops_node_id") }}'
      - name: project_name
        data_type: text
        description: '{{ doc("ops_project_name") }}'
      - name: job_id
        data_type: text
        description: '{{ doc("ops_job_id") }}'
      - name: tags
        data_type: text
        description: '{{ doc("ops_tags") }}'
      - name: latest_change
        data_type: text
        description: The latest change to the node, or above it, since it was last well.
      - name: root_issue_id
        data_type: text
        description: The alert at the top of those above it in the graph, or its own `issue_id`.

  - name: ops_exposures
    description: 'One row per exposure: whether it can be trusted, and if not, why.'
    columns:
      - name: node_id
        data_type: text
        description: '{{ doc("ops_node_id") }}'
      - name: node_name
        data_type: text
        description: '{{ doc("ops_node_name") }}'
      - name: owner
        data_type: text
        description: '{{ doc("ops_owner") }}'
      - name: url
        data_type: text
        description: The exposure's URL.
      - name: status
        data_type: text
        description: '{{ doc("ops_health") }}'
      - name: reason
        data_type: text
        description: '{{ doc("ops_reason") }}'
      - name: oldest_upstream_built_at
        data_type: timestamptz
        description: The oldest last build of the models, seeds and snapshots that it is built on.
      - name: reason_issue_id
        data_type: text
        description: '{{ doc("ops_reason_issue_id") }}'
      - name: description
        data_type: text
        description: Its description.

  - name: ops_exposure_alerts
    description: One row per exposure and open issue that bears on it, snoozed errors included.
    columns:
      - name: node_id
        data_type: text
        description: '{{ doc("ops_node_id") }}'
      - name: issue_id
        data_type: text
        description: '{{ doc("ops_issue_id") }}'

  - name: ops_jobs
    description: One row per project and job. Runs with no `job_id` are one job.
    columns:
      - name: project_name
        data_type: text
        description: '{{ doc("ops_project_name") }}'
      - name: job_id
        data_type: text
        description: '{{ doc("ops_job_id") }}'
      - name: status
        data_type: text
        description: >-
          `error`, `warn`, `running`, `unknown` or `ok`: the worst of its own alerts, those of the nodes that it
          runs, and what feeds them.
      - name: last_run_id
        data_type: text
        description: Its latest run, finished or not.
      - name: last_outcome
        data_type: text
        description: That run's outcome.
      - name: last_started_at
        data_type: timestamptz
        description: When that run started.
      - name: next_due_at
        data_type: timestamptz
        description: Its next deadline. With none declared, when its usual wait is over.
      - name: on_time_rate
        data_type: double precision
        description: >-
          The share of the last 30 days' deadlines that it met, counting those for which it never ran. Null with no
          deadline.
      - name: job_name
        data_type: text
        description: Its name in dbt Cloud or elementary.
      - name: owner
        data_type: text
        description: From the var `ops_jobs`.
      - name: last_succeeded_at
        data_type: timestamptz
        description: When its last run ended in which nothing failed or was skipped.
      - name: due
        data_type: text
        description: Its deadline, as a cron expression.
      - name: timezone
        data_type: text
        description: The zone of that expression.

  - name: ops_owners
    description: >-
      One row per owner, and one with no owner for the issues that have none. An issue with several owners counts
      for each.
    columns:
      - name: owner
        data_type: text
        description: One owner.
      - name: active
        data_type: bigint
        description: Active issues.
      - name: new
        data_type: bigint
        description: Those of them with no `workflow_status`.
      - name: opened
        data_type: bigint
        description: Issues that opened for the first time in the last 24 hours.
      - name: recurred
        data_type: bigint
        description: Issues that came back in the last 24 hours.
      - name: archived
        data_type: bigint
        description: Issues that were archived in the last 24 hours.
