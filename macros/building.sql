{# A view that is replaced in place, and only when it has changed. The stock materialization drops
   users' dependent views by cascade, and waits without limit behind an open BI transaction. #}
{% materialization ops_view, default %}
    {% do run_hooks(pre_hooks, inside_transaction=false) %}
    {% do run_hooks(pre_hooks, inside_transaction=true) %}

    {% set comments = {} %}
    {% for name, column in model['columns'].items() %}
        {% do comments.update({name: column['description']}) %}
    {% endfor %}
    {% set outcome = warehouse_ops.build_step('build_view', {'sql': sql, 'comment': model['description'], 'columns': comments}) %}
    {% call dbt.noop_statement('main', message=outcome, code=outcome) %}{{ sql }}{% endcall %}

    {# A project-wide hook reaches these views too. One that is for tables, as a trial that is undone shows, is left out. #}
    {% for hook in post_hooks if outcome != 'SKIPPED' %}
        {% set statement = builtins.render(hook['sql']) | trim %}
        {% if statement and warehouse_ops.attempt(model['schema'],
            'execute $json$' ~ warehouse_ops.to_json([statement]) ~ "$json$::jsonb ->> 0; raise 'undo';")['state'] != '42809' %}
            {% do adapter.execute(statement) %}
        {% endif %}
    {% endfor %}
    {% do adapter.execute('commit') %}
    {% do return({'relations': [this.incorporate(type='view')]}) %}
{% endmaterialization %}


{# The post-hook of every model. #}
{% macro share_view() %}
    {% if execute and flags.WHICH in ('run', 'build') %}
        {% set grants = model['config']['grants'] or {} %}
        {% do warehouse_ops.build_step('share_view', {'grants': grants.get('select', grants.get('SELECT', grants.get('all')))}) %}
    {% elif execute and flags.WHICH == 'clone' and not model['name'].startswith('ops_') %}
        {# An inner model that a project's +materialized made a relation. Its clone would open production's. #}
        {% do return('drop view if exists ' ~ this ~ ' cascade') %}
    {% endif %}
    {% do return('') %}
{% endmacro %}


{# Another target's history, and a schema that this role may not use, are findings of the end hook and fail no model. #}
{% macro build_step(function, view) %}
    {% set reply = warehouse_ops.call(function, dict(warehouse_ops.ops_context(),
        view=dict(view, name=model['name'], place=[model['schema'], model['alias'], model['relation_name']]))) %}
    {% if reply['error'] and reply['state'] != 'OPS02' and not reply['error'].startswith('permission denied for schema') %}
        {% do exceptions.raise_database_error('warehouse_ops: ' ~ reply['error']) %}
    {% endif %}
    {% do return(reply['value'] or 'SKIPPED') %}
{% endmacro %}


{# An inner model, as a subquery. Not its relation, which a project's +materialized can make and --defer would take from production. #}
{% macro inline(name) %}
    {% do return('(' ~ builtins.render(graph['nodes']['model.warehouse_ops.' ~ name]['raw_code']) ~ '\n)'
        if execute else builtins.ref('warehouse_ops', name).render()) %}
{% endmacro %}


{# Puts the journals in a model's lineage. A source() of an undeclared table would stop the parse, naming no setting. #}
{% macro depend_on_journals() %}
    {% set reloads = warehouse_ops.ops_vars()[0].get('ops_reloads') if not execute and builtins.ref.manifest else none %}
    {% for file in (builtins.ref.manifest.files.values() if reloads and reloads is sequence and reloads is not string else []) if file.dfy %}
        {% for source in file.dfy.get('sources') or [] %}
            {% for reload in reloads if reload is mapping and reload['source'] == source['name']
                and reload['table'] in (source['tables'] or []) | map(attribute='name') %}
                {% do builtins.source(reload['source'], reload['table']) %}
            {% endfor %}
        {% endfor %}
    {% endfor %}
{% endmacro %}
