-- `places` has the `models` of this package and the relations of `elementary`, each a map from names to places.
create or replace function ops__public_views(places jsonb) returns oid[]
language sql stable as $$
    select ops__find_all((
        select jsonb_object_agg(key, value) from jsonb_each(places -> 'models') where starts_with(key, 'ops_')))
$$;

-- The package's tables, any inner model that a project's config turned into a relation, and all of elementary.
create or replace function ops__private_relations(places jsonb) returns oid[]
language sql stable as $$
    select ops__private_tables() || ops__find_all(places -> 'elementary')
        || ops__find_all((select elementary from ops__settings))
$$;

-- Each way in which a role can read or write something private, with the SQL that closes it.
-- `is_direct` marks a privilege that the role itself holds on a private relation.
create or replace function ops__ways_in(reader oid, places jsonb)
returns table (how text, target text, fix text, is_direct boolean)
language sql stable as $$
    with private as materialized (
        select array(select distinct unnest(ops__private_relations(places))) as oids
    ),

    -- MEMBER covers nested and NOINHERIT membership, which has_table_privilege misses.
    roles as materialized (
        select
            role.*,
            role.oid = reader as is_self,
            (select string_agg(format('revoke %s from %s', roleid::regrole, reader::regrole), '; ')
                from pg_auth_members where member = reader and pg_has_role(roleid, role.oid, 'member')) as leave
        from pg_roles as role
        where role.oid = reader
            or (pg_has_role(reader, role.oid, 'member') and not (select rolsuper from pg_roles where oid = reader))
    ),

    -- A view runs with its owner's rights, so one on a private relation is as good as that relation.
    guarded as materialized (
        select
            class.oid, class.relowner, class.relacl, class.relnamespace, class.relname,
            class.oid = any(private.oids) as is_private
        from private, unnest(private.oids || ops__views_on(private.oids, ops__public_views(places))) as listed (oid)
        inner join pg_class as class on class.oid = listed.oid
        where class.oid = any(private.oids)
            or not coalesce(
                class.reloptions && '{security_invoker=true, security_invoker=on, security_invoker=1}', false)
    ),

    grants as (
        select guarded.*, (aclexplode(relacl)).* from guarded
        union
        select guarded.*, (aclexplode(attacl)).* from guarded
        inner join pg_attribute on attrelid = guarded.oid and not attisdropped
    )

    select distinct
        case
            when grants.grantee = 0 then 'a grant to PUBLIC'
            when roles.is_self and grants.grantor <> grants.relowner then 'a grant from ' || grants.grantor::regrole
            when roles.is_self then 'a direct grant'
            else 'a grant to ' || grants.grantee::regrole
        end || case when grants.is_private then '' else ' on a view of private data' end,
        ops__name(grants.oid),
        -- The dbt role needs its grants on another role's elementary.
        case
            when roles.rolname = current_user and not roles.is_self then roles.leave
            else format(
                case when grants.grantor = grants.relowner then '%s' else 'set role %2$s; %1$s; reset role' end,
                format('revoke all on %s from %s cascade', ops__name(grants.oid), ops__grantee(grants.grantee)),
                grants.grantor::regrole)
        end,
        roles.is_self is true and grants.is_private and grants.grantor = grants.relowner
    from grants
    left join roles on roles.oid = grants.grantee
    where grants.grantee <> grants.relowner and (grants.grantee = 0 or roles.oid is not null)
        and not (grants.privilege_type = 'REFERENCES' and grants.grantee = any(ops__writers()))

    union all
    select
        case when roles.is_self then 'ownership' else 'membership in the owner, ' || roles.oid::regrole end,
        ops__name(guarded.oid),
        case
            when roles.is_self then format('alter table %s owner to %I', ops__name(guarded.oid), current_user)
            else roles.leave
        end,
        false
    from guarded inner join roles on roles.oid = guarded.relowner

    union all
    select
        case
            when roles.is_self then power.name
            else format('membership in %s (%s)', roles.oid::regrole, power.name)
        end,
        'every table',
        case
            when roles.is_self then format('alter role %s no%s', reader::regrole, lower(power.name))
            else roles.leave
        end,
        false
    from roles, lateral (values
        ('SUPERUSER', rolsuper),
        ('REPLICATION', rolreplication and is_self),
        -- From PostgreSQL 16, CREATEROLE cannot join a role that it did not create.
        ('CREATEROLE', rolcreaterole and current_setting('server_version_num')::int < 160000),
        ('predefined', rolname in (
            'pg_read_all_data', 'pg_write_all_data', 'pg_read_server_files', 'pg_write_server_files',
            'pg_execute_server_program'))
    ) as power (name, is_held)
    where power.is_held

    union all
    select distinct
        'default privileges',
        'future tables' || coalesce(' in ' || nullif(defaclnamespace, 0)::regnamespace, ''),
        format('alter default privileges for role %s%s revoke all on tables from %s',
            defaclrole::regrole, ' in schema ' || nullif(defaclnamespace, 0)::regnamespace, ops__grantee(acl.grantee)),
        false
    from pg_default_acl, aclexplode(defaclacl) as acl
    where defaclobjtype = 'r' and acl.grantee <> defaclrole
        and (acl.grantee = 0 or acl.grantee in (select oid from roles))
        and exists (
            select from guarded where is_private and relowner = defaclrole and defaclnamespace in (0, relnamespace))

    -- PostgreSQL does not record what a function reads, so this goes by its text: a private name, or dynamic SQL.
    union all
    select
        'a security definer function',
        proc.oid::regprocedure::text,
        format('revoke execute on routine %s from %s', proc.oid::regprocedure, ops__grantee(acl.grantee)),
        false
    from pg_proc as proc, aclexplode(coalesce(proc.proacl, acldefault('f', proc.proowner))) as acl
    where proc.prosecdef and not starts_with(proc.proname, 'ops__')
        and proc.prorettype not in ('trigger'::regtype, 'event_trigger'::regtype)
        and acl.grantee <> proc.proowner and (acl.grantee = 0 or acl.grantee in (select oid from roles))
        and not exists (
            select from pg_depend where classid = 'pg_proc'::regclass and objid = proc.oid and deptype = 'e')
        and exists (
            select from guarded
            where has_any_column_privilege(proc.proowner, guarded.oid, 'select, insert, update') and (
                proc.prosrc ~* '\mexecute\M'
                or strpos(lower(coalesce(pg_get_function_sqlbody(proc.oid), proc.prosrc)), lower(guarded.relname)) > 0))
$$;
