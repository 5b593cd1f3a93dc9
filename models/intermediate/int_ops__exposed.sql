-- One row per node that an exposure is built on, and per test of such a node.

with recursive edges as materialized (
    select
        parent_id,
        child_id
    from {{ ref('int_ops__edges').render() }}
    where not is_removed
),

upstream (exposure_id, node_id) as (
    select
        child_id,
        parent_id
    from edges
    where starts_with(child_id, 'exposure.')
    union
    select
        upstream.exposure_id,
        edges.parent_id
    from upstream
    inner join edges on upstream.node_id = edges.child_id
),

with_tests as (
    select
        exposure_id,
        node_id
    from upstream
    union
    select
        upstream.exposure_id,
        edges.child_id
    from upstream
    inner join edges on upstream.node_id = edges.parent_id
    where split_part(edges.child_id, '.', 1) in ('test', 'unit_test')
)

select
    node_id,
    string_agg(split_part(exposure_id, '.', 3), ', ' order by exposure_id) as names
from with_tests
group by node_id
