-- One row per issue: those that are settled, and the conditions as they are now.
{% set ops = warehouse_ops.ops_schema() %}

select stored.* from {{ ops }}.ops__issues as stored
where stored.condition_hash is null or stored.closed_at is not null
union all
select live.* from {{ ops }}.ops__live_issues((select pass from {{ ops }}.ops__settings), true) as live
