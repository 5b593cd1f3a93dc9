{# What the hooks note about an invocation besides its results: whose history it is, and whether it finished. #}
{% macro define_tasks() %}

-- A naming macro can give every target the same schema, where a developer's pass would close production's issue.
-- A project's history belongs to the first target schema that records it, until a target named prod... does.
create or replace function ops__claim_history(invocation jsonb) returns jsonb
language plpgsql set search_path from current as $fn$
declare
    name constant text := 'target of ' || (invocation ->> 'project_name');
    owner constant jsonb := (select value from ops__state where key = name);
    target constant jsonb := invocation -> 'target';
begin
    if owner is null or (target ->> 1 ilike 'prod%' and owner ->> 1 not ilike 'prod%') then
        perform ops__remember(name, target);
    elsif owner -> 0 <> target -> 0 then
        raise 'schema % holds the history of target schema %', current_schema, owner ->> 0 using errcode = 'OPS02';
    end if;
    return null;
end
$fn$;

-- A killed dbt records nothing, so its start is marked, and the mark goes when the same task next finishes.
-- Returns whether elementary will be able to record.
create or replace function ops__mark_task(invocation jsonb) returns jsonb
language plpgsql set search_path from current as $fn$
declare
    started constant timestamptz := invocation ->> 'started_at';
    finished constant timestamptz := case when invocation ? 'is_finished' then invocation ->> 'completed_at' end;
begin
    perform ops__claim_history(invocation);
    insert into ops__tasks as task (task_id, project_name, job_id, command, last_started_at, unfinished_since, finished_at, longest_seconds)
    values (
        md5(jsonb_build_array(invocation -> 'project_name', invocation -> 'job_id', invocation -> 'command', invocation -> 'selection')::text),
        invocation ->> 'project_name', invocation ->> 'job_id', invocation ->> 'command',
        started, case when finished is null then started end, finished, extract(epoch from finished - started))
    on conflict (task_id) do update set
        last_started_at = greatest(task.last_started_at, started),
        unfinished_since = case when finished is null then coalesce(task.unfinished_since, started) end,
        finished_at = coalesce(finished, task.finished_at),
        longest_seconds = greatest(excluded.longest_seconds, task.longest_seconds * 0.99);

    delete from ops__tasks where task_id in (
        select task_id from ops__tasks
        where finished is not null and unfinished_since is null and finished_at < now() - interval '60 days'
        for update skip locked);
    return to_jsonb(has_database_privilege(current_database(), 'temporary'));
end
$fn$;

{% endmacro %}
