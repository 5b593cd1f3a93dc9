{# The indexes that the views need, on elementary's tables or on the package's own. One that has
   `unless` is left out when another index starts with that column, as in recent elementary. #}
{% macro history_indexes(for_elementary) %}
    {% set sql = warehouse_ops.expression %}
    {% set results, invocations, node = ('dbt_run_results', 'dbt_invocations', 'unique_id') if for_elementary
        else ('ops__results', 'ops__invocations', 'node_id') %}
    {% set executed, started, completed = (
        sql('elementary_time', 'execute_started_at'),
        sql('elementary_time', 'run_started_at'),
        sql('elementary_time', 'run_completed_at'),
    ) if for_elementary else ('started_at', 'started_at', 'completed_at') %}
    {% set indexable = ' where ' ~ sql('is_indexable') %}
    {# Rows arrive in time order, so free space in the pages of these would stay empty. #}
    {% set packed = ' with (fillfactor = 100)' %}

    {% set indexes = [
        (results, 'results_by_invocation', '(invocation_id)' ~ indexable),
        (results, 'results_by_time', '((' ~ executed ~ '))' ~ packed),
        (results, 'results_by_node_and_time', '(hashtext(' ~ node ~ '), (' ~ sql('passed') ~ '), (' ~ executed ~ '))' ~ packed),
        (results, 'failures_by_time', '((' ~ executed ~ ')) where (' ~ sql('outcome') ~ ") in ('failed', 'warn')"),
        (results, 'results_by_node', '(' ~ node ~ ')' ~ (' where octet_length(unique_id) <= 2600' if for_elementary else ''), node),
        (results, 'results_of_long_ids', '(hashtext(' ~ node ~ ')) where octet_length(' ~ node ~ ') > 2600'),
        (invocations, 'invocations_by_id', '(invocation_id)' ~ indexable, 'invocation_id'),
        (invocations, 'invocations_by_time', '((' ~ started ~ '))' ~ packed),
        (invocations, 'invocations_by_run', '((' ~ sql('run_id') ~ '), (' ~ started ~ '))' ~ packed ~ indexable),
        (invocations, 'invocations_by_run_end', '(hashtext(' ~ sql('run_id') ~ '), (' ~ completed ~ '))' ~ packed),
        (invocations, 'invocations_by_job', '((' ~ sql('job_hash') ~ '), (' ~ started ~ '))' ~ packed),
        (invocations, 'invocations_by_job_run', 'using hash (job_run_id)'),
    ] + ([
        (results, 'full_refreshes', '(hashtext(unique_id)) where full_refresh'),
        ('dbt_source_freshness_results', 'freshness_by_node_and_time',
            '(hashtext(unique_id), (' ~ sql('passed') ~ '), (' ~ executed ~ '))'),
        ('elementary_test_results', 'tests_by_node', '(test_unique_id, detected_at) where octet_length(test_unique_id) <= 2600', 'test_unique_id'),
        ('test_result_rows', 'samples_by_test', 'using hash (elementary_test_results_id)', 'elementary_test_results_id'),
    ] if for_elementary else []) %}

    {% set described = [] %}
    {% for index in indexes if for_elementary or index[1] != 'invocations_by_id' %}
        {% do described.append({
            'table': index[0], 'name': index[1], 'definition': index[2].split() | join(' '), 'unless': index[3] or none}) %}
    {% endfor %}
    {% do return(described) %}
{% endmacro %}
