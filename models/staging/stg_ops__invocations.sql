-- One row per invocation, from both histories, with the run that it belongs to.
{% set elementary = warehouse_ops.elementary_tables() %}

select
    invocation_id,
    project_name,
    job_id,
    job_run_id,
    started_at,
    completed_at,
    is_build,
    is_freshness,
    row_id,
    {{ warehouse_ops.expression('run_id') }} as run_id,
    -- Indexed with completed_at, and with started_at.
    hashtextextended({{ warehouse_ops.expression('run_id') }}, 0) as run_key,
    {{ warehouse_ops.expression('job_key', 'is_freshness') }} as job_key
from (
    select
        invocation_id,
        project_name,
        job_id,
        job_run_id,
        started_at,
        completed_at,
        true as is_build,
        is_freshness,
        is_duplicate,
        ctid as row_id
    from {{ warehouse_ops.qualified('ops__invocations') }}

    {% if elementary.dbt_invocations %}
        union all

        select
            {{ warehouse_ops.expression('invocation_id') }} as invocation_id,
            project_name::text,
            job_id::text,
            job_run_id::text,
            {{ warehouse_ops.expression('elementary_time', 'run_started_at') }} as started_at,
            {{ warehouse_ops.expression('elementary_time', 'run_completed_at') }} as completed_at,
            coalesce(command not in ('compile', 'generate', 'show'), true) as is_build,
            coalesce(command::text = 'freshness', false) as is_freshness,
            false as is_duplicate,
            ctid as row_id
        from {{ elementary.dbt_invocations }}
    {% endif %}
) as both_histories
where not is_duplicate
