{# SQL that staging and the indexes must spell alike for a filter to reach an index. It uses only
   built-in, immutable functions and cannot raise, so an index on it cannot fail an insert. #}
{% macro expression(name, column=none) %}
    {%- if name == 'utc_time' -%}
        {#- A cast from text is not immutable. The day is added last, so that 30 February does not raise. -#}
        case when {{ column }} ~ '^[12][0-9]{3}-(0[1-9]|1[0-2])-[0-3][0-9][T ]([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]([.][0-9]{1,9})?Z?$'
        then (
            make_timestamp(
                substr({{ column }}, 1, 4)::int, substr({{ column }}, 6, 2)::int, 1,
                substr({{ column }}, 12, 2)::int, substr({{ column }}, 15, 2)::int, rtrim(substr({{ column }}, 18), 'Z')::float8)
            + make_interval(days => substr({{ column }}, 9, 2)::int - 1)
        ) at time zone interval '0' end
    {%- elif name == 'elementary_time' -%}
        {#- Skipped nodes have no times of their own, so they take the time of the upload. -#}
        coalesce(
            {{ warehouse_ops.expression('utc_time', 'coalesce(' ~ column ~ ', generated_at)') }},
            {{ warehouse_ops.expression('utc_time', 'generated_at') }},
            created_at at time zone interval '0',
            to_timestamp(0))
    {%- elif name == 'run_id' -%}
        case when job_run_id <> ''
            then to_hex(hashtextextended(job_run_id, {{ warehouse_ops.expression('job_key', 'false') }}))
            else {{ column or 'invocation_id' }}
        end
    {%- elif name == 'job_key' -%}
        {#- Freshness checks that belong to no run have a rhythm of their own, and must not stand in for builds. -#}
        hashtextextended(coalesce(job_id, ''), hashtextextended(
            coalesce(project_name::text, ''), ({{ column }} and job_run_id is null)::int))
    {%- elif name == 'issue_id' -%}
        {#- From the node and the invocation that opened the issue. The prefix keeps YAML from reading a number. -#}
        'issue-' || left(md5(concat_ws(' ', {{ column }})), 16)
    {%- elif name == 'is_ok' -%}
        status::text in ('success', 'pass', 'no-op', 'reused')
    {%- elif name == 'did_not_compile' -%}
        {#- An ephemeral model has no result. When it breaks, dbt skips what is built on it, with this message. -#}
        starts_with(message::text, 'Compilation Error')
    {%- elif name == 'outcome' -%}
        {#- `column` says whether a skip is a failure. -#}
        case
            when {{ warehouse_ops.expression('is_ok') }} then 'ok'
            when status::text in ('error', 'fail', 'runtime error', 'partial success') then 'failed'
            when status::text = 'warn' then 'warn'
            when status::text = 'skipped' then case when {{ column }} then 'failed' else 'skipped' end
            else 'unknown'
        end
    {%- elif name == 'node_key' -%}
        {#- hashtextextended(node_id, 1) for a node's passes, and (node_id, 0) for its other results. -#}
        hashtextextended({{ column }}, ({{ warehouse_ops.expression('is_ok') }} is true)::int)
    {%- elif name == 'invocation_id' -%}
        {#- dbt's IDs are 36 characters. A B-tree would refuse one of a few thousand. -#}
        left(invocation_id, 512)
    {%- elif name == 'is_project_node' -%}
        split_part(node_id, '.', 2) not in ('elementary', 'warehouse_ops')
    {%- elif name == 'node_name' -%}
        {#- type.package.[source or model.]name[.version or hash] -#}
        case when split_part(node_id, '.', 1) in ('source', 'unit_test') then split_part(node_id, '.', -1)
        else regexp_replace(
            substr(node_id, length(split_part(node_id, '.', 1) || split_part(node_id, '.', 2)) + 3),
            case split_part(node_id, '.', 1) when 'test' then '[.][0-9a-f]{10}$' else '[.]v[^.]+(?:[.][0-9]+)*$' end, '')
        end
    {%- endif -%}
{% endmacro %}
