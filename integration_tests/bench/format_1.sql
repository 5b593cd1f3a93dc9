-- Writes `events` into the tables of the package's format 1.
delete from ops__invocations;

insert into
    ops__results (
        invocation_id, node_id, status, started_at, completed_at, execution_seconds, rows_affected,
        is_full_refresh, is_duplicate, error_kind, message
    )
select
    invocation_id,
    node_id,
    status,
    started_at,
    started_at + seconds * interval '1 second',
    seconds,
    rows_affected,
    false,
    false,
    case when status in ('error', 'fail', 'warn') then (ops__error(resource_type, status, message))[1] end,
    case when status in ('error', 'fail', 'warn') then (ops__error(resource_type, status, message))[2] end
from events;

insert into ops__invocations (invocation_id, project_name, job_id, job_run_id, started_at, completed_at, is_duplicate)
select
    invocation_id,
    'shop',
    'hourly',
    job_run_id,
    invoked_at,
    max(started_at) + interval '8 seconds',
    false
from events
group by invoked_at, invocation_id, job_run_id
order by invoked_at;
