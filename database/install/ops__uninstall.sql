-- One transaction, in which only the triggers on elementary's tables go by cascade: a user's view stops it.
create or replace function ops__uninstall(context jsonb) returns jsonb
language plpgsql as $$
declare
    home constant regnamespace := ops__home();
    views oid[];
    statement text;
    detail text;
begin
    perform ops__arguments(context, 'uninstall', '{confirm}');
    if context #> '{arguments, confirm}' is distinct from 'true' then
        perform ops__refuse('confirm', coalesce(context #> '{arguments, confirm}', 'false'),
            'true, because uninstall deletes the package''s own history and annotations');
    end if;
    perform ops__require_owner('uninstall');
    perform ops__claim(context);
    views := array(
        select ops__find(place)::oid from ops__views where ops__find(place) is not null
        union
        select unnest(ops__find_all(context -> 'models')) where ops__has_format_1());

    foreach statement in array array(
        select unnest(ops__revocations(role, views)) from ops__readers(ops__read_settings(context) -> 'reader_roles')
        where role is not null
    ) || array['drop function ops__on_elementary cascade'] || ops__drop_statements(
        views || ops__format_1_objects() || ops__format_1_indexes() || ops__own_relations() || array(
            select typrelid from pg_type
            where typnamespace = home and obj_description(oid, 'pg_type') = 'Private to warehouse_ops.'),
        array_remove(ops__own_functions(), 'ops__on_elementary'::regproc::oid) || ops__format_1_functions())
    loop
        execute statement;
    end loop;
    begin
        execute format('drop schema %s', home);
    exception when dependent_objects_still_exist or insufficient_privilege then
        null;
    end;
    return '{"lines": ["removed. Now take the package out of packages.yml, or its hook installs it again."]}';
exception when dependent_objects_still_exist then
    get stacked diagnostics detail = pg_exception_detail;
    raise 'nothing was removed: %. Drop that first.', detail using errcode = 'OPS03';
end
$$;

-- A statement for each kind of object, with those first that can depend on the others.
create or replace function ops__drop_statements(relations oid[], functions oid[]) returns text[]
language sql stable as $$
    select array(
        select format('drop %s %s', kind, string_agg(distinct name, ', '))
        from (
            select ops__kind(relkind), ops__name(oid) from pg_class
            where oid = any(relations) and not exists (
                select from pg_depend
                where classid = 'pg_class'::regclass and objid = pg_class.oid and deptype = 'i' and relkind = 'S')
            union all
            select 'function', oid::regprocedure::text from unnest(functions) as oid
        ) as objects (kind, name)
        group by kind
        order by array_position('{materialized view, view, index, function, table, sequence, type}', kind))
$$;
