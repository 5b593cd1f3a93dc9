{# Keeps the package's catalog in step with a manifest: dbt's `graph`, or a manifest.json of the given time.
   It is kept under either recorder, because elementary forgets a node as soon as it leaves the project.
   Returns as attempt does. #}
{% macro sync_catalog(manifest, project, imported_at=none) %}
    {% set resources = [] %}
    {% for kind in ['nodes', 'sources', 'exposures', 'unit_tests', 'functions', 'semantic_models', 'metrics', 'saved_queries'] %}
        {% for id, node in (manifest[kind] or {}).items() if node['resource_type'] not in ('operation', 'analysis') %}
            {% set config = node['config'] or {} %}
            {% set test = node['test_metadata'] or {} %}
            {% set owner = (config['meta'] or {})['owner'] or (node['meta'] or {})['owner']
                or kind != 'nodes' and ((node['source_meta'] or {})['owner'] or node['owner']) %}
            {% set owners = [] %}
            {% for one in ([] if not owner else owner if owner is sequence and owner is not string and owner is not mapping else [owner]) %}
                {% set name = one['name'] or one['email'] if one is mapping else one %}
                {% do owners.extend(name if name and name is sequence and name is not string else [name]) %}
            {% endfor %}
            {% set parents = (node['depends_on'] or {})['nodes'] or [] %}
            {% set place = warehouse_ops.place(node) if node['relation_name'] else [node['schema'], node['alias'] or node['identifier']] %}
            {# A test of a source has no attached node, and can name other sources too. #}
            {% set tested = [node['attached_node']] %}
            {% for parent in parents if test and not node['attached_node']
                and "source('" ~ parent.split('.')[2:] | join("', '") ~ "')" in (test['kwargs'] or {})['model'] | string %}
                {% do tested.append(parent) %}
            {% endfor %}
            {% set freshness = node['freshness'] or {} if kind == 'sources' else {} %}
            {% do resources.append({
                'node_id': id,
                'path': node['original_file_path'] or none,
                'database_name': node['database'] or none,
                'schema_name': place[0] or none,
                'table_name': place[1] or none,
                'materialization': config['materialized'] or none,
                'description': node['description'] or none,
                'owner': owners | select | join(', ') or none if owners else none,
                'group_name': config['group'] or none,
                'tags': node['tags'] or config['tags'] or [],
                'parent_ids': parents,
                'attached_node': tested[-1] or none,
                'test_type': test['name'] or none,
                'column_name': node['column_name'] or (test['kwargs'] or {})['column_name'] | string or none,
                'severity': config['severity'] or none,
                'warn_after': freshness['warn_after'] or none,
                'error_after': freshness['error_after'] or none,
            }) %}
        {% endfor %}
    {% endfor %}
    {% set group_owners = {} %}
    {% for group in (manifest['groups'] or {}).values() %}
        {% set owner = group['owner']['name'] or group['owner']['email'] or group['name'] %}
        {% do group_owners.update({group['name']: owner if owner is string else owner | join(', ')}) %}
    {% endfor %}

    {% set catalog = {
        'project_name': project,
        'imported_at': imported_at,
        'fingerprint': local_md5(tojson([resources, group_owners])),
    } %}
    {% set reply = warehouse_ops.attempt('sync_catalog', catalog) %}
    {% if reply.get('value') == 'send it' %}
        {% do catalog.update({'resources': resources, 'group_owners': group_owners}) %}
        {% set reply = warehouse_ops.attempt('sync_catalog', catalog) %}
    {% endif %}
    {% do return(reply) %}
{% endmacro %}


{% macro define_catalog() %}
{% set columns = 'path, database_name, schema_name, table_name, materialization, description, owner, tags, parent_ids,
    tested_node_id, test_type, column_name, severity, warn_after_seconds, error_after_seconds, removed_at' %}

-- Called with the fingerprint alone, it says whether the resources are needed.
create or replace function ops__sync_catalog(catalog jsonb) returns jsonb
language plpgsql set search_path from current set enable_nestloop = off as $fn$
declare
    project constant text := catalog ->> 'project_name';
    imported_at constant timestamptz := catalog ->> 'imported_at';
    as_of constant timestamptz := coalesce(imported_at, now());
    stored ops__catalogs;
begin
    if catalog ? 'resources' then
        set local lock_timeout = '5s';
        perform pg_advisory_xact_lock(hashtext('warehouse_ops catalog'), hashtext(project));
        set local lock_timeout = '1s';
    end if;
    select * into stored from ops__catalogs where project_name = project;
    if (case when imported_at is null then stored.fingerprint = catalog ->> 'fingerprint' else
        -- The fingerprint settles a tie. A hook that finds no change writes nothing here, but does finish its task.
        (stored.synced_at, stored.fingerprint) >= (imported_at, catalog ->> 'fingerprint')
        or (stored.synced_at is not null and exists (select from ops__tasks where project_name = project and finished_at >= imported_at))
    end) then
        return '"unchanged"';
    elsif not catalog ? 'resources' then
        return '"send it"';
    end if;

    with given as (
        select
            given.*,
            split_part(node_id, '.', 1) as resource_type,
            coalesce(owner, catalog -> 'group_owners' ->> group_name) as own_owner,
            case when split_part(node_id, '.', 1) in ('test', 'unit_test') then coalesce(
                attached_node,
                case when cardinality(parent_ids) = 1 or test_type is not null then parent_ids[1] end)
            end as tested_node_id
        from jsonb_to_recordset(catalog -> 'resources') as given (
            node_id text, path text, database_name text, schema_name text, table_name text, materialization text,
            description text, owner text, group_name text, tags text[], parent_ids text[], attached_node text,
            test_type text, column_name text, severity text, warn_after text, error_after text)
    ),

    resources (node_id, {{ columns }}) as (
        select
            ops__node_id(given.node_id), given.path, given.database_name, given.schema_name, given.table_name,
            given.materialization, given.description, coalesce(given.own_owner, tested.own_owner), given.tags,
            given.parent_ids, given.tested_node_id, given.test_type, given.column_name, given.severity,
            ops__threshold_seconds(given.warn_after), ops__threshold_seconds(given.error_after), null::timestamptz
        from given
        left join given as tested on tested.node_id = given.tested_node_id
    ),

    gone as (
        select node_id from ops__resources where project_name = project and removed_at is null
        except
        select node_id from resources
    ),

    -- An import forgets what its manifest lacks: a date of removal would depend on the order of imports.
    forgotten as (
        delete from ops__resources
        where project_name = project and node_id in (table gone) and imported_at is not null
    ),

    removed as (
        update ops__resources set removed_at = as_of
        where project_name = project and node_id in (table gone) and imported_at is null
    )

    insert into ops__resources (project_name, node_id, {{ columns }})
    select project, *
    from (
        table resources
        except
        select node_id, {{ columns }} from ops__resources where project_name = project
    ) as changed
    on conflict (project_name, node_id) do update
        set ({{ columns }}) = (select {{ columns }} from (select excluded.*) as new_row);

    insert into ops__catalogs (project_name, fingerprint, synced_at)
    values (project, catalog ->> 'fingerprint', as_of)
    on conflict (project_name) do update set fingerprint = excluded.fingerprint, synced_at = excluded.synced_at;
    return '"written"';
end
$fn$;

{% endmacro %}
