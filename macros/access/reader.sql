{# Makes a role read the views and nothing else of this package's or elementary's. #}
{% macro grant_reader(role=none, create=false) %}
    {% set settings = warehouse_ops.begin_operation('grant_reader', 'role and create', kwargs) %}
    {% do warehouse_ops.change_reader('grant_reader', {
        'role': warehouse_ops.checked('role', role, 'name'),
        'create': warehouse_ops.checked('create', create, [true, false]),
        'relations': warehouse_ops.relations(settings),
    }) %}
{% endmacro %}


{# Takes back what grant_reader and builds gave a role. The role itself stays. #}
{% macro revoke_reader(role=none) %}
    {% set settings = warehouse_ops.begin_operation('revoke_reader', 'role', kwargs) %}
    {% do warehouse_ops.change_reader('revoke_reader', {
        'role': warehouse_ops.checked('role', role, 'name'),
        'relations': warehouse_ops.relations(settings),
    }) %}
    {% if role in settings['reader_roles'] %}
        {% do warehouse_ops.say('remove ' ~ role ~ ' from ops_reader_roles, or the next build grants it the views again.') %}
    {% endif %}
{% endmacro %}


{% macro change_reader(function, payload) %}
    {% set outcome = warehouse_ops.perform(function, payload) %}
    {% for line in outcome['done'] %}
        {% do warehouse_ops.say(line) %}
    {% endfor %}
    {% if outcome['left'] %}
        {% do exceptions.raise_compiler_error('warehouse_ops: ' ~ function
            ~ ' is not complete. An administrator must run this SQL; then run ' ~ function ~ ' again.\n'
            ~ outcome['left'] | join(';\n') ~ ';') %}
    {% endif %}
{% endmacro %}


{% macro define_reader_operations() %}

-- Runs what the dbt role may. The caller looks at the result, because a grant without the right only warns.
create or replace function ops__try(statements text[]) returns void
language plpgsql as $fn$
declare
    statement text;
begin
    foreach statement in array statements loop
        begin
            execute statement;
        exception when insufficient_privilege then
            null;
        end;
    end loop;
end
$fn$;

create or replace function ops__reader_role(name text) returns oid
language plpgsql stable as $fn$
begin
    if name in (current_user::text, session_user::text, 'public') then
        raise 'role cannot be %. It accepts a role other than PUBLIC and the one that runs dbt.', to_json(name);
    end if;
    return (select oid from pg_roles where rolname = name);
end
$fn$;

create or replace function ops__grant_reader(payload jsonb) returns jsonb
language plpgsql set search_path from current as $fn$
declare
    name constant text := payload ->> 'role';
    relations constant jsonb := payload -> 'relations';
    views constant oid[] := ops__find_all(relations -> 'public');
    creation constant text := format('create role %I login', name);
    connection constant text := format('grant connect on database %I to %I', current_database(), name);
    reader oid := ops__reader_role(name);
    done text[] := '{}';
    held text[];
    remaining text[];
begin
    perform ops__lock_grants();
    if views = '{}' then
        raise 'the views are not built. Run: dbt run --select package:warehouse_ops';
    elsif reader is null and not (payload -> 'create')::boolean then
        raise 'role cannot be %. It accepts a role that exists, or any name with create: true.', to_json(name);
    elsif reader is null then
        perform ops__try(array[creation]);
        reader := ops__reader_role(name);
        if reader is null then
            return jsonb_build_object('done', done, 'left', array[creation]);
        end if;
        done := done || format('created role %I with no password. Set one in psql with \password.', name);
    end if;

    held := array(select distinct target from ops__ways_in(reader, relations) where is_direct order by target);
    perform ops__try(
        array(select fix from ops__ways_in(reader, relations) where is_direct)
        || ops__missing_grants(reader, views)
        || array(select connection where not has_database_privilege(reader, current_database(), 'connect')));
    perform ops__remember('reader ' || name, 'true');
    done := done || array(
        select format('revoked the privileges of %I on %s.', name, target)
        from unnest(held) as target
        where target not in (select way.target from ops__ways_in(reader, relations) as way where is_direct));

    remaining := ops__missing_grants(reader, views)
        || array(select connection where not has_database_privilege(reader, current_database(), 'connect'))
        || array(select distinct fix from ops__ways_in(reader, relations) order by fix);
    done := done || array(
        select format('%I still reaches private data through %s.', name, how) from ops__ways_in(reader, relations) group by how);
    if remaining = '{}' then
        done := done || format('%I can read the %s views and nothing private.', name, cardinality(views));
    end if;
    return jsonb_build_object('done', done, 'left', remaining);
end
$fn$;

-- What stands between a role and holding nothing of ours. The schema stays if the role reads something else in it.
create or replace function ops__revocations(reader oid, views oid[]) returns text[]
language sql stable set search_path from current as $fn$
    select array(
        select format('revoke all on %s from %s cascade', ops__name(oid), reader::regrole)
        from pg_class, aclexplode(relacl) where oid = any(views) and grantee = reader and relowner <> reader
        union
        select format('revoke all on function %I.ops__loads from %s cascade', current_schema, reader::regrole)
        from pg_proc, aclexplode(proacl) where oid = 'ops__loads'::regproc and grantee = reader and proowner <> reader
        union
        select format('revoke usage on schema %s from %s cascade', space.oid::regnamespace, reader::regrole)
        from pg_namespace as space, aclexplode(nspacl)
        where grantee = reader and nspowner <> reader
            and (nspname = current_schema or space.oid in (select relnamespace from pg_class where oid = any(views)))
            and not exists (
                select from pg_class as other, aclexplode(relacl) as acl
                where relnamespace = space.oid and other.oid <> all(views)
                    and case when acl.grantee = 0 then true else pg_has_role(reader, acl.grantee, 'usage') end))
$fn$;

create or replace function ops__revoke_reader(payload jsonb) returns jsonb
language plpgsql set search_path from current as $fn$
declare
    name constant text := payload ->> 'role';
    reader constant oid := ops__reader_role(name);
    views constant oid[] := ops__find_all(payload #> '{relations, public}');
    remaining text[];
begin
    perform ops__lock_grants();
    delete from ops__state where key = 'reader ' || name;
    if reader is null then
        return jsonb_build_object('done', array[format('role %I does not exist, so it holds nothing.', name)]);
    end if;
    perform ops__try(ops__revocations(reader, views || ops__private_relations(payload -> 'relations')));

    remaining := ops__revocations(reader, views) || array(
        select distinct format('revoke %s from %I', roleid::regrole, name)
        from pg_auth_members, pg_roles as held, unnest(views) as view
        where member = reader and pg_has_role(roleid, held.oid, 'member')
            and has_any_column_privilege(held.oid, view, 'select') and not has_any_column_privilege('public', view, 'select')
        union all
        select format('revoke all on %s from public', ops__name(view))
        from unnest(views) as view where has_any_column_privilege('public', view, 'select'));
    if remaining = '{}' and exists (select from unnest(views) as view where has_any_column_privilege(reader, view, 'select')) then
        raise '% can still read the views, as a superuser, as their owner or through a column grant.', quote_ident(name);
    end if;
    return jsonb_build_object('left', remaining,
        'done', array(select format('%I can read none of the views.', name) where remaining = '{}'));
end
$fn$;

{% endmacro %}
