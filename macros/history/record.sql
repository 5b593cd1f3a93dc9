{# What identifies this invocation, its run and its task. The job variables are those that elementary reads. #}
{% macro this_invocation() %}
    {% set invocation = {
        'invocation_id': invocation_id,
        'project_name': project_name,
        'target': [target.schema, target.name],
        'command': flags.WHICH,
        'selection': local_md5([invocation_args_dict.get('select'), invocation_args_dict.get('exclude'),
            invocation_args_dict.get('selector')] | string),
        'started_at': run_started_at | string,
        'completed_at': modules.datetime.datetime.now(modules.pytz.utc) | string,
        'is_full_refresh': flags.FULL_REFRESH is true,
    } %}
    {% for name, variables in [
        ('job_id', ['JOB_ID', 'DBT_JOB_ID', 'DBT_CLOUD_JOB_ID']),
        ('job_run_id', ['JOB_RUN_ID', 'DBT_JOB_RUN_ID', 'DBT_CLOUD_RUN_ID', 'GITHUB_RUN_ID']),
    ] %}
        {% for variable in variables if name not in invocation %}
            {% set value = var(name, none) or env_var(variable, '') %}
            {% do invocation.update({name: value | string} if value else {}) %}
        {% endfor %}
    {% endfor %}
    {% do return(invocation) %}
{% endmacro %}


{# dbt's results, as ops__record takes them. Below its second line of text, an error is SQL and data. #}
{% macro result_rows(results) %}
    {% set rows = [] %}
    {% for result in results %}
        {% set timing = result.timing[-1] if result.timing and result.timing[-1].name == 'execute' %}
        {% set message = result.message if result.status in ('error', 'runtime error', 'skipped') %}
        {% do rows.append({
            'node_id': result.node.unique_id,
            'status': result.status,
            'started_at': timing.started_at | string if timing and timing.started_at else none,
            'completed_at': timing.completed_at | string if timing and timing.completed_at else none,
            'execution_seconds': result.execution_time,
            'rows_affected': (result.adapter_response or {})['rows_affected'] | default(none),
            'failures': result.failures | default(none),
            'max_loaded_at': result.max_loaded_at | string if flags.WHICH == 'freshness' and result.max_loaded_at else none,
            'message': (message[:2000].split('\n') | map('trim') | select | list)[:2] | join('\n')
                ~ ('\n\nCONTEXT:' if 'CONTEXT:' in message else '') if message else none,
        }) %}
    {% endfor %}

    {# When a failed on-run-start hook makes dbt skip every node, it passes on no result, not even the hook's. #}
    {% for id in selected_resources if not results and id in graph['nodes'] and graph['nodes'][id]['config']['materialized'] != 'ephemeral' %}
        {% if loop.first %}
            {% do rows.append({'node_id': 'operation.' ~ project_name ~ '.on-run-start', 'status': 'error'}) %}
        {% endif %}
        {% do rows.append({'node_id': id, 'status': 'skipped'}) %}
    {% endfor %}
    {% do return(rows) %}
{% endmacro %}


{% macro define_recording() %}

-- Takes a list of invocations, from the hook or the importer, and says of each whether it was new.
create or replace function ops__record(invocations jsonb) returns jsonb
language plpgsql set search_path from current as $fn$
declare
    their_results constant regclass := ops__elementary('dbt_run_results');
    their_invocations constant regclass := ops__elementary('dbt_invocations');
    given record;
    first_node text;
    in_elementary boolean;
    is_new boolean;
    answers jsonb := '[]';
begin
    for given in
        select * from jsonb_to_recordset(invocations) as given (
            invocation_id text, project_name text, job_id text, job_run_id text, started_at timestamptz,
            completed_at timestamptz, is_full_refresh boolean, is_imported boolean, results jsonb)
    loop
        if octet_length(given.invocation_id) > 512 then
            raise 'an invocation ID is longer than 512 bytes';
        end if;
        perform pg_advisory_xact_lock(hashtext('warehouse_ops record'), hashtext(given.invocation_id));

        -- Look for a result, not the invocation: a results file and a sources file can share one ID.
        select ops__node_id(node_id) into first_node
        from (select jsonb_array_elements(given.results) ->> 'node_id' as node_id) as nodes
        where {{ warehouse_ops.expression('is_project_node') }}
        limit 1;
        in_elementary := first_node is not null and ops__elementary_has(their_results, given.invocation_id, first_node);
        is_new := not (in_elementary and given.is_imported is true) and case
            when first_node is null then not exists (select from ops__invocations where invocation_id = given.invocation_id)
                and not ops__elementary_has(their_invocations, given.invocation_id)
            else not exists (
                select from ops__results
                where invocation_id = given.invocation_id
                    and node_id is not distinct from first_node)
        end;
        answers := answers || to_jsonb(is_new);
        continue when not is_new;

        insert into ops__invocations as stored
            (invocation_id, project_name, job_id, job_run_id, started_at, completed_at, is_freshness, is_duplicate)
        values (
            given.invocation_id, given.project_name, given.job_id, given.job_run_id, given.started_at, given.completed_at,
            starts_with(first_node, 'source.') is true, ops__elementary_has(their_invocations, given.invocation_id))
        on conflict (invocation_id) do update set
            is_freshness = stored.is_freshness and excluded.is_freshness,
            project_name = least(stored.project_name, excluded.project_name),
            started_at = least(stored.started_at, excluded.started_at),
            completed_at = greatest(stored.completed_at, excluded.completed_at);

        insert into ops__results (
            invocation_id, node_id, status, started_at, completed_at, execution_seconds, rows_affected, failures,
            max_loaded_at, is_full_refresh, is_duplicate, error_kind, message)
        select
            given.invocation_id, ops__node_id(node_id), status, coalesce(started_at, given.completed_at), completed_at,
            execution_seconds, rows_affected, failures, max_loaded_at, given.is_full_refresh is true, in_elementary,
            error[1], error[2]
        from (
            select *, case when ({{ warehouse_ops.expression('outcome', warehouse_ops.expression('did_not_compile')) }}) in ('failed', 'warn')
                then ops__error(split_part(node_id, '.', 1), status, message) end as error
            from jsonb_to_recordset(given.results) as result (
                node_id text, status text, started_at timestamptz, completed_at timestamptz, execution_seconds float8,
                rows_affected bigint, failures bigint, max_loaded_at timestamptz, message text)
        ) as results
        where {{ warehouse_ops.expression('is_project_node') }};
    end loop;
    return answers;
end
$fn$;

-- Takes the importer's {invocations, manifests}, and answers as ops__record does.
-- The tables grow faster than their statistics, and a plan that scans them would make a long import quadratic.
create or replace function ops__import(batch jsonb) returns jsonb
language plpgsql set search_path from current set enable_seqscan = off set lock_timeout = '10s' as $fn$
declare
    answers jsonb;
    ids constant text[] := array(select jsonb_path_query(batch, 'strict $.*[*].invocation_id') #>> '{}');
begin
    -- One batch at a time, so that two cannot deadlock, and a manifest cannot miss its results.
    perform pg_advisory_xact_lock(hashtext('warehouse_ops import'), hashtext(current_schema));
    answers := ops__record(batch -> 'invocations');

    insert into ops__imported_manifests (invocation_id, project_name)
    select invocation_id, project_name
    from jsonb_to_recordset(batch -> 'manifests') as given (invocation_id text, project_name text)
    where octet_length(invocation_id) <= 512
    on conflict do nothing;

    update ops__invocations as stored set project_name = manifest.project_name
    from ops__imported_manifests as manifest
    where manifest.invocation_id = any(ids) and stored.invocation_id = manifest.invocation_id
        and stored.project_name <> manifest.project_name;
    return answers;
end
$fn$;

{% endmacro %}
