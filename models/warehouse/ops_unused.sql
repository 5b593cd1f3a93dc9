-- One row per model's table, or index, that nothing but dbt has read for 30 days.
{% set ops = warehouse_ops.ops_schema() %}

select
    nodes.schema_name,
    nodes.table_name,
    unread.index_name,
    unread.unread_since,
    unread.total_bytes,
    (
        select sum(days.total_seconds)
        from {{ ops }}.ops__nodes as saved
        inner join {{ ops }}.ops__days as days on saved.node_key = days.node_key
        where
            nodes.node_key in (saved.node_key, saved.tested_key) and unread.index_name is null
            and not days.is_month and days.day > (now() at time zone 'UTC')::date - 30
    ) as build_seconds_30d,
    nodes.node_id,
    unread.blind_seconds / date_part('epoch', now() - unread.unread_since) as share_in_dbt
from {{ ops }}.ops__unread((select pass from {{ ops }}.ops__settings)) as unread
inner join {{ ops }}.ops__nodes as nodes on unread.node_key = nodes.node_key
