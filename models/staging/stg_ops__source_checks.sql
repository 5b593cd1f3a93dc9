-- One row per freshness check of a source table, from both histories.
{% set elementary = warehouse_ops.elementary_tables() %}

select
    node_id as source_id,
    status,
    started_at as checked_at,
    {{ warehouse_ops.expression('node_key', 'node_id') }} as node_key,
    -- dbt dates an empty table to the year 1.
    case when max_loaded_at > '0100-01-01 00:00+00' then max_loaded_at end as max_loaded_at
from (
    select
        node_id,
        status,
        started_at,
        max_loaded_at,
        is_duplicate
    from {{ warehouse_ops.qualified('ops__results') }}

    {% if elementary.dbt_source_freshness_results %}
        union all

        select
            unique_id::text as node_id,
            status::text,
            {{ warehouse_ops.expression('elementary_time', 'execute_started_at') }} as started_at,
            {{ warehouse_ops.qualified('ops__to_time') }}(max_loaded_at) as max_loaded_at,
            false as is_duplicate
        from {{ elementary.dbt_source_freshness_results }}
    {% endif %}
) as both_histories
where not is_duplicate
