{# Removes all that the package added: its views, functions, history and indexes, and its schema if that is then empty.
   It is one transaction with no cascade, so a view of yours that depends on the package stops it. #}
{% macro uninstall(confirm=false) %}
    {% set settings = warehouse_ops.begin_operation('uninstall', 'confirm', kwargs) %}
    {% if confirm is not true %}
        {% do warehouse_ops.refuse('confirm', confirm, "true, because uninstall deletes the package's own history and annotations") %}
    {% endif %}
    {% set statements %}
        declare
            home constant oid := quote_ident(current_schema)::regnamespace;
            views constant oid[] := ops__find_all((payload #> '{relations, public}') || (payload #> '{relations, private}')
                || to_jsonb(array(select substring(key from ' (.*)')::jsonb from ops__state where key ~ '^(built|retired) ')));
            names constant jsonb := (select value from ops__state where key = 'objects');
            statement text;
            detail text;
        begin
            foreach statement in array array(
                select unnest(ops__revocations(role, views)) from ops__readers(payload -> 'readers') where role is not null
            ) || array(
                select format('drop %s %s', kind, string_agg(ops__name(oid), ', '))
                from pg_class, lateral (select case relkind
                    when 'i' then 'index' when 'v' then 'view' when 'm' then 'materialized view' else 'table' end) as named (kind)
                where oid = any(views)
                    or (relnamespace = home and relkind = 'r' and names ? relname)
                    or (starts_with(relname, 'warehouse_ops_') and oid in (
                        select indexrelid from pg_index where indrelid = any(ops__private_relations(payload -> 'relations'))))
                    and pg_has_role(relowner, 'usage')
                group by kind
                order by kind desc
            ) || array(
                select 'drop function ' || string_agg(oid::regprocedure::text, ', ')
                from pg_proc where pronamespace = home and names ? proname
            ) loop
                execute statement;
            end loop;
            begin
                execute format('drop schema %s', home::regnamespace);
            exception when dependent_objects_still_exist or insufficient_privilege then
                null;
            end;
        exception when dependent_objects_still_exist then
            get stacked diagnostics detail = pg_exception_detail;
            raise '%. Drop that first', detail;
        end;
    {% endset %}
    {% set reply = warehouse_ops.install() %}
    {% set reply = reply if 'error' in reply else warehouse_ops.attempt_block(
        statements, {'relations': warehouse_ops.relations(settings), 'readers': settings['reader_roles']}) %}
    {% if 'error' in reply %}
        {% do exceptions.raise_compiler_error('warehouse_ops: nothing was removed: ' ~ reply['error'] ~ '.') %}
    {% endif %}
    {% do warehouse_ops.say('removed. Now take the package out of packages.yml, or its hook installs it again.') %}
{% endmacro %}
