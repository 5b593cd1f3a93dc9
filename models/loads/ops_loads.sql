-- One row per platform and account, and one per journal that cannot be read.

select
    platform,
    account_id,
    last_day_loaded,
    last_loaded_at,
    hours_since_load,
    is_late,
    loads,
    failed_loads,
    last_load_failed,
    missing_days,
    problem
from {{ ref('stg_ops__loads').render() }}
