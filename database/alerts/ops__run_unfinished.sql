create or replace function ops__run_unfinished() returns setof ops__condition
language sql stable as $$
    select
        'run_unfinished', 'error', name, null, since, name || ' did not finish',
        format('A dbt %s started, and has not finished.', coalesce(command, 'command')), null::int, job_key, owner,
        array(
            select distinct node_key
            from ops__running, unnest(node_keys) as node_key
            where ops__running.job_key = jobs.job_key and overdue_at <= now()),
        null::int, null::timestamptz
    from (
        select job_key, min(started_at) as since, min(command) as command
        from ops__running
        where overdue_at <= now()
        group by job_key
    ) as unfinished
    inner join ops__jobs as jobs using (job_key)
    cross join concat_ws('/', project_name, job_id) as name
    where not ops__is_retired(jobs)
$$;
