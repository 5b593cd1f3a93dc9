-- What the warehouse-ops command calls to bring in history.

-- Takes {invocations, manifests, cursor}, and says of each invocation whether something of it was new.
create or replace function ops__import(batch jsonb) returns jsonb
language plpgsql security definer as $$
declare
    invocations constant ops__new_invocation[] := array(
        select ops__reported_invocation(report) from jsonb_array_elements(batch -> 'invocations') as report);
    results constant ops__new_result[] := ops__shape(array(
        select result
        from jsonb_array_elements(batch -> 'invocations') as report, ops__reported_results(report) as result));
    touched int[];
begin
    if ops__is_upgrading() then
        raise 'the upgrade is not finished. Run: dbt run --select package:warehouse_ops'
            using errcode = 'object_not_in_prerequisite_state';
    end if;
    perform ops__lock('60s');
    perform ops__fold_inbox();
    perform ops__note_manifests(batch -> 'manifests');
    touched := ops__ingest(invocations, results);

    insert into ops__cursors (name, value)
    select batch #>> '{cursor, name}', batch #> '{cursor, value}' where batch #>> '{cursor, name}' is not null
    on conflict (name) do update set value = excluded.value;

    return (
        select coalesce(jsonb_agg(is_new order by ordinality), '[]')
        from (
            select
                ordinality,
                invocation_id in (select invocation_id from ops__run_invocations where invocation_key = any(touched))
                    and row_number() over (partition by invocation_id, command order by ordinality) = 1 as is_new
            from unnest(invocations) with ordinality
        ) as answers);
end
$$;

-- A manifest names the project of its invocation. One that was imported under a guess moves to that project.
create or replace function ops__note_manifests(manifests jsonb) returns void
language plpgsql as $$
declare
    misplaced ops__new_invocation[];
begin
    insert into ops__imported_manifests (invocation_id, project_name)
    select invocation_id, project_name
    from jsonb_to_recordset(manifests) as given (invocation_id text, project_name text)
    where octet_length(invocation_id) <= 512
    on conflict do nothing;

    with reopened as (
        update ops__run_invocations as stored set is_described = false
        from jsonb_to_recordset(manifests) as given (invocation_id text, project_name text),
            ops__runs as runs, ops__jobs as jobs
        where stored.invocation_id = given.invocation_id and runs.run_key = stored.run_key
            and jobs.job_key = runs.job_key and jobs.project_name <> given.project_name
            and not is_in_elementary and selection_hash is null
        returning stored.invocation_id, given.project_name, job_id, job_run_id, stored.started_at, stored.completed_at
    )
    select array_agg(jsonb_populate_record(null::ops__new_invocation, to_jsonb(reopened))) into misplaced from reopened;
    if misplaced is not null then
        perform ops__ingest(misplaced, '{}');
    end if;
end
$$;

create or replace function ops__cursor(payload jsonb) returns jsonb
language sql stable security definer as $$
    select value from ops__cursors where name = payload ->> 'name'
$$;

-- After a large intake, so that the first reader does not wait for autovacuum's statistics.
create or replace function ops__analyze(payload jsonb) returns jsonb
language plpgsql security definer as $$
begin
    analyze (skip_locked)
        ops__node_results, ops__run_invocations, ops__runs, ops__jobs, ops__nodes, ops__node_states, ops__edges,
        ops__issues, ops__days;
    return null;
end
$$;

-- `watch` saw dbt end and leave no results. What had started is over, and what never started is a failed run.
create or replace function ops__report_exit(report jsonb) returns jsonb
language plpgsql security definer as $$
declare
    failure constant jsonb := report || jsonb_build_object(
        'invocation_id', report -> 'watch_id',
        'results', jsonb_build_array(
            jsonb_build_object('node_id', format('operation.%s.dbt', report ->> 'project_name'), 'status', 'error')));
    runs int[];
begin
    perform ops__lock('10s');
    perform ops__fold_inbox() where not ops__is_upgrading();
    with ended as (
        update ops__running set overdue_at = now() where watch_id = report ->> 'watch_id' returning invocation_key
    )
    select array_agg(run_key) into runs from ended inner join ops__run_invocations using (invocation_key);

    if runs is not null then
        perform ops__settle_runs(runs);
    elsif report -> 'exit_code' <> '0' and not (report -> 'exit_code' = '1' and exists (
        select from ops__jobs
        inner join ops__runs using (job_key)
        inner join ops__run_invocations as recorded using (run_key)
        where job_hash = ops__job_hash(report ->> 'project_name', ops__variable(report, 'job_id'))
            and outcome in ('failed', 'warn')
            and ops__runs.started_at > (report ->> 'started_at')::timestamptz - ops__longest_run()
            and recorded.started_at >= (report ->> 'started_at')::timestamptz))
    then
        perform ops__receive(
            array[ops__reported_invocation(failure)], array(select ops__reported_results(failure)), '10s');
    end if;
    perform ops__observe(false);
    return null;
end
$$;
