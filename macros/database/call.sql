{# The package's logic lives in database functions that take and return jsonb, because every macro
   slows every node of a project, and because only the database can catch an error. #}

{# Runs PL/pgSQL in a transaction of its own, with `payload` set. Returns {value: what it left in
   `reply`}, or {error, state} with nothing changed. It never raises, and waits a second at most for a lock. #}
{% macro attempt_block(statements, payload, timeout_seconds=0) %}
    {# As JSON with no dollar sign, users' text cannot end the quoting. jsonb refuses NUL and lone surrogates. #}
    {% set json = modules.re.sub(
        '\\\\u(?:0000|d[89ab]..(?!\\\\ud[c-f])|(?<!\\\\ud[89ab]..\\\\u)d[c-f]..)', '',
        tojson(payload).replace('\\\\', '\\u005c').replace('$', '\\u0024')) %}
    {% set sql %}
        begin; commit; {#- ends the transaction that the driver may have opened #}
        begin isolation level read committed;
        set local search_path = {{ adapter.quote(warehouse_ops.ops_schema()) }}, pg_temp;
        set local lock_timeout = '1s';
        set local statement_timeout = '{{ timeout_seconds }}s';
        set local standard_conforming_strings = on;
        set local timezone = 'UTC';
        set local jit = off;
        do $attempt$
        declare
            payload jsonb;
            reply jsonb;
        begin
            payload := $json${{ json }}$json$;
            {{ statements }}
            perform set_config('warehouse_ops.reply', jsonb_build_object('value', reply)::text, false);
        exception when others or query_canceled then
            perform set_config('warehouse_ops.reply', jsonb_build_object('error', sqlerrm, 'state', sqlstate)::text, false);
        end $attempt$;
        commit;
        select current_setting('warehouse_ops.reply')
    {% endset %}
    {% do return(fromjson(adapter.execute(sql, fetch=true)[1][0][0])) %}
{% endmacro %}


{# Calls ops__<function>(payload), and first installs the package's objects if they are missing or of another release. #}
{% macro attempt(function, payload, may_install=true, timeout_seconds=0) %}
    {% set statements %}
        if not exists (select from ops__state where key = 'release' and value = '"0.1.0"') then
            raise undefined_table using message = 'the package is not installed in this schema';
        end if;
        reply := ops__{{ function }}(payload);
    {% endset %}
    {% set reply = warehouse_ops.attempt_block(statements, payload, timeout_seconds) %}
    {% if may_install and reply.get('state') in ['42P01', '42883'] %}
        {% set installed = warehouse_ops.install() %}
        {# A first run and a dropped schema look the same. Either way, the readers have no views. #}
        {% if installed.get('value') and warehouse_ops.hooks_apply() and var('ops_reader_roles', none) %}
            {% do warehouse_ops.say('started a new history in schema ' ~ warehouse_ops.ops_schema()
                ~ '. To build its views, run: dbt run --select package:warehouse_ops') %}
        {% endif %}
        {% set reply = installed if 'error' in installed else warehouse_ops.attempt_block(statements, payload, timeout_seconds) %}
    {% endif %}
    {% do return(reply) %}
{% endmacro %}


{# As attempt, for builds and operations: returns the value, and raises an error. #}
{% macro perform(function, payload) %}
    {% set reply = warehouse_ops.attempt(function, payload) %}
    {% if 'error' in reply %}
        {% do exceptions.raise_compiler_error('warehouse_ops: ' ~ reply['error']) %}
    {% endif %}
    {% do return(reply['value']) %}
{% endmacro %}


{# As perform, for a step in building a model. In a schema that holds another target's history it does nothing and
   returns none, so that a developer's journals, elementary and readers never replace production's. #}
{% macro build_step(function, payload) %}
    {% set claim = warehouse_ops.attempt('claim_history', warehouse_ops.this_invocation())
        if warehouse_ops.settings()['recorder'] != 'none' else {} %}
    {% do return(none if claim.get('state') == 'OPS02' else warehouse_ops.perform(function, payload)) %}
{% endmacro %}


{# One line, also under --quiet. Not exceptions.warn, which --warn-error turns into a failure. #}
{% macro say(text) %}
    {% set line = 'warehouse_ops: ' ~ text.splitlines() | join(' ') %}
    {% do print(line) if flags.QUIET else log(line, info=true) %}
{% endmacro %}
