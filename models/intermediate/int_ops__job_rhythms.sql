-- One row per job that has run at least four times, with the longest wait that is normal for it.

-- Each step jumps to the next job in the index. Below, `between` and the order keep the planner on that index:
-- with `=`, it would walk back through every job's invocations to find a quiet one's.
with recursive keys as (
    select min(job_key) as job_key from {{ ref('stg_ops__invocations').render() }}
    union all
    select following.job_key
    from keys
    cross join
        lateral (
            select min(invocations.job_key) as job_key
            from {{ ref('stg_ops__invocations').render() }} as invocations
            where invocations.job_key > keys.job_key
        ) as following
    where following.job_key is not null
),

jobs as (
    select latest.*
    from unnest(array(select keys.job_key from keys)) as listed (job_key)
    cross join lateral (
        select starts.*
        from {{ ref('int_ops__run_starts').render() }} as starts
        where
            starts.job_key between listed.job_key and listed.job_key and (
                select true from {{ ref('int_ops__run_results').render() }} as results
                where results.run_id = starts.run_id
                limit 1
            )
        order by starts.job_key desc, starts.started_at desc
        limit 1
    ) as latest
)

select
    jobs.project_name,
    jobs.job_id,
    jobs.started_at as last_started_at,
    -- The second longest: two weekends are a rhythm, and one outage is not.
    waits.longest[2] as usual_wait,
    jobs.started_at = max(jobs.started_at) over (
        partition by jobs.project_name, jobs.is_freshness and jobs.job_run_id is null
    ) as is_last_to_run
from jobs
cross join
    lateral (
        select array_agg(gaps.wait order by gaps.wait desc) as longest
        from (
            select
                starts.started_at - lag(starts.started_at) over (order by starts.started_at) as wait,
                count(*) over () as runs
            from (
                select last_eight.started_at
                from (
                    select recent.started_at
                    from {{ ref('int_ops__run_starts').render() }} as recent
                    where recent.job_key between jobs.job_key and jobs.job_key and recent.started_at <= jobs.started_at
                    order by recent.job_key desc, recent.started_at desc
                    limit 8
                ) as last_eight
                union
                select min(invocations.started_at)
                from {{ ref('stg_ops__invocations').render() }} as invocations
                where
                    invocations.job_key = jobs.job_key
                    and invocations.started_at between jobs.started_at - interval '16 days' and jobs.started_at
                    and invocations.is_build
                group by invocations.run_id
            ) as starts
        ) as gaps
        -- With no run ID, a few commands in quick succession are the steps of one run, not a rhythm.
        where gaps.wait > case when jobs.job_run_id is null and gaps.runs < 100 then interval '20 minutes' else '0' end
    ) as waits
where cardinality(waits.longest) >= 3
