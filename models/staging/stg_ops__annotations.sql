-- One row per annotated issue: its latest version.

select distinct on (issue_id)
    issue_id,
    version,
    workflow_status,
    assignee,
    note,
    ticket_url,
    annotated_at
from {{ warehouse_ops.qualified('ops__annotations') }}
order by issue_id asc, version desc
