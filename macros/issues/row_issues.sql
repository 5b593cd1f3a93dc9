{# Turns the stored failures of tests with meta.ops into row issues. Returns findings. #}
{% macro capture_failing_rows(results, invocation) %}
    {% set findings = [] %}
    {# A test that was skipped or broke has left the table of an earlier run. #}
    {% for result in results if result.node.resource_type == 'test' and result.status in ('pass', 'warn', 'fail') %}
        {% set node = result.node %}
        {% set key = node.config.meta['ops']['key'] if node.config.meta['ops'] is mapping %}
        {% set key = [key] if key is string else key %}
        {% if not key or key is not sequence or key is mapping or key | reject('string') | list %}
            {% set reply = {'error': 'meta.ops.key is not a list of column names'} %}
        {% elif not (flags.STORE_FAILURES if node.config.store_failures is none else node.config.store_failures) %}
            {% set reply = {'error': 'it does not store its failures'} %}
        {% else %}
            {% set reply = warehouse_ops.attempt('capture_rows', dict(invocation, test_id=node.unique_id,
                place=warehouse_ops.place(node), key=key, row_limit=node.config.limit)) %}
        {% endif %}
        {% if 'error' in reply %}
            {% do findings.append(['rows_not_captured', 'test ' ~ node.name ~ ': ' ~ reply['error'],
                'give it store_failures: true, and meta: {ops: {key: [columns of its failures]}}']) %}
        {% endif %}
    {% endfor %}
    {% do return(findings) %}
{% endmacro %}


{% macro define_row_issues() %}

-- A query for each stored failure of a test with its row_key: a nested SHA-256, as in HMAC, under a secret.
-- The test is hashed too, so that one customer cannot be followed from test to test.
create or replace function ops__keyed_rows(test jsonb) returns text
language plpgsql stable set search_path from current as $fn$
declare
    relation constant regclass := ops__find(test -> 'place');
    unknown text;
begin
    if relation is null then
        raise 'its stored failures do not exist';
    end if;
    select string_agg(name, ', ') into unknown
    from jsonb_array_elements_text(test -> 'key') as name
    where not exists (select from pg_attribute where attrelid = relation and attname = name and attnum > 0);
    if unknown is not null then
        raise 'its stored failures have no column %', unknown;
    end if;
    return format(
        $query$
            select
                encode(substr(sha256((select outer_key from ops__secret) || sha256((select inner_key from ops__secret)
                    || convert_to(row(%L::text, %s)::text, 'UTF8'))), 1, 16), 'hex') as row_key,
                row(failure.*)::%3$s as content
            from %3$s as failure
        $query$,
        test ->> 'test_id',
        (select string_agg(format('failure.%I', name), ', ' order by name) from jsonb_array_elements_text(test -> 'key') as name),
        ops__name(relation));
end
$fn$;

create or replace function ops__capture_rows(test jsonb) returns jsonb
language plpgsql set search_path from current set timezone = 'UTC' set datestyle = 'ISO'
set work_mem = '64MB' set enable_nestloop = off as $fn$
declare
    id constant text := ops__node_id(test ->> 'test_id');
    seen_at constant timestamptz := test ->> 'completed_at';
    run constant text := (
        select {{ warehouse_ops.expression('run_id') }}
        from jsonb_to_record(test) as invocation (invocation_id text, project_name text, job_id text, job_run_id text));
    keys text[];
    is_cut_off boolean;
begin
    set local lock_timeout = '10s';
    perform pg_advisory_xact_lock(hashtext('warehouse_ops rows'), hashtext(id));
    set local lock_timeout = '1s';
    execute format('select array(select row_key from (%s) as keyed)', ops__keyed_rows(test)) into keys;
    is_cut_off := coalesce(cardinality(keys) >= (test ->> 'row_limit')::bigint, false);
    perform ops__remember('rows of ' || md5(id), jsonb_build_object('test_id', test -> 'test_id', 'place', test -> 'place', 'key', test -> 'key'));

    with failing as materialized (
        select distinct unnest(keys) as row_key
    ),

    known as materialized (
        select row_key, bool_or(closed_at is null) as is_open, bool_or(not was_retried) as had_issue
        from ops__row_issues where test_id = id
        group by row_key
    ),

    seen_again as (
        update ops__row_issues as issue
        set last_seen_at = seen_at, last_run_id = run, occurrences = occurrences + (last_run_id <> run)::int
        from failing
        where test_id = id and closed_at is null and issue.row_key = failing.row_key
    ),

    -- A row that failed only in this run, and that its retry no longer finds, was never an issue.
    fixed as (
        update ops__row_issues as issue
        set closed_at = seen_at, was_retried = (last_run_id = run and occurrences = 1)
        where test_id = id and closed_at is null and not is_cut_off
            and not exists (select from failing where failing.row_key = issue.row_key)
    )

    insert into ops__row_issues (issue_id, test_id, row_key, opened_at, last_seen_at, last_run_id, occurrences, is_recurring)
    select 'row-' || left(md5(row_key || (test ->> 'invocation_id')), 20), id, row_key, seen_at, seen_at, run, 1, known.had_issue is true
    from failing
    left join known using (row_key)
    where known.is_open is not true;
    return null;
end
$fn$;

-- The stored failures behind a row issue. It runs with the caller's rights.
create or replace function ops__failing_rows(issue text) returns setof jsonb
language plpgsql stable set search_path from current set timezone = 'UTC' set datestyle = 'ISO' as $fn$
declare
    wanted record;
begin
    select issues.row_key, state.value as test into wanted
    from ops__row_issues as issues
    inner join ops__state as state on state.key = 'rows of ' || md5(issues.test_id)
    where issues.issue_id = issue;
    if not found then
        raise '% is not the issue_id of a row issue', to_json(issue);
    end if;
    return query execute format('select to_jsonb(content) from (%s) as keyed where row_key = $1', ops__keyed_rows(wanted.test))
        using wanted.row_key;
end
$fn$;

{% endmacro %}
