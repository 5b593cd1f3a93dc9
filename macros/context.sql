{# What the database needs to know of the project. Some of it is not in dbt's documented context, and is read from the
   objects behind `ref`. What a project could name a macro comes through `builtins`. #}

{# The schema of the package's tables and functions, which is that of its staging model. Quoted, unless it is for Jinja.
   While dbt parses, and when the models are disabled, there is none. #}
{% macro ops_schema(is_quoted=true) %}
    {% set node = execute and graph['nodes'].get('model.warehouse_ops.stg_ops__results') %}
    {% set name = node and (node['schema'] if builtins.ref.config.quoting.get('schema', true) else node['schema'] | lower) %}
    {% do return('"' ~ (name or 'ops').replace('"', '""') ~ '"' if is_quoted else name) %}
{% endmacro %}


{# Our vars, from wherever the project put them, with any env_var() inside them rendered. #}
{% macro ops_vars() %}
    {% set config = builtins.ref.config %}
    {% set scopes, given, ours = config.vars.to_dict(), {}, {} %}
    {% for scope in [scopes, scopes.get(config.project_name), scopes.get('warehouse_ops'), config.cli_vars] if scope is mapping %}
        {% do given.update(scope) %}
    {% endfor %}
    {% for name, value in given.items() if name | lower in (
        'ops_reader_roles', 'ops_reloads', 'ops_jobs', 'ops_late_after_hours', 'ops_stale_after_days', 'ops_recorder',
        'ops_elementary_schema', 'ops_checks', 'ops_ignore_checks', 'ops_retention_days',
        'job_id', 'job_run_id', 'project_name', 'disable_run_results', 'disable_dbt_invocation_autoupload') %}
        {% do ours.update({name | lower: value}) %}
    {% endfor %}
    {% set json = {'text': warehouse_ops.to_json(ours)} %}
    {% for string in modules.re.findall('"(?:[^"\\\\]|\\\\.)*"', json.text) if '{{' in string or '{%' in string %}
        {% do json.update(text=json.text.replace(string, builtins.tojson(builtins.render(builtins.fromjson(string))))) %}
    {% endfor %}
    {% do return((builtins.fromjson(json.text), given | map('string') | list)) %}
{% endmacro %}


{% macro ops_context() %}
    {% if target.type != 'postgres' %}
        {% do exceptions.raise_database_error('warehouse_ops: the target type cannot be "' ~ target.type
            ~ '". It accepts postgres. For other targets, set +enabled: false under models: warehouse_ops:') %}
    {% endif %}
    {% set vars, var_names = warehouse_ops.ops_vars() %}
    {% set context = {
        'schema': warehouse_ops.ops_schema(false), 'release': builtins.ref.config.dependencies['warehouse_ops'].version | string,
        'project_name': builtins.project_name, 'target': [target.schema, target.name], 'vars': vars, 'var_names': var_names,
        'models': {}, 'elementary': {}, 'sources': [], 'own_ids': {}, 'may_install': true,
        'variables': {
            'job_id': ['JOB_ID', 'DBT_JOB_ID', 'DBT_CLOUD_JOB_ID'],
            'job_run_id': ['JOB_RUN_ID', 'DBT_JOB_RUN_ID', 'DBT_CLOUD_RUN_ID', 'GITHUB_RUN_ID'],
            'revision': ['DBT_GIT_SHA', 'DBT_CLOUD_GIT_SHA', 'GITHUB_SHA', 'CI_COMMIT_SHA', 'DAGSTER_CLOUD_GIT_SHA', 'GIT_COMMIT', 'GIT_SHA'],
        },
    } %}
    {% set checksums = [] %}
    {% for id, node in graph['nodes'].items() if '.warehouse_ops.' in id or '.elementary.' in id %}
        {% if id[:23] == 'analysis.warehouse_ops.' %}
            {% do checksums.append(node['checksum']['checksum']) %}
        {% elif node['package_name'] in ('warehouse_ops', 'elementary') %}
            {% do context['own_ids'].update({id: true}) %}
            {% do context['models' if node['package_name'] == 'warehouse_ops' else 'elementary'].update(
                {node['name']: [node['schema'], node['alias'], node['relation_name']]})
                if id[:6] == 'model.' and node['config']['materialized'] != 'ephemeral' %}
        {% endif %}
    {% endfor %}
    {% set journals = vars.get('ops_reloads') | string %}
    {% for source in graph['sources'].values() if source['source_name'] in journals %}
        {% do context['sources'].append({
            'source': source['source_name'], 'table': source['name'], 'place': [source['schema'], source['identifier'], source['relation_name']]}) %}
    {% endfor %}
    {% do context.update(fingerprint=builtins.local_md5([checksums | sort, context['schema'], context['release'], context['variables']] | string)) %}
    {% do return(context) %}
{% endmacro %}


{# None for a command that the hooks leave alone: compile and docs generate render them too. #}
{% macro hook_context() %}
    {% if not (flags.WHICH in ('run', 'build', 'test', 'seed', 'snapshot', 'freshness') and warehouse_ops.ops_schema(false)) %}
        {% do return(none) %}
    {% endif %}
    {% set context, env = warehouse_ops.ops_context(), {} %}
    {% set vars, manifest = context['vars'], builtins.ref.manifest %}
    {% set is_building = ' model.warehouse_ops.' in ' ' ~ selected_resources | join(' ') %}
    {% set is_recorded = (vars.get('ops_recorder') or '') | trim | lower != 'none' %}
    {% if not (is_recorded or is_building or vars.get('ops_retention_days')) and vars.get('ops_checks') | lower in ('off', 'false') %}
        {% do return(none) %}
    {% endif %}
    {# What dbt's own parse cache goes by, so the catalog is sent only when dbt has parsed something anew.
       This comes first, because env_var() adds to env_vars. #}
    {% set files = [
        builtins.zip(manifest.files, manifest.files.values() | map(attribute='checksum.checksum')) | sort,
        manifest.state_check.project_hashes | dictsort, builtins.ref.config.vars.to_dict()] %}
    {% set parsed = [files, manifest.env_vars | dictsort, manifest.state_check] %}
    {% for name in context['variables'].values() | sum(start=[]) %}
        {% do env.update({name: builtins.env_var(name, '')}) %}
    {% endfor %}
    {# A retry takes on the flags of the command that it repeats. #}
    {% set words = invocation_args_dict.get('invocation_command', '').split() %}
    {% do return(dict(context, is_building=is_building, is_recorded=is_recorded, may_install=is_recorded or is_building,
        files_hash=builtins.local_md5(files | string), catalog_fingerprint=builtins.local_md5(parsed | string), invocation={
            'invocation_id': builtins.invocation_id, 'dbt_version': builtins.dbt_version, 'env': env,
            'command': 'retry' if 'retry' in words and flags.WHICH not in words else flags.WHICH,
            'job_id': vars.get('job_id'), 'job_run_id': vars.get('job_run_id'), 'var_names': builtins.ref.config.cli_vars | list,
            'started_at': builtins.run_started_at | string, 'completed_at': modules.datetime.datetime.now(modules.pytz.utc) | string,
            'is_full_refresh': flags.FULL_REFRESH is true, 'watch_id': builtins.env_var('WAREHOUSE_OPS_WATCH_ID', '') or none,
            'is_empty': true if invocation_args_dict.get('empty') or invocation_args_dict.get('sample') else false,
        })) %}
{% endmacro %}
