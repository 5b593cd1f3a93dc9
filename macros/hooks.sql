{# These run in every dbt command, so they do little in Jinja, and nothing that the database does makes them raise. #}

{% macro on_run_start() %}
    {% if not warehouse_ops.hooks_apply() %}
        {% do return('') %}
    {% endif %}
    {% set settings = warehouse_ops.settings() %}
    {% if ' model.warehouse_ops.' in ' ' ~ selected_resources | join(' ') %}
        {% do warehouse_ops.install() %}
    {% endif %}
    {% if settings['recorder'] != 'none' %}
        {% set marked = warehouse_ops.attempt('mark_task', warehouse_ops.this_invocation()) %}
        {# Said now, because elementary's own hook fails for it, and dbt then skips ours. #}
        {% if marked.get('value') is false and 'model.elementary.dbt_run_results' in graph['nodes'] and settings['checks'] != 'off' %}
            {% do warehouse_ops.report(settings, [['not_recorded', 'elementary cannot record without the TEMPORARY privilege',
                'grant temporary on database ' ~ adapter.quote(target.database) ~ ' to ' ~ adapter.quote(target.role or target.user)]]) %}
        {% endif %}
    {% endif %}
    {% do return('') %}
{% endmacro %}


{% macro on_run_end(results) %}
    {% if not warehouse_ops.hooks_apply() %}
        {% do return('') %}
    {% endif %}
    {% set settings = warehouse_ops.settings() %}
    {% set invocation = warehouse_ops.this_invocation() %}
    {% set findings = [] %}

    {% set claim = warehouse_ops.attempt('claim_history', invocation) if settings['recorder'] != 'none' else {} %}
    {% if claim.get('state') == 'OPS02' %}
        {% do findings.append(['not_recorded', claim['error'], "disable the package's models for this target, or give them another +schema"]) %}
    {% elif settings['recorder'] != 'none' %}
        {% set replies = [claim] if 'error' in claim else [
            warehouse_ops.attempt('record', [dict(invocation, results=warehouse_ops.result_rows(results))])
                if settings['recorder'] == 'builtin' else {},
            warehouse_ops.sync_catalog(dict(graph, unit_tests=warehouse_ops.unit_tests()), invocation['project_name']),
            warehouse_ops.attempt('mark_task', dict(invocation, is_finished=true)),
        ] %}
        {% for subject, reply in zip(['this invocation', "the project's resources", 'the end of this invocation'], replies)
            if 'error' in reply and not findings %}
            {% do findings.append(['not_recorded', 'could not record ' ~ subject ~ ': ' ~ reply['error'],
                'let the dbt role create in and write to schema ' ~ warehouse_ops.ops_schema() ~ ', and keep its tables unlocked']) %}
        {% endfor %}

        {% set tracked = results | selectattr('node.config.meta.ops', 'defined') | list if flags.WHICH in ['build', 'test'] %}
        {% do findings.extend(warehouse_ops.capture_failing_rows(tracked, invocation) if tracked else []) %}
    {% endif %}

    {% if settings['retention_days'] and 'error' not in claim %}
        {% do findings.extend(warehouse_ops.prune_daily(settings['retention_days'])) %}
    {% endif %}
    {% if settings['checks'] != 'off' %}
        {% do findings.extend(warehouse_ops.run_checks(settings, results, is_failing=findings | length > 0)) %}
    {% endif %}
    {% if findings %}
        {% do warehouse_ops.report(settings, findings, is_fatal=settings['checks'] == 'error') %}
    {% endif %}
    {% do return('') %}
{% endmacro %}


{# compile and docs generate render hooks too. A retry has the name of the command that it repeats. #}
{% macro hooks_apply() %}
    {% do return(warehouse_ops.ops_schema() and flags.WHICH in ['run', 'build', 'test', 'seed', 'snapshot', 'freshness']) %}
{% endmacro %}
