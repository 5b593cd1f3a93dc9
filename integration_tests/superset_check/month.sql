-- Stretches the scenario's three nights, which took a minute, into a month of a busier warehouse.

create temporary table usual (node_id, seconds) as values
('model.shop.orders', 140), ('model.shop.customers', 65), ('model.shop.daily_revenue', 32),
('model.shop.return_on_ads', 21), ('model.shop.ad_spend', 14), ('model.shop.monthly_revenue', 9);

select setseed(0.5);

-- Each played invocation moves to its night. Night 1 passed, so it also stands for every night before it, and
-- its finance models for an intraday job.
create temporary table schedule as
select
    invocation_id as played_id,
    job_id,
    started_at - (3 - right(job_run_id, 1)::int) * interval '1 day' - interval '1 hour'
    + rank() over (partition by job_run_id order by started_at) * interval '4 minutes' as started_at,
    invocation_id,
    job_run_id
from ops__invocations
where job_id = 'nightly';

insert into schedule
with earlier as (
    select
        'nightly' as job_id,
        n,
        n * interval '1 day' as shift
    from generate_series(-27, -1) as n
    union all
    select
        'intraday' as job_id,
        n,
        n * interval '1 hour' as shift
    from generate_series(4 - 27 * 24, 44, 8) as n
)

select
    schedule.played_id,
    earlier.job_id,
    schedule.started_at + earlier.shift as started_at,
    earlier.job_id || earlier.n as invocation_id,
    earlier.job_id || earlier.n as job_run_id
from schedule
cross join earlier
where schedule.job_run_id = 'night-1';

create temporary table month as
select
    schedule.invocation_id,
    schedule.job_id,
    schedule.job_run_id,
    schedule.started_at,
    results.node_id,
    results.status,
    results.failures,
    results.max_loaded_at,
    results.error_kind,
    results.message,
    case
        when results.status = 'skipped' then 0
        when results.status = 'error' then 1
        -- Last night, customers lost an index.
        when results.node_id = 'model.shop.customers' and schedule.job_run_id = 'night-3' then 212
        else coalesce(usual.seconds, 2) * (0.85 + 0.3 * random())
    end as seconds
from schedule
inner join ops__results as results on schedule.played_id = results.invocation_id
left join usual on results.node_id = usual.node_id
where schedule.job_id = 'nightly' or results.node_id in ('model.shop.orders', 'model.shop.daily_revenue');

update month set status = 'error', error_kind = failures.error[1], message = failures.error[2]
from (
    values
    ('intraday-212', ops__error('model', 'error', e'Database Error\n  deadlock detected')),
    (
        'intraday-404',
        ops__error('model', 'error', e'Database Error\n  canceling statement due to statement timeout')
    )
) as failures (invocation_id, error)
where month.invocation_id = failures.invocation_id and month.node_id = 'model.shop.daily_revenue';

update month set status = 'fail', failures = 3
where invocation_id in ('nightly-9', 'nightly-10') and node_id like 'test.shop.unique_customers%';

truncate ops__results, ops__invocations;

insert into ops__results (
    invocation_id, node_id, status, failures, max_loaded_at, error_kind, message,
    execution_seconds, is_full_refresh, is_duplicate, started_at, completed_at
)
select
    invocation_id,
    node_id,
    status,
    failures,
    max_loaded_at,
    error_kind,
    message,
    seconds,
    false as is_full_refresh,
    false as is_duplicate,
    started_at + (sum(seconds) over so_far - seconds) * interval '1 second' as started_at,
    started_at + sum(seconds) over so_far * interval '1 second' as completed_at
from month
window so_far as (partition by invocation_id order by node_id);

insert into ops__invocations (
    invocation_id, job_id, job_run_id, started_at, project_name, is_duplicate, completed_at
)
select
    invocation_id,
    job_id,
    job_run_id,
    started_at,
    'shop' as project_name,
    false as is_duplicate,
    started_at + sum(seconds) * interval '1 second' as completed_at
from month
group by invocation_id, job_id, job_run_id, started_at;
