-- Writes `events` into elementary's tables, in rows as wide as those that it writes for the example project.
create function pg_temp.iso(timestamptz) returns text
language sql return to_char($1, 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"');

create function pg_temp.whole(timestamptz) returns text
language sql return to_char($1, 'YYYY-MM-DD HH24:MI:SS');

insert into
    elementary.dbt_run_results (
        model_execution_id, unique_id, invocation_id, generated_at, created_at, name, message, status, resource_type,
        execution_time, execute_started_at, execute_completed_at, compile_started_at, compile_completed_at,
        rows_affected, full_refresh, compiled_code, failures, thread_id, materialization, adapter_response
    )
select
    invocation_id || '.' || node_id,
    node_id,
    invocation_id,
    pg_temp.whole(started_at + interval '1 second'),
    started_at + interval '1 second',
    split_part(node_id, '.', 3),
    message,
    status,
    resource_type,
    seconds,
    case when status <> 'skipped' then pg_temp.iso(started_at) end,
    case when status <> 'skipped' then pg_temp.iso(started_at + seconds * interval '1 second') end,
    pg_temp.iso(started_at),
    pg_temp.iso(started_at),
    rows_affected,
    false,
    repeat('x', 230),
    0,
    'Thread-1 (worker)',
    resource_type,
    '{"_message": "SELECT 1", "code": "SELECT", "rows_affected": 1}'
from events;

insert into
    elementary.dbt_invocations (
        invocation_id,
        job_id,
        job_run_id,
        project_name,
        run_started_at,
        run_completed_at,
        generated_at,
        created_at,
        command,
        vars
    )
select
    invocation_id,
    'hourly',
    job_run_id,
    'shop',
    pg_temp.whole(invoked_at),
    pg_temp.whole(max(started_at) + interval '8 seconds'),
    pg_temp.whole(max(started_at) + interval '8 seconds'),
    max(started_at),
    'build',
    repeat('x', 280)
from events
where not is_lost
group by invoked_at, invocation_id, job_run_id
order by invoked_at;

insert into
    elementary.elementary_test_results (
        id, test_execution_id, test_unique_id, model_unique_id, invocation_id, detected_at, created_at, test_type,
        test_name, severity, status, failures, test_results_query
    )
select
    model_execution_id,
    model_execution_id,
    unique_id,
    'model.shop.m',
    invocation_id,
    created_at,
    created_at,
    'dbt_test',
    name,
    'ERROR',
    status,
    failures,
    repeat('x', 400)
from elementary.dbt_run_results
where resource_type = 'test';
