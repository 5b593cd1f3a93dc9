-- One row per platform and account, and one per journal that cannot be read.
{% do warehouse_ops.register_journals() %}

with accounts as (
    select
        journals.platform,
        journals.account_id,
        journals.problem,
        min(journals.late_after_hours) as late_after_hours,
        max(journals.last_loaded_at) as last_loaded_at,
        coalesce(sum(journals.loads) filter (where windows.place is null or windows.place = 1), 0)::bigint as loads,
        coalesce(sum(journals.failed_loads) filter (where windows.place is null or windows.place = 1), 0)::bigint
            as failed_loads,
        coalesce(bool_or(journals.last_load_failed), false) as last_load_failed,
        range_agg(windows.days) as days
    from {{ warehouse_ops.qualified('ops__loads') }}() as journals
    left join unnest(journals.days) with ordinality as windows (days, place) on true
    group by journals.platform, journals.account_id, journals.problem
)

select
    platform,
    account_id,
    last_loaded_at,
    late_after_hours,
    loads,
    failed_loads,
    last_load_failed,
    problem,
    upper(days) - 1 as last_day_loaded,
    extract(epoch from now() - last_loaded_at)::double precision / 3600 as hours_since_load,
    coalesce(last_loaded_at < now() - late_after_hours * interval '1 hour', true) as is_late,
    (upper(days) - lower(days) - (select sum(upper(covered) - lower(covered)) from unnest(days) as covered))::integer
        as missing_days
from accounts
