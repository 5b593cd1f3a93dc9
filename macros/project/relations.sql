{# A node's [schema, name] in the database. PostgreSQL folds what the project's `quoting` leaves unquoted. #}
{% macro place(node) %}
    {% set names = [] %}
    {% for name in [node['schema'], node['alias'] or node['identifier']] %}
        {% do names.append(name | lower if node['relation_name'] and '"' ~ name ~ '"' not in node['relation_name'] else name) %}
    {% endfor %}
    {% do return(names) %}
{% endmacro %}


{# The schema of the package's tables and functions, which is that of its staging models.
   None while dbt parses, and when the models are disabled. #}
{% macro ops_schema() %}
    {% set node = execute and graph['nodes'].get('model.warehouse_ops.stg_ops__results') %}
    {% do return(warehouse_ops.place(node)[0] if node else none) %}
{% endmacro %}


{# The qualified name of one of the package's tables or functions, or of a model for use outside models. #}
{% macro qualified(name) %}
    {% set node = execute and graph['nodes'].get('model.warehouse_ops.' ~ name) %}
    {% set place = warehouse_ops.place(node) if node %}
    {% do return(adapter.quote(place[0]) ~ '.' ~ adapter.quote(place[1]) if node
        else adapter.quote(warehouse_ops.ops_schema() or 'ops') ~ '.' ~ name) %}
{% endmacro %}


{# Where the public views, the private views and elementary's relations should be, as [schema, name]. #}
{% macro relations(settings) %}
    {% set found = {'public': [], 'private': [], 'elementary': {}} %}
    {% for node in graph['nodes'].values() if node['package_name'] in ('warehouse_ops', 'elementary')
        and node['resource_type'] == 'model' and node['config']['materialized'] != 'ephemeral' %}
        {% set place = warehouse_ops.place(node) %}
        {% if node['package_name'] == 'elementary' %}
            {% do found['elementary'].update({node['name']: place}) %}
        {% else %}
            {% do found['public' if node['name'][:4] == 'ops_' else 'private'].append(place) %}
        {% endif %}
    {% endfor %}
    {% for name in [
        'data_monitoring_metrics', 'dbt_columns', 'dbt_exposures', 'dbt_groups', 'dbt_invocations', 'dbt_metrics',
        'dbt_models', 'dbt_run_results', 'dbt_seeds', 'dbt_snapshots', 'dbt_source_freshness_results', 'dbt_sources',
        'dbt_tests', 'elementary_test_results', 'metadata', 'schema_columns_snapshot', 'test_result_rows',
    ] if settings['elementary_schema'] %}
        {% do found['elementary'].update({name: [settings['elementary_schema'], name]}) %}
    {% endfor %}
    {% do return(found) %}
{% endmacro %}
