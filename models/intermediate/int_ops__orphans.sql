-- One row per result of the project's own nodes whose invocation was never recorded.

select results.*
from {{ ref('stg_ops__results').render() }} as results
where
    -- The second condition is never true. Expecting no row here, the planner would take a `limit 200` on the views
    -- to need the whole history, and compile the query.
    (results.can_be_orphan or now() is null)
    and results.is_project_node
    -- Not an anti join, which would read every invocation.
    and {% call warehouse_ops.lookup() %}
        select true
        from {{ ref('stg_ops__invocations').render() }} as invocations
        where invocations.invocation_id = results.invocation_id
        limit 1
    {% endcall %} is null
