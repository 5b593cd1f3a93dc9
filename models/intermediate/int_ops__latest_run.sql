-- One row, or none: the run that started last, of those with a model, seed, snapshot, function or test.

with recorded as materialized (
    select
        starts.run_id,
        starts.started_at
    from {{ ref('int_ops__run_starts').render() }} as starts
    where (
        select true
        from {{ ref('stg_ops__invocations').render() }} as invocations
        where invocations.run_id = starts.run_id and {% call warehouse_ops.lookup() %}
            select true
            from {{ ref('int_ops__results').render() }} as results
            where
                results.invocation_id = invocations.invocation_id
                and results.is_build_or_test
            limit 1
        {% endcall %}
        limit 1
    )
    order by starts.started_at desc
    fetch first 1 row with ties
),

unrecorded as (
    select
        orphans.invocation_id as run_id,
        (
            select min(least(results.started_at, results.completed_at))
            from {{ ref('int_ops__results').render() }} as results
            where results.invocation_id = orphans.invocation_id
        ) as started_at
    from (
        select invocation_id
        from {{ ref('int_ops__orphans').render() }}
        where
            is_build_or_test
            and started_at between (select coalesce(max(recorded.started_at), '-infinity') from recorded
            ) and (select 'infinity'::timestamptz)
        order by started_at desc
        limit 1
    ) as orphans
)

select
    run_id,
    started_at
from (
    select * from recorded
    union all
    select * from unrecorded
) as candidates
order by started_at desc, run_id asc
limit 1
