-- One row per run. What follows its start is looked up per run, and only for the columns that a query uses.

with runs as (
    select
        starts.run_id,
        starts.project_name,
        starts.job_id,
        starts.job_run_id,
        starts.started_at,
        (
            select max(invocations.completed_at)
            from {{ ref('stg_ops__invocations').render() }} as invocations
            where invocations.run_hash = hashtext(starts.run_id) and invocations.run_id is not distinct from starts.run_id and invocations.is_build
        ) as completed_at,
        (
            select count(distinct invocations.invocation_id)
            from {{ ref('stg_ops__invocations').render() }} as invocations
            where invocations.run_id = starts.run_id and invocations.is_build
        ) as invocations
    from {{ ref('int_ops__run_starts').render() }} as starts
    where (
        select true
        from {{ ref('stg_ops__invocations').render() }} as invocations
        where invocations.run_id = starts.run_id and (
            select true
            from {{ ref('int_ops__results').render() }} as results
            where results.invocation_id = invocations.invocation_id
            limit 1
        )
        limit 1
    )

    union all

    select
        orphans.invocation_id as run_id,
        null as project_name,
        null as job_id,
        null as job_run_id,
        orphans.started_at,
        (
            select max(greatest(results.started_at, results.completed_at))
            from {{ ref('int_ops__results').render() }} as results
            where results.invocation_id = orphans.invocation_id
        ) as completed_at,
        1 as invocations
    from {{ ref('int_ops__orphans').render() }} as orphans
    where (
        select true
        from {{ ref('int_ops__results').render() }} as earlier
        where
            earlier.invocation_id = orphans.invocation_id
            and (earlier.started_at, earlier.row_id) < (orphans.started_at, orphans.row_id)
        limit 1
    ) is null
)

select
    runs.*,
    counts.*
from runs
left join lateral (
    select
        (array['ok', 'skipped', 'unknown', 'warn', 'failed'])[
            max(array_position(array['ok', 'skipped', 'unknown', 'warn', 'failed'], finals.outcome))
        ] as outcome,
        count(*) as nodes,
        count(*) filter (where finals.outcome = 'failed' and finals.resource_type in ('model', 'seed', 'snapshot')) as failed_models,
        count(*) filter (where finals.outcome = 'failed' and finals.resource_type in ('test', 'unit_test')) as failed_tests,
        count(*) filter (where finals.outcome = 'warn' and finals.resource_type in ('test', 'unit_test')) as warned_tests,
        count(*) filter (where finals.outcome = 'skipped') as skipped_nodes
    from (
        select distinct on (results.node_id collate "C")
            results.resource_type,
            results.outcome
        from {{ ref('int_ops__run_results').render() }} as results
        where results.run_id = runs.run_id
        order by results.node_id collate "C" asc, results.started_at desc, results.invocation_id desc
    ) as finals
) as counts on true
