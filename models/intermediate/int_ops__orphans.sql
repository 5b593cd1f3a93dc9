-- One row per result of the project's own nodes whose invocation was never recorded.

select results.*
from {{ ref('stg_ops__results').render() }} as results
-- Not an anti join, which would read every invocation.
where results.can_be_orphan and results.is_project_node and {% call warehouse_ops.lookup() %}
    select true
    from {{ ref('stg_ops__invocations').render() }} as invocations
    where invocations.invocation_id = results.invocation_id
    limit 1
{% endcall %} is null
