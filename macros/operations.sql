{# The operations. Their arguments are checked in the database. docs/settings.md describes each. #}

{% macro operate(function, arguments, extra={}) %}
    {# In a hook of one of our models, a name that the project gave to a macro of its own finds ours first. #}
    {% if not execute or model and model['unique_id'].startswith('model.warehouse_ops.') %}
        {% do return({}) %}
    {% elif not warehouse_ops.ops_schema(false) %}
        {% do exceptions.raise_database_error('warehouse_ops: ' ~ function ~ " needs the package's models, which are disabled.") %}
    {% endif %}
    {% set reply = warehouse_ops.follow(function, dict(warehouse_ops.ops_context(), arguments=arguments, **extra)) %}
    {% set refusal = reply['error'] or reply['failure'] or reply['left']
        and 'this is not complete. An administrator must run this SQL; then run the operation again.\n' ~ reply['left'] | join(';\n') ~ ';' %}
    {% do exceptions.raise_database_error('warehouse_ops: ' ~ refusal) if refusal %}
    {% do return(reply) %}
{% endmacro %}

{% macro grant_reader(role=none, create=false) %}
    {% do warehouse_ops.operate('grant_role', dict(kwargs, role=role, create=create), {'capability': 'reader'}) %}
{% endmacro %}

{% macro grant_reviewer(role=none, create=false) %}
    {% do warehouse_ops.operate('grant_role', dict(kwargs, role=role, create=create), {'capability': 'reviewer'}) %}
{% endmacro %}

{% macro grant_inspector(role=none, create=false) %}
    {% do warehouse_ops.operate('grant_role', dict(kwargs, role=role, create=create), {'capability': 'inspector'}) %}
{% endmacro %}

{% macro grant_writer(role=none, create=false) %}
    {% do warehouse_ops.operate('grant_role', dict(kwargs, role=role, create=create), {'capability': 'writer'}) %}
{% endmacro %}

{% macro revoke_reader(role=none) %}
    {% do warehouse_ops.operate('revoke_reader', dict(kwargs, role=role)) %}
{% endmacro %}

{% macro check() %}
    {% do warehouse_ops.operate('check', kwargs) %}
{% endmacro %}

{% macro sync() %}
    {% do warehouse_ops.operate('sync', kwargs) %}
{% endmacro %}

{% macro prune(days=none, dry_run=false) %}
    {% do warehouse_ops.operate('prune', dict(kwargs, days=days, dry_run=dry_run)) %}
{% endmacro %}

{% macro annotate(issue_id=none, workflow_status=none, assignee=none, note=none, ticket_url=none, version=none) %}
    {% set changes = dict(kwargs, workflow_status=workflow_status, assignee=assignee, note=note, ticket_url=ticket_url) %}
    {% set versions = warehouse_ops.operate('annotate', {}, {'issue_id': issue_id, 'version': version, 'changes': changes}) %}
    {% for id, version in versions.items() if id != 'failure' %}
        {% do warehouse_ops.say('issue ' ~ id ~ ' is at version ' ~ version ~ '.') %}
    {% endfor %}
{% endmacro %}

{% macro uninstall(confirm=false) %}
    {% do warehouse_ops.operate('uninstall', dict(kwargs, confirm=confirm)) %}
{% endmacro %}
