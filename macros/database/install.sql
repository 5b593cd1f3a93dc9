{# Creates or updates the package's tables and functions, and issues nothing when they are all there
   and current. Returns as attempt does; the value is true when the tables are new. #}
{% macro install() %}
    {% set definitions = [
        warehouse_ops.define_tables(),
        warehouse_ops.define_helpers(),
        warehouse_ops.define_errors(),
        warehouse_ops.define_recording(),
        warehouse_ops.define_tasks(),
        warehouse_ops.define_catalog(),
        warehouse_ops.define_elementary_link(),
        warehouse_ops.define_indexing(),
        warehouse_ops.define_journal_reading(),
        warehouse_ops.define_table_size(),
        warehouse_ops.define_longest_chain(),
        warehouse_ops.define_view_building(),
        warehouse_ops.define_sharing(),
        warehouse_ops.define_access_review(),
        warehouse_ops.define_reader_operations(),
        warehouse_ops.define_checks(),
        warehouse_ops.define_row_issues(),
        warehouse_ops.define_annotation(),
        warehouse_ops.define_pruning(),
    ] | join('\n') %}

    {# The schema is committed at once, because another dbt may be about to create it too. #}
    {% set create_schema %}
        if not exists (select from pg_namespace where nspname = payload ->> 0) then
            execute format('create schema %I', payload ->> 0);
        elsif not has_schema_privilege(payload ->> 0, 'usage') then
            raise 'permission denied for schema %', payload ->> 0;
        end if;
    {% endset %}
    {% set created = warehouse_ops.attempt_block(create_schema, [warehouse_ops.ops_schema()]) %}
    {% if 'error' in created and created['state'] not in ['23505', '42P06'] %}
        {% do return(created) %}
    {% endif %}

    {% set statements %}
        declare
            objects constant text := $objects$
                select array(
                    select oid from pg_class where relnamespace = $1 and relname = any($2)
                    union all
                    select oid from pg_proc where pronamespace = $1 and proname = any($2))
            $objects$;
            home constant oid := quote_ident(current_schema)::regnamespace;
            stored jsonb;
            names text[];
            before oid[];
            after oid[];
        begin
            -- Only another install holds this lock, and each of its own waits is short.
            set local lock_timeout = '20s';
            perform pg_advisory_xact_lock(hashtext('warehouse_ops install'), home::int);
            set local lock_timeout = '1s';

            if exists (select from pg_class where relnamespace = home and relname = 'ops__state') then
                select jsonb_object_agg(key, value) into stored from ops__state;
            end if;
            if (stored ->> 'format')::int > 1 then
                raise 'the tables in schema % have format %, from a newer release of the package. Upgrade it.',
                    current_schema, stored ->> 'format';
            end if;

            -- By name and not by prefix, because a user's own objects can share the schema and the prefix.
            names := array(
                select (regexp_matches(payload ->> 0, '(?:if not exists|replace function) (ops__[a-z0-9_]+)', 'g'))[1]
                union
                select jsonb_array_elements_text(stored -> 'objects'));
            execute objects into before using home, names;

            if stored -> 'release' is distinct from '"0.1.0"'
                or stored -> 'installed' is distinct from jsonb_build_array(md5(payload ->> 0), cardinality(before))
            then
                execute payload ->> 0;
                execute objects into after using home, names;
                perform ops__seal(array(select unnest(after) except select unnest(before)));
                -- Views call these as their reader, and they read no table.
                grant execute on function
                    ops__error, ops__to_time, ops__text_list, ops__threshold_seconds, ops__table_size, ops__longest_chain
                    to public;
                perform
                    ops__remember('format', '1'),
                    ops__remember('objects', to_jsonb(names)),
                    ops__remember('release', '"0.1.0"'),
                    ops__remember('installed', jsonb_build_array(md5(payload ->> 0), cardinality(after)));
            end if;
            reply := to_jsonb(stored is null);
        end;
    {% endset %}
    {% do return(warehouse_ops.attempt_block(statements, [definitions])) %}
{% endmacro %}
