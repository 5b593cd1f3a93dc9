-- One row per row of elementary's test results. They name the tests that have left every catalog.
{% set elementary = warehouse_ops.elementary_tables() %}

{% if elementary.elementary_test_results %}
    select
        test_unique_id::text as test_id,
        detected_at as recorded_at,
        test_short_name::text as test_type,
        schema_name::text,
        table_name::text as model_name,
        substring(column_name from '^([\w$.]+|"[^"]+")$') as column_name,
        lower(severity) as severity
    from {{ elementary.elementary_test_results }}
    where octet_length(test_unique_id) <= 2600
{% else %}
    select
        null::text as test_id,
        null::timestamp as recorded_at,
        null::text as test_type,
        null::text as schema_name,
        null::text as model_name,
        null::text as column_name,
        null::text as severity
    where false
{% endif %}
