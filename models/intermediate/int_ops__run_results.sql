-- One row per result of the project's own nodes, for reading by run.
-- Two branches, because a filter on a run_id that came out of an outer join could reach no index.

select
    results.*,
    invocations.run_id,
    invocations.job_id,
    invocations.job_run_id
from {{ ref('stg_ops__invocations').render() }} as invocations
-- Equalities that cannot be hashed: whichever side a filter narrows, the other is read by its index.
inner join {{ ref('stg_ops__results').render() }} as results
    on
        results.invocation_id = any(array[invocations.invocation_id])
        and invocations.invocation_id = any(array[results.invocation_id])
where
    results.is_project_node
    and invocations.is_build
    -- An invocation that elementary uploaded twice counts once.
    {% if warehouse_ops.elementary_tables() %}
        and {% call warehouse_ops.lookup() %} -- noqa: LT02
            select copies.row_id
            from {{ ref('stg_ops__invocations').render() }} as copies
            where copies.invocation_id = results.invocation_id
            limit 1
        {% endcall %} = any(array[invocations.row_id])
    {% endif %} -- noqa: LT02

union all

select
    results.*,
    results.invocation_id as run_id,
    null::text as job_id,
    null::text as job_run_id
from {{ ref('int_ops__orphans').render() }} as results
