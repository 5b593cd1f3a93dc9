{# Annotates an issue or a row issue. An argument that is left out keeps its value, and '' clears it. #}
{% macro annotate(issue_id=none, workflow_status=none, assignee=none, note=none, ticket_url=none, version=none) %}
    {% do warehouse_ops.begin_operation(
        'annotate', 'issue_id, workflow_status, assignee, note, ticket_url and version', kwargs) %}
    {% if issue_id is not string %}
        {% do warehouse_ops.refuse('issue_id', issue_id, 'an issue_id from ops_issues or ops_row_issues') %}
    {% endif %}
    {% if version is not none and not modules.re.fullmatch('[0-9]{1,9}', version | string) %}
        {% do warehouse_ops.refuse('version', version, "the issue's version: a whole number, 0 before its first annotation") %}
    {% endif %}
    {# BI tools turn this into a link, so it cannot be a script. #}
    {% if ticket_url and not modules.re.match('(?i)https?://', ticket_url | string) %}
        {% do warehouse_ops.refuse('ticket_url', ticket_url, 'a URL that starts with http:// or https://') %}
    {% endif %}

    {% set changes = {} %}
    {% for name, value in [
        ('workflow_status', workflow_status), ('assignee', assignee), ('note', note), ('ticket_url', ticket_url),
    ] if value is not none %}
        {% if value is not string %}
            {% do warehouse_ops.refuse(name, value, 'text. Put it in quotes') %}
        {% endif %}
        {% do changes.update({name: value or none}) %}
    {% endfor %}
    {% if not changes %}
        {% do exceptions.raise_compiler_error('warehouse_ops: annotate needs workflow_status, assignee, note or ticket_url.') %}
    {% endif %}

    {% set stored = warehouse_ops.perform('annotate', {'issue_id': issue_id, 'version': version, 'changes': changes}) %}
    {% do warehouse_ops.say('issue ' ~ issue_id ~ ' is at version ' ~ stored ~ '.') %}
{% endmacro %}


{% macro define_annotation() %}

create or replace function ops__annotate(payload jsonb) returns jsonb
language plpgsql set search_path from current set lock_timeout = '10s' as $fn$
declare
    id constant text := payload ->> 'issue_id';
    stored ops__annotations;
    changed ops__annotations;
begin
    if not (
        exists (select from {{ warehouse_ops.qualified('int_ops__open_spells') }} where issue_id = id)
        or exists (select from ops__row_issues where issue_id = id and not was_retried)
        or exists (select from {{ warehouse_ops.qualified('int_ops__closed_spells') }} where issue_id = id)
    ) then
        raise 'issue_id cannot be %. It accepts an issue_id from ops_issues or ops_row_issues.', to_json(id);
    end if;

    perform pg_advisory_xact_lock(hashtext('warehouse_ops annotate'), hashtext(id));
    select * into stored from ops__annotations where issue_id = id order by version desc limit 1;
    stored.version := coalesce(stored.version, 0);
    if stored.version <> (payload ->> 'version')::int then
        raise 'conflict: issue % is at version %, not %. Nothing changed. Read it again.', id, stored.version, payload ->> 'version';
    end if;

    changed := jsonb_populate_record(stored, payload -> 'changes');
    if changed is not distinct from stored then
        return to_jsonb(stored.version);
    end if;
    insert into ops__annotations (issue_id, version, workflow_status, assignee, note, ticket_url)
    values (id, stored.version + 1, changed.workflow_status, changed.assignee, changed.note, changed.ticket_url);
    return to_jsonb(stored.version + 1);
end
$fn$;

{% endmacro %}
