{# These run in every dbt command. They only carry what dbt knows to the database, where database/hooks/ does the work. #}

{% macro on_run_start() %}
    {% set context = warehouse_ops.hook_context() %}
    {% if context %}
        {% do context['invocation'].update(selected=selected_resources | reject('in', context['own_ids']) | list) %}
        {% set reply = warehouse_ops.follow('start', context) %}
        {% if reply['needs_catalog'] %}
            {% set reply = warehouse_ops.follow('start', dict(context, catalog=warehouse_ops.project_catalog())) %}
        {% endif %}
        {% if reply['state'] == 'OPS03' %}
            {% do exceptions.raise_database_error('warehouse_ops: ' ~ reply['error']) %}
        {% elif reply['error'] and context['is_building'] and reply['state'] not in ('OPS02', '42501') %}
            {% do warehouse_ops.say(reply['error']) %}
        {% endif %}
    {% endif %}
    {% do return('') %}
{% endmacro %}


{% macro on_run_end(results) %}
    {% set context = warehouse_ops.hook_context() %}
    {% if not context %}
        {% do return('') %}
    {% endif %}

    {% set rows, tracked = [], [] %}
    {% for result in results if context['is_recorded'] %}
        {% set node, status = result.node, result.status | string %}
        {% set row = {'node_id': node.unique_id, 'status': status, 'execution_seconds': result.execution_time} %}
        {% for timing in result.timing if timing.started_at and timing.completed_at %}
            {% do row.update({'compile_seconds': (timing.completed_at - timing.started_at).total_seconds()} if timing.name == 'compile'
                else {'started_at': timing.started_at | string, 'completed_at': timing.completed_at | string}) %}
        {% endfor %}
        {% if status in ('pass', 'warn', 'fail') and node.resource_type != 'source' %}
            {% do row.update(failures=result.failures) %}
            {% do tracked.append({
                'test_id': node.unique_id, 'name': node.name, 'status': status, 'ops': node.config.meta['ops'], 'row_limit': node.config.limit,
                'place': [node.schema, node.alias, node.relation_name],
                'is_stored': (flags.STORE_FAILURES is true) if node.config.store_failures is none else node.config.store_failures,
            }) if 'ops' in node.config.meta and node.resource_type == 'test' %}
        {% else %}
            {# Below its second line of text, an error is SQL and data, but for a few marks. #}
            {% set message = result.message if status != 'success' and result.message else '' %}
            {% do row.update(
                rows_affected=(result.adapter_response or {}).get('rows_affected'), failures=result.failures | default(none),
                batches=result.batch_results.to_dict() if result.batch_results else none,
                max_loaded_at=result.max_loaded_at | string if result.max_loaded_at else none,
                message=(message[:2000].split('\n') | map('trim') | select | list)[:2] | join('\n') ~ '\n\n' ~ modules.re.findall(
                    'CONTEXT:|server closed the connection|terminating connection|connection already closed', message) | unique | join(' ')
                    if message else none) %}
        {% endif %}
        {% do row.update(is_cut=modules.re.search('_dbt_(limit|et_filter)_subq_', node.compiled_code) is not none)
            if context['invocation']['is_empty'] and node.compiled_code %}
        {% do rows.append(row) %}
    {% endfor %}

    {# dbt can drop the error of an ephemeral model, and report only skips. #}
    {% set troubled = rows | rejectattr('status', 'in', ['pass', 'success', 'warn', 'no-op', 'reused']) | list %}
    {% for row in troubled
        if row['status'] != 'skipped' or (row['message'] or '').startswith('Compilation Error') and row['node_id'][:9] != 'exposure.' %}
    {% else %}
        {% do rows.append({'node_id': 'operation.' ~ context['project_name'] ~ '.dbt', 'status': 'error'}) if troubled %}
    {% endfor %}

    {# When a failed on-run-start hook makes dbt skip every node, it passes on no result, not even the hook's. #}
    {% for id in selected_resources if not results and id in graph['nodes'] and graph['nodes'][id]['config']['materialized'] != 'ephemeral' %}
        {% do rows.append({'node_id': 'operation.' ~ context['project_name'] ~ '.on-run-start', 'status': 'error', 'message': 'unknown'}) if loop.first %}
        {% do rows.append({'node_id': id, 'status': 'skipped'}) %}
    {% endfor %}

    {% do context.update(findings=warehouse_ops.call('capture_rows', dict(context, tests=tracked))['value'] or []) if tracked %}
    {% do context['invocation'].update(results=rows) %}
    {% set reply = warehouse_ops.follow('finish', context) %}
    {% set failure = warehouse_ops.report_unreachable(context, reply) if reply['error'] else reply['failure'] %}
    {# A hook that raises in Jinja makes dbt speak of a keyboard interrupt. #}
    {% do return("do $$ begin raise 'warehouse_ops: " ~ failure ~ "'; end $$" if failure else '') %}
{% endmacro %}


{# The one finding that the database cannot make. Returns the failure, if it is one. #}
{% macro report_unreachable(context, reply) %}
    {% if not context['is_recorded'] or 'not_recorded' in context['vars'].get('ops_ignore_checks') | string %}
        {% do return(none) %}
    {% endif %}
    {% do warehouse_ops.say('WARNING [not_recorded] ' ~ {
        'OPS02': reply['error'] ~ ". Fix: disable the package's models for this target, or give them another +schema",
        '25006': 'could not record this invocation, because the database is read-only. Fix: set ops_ignore_checks: [not_recorded] for this target',
        '42501': 'could not record this invocation: ' ~ reply['error'] ~ '. Fix: ' ~ (
            'grant create on database ' ~ adapter.quote(target.database) ~ ' to ' ~ adapter.quote(target.role or target.user)
            if 'for database' in reply['error'] else "as the role that built the package, dbt run-operation warehouse_ops.grant_writer --args '"
            ~ builtins.tojson({'role': target.role or target.user}).replace("'", '\\u0027') ~ "'"),
    }.get(reply['state'], 'could not record this invocation: ' ~ reply['error'] ~ '. Fix: dbt run --select package:warehouse_ops')) %}
    {% do return('the sanity checks found not_recorded.' if context['vars'].get('ops_checks') | lower == 'error' else none) %}
{% endmacro %}
