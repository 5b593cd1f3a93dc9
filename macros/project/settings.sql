{# Every var, with its default, checked and normalised. Values from env_var() arrive as text. #}
{% macro settings() %}
    {% if target.type != 'postgres' %}
        {% do warehouse_ops.refuse('the target type', target.type,
            'postgres. For other targets, set +enabled: false under models: warehouse_ops:') %}
    {% endif %}
    {% set given = {
        'reader_roles': var('ops_reader_roles', none),
        'ignore_checks': var('ops_ignore_checks', none),
        'reloads': var('ops_reloads', none),
        'recorder': var('ops_recorder', none),
        'checks': var('ops_checks', none),
        'index_elementary': var('ops_index_elementary', none),
        'elementary_schema': var('ops_elementary_schema', none),
        'late_after_hours': var('ops_late_after_hours', none),
        'stale_after_days': var('ops_stale_after_days', none),
        'retention_days': var('ops_retention_days', none),
    } %}
    {% set settings = {
        'reader_roles': [],
        'ignore_checks': [],
        'reloads': [],
        'recorder': 'auto',
        'checks': 'warn',
        'index_elementary': true,
        'elementary_schema': none,
        'late_after_hours': 36,
        'stale_after_days': 7,
        'retention_days': none,
    } %}
    {% set choices = {
        'recorder': ['auto', 'elementary', 'builtin', 'none'],
        'checks': ['warn', 'error', 'off'],
        'index_elementary': [true, false],
        'ignore_checks': [
            'not_recorded', 'view_missing', 'view_is_table', 'reader_missing', 'reader_cannot_read',
            'reader_reaches_private', 'sample_rows', 'journal_unreadable', 'rows_not_captured',
            'prune_failed', 'check_failed'],
    } %}

    {% for name, value in given.items() if value is not none and value != '' %}
        {% set label = 'ops_' ~ name %}
        {% if name in ['reader_roles', 'ignore_checks'] %}
            {% for item in (value if value is sequence and value is not string and value is not mapping else [value]) %}
                {% do settings[name].append(warehouse_ops.checked(label, item, choices.get(name, 'name'))) %}
            {% endfor %}
        {% elif name != 'reloads' %}
            {# YAML reads a bare `off` as false. #}
            {% do settings.update({name: warehouse_ops.checked(
                label,
                'off' if name == 'checks' and value is false else value,
                choices.get(name, 'name' if name == 'elementary_schema' else 'positive'))}) %}
        {% endif %}
    {% endfor %}
    {% if given['reloads'] is not none %}
        {% do settings.update({'reloads': warehouse_ops.journals(given['reloads'], settings['late_after_hours'])}) %}
    {% endif %}

    {% set has_elementary = settings['elementary_schema'] or 'model.elementary.dbt_run_results' in graph['nodes'] %}
    {% if settings['recorder'] == 'auto' %}
        {% do settings.update({'recorder': 'elementary' if has_elementary else 'builtin'}) %}
    {% elif settings['recorder'] == 'elementary' and not has_elementary %}
        {% do warehouse_ops.refuse('ops_recorder', 'elementary',
            'auto, builtin or none, until elementary is installed and enabled or ops_elementary_schema is set') %}
    {% endif %}
    {% do return(settings) %}
{% endmacro %}


{# Returns the value if it is of the kind: a list of choices, 'name' or 'positive'. #}
{% macro checked(label, value, kind) %}
    {% if kind == 'name' %}
        {% if value is string and value and '\x00' not in value and value.encode() | length <= 63 %}
            {% do return(value) %}
        {% endif %}
        {% do warehouse_ops.refuse(label, value, 'a PostgreSQL name: text of 1 to 63 bytes, with no NUL') %}
    {% elif kind == 'positive' %}
        {% if value is not boolean and 0 < value | float(0) <= 100000 %}
            {% do return(value | float) %}
        {% endif %}
        {% do warehouse_ops.refuse(label, value, 'a number above 0, up to 100000') %}
    {% endif %}
    {% for choice in kind if choice | lower == value | lower %}
        {% do return(choice) %}
    {% endfor %}
    {% do warehouse_ops.refuse(label, value, kind | join(', ') | lower) %}
{% endmacro %}


{% macro refuse(label, value, accepted) %}
    {% do exceptions.raise_compiler_error(
        'warehouse_ops: ' ~ label ~ ' cannot be ' ~ ([value] | string)[1:-1] | truncate(120)
        ~ '. It accepts ' ~ accepted ~ '.') %}
{% endmacro %}


{# The first step of every operation. Returns the settings. #}
{% macro begin_operation(name, accepted, unknown_arguments) %}
    {% for argument in unknown_arguments %}
        {% do warehouse_ops.refuse('an argument of ' ~ name, argument, accepted) %}
    {% endfor %}
    {% if not warehouse_ops.ops_schema() %}
        {% do exceptions.raise_compiler_error('warehouse_ops: ' ~ name ~ " needs the package's models, which are disabled.") %}
    {% endif %}
    {% do return(warehouse_ops.settings()) %}
{% endmacro %}
