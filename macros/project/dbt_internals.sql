{# Three facts that dbt's documented context does not hold, read from the objects behind `ref`.
   Where an engine has no such object, each macro gives the answer that changes nothing. #}

{# While dbt parses there is no graph, and a ref() to a disabled model is an error. #}
{% macro elementary_is_enabled() %}
    {% if elementary is not defined %}
        {% do return(false) %}
    {% endif %}
    {% set models = (builtins.ref.config or {}).models or {} %}
    {% set package = models.get('elementary') or {} %}
    {% for level in [package.get('edr') or {}, package, models] %}
        {% for key in ['+enabled', 'enabled'] if key in level %}
            {% do return(level[key] | lower != 'false') %}
        {% endfor %}
    {% endfor %}
    {% do return(true) %}
{% endmacro %}


{# A source() of an undeclared table stops the parse with an error that names no setting. #}
{% macro source_is_declared(source_name, table_name) %}
    {% set files = (builtins.ref.manifest or {}).files %}
    {% for file in (files or {}).values() if file.dfy %}
        {% for source in file.dfy.get('sources') or [] if source.name == source_name %}
            {% if table_name in (source.tables or []) | map(attribute='name') %}
                {% do return(true) %}
            {% endif %}
        {% endfor %}
    {% endfor %}
    {% do return(not files) %}
{% endmacro %}


{# `graph` leaves unit tests out, and without them a deleted one would stay an issue for good. #}
{% macro unit_tests() %}
    {% set found = {} %}
    {% for id, test in ((builtins.ref.manifest or {}).unit_tests or {}).items() %}
        {% do found.update({id: test.to_dict()}) %}
    {% endfor %}
    {% do return(found) %}
{% endmacro %}
