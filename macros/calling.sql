{# JSON in ASCII and with no dollar sign, so that users' text cannot end a quoting. YAML's dates become text. #}
{% macro to_json(value) %}
    {% if value is string or 'datetime.date' not in [value] | string %}
        {% do return(builtins.tojson(value).replace('$', '\\u0024')) %}
    {% elif value is not iterable %}
        {% do return('"' ~ value ~ '"') %}
    {% endif %}
    {% set parts = [] %}
    {% for item in value %}
        {% do parts.append(warehouse_ops.to_json(item | string) ~ ':' ~ warehouse_ops.to_json(value[item]) if value is mapping else warehouse_ops.to_json(item)) %}
    {% endfor %}
    {% do return('{' ~ parts | join(',') ~ '}' if value is mapping else '[' ~ parts | join(',') ~ ']') %}
{% endmacro %}


{# Runs PL/pgSQL in a transaction of its own. Returns {value: what it left in `reply`}, or {error, state} with nothing
   changed. It never raises, which Jinja could not catch. It is one message, so a pooler keeps it on one connection. #}
{% macro attempt(schema, statements) %}
    {% set sql %}
        begin; commit; {#- ends the transaction that the driver may have opened #}
        begin isolation level read committed;
        {#- dbt rolls back the profile's role before the start hooks. #}
        {{ 'set local role ' ~ target.role ~ ';' if target.role }}
        set local search_path = "{{ schema.replace('"', '""') }}", pg_temp;
        set local lock_timeout = '1s';
        set local statement_timeout = 0;
        set local standard_conforming_strings = on;
        set local jit = off;
        do $attempt$
        declare
            reply jsonb;
        begin
            {{ statements }}
            perform set_config('warehouse_ops.reply', jsonb_build_object('value', reply)::text, false);
        exception when others or query_canceled then
            perform set_config('warehouse_ops.reply', jsonb_build_object('error', sqlerrm, 'state', sqlstate)::text, false);
        end $attempt$;
        commit;
        select current_setting('warehouse_ops.reply')
    {% endset %}
    {% do return(builtins.fromjson(adapter.execute(sql, fetch=true)[1][0][0])) %}
{% endmacro %}


{# Calls ops__<function>(context), and first installs this release if the functions are missing or have other text. #}
{% macro call(function, context) %}
    {% set statement = 'reply := ops__' ~ function ~ '(ops__json($json$' ~ warehouse_ops.to_json(context) ~ '$json$));' %}
    {% set reply = warehouse_ops.attempt(context['schema'],
        "if ops__fingerprint() <> '" ~ context['fingerprint'] ~ "' then raise undefined_function; end if; " ~ statement) %}
    {% if reply['state'] == '42883' and context['may_install'] %}
        {% set reply = warehouse_ops.install(context) %}
        {% set reply = reply if reply['error'] else warehouse_ops.attempt(context['schema'], statement) %}
    {% endif %}
    {% do return(reply) %}
{% endmacro %}


{# Calls a function, and then each that an answer names as `next`. Prints their lines. Returns the last answer, with the
   `failure` of any, or the {error, state} that ended it. #}
{% macro follow(function, context) %}
    {% set step = {'next': function} %}
    {% for _ in '.' * 100000 %}
        {% set reply = warehouse_ops.call(step['next'], dict(context, progress=step['progress']) if step['progress'] else context) %}
        {% set answer = reply.get('value', reply) or {} %}
        {% do step.update(next=answer.get('next'), progress=answer.get('progress'), failure=step.get('failure') or answer.get('failure')) %}
        {% for line in answer['lines'] or [] %}
            {% do warehouse_ops.say(line) %}
        {% endfor %}
        {% if not step['next'] %}
            {% do return(dict(answer, failure=step['failure'])) %}
        {% endif %}
    {% endfor %}
{% endmacro %}


{# One line, also under --quiet. Not exceptions.warn, which --warn-error turns into a failure. #}
{% macro say(text) %}
    {% set line = 'warehouse_ops: ' ~ text.splitlines() | join(' ') %}
    {% do builtins.print(line) if flags.QUIET else builtins.log(line, info=true) %}
{% endmacro %}
