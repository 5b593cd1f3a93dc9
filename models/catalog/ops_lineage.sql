-- One row per edge of the project's graph.

select
    parent_id,
    child_id
from {{ ref('int_ops__edges').render() }}
where not is_removed
