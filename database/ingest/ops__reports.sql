-- The hook and the importer report an invocation in the same JSON. These read it.

-- The job_id, job_run_id or revision: as given outright, or from the first of its variables that is set.
create or replace function ops__variable(report jsonb, name text) returns text
language sql stable as $$
    select coalesce(nullif(report ->> name, ''), (
        select report -> 'env' ->> variable
        from jsonb_array_elements_text(ops__variables() -> name) with ordinality as listed (variable, place)
        where report -> 'env' ->> variable <> ''
        order by place
        limit 1))
$$;

create or replace function ops__revision(report jsonb) returns text
language sql stable as $$
    select substring(ops__variable(report, 'revision') from '^[0-9A-Za-z._-]{1,64}$')
$$;

-- The same job can see other nodes with other vars. Only their names count, so that a date among them does not.
create or replace function ops__vars_hash(report jsonb) returns int
language sql immutable as $$
    select hashtext(string_agg(name, ' ' order by name))
    from jsonb_array_elements_text(nullif(report -> 'var_names', 'null')) as name
    where name not in ('job_id', 'job_run_id')
$$;

create or replace function ops__reported_invocation(report jsonb) returns ops__new_invocation
language plpgsql stable as $$
declare
    invocation ops__new_invocation := jsonb_populate_record(null::ops__new_invocation, report - 'results');
begin
    if coalesce(octet_length(invocation.invocation_id), 0) not between 1 and 512
        or isfinite(invocation.started_at) is not true
    then
        perform ops__refuse('an invocation needs a start, and an ID of 1 to 512 bytes');
    end if;
    invocation.job_id := ops__variable(report, 'job_id');
    invocation.job_run_id := ops__variable(report, 'job_run_id');
    invocation.revision := ops__revision(report);
    invocation.vars_hash := ops__vars_hash(report);
    return invocation;
end
$$;

create or replace function ops__reported_results(report jsonb) returns setof ops__new_result
language sql stable as $$
    select
        report ->> 'invocation_id', node_id, null, status,
        -- dbt 2.0 gives a model that built the status warn.
        case when report ->> 'dbt_version' like '2.%' and node_id ~ '^(model|seed|snapshot)[.]' then 'ok' end,
        coalesce(started_at, (report ->> 'completed_at')::timestamptz),
        completed_at, execution_seconds, compile_seconds, rows_affected, failures, max_loaded_at, materialization,
        (report ->> 'is_full_refresh')::boolean, null, message, is_cut, batches
    from jsonb_to_recordset(report -> 'results') as result (
        node_id text, status text, started_at timestamptz, completed_at timestamptz, execution_seconds float8,
        compile_seconds real, rows_affected bigint, failures bigint, max_loaded_at timestamptz, materialization text,
        message text, is_cut boolean, batches jsonb)
$$;
