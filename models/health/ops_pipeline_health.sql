-- Always one row.

select
    (
        select count(*) from {{ ref('stg_ops__loads').render() }}
        where is_late
    ) as late_accounts,
    totals.failed_models,
    totals.failed_tests,
    totals.warned_tests,
    totals.skipped_nodes,
    (select coalesce(sum(total_bytes), 0)::bigint from {{ ref('stg_ops__relations').render() }}) as warehouse_bytes,
    latest.run_id as last_run_id,
    totals.outcome as last_run_outcome,
    latest.started_at as last_run_started_at,
    extract(epoch from now() - totals.last_result_at)::double precision / 3600 as hours_since_last_run
from (select 1) as one_row
left join {{ ref('int_ops__latest_run').render() }} as latest on true
left join lateral (
    select runs.*
    from {{ ref('int_ops__run_totals').render() }} as runs
    where runs.run_id = latest.run_id
    limit 1
) as totals on true
