-- Always one row.

select
    (select count(*) from {{ ref('stg_ops__loads').render() }} where is_late) as late_accounts,
    runs.failed_models,
    runs.failed_tests,
    runs.warned_tests,
    runs.skipped_nodes,
    (select coalesce(sum(total_bytes), 0)::bigint from {{ ref('stg_ops__relations').render() }}) as warehouse_bytes,
    runs.run_id as last_run_id,
    runs.outcome as last_run_outcome,
    runs.started_at as last_run_started_at,
    extract(epoch from now() - runs.completed_at)::double precision / 3600 as hours_since_last_run
from (select 1) as one_row
left join (
    select *
    from {{ ref('int_ops__runs').render() }}
    where run_id = (select latest.run_id from {{ ref('int_ops__latest_run').render() }} as latest)
    limit 1
) as runs on true
