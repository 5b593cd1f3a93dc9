-- One row per change to a node.
{% set ops = warehouse_ops.ops_schema() %}

select
    nodes.node_id,
    changes.changed_at,
    changes.change_kind,
    changes.detail,
    changes.revision,
    nodes.node_name,
    jobs.job_id
from {{ ops }}.ops__changes as changes
left join {{ ops }}.ops__nodes as nodes on changes.node_key = nodes.node_key
left join {{ ops }}.ops__jobs as jobs on changes.job_key = jobs.job_key
