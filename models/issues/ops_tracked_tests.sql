-- One row per test whose failing rows are, or were, tracked as issues.
{% set ops = warehouse_ops.ops_schema() %}

select
    tests.node_key as test_key,
    nodes.node_id,
    nodes.node_name,
    nodes.owner,
    nodes.tags,
    nodes.priority,
    tests.has_row_owners,
    tests.last_seen_at as last_captured_at,
    tests.is_limit_reached
from {{ ops }}.ops__row_tests as tests
left join {{ ops }}.ops__nodes as nodes on tests.node_key = nodes.node_key
