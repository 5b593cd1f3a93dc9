-- One row per platform and account, and one per journal that cannot be read.
{% set ops = warehouse_ops.ops_schema() %}
{% do warehouse_ops.depend_on_journals() %}

select
    platform,
    account_id,
    last_day_loaded,
    last_loaded_at,
    date_part('epoch', now() - last_loaded_at) / 3600 as hours_since_load,
    is_late,
    loads,
    failed_loads,
    last_load_failed,
    missing_days,
    problem
from {{ ops }}.ops__accounts((select pass from {{ ops }}.ops__settings), true)
