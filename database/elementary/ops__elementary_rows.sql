-- Queries that turn rows of elementary's tables into what the ingest takes. Columns go by name, since versions differ.

-- A plain cast, for a batch that can be tried again with ops__to_time if one odd row makes it fail.
create or replace function ops__cast_time(value text) returns timestamptz
language sql stable as $$
    select case when value like '2___-__-__%' then value::timestamptz end
$$;

-- `rows` is a from item. Skipped nodes have no times of their own, so they take that of the upload.
create or replace function ops__elementary_query(name text, rows text, to_time text) returns text
language sql immutable as $$
    select format(case name
        when 'dbt_invocations' then $sql$
            select array(
                select row(
                    left(invocation_id, 512), project_name, job_id, job_run_id, job_name, command, dbt_version,
                    substring(git_sha from '^[0-9A-Za-z._-]{1,64}$'),
                    coalesce(%2$s(run_started_at), %3$s), coalesce(%2$s(run_completed_at), %3$s),
                    full_refresh, false, true, null, null, null, null)::ops__new_invocation
                from %1$s
                where invocation_id is not null and coalesce(command, '') not in ('compile', 'generate', 'show')
                    and %4$s)
        $sql$
        when 'dbt_run_results' then $sql$
            select array(
                select row(
                    invocation_id, unique_id, name, status, null,
                    coalesce(%2$s(execute_started_at), %3$s), %2$s(execute_completed_at),
                    execution_time, date_part('epoch', %2$s(compile_completed_at) - %2$s(compile_started_at)),
                    rows_affected, failures, null, materialization, full_refresh, null,
                    case when status not in ('success', 'pass') then message end,
                    -- elementary does not keep the flags. A microbatch model has a sample's filter in every run.
                    strpos(compiled_code, '_dbt_limit_subq_') > 0
                        or strpos(compiled_code, '_dbt_et_filter_subq_') > 0 and materialization <> 'incremental',
                    null
                )::ops__new_result
                from %1$s
                where %4$s)
        $sql$
        when 'dbt_source_freshness_results' then $sql$
            select array(
                select row(
                    invocation_id, unique_id, null, status, null,
                    coalesce(%2$s(execute_started_at), %3$s), %2$s(execute_completed_at),
                    null, null, null, null, ops__to_time(max_loaded_at), null, null, null, error, null, null
                )::ops__new_result
                from %1$s
                where %4$s)
        $sql$
    end,
    rows, to_time,
    format('coalesce(%s(generated_at), created_at at time zone ''UTC'', to_timestamp(0))', to_time),
    'invocation_id not in (table ops__ignored)')
$$;

-- elementary's tables of the catalog, as resources. The package's own catalog of a project knows more, and comes first.
create or replace function ops__elementary_resources(is_summary boolean) returns jsonb
language plpgsql stable as $$
declare
    tables constant text := (
        select string_agg(format(
            'select unique_id::text, generated_at::text, %s as fields from %s as theirs',
            case when is_summary then 'null::jsonb' else 'to_jsonb(theirs)' end, ops__elementary(name)), ' union all ')
        from unnest(ops__elementary_catalog()) as name
        where ops__elementary(name) is not null);
    answer jsonb;
begin
    if tables is not null then
        execute format($sql$
            select jsonb_build_object(
                'project_name', '', 'rows', count(*),
                'fingerprint', count(*) || ' ' || sum(hashtext(concat(unique_id, generated_at))),
                'generated_at', ops__to_time(max(generated_at)),
                'resources', jsonb_agg(ops__elementary_resource(fields)))
            from (%s) as resources
            where split_part(unique_id, '.', 2) <> all($1)
            having count(*) > 0
        $sql$, tables)
        into answer
        using array(
            select package_name from ops__nodes where project_name <> ''
            union values ('elementary'), ('warehouse_ops'));
    end if;
    return answer;
end
$$;

