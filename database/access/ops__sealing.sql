-- Who called, also inside a function that runs with its owner's rights.
create or replace function ops__caller() returns text
language sql stable as $$
    select coalesce(nullif(current_setting('role'), 'none'), session_user::text)
$$;

create or replace function ops__is_owner() returns boolean
language sql stable as $$
    select pg_has_role(ops__caller()::name, relowner, 'usage') from pg_class where oid = 'ops__state'::regclass
$$;

create or replace function ops__owning_role() returns regrole
language sql stable as $$
    select relowner::regrole from pg_class where oid = 'ops__state'::regclass
$$;

create or replace function ops__require_owner(operation text) returns void
language sql as $$
    select ops__refuse(format('%s must be run as role %s, which built the package.', operation, ops__owning_role()))
    where not ops__is_owner()
$$;

create or replace function ops__writers() returns oid[]
language sql stable as $$
    select array(select oid from ops__roles inner join pg_roles on rolname = role_name where capability = 'writer')
$$;

create or replace function ops__grantee(role oid) returns text
language sql stable strict as $$
    select case when role = 0 then 'public' else role::regrole::text end
$$;

-- Runs what this role may. The caller looks at the result, because a grant without the right only warns.
create or replace function ops__try(statements text[]) returns void
language plpgsql as $$
declare
    statement text;
begin
    if statements <> '{}' then
        perform ops__lock_grants();
    end if;
    foreach statement in array statements loop
        begin
            execute statement;
        exception when insufficient_privilege then
            null;
        end;
    end loop;
end
$$;

create or replace function ops__private_tables() returns oid[]
language plpgsql stable as $$
begin
    return ops__own_relations()
        || array(select ops__find(place)::oid from ops__views where not starts_with(model_name, 'ops_'))
        || case when ops__has_format_1() then ops__format_1_objects() end;
end
$$;

-- The functions that run with the owner's rights, and that each capability may call.
create or replace function ops__functions_of(capability text) returns text[]
language sql immutable as $$
    select case
        when capability in ('inspector', 'finder') then '{ops__row_source, ops__row_keys}'
        when capability = 'reviewer' then '{ops__annotate, ops__sent, ops__mark_sent}'
        when capability = 'writer' then
            '{ops__annotate, ops__sent, ops__mark_sent, ops__start, ops__finish, ops__store_rows, ops__check,
            ops__sync, ops__prune, ops__import, ops__import_catalog, ops__import_columns, ops__cursor, ops__report_exit,
            ops__analyze}'
    end::text[]
$$;

-- Takes back what default privileges, or a hook that grants on a whole schema, gave on private things, and gives each
-- role its functions. One that runs with its caller's rights, or takes a view's pass, is open to all.
create or replace function ops__seal() returns void
language plpgsql as $$
declare
    tables constant oid[] := ops__private_tables();
    writers constant oid[] := ops__writers();
begin
    perform ops__try(array(
        with functions as materialized (
            select
                oid, proname, proowner, coalesce(proacl, acldefault('f', proowner)) as acl,
                not prosecdef or proargnames[1] is not distinct from 'pass' or proname = 'ops__about' as is_open
            from pg_proc where oid = any(ops__own_functions())
        ),
        held as (
            select oid, grantee from functions, aclexplode(acl)
            where grantee <> proowner and (grantee = 0 or not is_open)
        ),
        wanted as (
            select oid, 0::oid as grantee from functions where is_open
            union
            select functions.oid, pg_roles.oid
            from ops__roles inner join pg_roles on rolname = role_name
            inner join functions on proname = any(ops__functions_of(capability)) and proowner <> pg_roles.oid
        )
        select format('revoke all on function %s from %s cascade', oid::regprocedure, ops__grantee(grantee))
        from (table held except table wanted) as extra
        union all
        select format('grant execute on function %s to %s', oid::regprocedure, ops__grantee(grantee))
        from (table wanted except table held) as lacking
        union all
        select distinct format('revoke all on %s from %s cascade', ops__name(oid), ops__grantee(grantee))
        from pg_class, aclexplode(relacl)
        where oid = any(tables) and grantee <> relowner
            and not (privilege_type = 'REFERENCES' and grantee = any(writers))
        union all
        -- A writer's own hook that grants on a whole schema fails on any table of which it holds no privilege at all.
        select format('grant references on %s to %s', ops__name(oid), writer::regrole)
        from unnest(writers) as writer, pg_class
        where oid = any(tables) and relkind in ('r', 'v', 'm') and not has_table_privilege(writer, oid, 'references')
        union all
        -- PostgreSQL writes through a simple view.
        select format('revoke %s on %s from %s cascade', privilege_type, ops__name(class.oid), ops__grantee(grantee))
        from ops__views
        inner join pg_namespace as space on nspname = (place ->> 0)::name
        inner join pg_class as class on relnamespace = space.oid and relname = (place ->> 1)::name,
            aclexplode(relacl)
        where grantee <> relowner and privilege_type <> 'SELECT'));
end
$$;

-- The same hook opens elementary's relations, which are not ours to close for anyone but a reader.
create or replace function ops__seal_elementary(settings jsonb) returns void
language plpgsql as $$
begin
    if settings -> 'elementary' <> '{}' then
        perform ops__try(array(
            select distinct format('revoke all on %s from %s', ops__name(class.oid), role::regrole)
            from pg_class as class, aclexplode(relacl), ops__readers(settings -> 'reader_roles')
            where class.oid = any(ops__find_all(settings -> 'elementary')) and grantee = role and grantor = relowner
                and relowner <> role and pg_has_role(relowner, 'usage')));
    end if;
end
$$;
