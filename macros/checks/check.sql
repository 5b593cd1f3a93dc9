{# Runs the sanity checks, and fails on a finding. #}
{% macro check() %}
    {% set settings = warehouse_ops.begin_operation('check', 'no arguments', kwargs) %}
    {% do warehouse_ops.report(settings, warehouse_ops.run_checks(settings), is_fatal=true) %}
{% endmacro %}


{# Returns findings, each [name, cause, fix]. `results` is none outside the hook. #}
{% macro run_checks(settings, results=none, is_failing=false) %}
    {% set ran = (results or []) | rejectattr('node.package_name', 'in', ['elementary', 'warehouse_ops']) | list %}
    {% set switched_off = [] %}
    {% for name in ['disable_run_results', 'disable_dbt_invocation_autoupload'] if var(name, false) | lower == 'true' %}
        {% do switched_off.append(name) %}
    {% endfor %}
    {% set reply = warehouse_ops.attempt('check', {
        'relations': warehouse_ops.relations(settings),
        'readers': settings['reader_roles'],
        'journals': settings['reloads'],
        'project_name': project_name,
        'is_hook': results is not none,
        'elementary_records': settings['recorder'] == 'elementary',
        'elementary_is_here': 'model.elementary.dbt_run_results' in graph['nodes'],
        'switched_off': switched_off | first | default(none),
        'invocation_id': invocation_id,
        'node_id': ran[0].node.unique_id if ran else none,
        'failed_ids': ran | selectattr('status', 'in', ['fail', 'warn']) | map(attribute='node.unique_id') | list,
    }, may_install=results is none) %}
    {% if 'error' not in reply %}
        {% do return(reply['value']) %}
    {% elif is_failing or (settings['recorder'] == 'none' and results is not none and reply['state'] == '42P01') %}
        {# The cause is already reported, or the project wants nothing installed by a hook. #}
        {% do return([]) %}
    {% endif %}
    {% do return([['check_failed', 'the checks could not run: ' ~ reply['error'], 'dbt run-operation warehouse_ops.check']]) %}
{% endmacro %}


{% macro report(settings, findings, is_fatal=false) %}
    {% set names = [] %}
    {% for name, cause, fix in findings if name not in settings['ignore_checks'] %}
        {% do warehouse_ops.say('WARNING [' ~ name ~ '] ' ~ cause ~ '. Fix: ' ~ fix) %}
        {% do names.append(name) %}
    {% endfor %}
    {% if names and is_fatal %}
        {% do exceptions.raise_compiler_error('warehouse_ops: the sanity checks found ' ~ names | unique | join(', ') ~ '.') %}
    {% endif %}
{% endmacro %}
