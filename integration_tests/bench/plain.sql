-- The baseline: the views that one would write first, on plain.results and plain.invocations with their times cast.
-- They are as quick as plain SQL allows: the latest run is found among invocations, and only it is deduplicated.
create view plain.ops_transform_nodes as
select
    results.*,
    invocations.job_id,
    invocations.job_run_id,
    invocations.started_at as invoked_at,
    invocations.completed_at as ended_at,
    coalesce(invocations.job_id || invocations.job_run_id, results.invocation_id) as run_id,
    case
        when results.status in ('success', 'pass') then 'ok'
        when results.status in ('error', 'fail') then 'failed'
        else results.status
    end as outcome
from plain.results as results
left join plain.invocations as invocations on results.invocation_id = invocations.invocation_id;

create view plain.ops_transform_tests as
select
    nodes.outcome,
    nodes.started_at as detected_at,
    nodes.job_id,
    nodes.node_id as test_id,
    tests.name as test_name,
    tests.test_type,
    tests.column_name,
    split_part(tests.attached_node, '.', 3) as model_name
from plain.ops_transform_nodes as nodes
inner join plain.nodes as tests on nodes.node_id = tests.unique_id
where nodes.resource_type = 'test';

create view plain.ops_transform_runs as
select
    job_id,
    min(coalesce(invoked_at, started_at)) as started_at,
    extract(
        epoch from max(coalesce(ended_at, completed_at, started_at)) - min(coalesce(invoked_at, started_at))
    )::float8 as duration_seconds
from plain.ops_transform_nodes
group by run_id, job_id;

create view plain_latest.ops_transform_nodes as
select distinct on (node_id)
    *,
    true as is_latest_run,
    true as is_final_attempt
from plain.ops_transform_nodes
where
    run_id = (
        select job_id || job_run_id from plain.invocations
        order by started_at desc limit 1
    )
order by node_id asc, started_at desc;

create view plain_latest.ops_transform_runs as
select
    job_id,
    job_run_id,
    true as is_latest_run,
    (
        select min(invocations.started_at) from plain.invocations as invocations
        where invocations.job_run_id = nodes.job_run_id
    ) as started_at,
    count(*) filter (where outcome = 'failed' and resource_type = 'model') as failed_models,
    count(*) filter (where outcome = 'failed' and resource_type = 'test') as failed_tests,
    count(*) filter (where outcome = 'warn' and resource_type = 'test') as warned_tests
from plain_latest.ops_transform_nodes as nodes
group by job_id, job_run_id;
