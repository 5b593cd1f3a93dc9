-- One row per result, from both histories.
-- There is no CTE, and no branch has a filter of its own: either would keep PostgreSQL from merging this view
-- into the query that uses it, and so from reading both histories in index order.
{{ config(post_hook='{{ warehouse_ops.index_elementary() }}') }}
{% set elementary = warehouse_ops.elementary_tables() %}

select
    invocation_id,
    node_id,
    resource_type,
    status,
    outcome,
    started_at,
    completed_at,
    execution_seconds,
    failures,
    row_id,
    can_be_orphan,
    coalesce(node_name, {{ warehouse_ops.expression('node_name') }}) as node_name,
    {{ warehouse_ops.expression('is_project_node') }} as is_project_node,
    coalesce(resource_type in ('model', 'seed', 'snapshot', 'function', 'test', 'unit_test'), false)
        as is_build_or_test,
    -- dbt reports -1 rows for a view, and 1 for a test.
    case when rows_affected >= 0 and resource_type in ('model', 'seed', 'snapshot') then rows_affected end
        as rows_affected,
    is_full_refresh is true as is_full_refresh,
    case when outcome in ('failed', 'warn') then error_kind end as error_kind,
    case when outcome in ('failed', 'warn') then message end as message,
    -- Indexed with started_at.
    {{ warehouse_ops.expression('node_key', 'node_id') }} as node_key
from (
    select
        *,
        split_part(node_id, '.', 1) as resource_type,
        {{ warehouse_ops.expression('outcome', 'has_error') }} as outcome
    from (
        select
            invocation_id,
            node_id,
            null::text as node_name,
            status,
            started_at,
            completed_at,
            execution_seconds,
            rows_affected,
            failures,
            is_full_refresh,
            error_kind,
            message,
            error_kind is not null as has_error,
            is_duplicate,
            false as can_be_orphan,
            ctid as row_id
        from {{ warehouse_ops.qualified('ops__results') }}

        {% if elementary.dbt_run_results %}
            union all

            select
                {{ warehouse_ops.expression('invocation_id') }} as invocation_id,
                unique_id::text as node_id,
                name::text as node_name,
                status::text,
                {{ warehouse_ops.expression('elementary_time', 'execute_started_at') }} as started_at,
                {{ warehouse_ops.expression('utc_time', 'execute_completed_at') }} as completed_at,
                execution_time::double precision as execution_seconds,
                rows_affected::bigint,
                failures::bigint,
                full_refresh as is_full_refresh,
                ({{ warehouse_ops.qualified('ops__error') }}(split_part(unique_id, '.', 1), status, message))[1]
                    as error_kind,
                ({{ warehouse_ops.qualified('ops__error') }}(split_part(unique_id, '.', 1), status, message))[2]
                    as message,
                {{ warehouse_ops.expression('did_not_compile') }} as has_error,
                false as is_duplicate,
                -- elementary writes the invocation last, in a transaction of its own.
                true as can_be_orphan,
                ctid as row_id
            from {{ elementary.dbt_run_results }}
        {% else %}
            -- Before version 16, PostgreSQL drops a scan under a false condition only when it is part of a union.
            union all

            select
                null::text,
                null::text,
                null::text,
                null::text,
                null::timestamptz,
                null::timestamptz,
                null::float8,
                null::bigint,
                null::bigint,
                null::boolean,
                null::text,
                null::text,
                false,
                false,
                false,
                null::tid
            where false
        {% endif %}
    ) as both_histories
    where not is_duplicate
) as classified