create or replace function ops__elementary_resource(fields jsonb) returns jsonb
language sql stable strict as $$
    select jsonb_build_object(
        'node_id', fields -> 'unique_id', 'name', fields -> 'name', 'path', fields -> 'original_path',
        'database', fields -> 'database_name', 'schema', fields -> 'schema_name',
        'identifier', coalesce(fields -> 'alias', fields -> 'identifier'), 'materialized', fields -> 'materialization',
        'description', fields -> 'description', 'checksum', fields -> 'checksum',
        'owner', coalesce(
            ops__owner(ops__lenient_json(fields ->> 'owner')),
            ops__owner(ops__lenient_json(fields ->> 'meta') -> 'owner'),
            ops__owner(ops__lenient_json(fields ->> 'model_owners')),
            fields ->> 'owner_name', fields ->> 'owner_email'),
        'tags', ops__lenient_json(fields ->> 'tags'), 'depends_on', ops__lenient_json(fields ->> 'depends_on_nodes'),
        'attached_node', fields -> 'parent_model_unique_id', 'test_name', fields -> 'test_original_name',
        'column_name', fields -> 'test_column_name', 'severity', fields -> 'severity', 'url', fields -> 'url',
        'freshness', jsonb_build_object(
            'warn_after', ops__lenient_json(fields ->> 'freshness_warn_after'),
            'error_after', ops__lenient_json(fields ->> 'freshness_error_after')))
$$;

-- Takes in elementary's catalog of other projects. The caller holds the store's lock.
create or replace function ops__sync_elementary_catalog(job int, is_changed boolean) returns void
language plpgsql as $$
declare
    summary constant jsonb := ops__elementary_resources(true);
    -- A deletion leaves no time behind, so it is dated when it is seen.
    as_of constant timestamptz := case
        when (summary -> 'rows')::int < (select count(*) from ops__nodes where project_name = '' and is_listed)
            and summary ->> 'fingerprint' <> (select fingerprint from ops__projects where project_name = '') then now()
        else coalesce(
            (select greatest(max(catalog_at), (summary ->> 'generated_at')::timestamptz)
                from ops__projects where project_name = ''),
            now())
    end;
begin
    if summary is null then
        return;
    elsif is_changed
        or not exists (select from ops__projects where project_name = '' and fingerprint = summary ->> 'fingerprint')
    then
        perform ops__sync_catalog(ops__elementary_resources(false), null, as_of, false);
    end if;
    perform ops__end_lapsed('', job, null, as_of);
    -- elementary uploads its catalog as a command ends, but the command had the change from its start.
    update ops__changes as changes set (changed_at, job_key, revision) = (started_at, run_job_key, invocations.revision)
    from ops__node_states as states
    inner join ops__run_invocations as invocations on invocation_key = last_invocation_key
    where changed_at >= as_of - interval '1 minute' and changes.job_key is null and column_name is null
        and states.node_key = changes.node_key and is_described
        and changed_at between started_at and completed_at;
    -- elementary lists no unit test. One is gone when the job that ran it has built its model without it.
    perform ops__end_nodes(array(
        select test.node_key
        from ops__nodes as test
        inner join ops__node_states as tried using (node_key)
        inner join ops__nodes as model on model.node_id = concat_ws('.', 'model', test.package_name, test.tested_name)
        inner join ops__node_states as built on built.node_key = model.node_key
        inner join ops__run_invocations on invocation_key = built.passed_invocation_key
        where test.resource_type = 'unit_test' and test.project_name is null and test.ended_at is null
            and command = 'build' and built.job_key = tried.job_key and built.passed_at > tried.last_at
            and invocation_key <> tried.last_invocation_key
    ), now());
end
$$;

-- A test that left every catalog before the package came is still named in its results.
create or replace function ops__name_forgotten_tests() returns void
language plpgsql as $$
begin
    if has_table_privilege(ops__elementary('elementary_test_results'), 'select')
        and exists (select from ops__nodes where resource_type = 'test' and test_type is null)
    then
        execute format($sql$
            update ops__nodes set
                test_type = coalesce(test_short_name, 'singular'),
                tested_schema = old.schema_name, tested_name = old.table_name,
                column_name = substring(old.column_name from '^([\w$.]+|"[^"]+")$'), severity = lower(old.severity)
            from (
                select distinct on (test_unique_id) * from %s
                where test_unique_id in (
                    select node_id from ops__nodes where resource_type = 'test' and test_type is null)
                order by test_unique_id, detected_at desc
            ) as old
            where node_id = test_unique_id
        $sql$, ops__elementary('elementary_test_results'));
    end if;
end
$$;
