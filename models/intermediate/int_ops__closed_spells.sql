-- One row per spell of failures that a later run's pass ended.

select
    node_id,
    passed_at,
    min(node_name) as node_name,
    min(resource_type) as resource_type,
    {{ warehouse_ops.expression('issue_id', 'node_id, (array_agg(invocation_id order by started_at))[1]') }}
        as issue_id,
    min(started_at) as opened_at,
    max(started_at) as last_seen_at,
    count(distinct run_id) as occurrences,
    row_number() over (partition by node_id order by passed_at) > 1 as is_recurring,
    (array_agg(outcome order by started_at desc))[1] as outcome,
    (array_agg(error_kind order by started_at desc))[1] as error_kind,
    (array_agg(message order by started_at desc))[1] as message
from {{ ref('int_ops__failures').render() }}
where passed_at is not null and not was_retried
group by node_id, passed_at
