-- One row per thing that needs a person now.
{% set ops = warehouse_ops.ops_schema() %}

with alerts as (
    select
        (found.alert).*,
        found.root_issue_id,
        found.exposures,
        found.latest_change
    from {{ ops }}.ops__alerts((select pass from {{ ops }}.ops__settings)) as found
)

select
    alerts.alert_kind,
    alerts.severity,
    alerts.subject,
    alerts.owner,
    alerts.since,
    concat_ws(' ', alerts.message, 'Nodes skipped: ' || nullif(alerts.skipped_nodes, 0) || '.', alerts.latest_change)
        as summary,
    alerts.skipped_nodes::bigint as skipped_nodes,
    alerts.exposures as affected_exposures,
    alerts.issue_id,
    alerts.title,
    notes.assignee,
    notes.workflow_status,
    notes.ticket_url,
    coalesce(notes.priority, nodes.priority) as priority,
    nodes.node_id,
    coalesce(jobs.project_name, nodes.package_name) as project_name,
    jobs.job_id,
    nodes.tags,
    alerts.latest_change,
    alerts.root_issue_id
from alerts
left join {{ ops }}.ops__notes as notes on alerts.issue_id = notes.issue_id
left join {{ ops }}.ops__nodes as nodes on alerts.node_key = nodes.node_key
left join {{ ops }}.ops__node_states as states on alerts.node_key = states.node_key
left join {{ ops }}.ops__jobs as jobs on coalesce(alerts.job_key, states.job_key) = jobs.job_key
