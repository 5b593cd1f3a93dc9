create or replace function ops__role(name text) returns oid
language plpgsql stable as $$
begin
    if name in (current_user::text, session_user::text, 'public') then
        perform ops__refuse('role', to_jsonb(name), 'a role other than PUBLIC and the one that runs dbt');
    end if;
    return (select oid from pg_roles where rolname = name);
end
$$;

-- dbt makes a test's table of failures anew at each run, so the hook grants it again.
create or replace function ops__inspection_grants(place jsonb, roles text[]) returns text[]
language sql stable as $$
    select array(
        select statement
        from unnest(roles) as role, pg_class as failures, unnest(array[
            case when not has_schema_privilege(role, relnamespace, 'usage')
                then format('grant usage on schema %s to %I', relnamespace::regnamespace, role) end,
            case when not has_table_privilege(role, failures.oid, 'select')
                then format('grant select on %s to %I', ops__name(failures.oid), role) end
        ]) as statement
        where failures.oid = ops__find(place) and statement is not null)
$$;

-- grant_reader, grant_reviewer, grant_writer and grant_inspector. `left` is the SQL that an administrator must run.
create or replace function ops__grant_role(context jsonb) returns jsonb
language plpgsql as $$
declare
    kind constant text := context ->> 'capability';
    arguments constant jsonb := ops__arguments(context, 'grant_' || kind, '{role, create}');
    name constant text := ops__checked('role', arguments -> 'role', 'name') #>> '{}';
    may_create constant boolean :=
        ops__checked('create', coalesce(arguments -> 'create', 'false'), 'true, false') = '"true"';
    settings constant jsonb := ops__read_settings(context);
    places constant jsonb := context || jsonb_build_object('elementary', settings -> 'elementary');
    views constant oid[] := ops__public_views(places);
    is_confined constant boolean := kind in ('reader', 'reviewer');
    creation constant text := format('create role %I login', name);
    grantee oid := ops__role(name);
    done text[] := '{}';
    held text[];
    remaining text[];
begin
    perform ops__require_owner('grant_' || kind);
    perform ops__lock_grants();
    if views = '{}' then
        perform ops__refuse('the views are not built. Run: dbt run --select package:warehouse_ops');
    elsif grantee is null and not may_create then
        perform ops__refuse('role', to_jsonb(name), 'a role that exists, or any name with create: true');
    elsif grantee is null then
        perform ops__try(array[creation]);
        grantee := ops__role(name);
        if grantee is null then
            return jsonb_build_object('left', array[creation]);
        end if;
        done := done || format('created role %I with no password. Set one in psql with \password.', name);
    end if;

    held := array(
        select distinct target from ops__ways_in(grantee, places) where is_direct and is_confined order by target);
    insert into ops__roles (role_name, capability) values (name, kind) on conflict do nothing;
    perform ops__try(array(select fix from ops__ways_in(grantee, places) where is_direct and is_confined)
        || ops__lacking(grantee, kind, views));
    perform ops__seal();
    remaining := ops__lacking(grantee, kind, views);

    if is_confined then
        done := done || array(
            select format('revoked the privileges of %I on %s.', name, target)
            from unnest(held) as target
            where target not in (select way.target from ops__ways_in(grantee, places) as way where is_direct)
        ) || array(
            select format('%I still reaches private data through %s.', name, how)
            from ops__ways_in(grantee, places) group by how);
        remaining := remaining || array(select distinct fix from ops__ways_in(grantee, places) order by fix);
    end if;
    if remaining = '{}' then
        done := done || format('%I can read the %s views and %s.', name, cardinality(views), case kind
            when 'reader' then 'nothing private'
            when 'reviewer' then 'annotate, and reaches nothing private'
            when 'writer' then 'record'
            else 'the failing rows of tracked tests'
        end);
    end if;
    return jsonb_build_object('lines', done, 'left', remaining);
end
$$;

create or replace function ops__lacking(role oid, capability text, views oid[]) returns text[]
language sql stable as $$
    select ops__missing_grants(role, views) || array(
        select format('grant connect on database %I to %s', current_database(), role::regrole)
        where not has_database_privilege(role, current_database(), 'connect')
        union
        select unnest(ops__inspection_grants(source -> 'place', array[pg_get_userbyid(role)::text]))
        from ops__row_tests where capability = 'inspector')
$$;

-- What stands between a role and holding nothing of ours. The schema stays if the role reads something else in it.
create or replace function ops__revocations(reader oid, views oid[]) returns text[]
language sql stable as $$
    select array(
        select format('revoke all on %s from %s cascade', ops__name(oid), reader::regrole)
        from pg_class, aclexplode(relacl) where oid = any(views) and grantee = reader and relowner <> reader
        union
        select format('revoke usage on schema %s from %s cascade', space.oid::regnamespace, reader::regrole)
        from pg_namespace as space, aclexplode(nspacl)
        where grantee = reader and nspowner <> reader
            and (nspname = current_schema or space.oid in (select relnamespace from pg_class where oid = any(views)))
            and not exists (
                select from pg_class as other, aclexplode(relacl) as acl
                where relnamespace = space.oid and other.oid <> all(views)
                    and case when acl.grantee = 0 then true else pg_has_role(reader, acl.grantee, 'usage') end))
$$;

-- Takes back whatever builds and the grant operations gave a role.
create or replace function ops__revoke_reader(context jsonb) returns jsonb
language plpgsql as $$
declare
    name constant text :=
        ops__checked('role', ops__arguments(context, 'revoke_reader', '{role}') -> 'role', 'name') #>> '{}';
    reader constant oid := ops__role(name);
    settings constant jsonb := ops__read_settings(context);
    views constant oid[] := ops__public_views(context);
    failures oid[];
    lines text[] := array(
        select format('remove %s from ops_reader_roles, or the next build grants it the views again.', name)
        where settings -> 'reader_roles' ? name);
    remaining text[];
begin
    perform ops__require_owner('revoke_reader');
    perform ops__lock_grants();
    failures := array(
        select ops__find(source -> 'place')::oid from ops__row_tests, ops__roles
        where role_name = name and capability = 'inspector');
    delete from ops__roles where role_name = name;
    if reader is null then
        return jsonb_build_object('lines', format('role %I does not exist, so it holds nothing.', name) || lines);
    end if;
    perform ops__seal();
    perform ops__try(
        ops__revocations(reader, views || array_remove(failures, null) || ops__private_relations(settings)));

    remaining := ops__revocations(reader, views) || array(
        select distinct format('revoke %s from %I', roleid::regrole, name)
        from pg_auth_members, pg_roles as held, unnest(views) as view
        where member = reader and pg_has_role(roleid, held.oid, 'member')
            and has_any_column_privilege(held.oid, view, 'select')
            and not has_any_column_privilege('public', view, 'select')
        union all
        select format('revoke all on %s from public', ops__name(view))
        from unnest(views) as view where has_any_column_privilege('public', view, 'select'));
    if remaining = '{}'
        and exists (select from unnest(views) as view where has_any_column_privilege(reader, view, 'select'))
    then
        perform ops__refuse(format(
            '%I can still read the views, as a superuser, as their owner or through a column grant.', name));
    end if;
    return jsonb_build_object(
        'left', remaining,
        'lines', array(select format('%I can read none of the views.', name) where remaining = '{}') || lines);
end
$$;
