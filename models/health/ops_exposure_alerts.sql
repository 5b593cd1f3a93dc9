-- One row per exposure and alert that bears on it.
{% set ops = warehouse_ops.ops_schema() %}

select distinct
    nodes.node_id,
    alerts.issue_id
from {{ ops }}.ops__open_issues((select pass from {{ ops }}.ops__settings)) as alerts
cross join unnest(alerts.seat_keys || alerts.stopped_keys) as seats (node_key)
inner join {{ ops }}.ops__exposed as exposed on seats.node_key = exposed.node_key
inner join {{ ops }}.ops__nodes as nodes on exposed.exposure_key = nodes.node_key
where alerts.level > 0
