-- The history that the table `workload` asks for, as the view `events`: one row per result, in the order of writing.
-- Nodes fail in spells of six runs, a retry fixes one failure in 2,000, one test has warned all along, and one
-- invocation in 1,000 has lost its row in elementary. Everything derives from a hash of the node and the run's age,
-- so a short history is the recent part of a long one.
create temporary table nodes as
select
    node_id,
    coalesce(tested_node_id, node_id) as model_id,
    split_part(node_id, '.', 1) as resource_type,
    dense_rank() over (order by coalesce(tested_node_id, node_id)) as model,
    row_number() over (partition by coalesce(tested_node_id, node_id) order by node_id) - 1 as place
from (select
    unique_id as node_id,
    attached_node as tested_node_id
from plain.nodes) as listed;

create temporary view events as
select
    nodes.node_id,
    nodes.model_id,
    nodes.resource_type,
    attempt.status,
    task.invocation_id,
    task.started_at as invoked_at,
    abs(hashtext(task.invocation_id)::bigint) % 1000 = 0 and runs.age > 1 as is_lost,
    'scheduled__' || to_char(runs.started_at, 'YYYY-MM-DD"T"HH24:MI:SS"+00:00"') as job_run_id,
    runs.started_at
    + (nodes.model * workload.spacing + tries.try * 1500 + 3 + nodes.place * 0.31) * interval '1 second' as started_at,
    case
        when attempt.status = 'skipped' then 0 else
            0.2 + dice.run % 100 / 1000.0 + nodes.model % 7 * (nodes.place = 0)::int
    end as seconds,
    case when nodes.resource_type = 'model' then 1000 + dice.run % 50 else 1 end as rows_affected,
    case when attempt.status = 'error' then E'Database Error in model m (models/m.sql)\n  division by zero' end
        as message
from workload
cross join
    lateral (
        select
            age,
            date_trunc('hour', workload.ends_at) - age * workload.hours_apart * interval '1 hour' as started_at
        from generate_series(workload.run_count, 1, -1) as age
    ) as runs
cross join
    lateral (
        select listed.* from nodes as listed
        where runs.age > 0
        order by listed.model, listed.place
    ) as nodes
cross join
    lateral (
        select
            abs(hashtext(nodes.node_id || runs.age)::bigint) as run,
            abs(hashtext(nodes.node_id || (runs.age + nodes.model) / 6)::bigint) % 250 = 0 as is_failing,
            abs(hashtext(nodes.model_id || (runs.age + nodes.model) / 6)::bigint) % 250 = 0 as has_failing_model
        limit 1
    ) as dice
cross join generate_series(0, (dice.run % 2000 = 0 and not dice.has_failing_model)::int) as tries (try)
cross join
    lateral (
        select case
            when nodes.place > 0 and dice.has_failing_model then 'skipped'
            when
                dice.is_failing or (dice.run % 2000 = 0 and tries.try = 0)
                then case when nodes.place = 0 then 'error' else 'fail' end
            when (nodes.model, nodes.place) = (1, 1) then 'warn'
            when nodes.place = 0 then 'success'
            else 'pass'
        end as status
    ) as attempt
cross join lateral (
    select
        md5(concat_ws(' ', runs.age, tries.try, nodes.model * workload.per_model::int))::uuid::text as invocation_id,
        runs.started_at
        + (nodes.model * workload.spacing * workload.per_model::int + tries.try * 1500)
        * interval '1 second' as started_at
    limit 1
) as task;
