{# Deletes the runs that ended more than `days` ago, and reports the rows of each table. #}
{% macro prune(days=none, dry_run=false) %}
    {% do warehouse_ops.begin_operation('prune', 'days and dry_run', kwargs) %}
    {% set dry_run = warehouse_ops.checked('dry_run', dry_run, [true, false]) %}
    {% set outcome = warehouse_ops.prune_history(warehouse_ops.checked('days', days, 'positive'), dry_run) %}
    {% do warehouse_ops.say(('would delete ' if dry_run else 'deleted ') ~ outcome['runs'] ~ ' runs.') %}
    {% for table, rows in outcome['rows'] | dictsort %}
        {% do warehouse_ops.say(('would delete ' if dry_run else 'deleted ') ~ rows ~ ' rows from ' ~ table ~ '.') %}
    {% endfor %}
    {% if outcome['error'] %}
        {% do exceptions.raise_compiler_error('warehouse_ops: prune stopped: ' ~ outcome['error'] ~ '. It is safe to run again.') %}
    {% endif %}
{% endmacro %}


{# For the hook: prunes for a few seconds if nobody has in the last day. Returns findings. #}
{% macro prune_daily(days) %}
    {% if not warehouse_ops.attempt('claim_prune', {}).get('value') %}
        {% do return([]) %}
    {% endif %}
    {% set error = warehouse_ops.prune_history(days, budget_seconds=5)['error'] %}
    {% do return([['prune_failed', 'old history was not all deleted: ' ~ error,
        "dbt run-operation warehouse_ops.prune --args '{days: " ~ '%g' % days ~ "}'"]] if error else []) %}
{% endmacro %}


{# Each batch is a transaction of its own, oldest first, so stopping anywhere leaves whole runs. #}
{% macro prune_history(days, dry_run=false, budget_seconds=0) %}
    {% set started = modules.datetime.datetime.now() %}
    {% set outcome = {'runs': 0, 'rows': {}, 'error': none} %}
    {% set plan = warehouse_ops.attempt(
        'plan_prune', {'days': days, 'is_brief': budget_seconds > 0}, timeout_seconds=3 * budget_seconds) %}
    {% do outcome.update({'error': plan.get('error')}) %}
    {% for batch in plan.get('value') or [] if not outcome['error'] %}
        {% set reply = warehouse_ops.attempt('prune_batch', dict(batch, dry_run=dry_run), timeout_seconds=budget_seconds) %}
        {% for table, rows in (reply.get('value') or {}).items() %}
            {% do outcome['rows'].update({table: outcome['rows'].get(table, 0) + rows}) %}
        {% endfor %}
        {% do outcome.update({'error': reply['error']} if 'error' in reply else {'runs': outcome['runs'] + batch['runs'] | length}) %}
        {% if budget_seconds and (modules.datetime.datetime.now() - started).total_seconds() > budget_seconds %}
            {% break %}
        {% endif %}
    {% endfor %}
    {% do return(outcome) %}
{% endmacro %}
