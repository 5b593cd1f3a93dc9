{# The indexes that the views need, on elementary's tables or on the package's own. One that has
   `unless` is left out when another index starts with that column, as in recent elementary. #}
{% macro history_indexes(for_elementary) %}
    {% set sql = warehouse_ops.expression %}
    {% set results, invocations, node, invocation =
        ('dbt_run_results', 'dbt_invocations', 'unique_id', sql('invocation_id')) if for_elementary
        else ('ops__results', 'ops__invocations', 'node_id', 'invocation_id') %}
    {% set executed, started, completed = (
        sql('elementary_time', 'execute_started_at'),
        sql('elementary_time', 'run_started_at'),
        sql('elementary_time', 'run_completed_at'),
    ) if for_elementary else ('started_at', 'started_at', 'completed_at') %}
    {% set is_freshness = "coalesce(command::text = 'freshness', false)" if for_elementary else 'is_freshness' %}
    {% set outcome = sql('outcome', sql('did_not_compile') if for_elementary else 'error_kind is not null') %}
    {# Rows arrive in time order, so free space in the pages of these would stay empty. #}
    {% set packed = ' with (fillfactor = 100)' %}
    {% set by_node_and_time = '((%s), (%s))' % (sql('node_key', node), executed) ~ packed %}

    {% set indexes = [
        (results, 'results_by_invocation', '((%s))' % invocation),
        (results, 'results_by_time', '((%s))' % executed ~ packed),
        (results, 'results_by_node_and_time', by_node_and_time),
        (results, 'failures_by_time', "((%s)) where (%s) in ('failed', 'warn')" % (executed, outcome)),
        (invocations, 'invocations_by_time', '((%s))' % started ~ packed),
        (invocations, 'invocations_by_run', '((%s), (%s))' % (sql('run_id', invocation), started) ~ packed),
        (invocations, 'invocations_by_run_end', '(hashtextextended(%s, 0), (%s))' % (sql('run_id', invocation), completed) ~ packed),
        (invocations, 'invocations_by_job', '((%s), (%s))' % (sql('job_key', is_freshness), started) ~ packed),
        (invocations, 'invocations_by_job_run', 'using hash (job_run_id)'),
    ] + ([
        (invocations, 'invocations_by_id', '((%s))' % invocation),
        (results, 'results_by_node', 'using spgist (unique_id)', 'unique_id'),
        (results, 'full_refreshes', '(created_at) where full_refresh'),
        ('dbt_source_freshness_results', 'freshness_by_node_and_time', by_node_and_time),
        ('elementary_test_results', 'tests_by_node', '(test_unique_id, detected_at) where octet_length(test_unique_id) <= 2600', 'test_unique_id'),
        ('test_result_rows', 'samples_by_test', 'using hash (elementary_test_results_id)', 'elementary_test_results_id'),
    ] if for_elementary else [
        (results, 'results_by_node', '(node_id)'),
    ]) %}

    {% set described = [] %}
    {% for index in indexes %}
        {% do described.append({
            'table': index[0], 'name': index[1], 'definition': index[2].split() | join(' '), 'unless': index[3] or none}) %}
    {% endfor %}
    {% do return(described) %}
{% endmacro %}
