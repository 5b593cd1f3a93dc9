{# Sends everything under database/ to database/install/ops__install.sql. Returns as attempt does. #}
{% macro install(context) %}
    {% set release = {'migrations': {}, 'functions': []} %}
    {% for name in ['schema', 'release', 'fingerprint', 'variables', 'project_name', 'target'] %}
        {% do release.update({name: context[name]}) %}
    {% endfor %}
    {% for node in graph['nodes'].values() if node['unique_id'].startswith('analysis.warehouse_ops.') and node['name'] != 'ops__install' %}
        {% do release['migrations'].update({node['name']: node['raw_code']}) if 'migrations' in node['fqn']
            else release['functions'].append(node['raw_code']) %}
    {% endfor %}
    {% if not release['migrations'] %}
        {% do return({'error': "the package's analyses are disabled, and they hold its database functions", 'state': 'OPS03'}) %}
    {% endif %}

    {# The schema is committed at once, because another dbt may be about to create it too. #}
    {% set created = warehouse_ops.attempt(context['schema'],
        "execute coalesce((select format('create schema %I', name) from jsonb_array_elements_text($json$" ~ warehouse_ops.to_json([context['schema']])
        ~ "$json$) as name where not exists (select from pg_namespace where nspname = name)), 'select');") %}
    {% if created['error'] and created['state'] not in ('23505', '42P06') %}
        {% do return(created) %}
    {% endif %}

    {% set reply = warehouse_ops.attempt(context['schema'],
        "perform set_config('warehouse_ops.release', $json$" ~ warehouse_ops.to_json(release) ~ "$json$, true);\n"
        ~ graph['nodes']['analysis.warehouse_ops.ops__install']['raw_code'] ~ "\nreply := to_jsonb(current_setting('warehouse_ops.answer'));") %}
    {# A first run and a dropped schema look the same. Either way, the readers have no views. #}
    {% if reply['value'] == 'new' and context['is_building'] is false and context['vars'].get('ops_reader_roles') %}
        {% do warehouse_ops.say('started a new history in schema ' ~ context['schema']
            ~ '. To build its views, run: dbt run --select package:warehouse_ops') %}
    {% endif %}
    {% do return(reply) %}
{% endmacro %}
