{# The project's resources, as database/catalog/ takes them. Of a node's SQL it sends only the words, which are hashed. #}
{% macro project_catalog() %}
    {% set manifest, re = builtins.ref.manifest, modules.re %}
    {% set catalog = {
        'resources': [], 'groups': {}, 'macros': {}, 'disabled': manifest.disabled | list,
        'project_version': builtins.ref.config.version | string if builtins.ref.config.version else none,
    } %}
    {# `graph` leaves unit tests out, and without them a deleted one would stay an issue for good. #}
    {% set unit_tests = {} %}
    {% for id, test in manifest.unit_tests.items() %}
        {% do unit_tests.update({id: test.to_dict()}) %}
    {% endfor %}

    {% for kind in ['nodes', 'sources', 'exposures', 'unit_tests', 'functions', 'semantic_models', 'metrics', 'saved_queries'] %}
        {% for id, node in (unit_tests if kind == 'unit_tests' else graph.get(kind, {})).items()
            if id[:10] != 'operation.' and id[:23] != 'analysis.warehouse_ops.' %}
            {% set config, test, columns = node['config'] or {}, node['test_metadata'] or {}, {} %}
            {% set meta, arguments = config['meta'] or {}, test['kwargs'] or {} %}
            {% set is_own = node['package_name'] in ('warehouse_ops', 'elementary') %}
            {% for name, column in (node['columns'] or {}).items() if not is_own %}
                {% do columns.update({name: column['description']}) %}
            {% endfor %}
            {% do catalog['resources'].append({
                'node_id': id,
                'name': node['name'],
                'path': node['original_file_path'],
                'database': node['database'] or none,
                'schema': node['schema'] or none,
                'identifier': node['alias'] or node['identifier'] or none,
                'relation_name': node['relation_name'] or none,
                'materialized': config['materialized'] or none,
                'hard_deletes': config['hard_deletes'] or config['invalidate_hard_deletes'] or 'ignore' if id[:9] == 'snapshot.' else none,
                'on_error': config['on_error'] or none,
                'description': node['description'] or none,
                'owner': meta['owner'] or (node['meta'] or {})['owner']
                    or kind != 'nodes' and ((node['source_meta'] or {})['owner'] or node['owner']) or none,
                'group': config['group'] or none,
                'tags': node['tags'] or config['tags'] or [],
                'depends_on': (node['depends_on'] or {})['nodes'] or [],
                'macros': (node['depends_on'] or {})['macros'] or [],
                'attached_node': node['attached_node'] or none,
                'test_name': test['name'] or none,
                'test_model': arguments['model'] | string,
                'column_name': node['column_name'] or arguments['column_name'] | string or none,
                'severity': config['severity'] or none,
                'priority': (meta['ops'] or {})['priority'] or none,
                'freshness': {'warn_after': node['freshness']['warn_after'] or none, 'error_after': node['freshness']['error_after'] or none}
                    if kind == 'sources' and node['freshness'] else none,
                'url': node['url'] or none,
                'checksum': node['checksum'] if node['checksum'] is string else (node['checksum'] or {})['checksum'] or none,
                'config_hash': builtins.local_md5(re.sub('[][()]', '', (node['unrendered_config'] or {}) | dictsort(true) | string)),
                'columns': columns,
                'words': builtins.set(re.findall('[^\\W\\d]\\w*', re.sub('var *[(][^)]*[)]', '', node['raw_code'] | lower))) | list
                    if node['raw_code'] and not (test or is_own) else none,
            }) %}
        {% endfor %}
    {% endfor %}

    {% for group in graph['groups'].values() %}
        {% do catalog['groups'].update({group['name']: {'name': group['owner']['name'] or none, 'email': group['owner']['email'] or none}}) %}
    {% endfor %}
    {% for id, macro in manifest.macros.items() if macro.package_name not in ('dbt', 'dbt_postgres', 'warehouse_ops', 'elementary') %}
        {% do catalog['macros'].update({id: {'checksum': builtins.local_md5(macro.macro_sql), 'macros': macro.depends_on.macros}}) %}
    {% endfor %}
    {% do return(catalog) %}
{% endmacro %}
