{# ops_reloads, checked, with each journal's place looked up among the project's sources. #}
{% macro journals(reloads, late_after_hours) %}
    {% set shape = 'a list of journals, each with source and table, and optionally platform, columns and late_after_hours' %}
    {% set names = ['account_id', 'window_start', 'window_end', 'loaded_at', 'status', '_dlt_load_id'] %}
    {% if reloads is string or reloads is mapping or reloads is not sequence %}
        {% do warehouse_ops.refuse('ops_reloads', reloads, shape) %}
    {% endif %}
    {% set journals = [] %}
    {% for reload in reloads %}
        {% if reload is not mapping or reload['source'] is not string or reload['table'] is not string
            or reload | reject('in', ['source', 'table', 'platform', 'columns', 'late_after_hours']) | list %}
            {% do warehouse_ops.refuse('an entry of ops_reloads', reload, shape) %}
        {% endif %}
        {% set source = graph['sources'].values()
            | selectattr('source_name', 'eq', reload['source']) | selectattr('name', 'eq', reload['table']) | first %}
        {% if not source %}
            {% do warehouse_ops.refuse('the source of an entry of ops_reloads', reload['source'] ~ '.' ~ reload['table'],
                'a table that the project declares under sources:') %}
        {% endif %}
        {% set columns = reload['columns'] or {} %}
        {% if columns is not mapping or columns | reject('in', names) | list %}
            {% do warehouse_ops.refuse('columns in ops_reloads', columns,
                'a map from ' ~ names | join(', ') ~ " to the journal's own names") %}
        {% endif %}
        {% for column in columns.values() %}
            {% do warehouse_ops.checked('a column in ops_reloads', column, 'name') %}
        {% endfor %}
        {% do journals.append({
            'place': warehouse_ops.place(source),
            'platform': (reload['platform'] or reload['source']) | string,
            'columns': columns,
            'late_after_hours': late_after_hours if 'late_after_hours' not in reload
                else warehouse_ops.checked('late_after_hours in ops_reloads', reload['late_after_hours'], 'positive'),
        }) %}
    {% endfor %}
    {% do return(journals) %}
{% endmacro %}


{# For the staging model: puts the journals in its lineage, and stores them for ops__loads to read. #}
{% macro register_journals() %}
    {% set reloads = var('ops_reloads', none) %}
    {% for reload in (reloads if reloads is sequence else []) if not execute and reload is mapping
        and warehouse_ops.source_is_declared(reload['source'], reload['table']) %}
        {% do source(reload['source'], reload['table']) %}
    {% endfor %}
    {% if execute and flags.WHICH in ['run', 'build'] %}
        {% do warehouse_ops.build_step('register_journals',
            {'project_name': project_name, 'journals': warehouse_ops.settings()['reloads']}) %}
    {% endif %}
{% endmacro %}
