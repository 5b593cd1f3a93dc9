-- One row per result of the project's own nodes, for reading by node. The run is looked up only if it is used.

select
    results.*,
    coalesce(
        {% call warehouse_ops.lookup() %}
            select invocations.run_id
            from {{ ref('stg_ops__invocations').render() }} as invocations
            where invocations.invocation_id = results.invocation_id
            limit 1
        {% endcall %},
        results.invocation_id
    ) as run_id
from {{ ref('stg_ops__results').render() }} as results
where results.is_project_node
