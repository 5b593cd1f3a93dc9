{# A view that is replaced in place, and only when it has changed. The stock materialization drops
   users' dependent views by cascade, and waits without limit behind an open BI transaction. #}
{% materialization ops_view, default %}
    {% do run_hooks(pre_hooks, inside_transaction=false) %}
    {% do run_hooks(pre_hooks, inside_transaction=true) %}

    {% set comments = {} %}
    {% for name, column in model['columns'].items() %}
        {% do comments.update({name: column['description']}) %}
    {% endfor %}
    {% set view = {'place': warehouse_ops.place(model), 'is_public': model['name'][:4] == 'ops_',
        'sql': sql, 'comment': model['description'], 'columns': comments} %}
    {% set outcome = warehouse_ops.build_step('build_view', view) or 'SKIPPED' %}
    {% call noop_statement('main', message=outcome, code=outcome) %}{{ sql }}{% endcall %}

    {% do run_hooks(post_hooks, inside_transaction=true) %}
    {% do run_hooks(post_hooks, inside_transaction=false) %}
    {% do adapter.execute('commit') %}
    {% do return({'relations': [this.incorporate(type='view')]}) %}
{% endmaterialization %}


{% macro define_view_building() %}

-- Changes with the view's definition, its columns' names and those of what it reads, and takes no lock to compute.
create or replace function ops__view_fingerprint(relation oid, view jsonb) returns jsonb
language sql stable as $fn$
    select to_jsonb(md5(view::text || rule.ev_action::text || array(
        select attname from pg_attribute where attrelid = relation order by attnum)::text || array(
        select distinct ops__name(refobjid) from pg_depend
        where classid = 'pg_rewrite'::regclass and objid = rule.oid and refclassid = 'pg_class'::regclass
        order by 1)::text))
    from pg_rewrite as rule
    where rule.ev_class = relation and rule.rulename = '_RETURN'
$fn$;

create or replace function ops__drop_statement(relation oid) returns text
language sql stable set search_path from current as $fn$
    select format('drop %s %s', case relkind when 'v' then 'view' when 'm' then 'materialized view' else 'table' end, ops__name(oid))
    from pg_class where oid = relation
$fn$;

-- An inner view whose columns change is renamed, so that what reads it keeps answering until that is replaced too.
create or replace function ops__drop_retired() returns void
language plpgsql set search_path from current as $fn$
declare
    retired record;
begin
    for retired in
        select key, ops__find(value) as relation from ops__state
        where case when starts_with(key, 'retired ') then ops__views_on(array[ops__find(value)::oid], '{}') = '{}' end
        for update skip locked
    loop
        begin
            execute coalesce(ops__drop_statement(retired.relation), 'select');
            delete from ops__state where key = retired.key;
        exception when dependent_objects_still_exist or lock_not_available or deadlock_detected then
            null;
        end;
    end loop;
end
$fn$;

create or replace function ops__build_view(view jsonb) returns jsonb
language plpgsql set search_path from current as $fn$
declare
    name constant text := format('%I.%I', view #>> '{place, 0}', view #>> '{place, 1}');
    creation constant text := format('create or replace view %s as %s', name, view ->> 'sql');
    existing regclass;
    statement text;
    regrants text[];
    aside jsonb;
    detail text;
begin
    set local lock_timeout = '30s';
    perform pg_advisory_xact_lock(hashtext('warehouse_ops view'), hashtext(name));
    set local lock_timeout = '1s';
    existing := ops__find(view -> 'place');
    if ops__view_fingerprint(existing, view) = (select value from ops__state where key = 'fingerprint ' || name) then
        perform ops__drop_retired();
        return '"UNCHANGED"';
    end if;

    -- Readers queue behind a waiting lock, so wait briefly, let them through, and try again.
    for try in 1..4 loop
        begin
            begin
                execute creation;
            exception when invalid_table_definition or wrong_object_type then
                -- Other columns, or a table from an override. With no cascade, a dependent view stops the drop.
                regrants := array(
                    select format('grant %s on %s to %s', acl.privilege_type, name, ops__grantee(acl.grantee))
                    from pg_class, aclexplode(relacl) as acl where oid = existing and acl.grantee <> relowner);
                if (view -> 'is_public')::boolean then
                    execute ops__drop_statement(existing);
                else
                    aside := jsonb_build_array(view #> '{place, 0}', 'ops__retired_' || existing::oid);
                    execute format('alter table %s rename to %I', name, aside ->> 1);
                    perform ops__remember('retired ' || aside::text, aside);
                end if;
                execute concat_ws(';', variadic creation || regrants);
            end;
            exit;
        exception
            when lock_not_available or deadlock_detected then
                if try = 4 then
                    raise 'could not replace %, because an open transaction holds a lock on it or on what it reads. '
                        'Nothing changed. End that transaction and build again.', name;
                end if;
                perform pg_sleep(1);
            when dependent_objects_still_exist then
                get stacked diagnostics detail = pg_exception_detail;
                raise '% must be dropped to be rebuilt, but %. Nothing changed. Drop what depends on it and build again.', name, detail;
        end;
    end loop;

    for statement in
        select format('comment on view %s is %L', name, view ->> 'comment')
        union all
        select format('comment on column %s.%I is %L', name, key, value) from jsonb_each_text(view -> 'columns')
    loop
        execute statement;
    end loop;
    perform ops__remember('fingerprint ' || name, ops__view_fingerprint(ops__find(view -> 'place'), view));
    perform ops__drop_retired();
    return '"CREATE VIEW"';
end
$fn$;

{% endmacro %}
