-- One row per result of the project's own nodes whose invocation was never recorded.

select results.*
from {{ ref('stg_ops__results').render() }} as results
-- Not an anti join, which would read every invocation. PostgreSQL looks each ID up once, and remembers it.
left join lateral (
    select true as is_recorded
    from {{ ref('stg_ops__invocations').render() }} as invocations
    where invocations.invocation_id between results.invocation_id and results.invocation_id
    limit 1
) as invocation on true
where results.is_project_node and invocation.is_recorded is not true
