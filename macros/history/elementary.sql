{# For staging models: the qualified names of those of elementary's tables that exist, by model name.
   Tables that an earlier build read are still read after elementary has left the project. #}
{% macro elementary_tables() %}
    {% if model['name'] != 'stg_ops__results' %}
        {% do ref('stg_ops__results') %}
    {% elif warehouse_ops.elementary_is_enabled() and not var('ops_elementary_schema', none) %}
        {% for name in [
            'dbt_run_results', 'dbt_invocations', 'dbt_source_freshness_results', 'elementary_test_results',
            'dbt_models', 'dbt_seeds', 'dbt_snapshots', 'dbt_sources', 'dbt_tests', 'dbt_exposures',
        ] %}
            {% do ref('elementary', name) %}
        {% endfor %}
    {% endif %}
    {% if not execute %}
        {% do return({}) %}
    {% endif %}

    {% set settings = warehouse_ops.settings() %}
    {% if flags.WHICH not in ['run', 'build'] %}
        {% do return(warehouse_ops.attempt('elementary_names', {}, may_install=false).get('value') or {}) %}
    {% endif %}
    {% do return(warehouse_ops.build_step('link_elementary', {
        'tables': warehouse_ops.relations(settings)['elementary'],
        'is_required': settings['recorder'] == 'elementary',
        'is_foreign': settings['elementary_schema'] is not none,
    }) or {}) %}
{% endmacro %}


{% macro define_elementary_link() %}

-- `dbt clone` makes views of production's tables, and a delete would go through them.
create or replace function ops__find_table(place jsonb) returns regclass
language sql stable set search_path from current as $fn$
    select oid::regclass from pg_class where oid = ops__find(place) and relkind in ('r', 'p')
$fn$;

create or replace function ops__elementary(name text) returns regclass
language sql stable set search_path from current as $fn$
    select ops__find_table(value -> name) from ops__state where key = 'elementary'
$fn$;

create or replace function ops__elementary_names(payload jsonb) returns jsonb
language sql stable set search_path from current as $fn$
    select coalesce(jsonb_strip_nulls(jsonb_object_agg(place.key, ops__name(ops__find_table(place.value)))), '{}')
    from ops__state as state, jsonb_each(state.value) as place
    where state.key = 'elementary'
$fn$;

-- Whether one of elementary's tables holds an invocation. A node makes this quick without our indexes.
create or replace function ops__elementary_has(relation regclass, invocation text, node text default null) returns boolean
language plpgsql stable as $fn$
declare
    has boolean := false;
begin
    if relation is not null then
        execute format(
            $sql$select exists (select from %s where {{ warehouse_ops.expression('invocation_id') }} = $1 %s)$sql$,
            relation, case when node is not null then 'and unique_id = $2' end) into has using invocation, node;
    end if;
    return has;
end
$fn$;

create or replace function ops__link_elementary(payload jsonb) returns jsonb
language plpgsql set search_path from current as $fn$
declare
    tables constant jsonb := payload -> 'tables';
    unreadable text;
    identity jsonb;
    pair record;
begin
    if ops__find_table(tables -> 'dbt_run_results') is not null and ops__find_table(tables -> 'dbt_invocations') is not null then
        perform ops__remember('elementary', tables);
    elsif (payload -> 'is_required')::boolean and (payload -> 'is_foreign')::boolean then
        raise 'ops_elementary_schema is %, which does not hold elementary''s tables. It accepts their exact schema. '
            'If they were never built, run `dbt run --select elementary` in the project that owns them.',
            tables -> 'dbt_run_results' -> 0;
    elsif (payload -> 'is_required')::boolean then
        raise 'elementary is installed, but its tables were never built. Run: dbt run --select elementary package:warehouse_ops';
    end if;

    -- A view can be created on a table that its owner cannot read, and then fails for everyone.
    select format('grant usage on schema %s to %I; grant select on %s to %2$I;',
        string_agg(distinct relnamespace::regnamespace::text, ', '), current_user, string_agg(ops__name(oid), ', '))
    into unreadable
    from pg_class
    where oid in (select ops__elementary(name) from unnest(array[
            'dbt_run_results', 'dbt_invocations', 'dbt_source_freshness_results', 'elementary_test_results',
            'dbt_models', 'dbt_seeds', 'dbt_snapshots', 'dbt_sources', 'dbt_tests', 'dbt_exposures']) as name)
        and not (has_table_privilege(oid, 'select') and has_schema_privilege(relnamespace, 'usage'))
    having count(*) > 0;
    if unreadable is not null then
        raise 'the dbt role cannot read elementary''s tables. Their owner must run: %', unreadable;
    end if;

    identity := jsonb_build_array(ops__elementary('dbt_run_results')::oid, ops__elementary('dbt_invocations')::oid);
    if identity is distinct from (select value from ops__state where key = 'elementary identity') then
        for pair in
            select 'ops__results' as ours, ops__elementary('dbt_run_results') as theirs
            union all
            select 'ops__invocations', ops__elementary('dbt_invocations')
        loop
            execute format(
                'with theirs as (%s) update %2$I set is_duplicate = not is_duplicate where ctid = any(array('
                'select ours.ctid from %2$I as ours left join theirs using (invocation_id) '
                'where ours.is_duplicate = (theirs.invocation_id is null)))',
                coalesce('select distinct invocation_id::text from ' || pair.theirs, 'select null::text as invocation_id'),
                pair.ours);
        end loop;
        perform ops__remember('elementary identity', identity);
    end if;
    return ops__elementary_names('{}');
end
$fn$;

{% endmacro %}
