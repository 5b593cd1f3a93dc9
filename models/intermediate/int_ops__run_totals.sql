-- One row per run, from its final attempts. Read it by run_id.

select
    run_id,
    (array['ok', 'skipped', 'unknown', 'warn', 'failed'])[
        max(array_position(array['ok', 'skipped', 'unknown', 'warn', 'failed'], outcome))
    ] as outcome,
    count(*) as nodes,
    count(*) filter (where outcome = 'failed' and resource_type in ('model', 'seed', 'snapshot', 'function'))
        as failed_models,
    count(*) filter (where outcome = 'failed' and resource_type in ('test', 'unit_test')) as failed_tests,
    count(*) filter (where outcome = 'warn' and resource_type in ('test', 'unit_test')) as warned_tests,
    count(*) filter (where outcome = 'skipped') as skipped_nodes,
    max(greatest(started_at, completed_at)) as last_result_at
from (
    select distinct on (run_id, node_id)
        run_id,
        resource_type,
        outcome,
        started_at,
        completed_at
    from {{ ref('int_ops__run_results').render() }}
    order by run_id asc, node_id asc, started_at desc, invocation_id desc
) as final_attempts
group by run_id
