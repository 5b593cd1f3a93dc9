-- The roles that must reach nothing private. One in ops_reader_roles that does not exist has no oid.
create or replace function ops__readers(configured jsonb) returns table (name text, role oid)
language sql stable as $$
    select listed.name, pg_roles.oid
    from (
        select jsonb_array_elements_text(configured)
        union
        select role_name from ops__roles inner join pg_roles on rolname = role_name
        where capability in ('reader', 'reviewer')
    ) as listed (name)
    left join pg_roles on rolname = listed.name
$$;

-- The grants that a role lacks to read these views. Role 0 is PUBLIC.
create or replace function ops__missing_grants(role oid, views oid[]) returns text[]
language sql stable as $$
    select array(
        select distinct needed.statement || ' to ' || ops__grantee(role)
        from pg_class as view,
            lateral (select case when role = 0 then 'public' else pg_get_userbyid(role) end) as who (name),
            lateral (
                select 'grant usage on schema ' || space::regnamespace
                from unnest(array[view.relnamespace, (select ops__home() where role <> 0)]) as space
                where not has_schema_privilege(who.name, space, 'usage')
                union all
                select 'grant select on ' || ops__name(view.oid)
                where not has_table_privilege(who.name, view.oid, 'select')
            ) as needed (statement)
        where view.oid = any(views))
$$;

-- The post-hook of every model: readers get the public views, and nobody gets the others. A name in the settings that
-- the database lacks fails here, where it stops none of the project's own models.
create or replace function ops__share_view(context jsonb) returns jsonb
language plpgsql as $$
declare
    name constant text := context #>> '{view, name}';
    view constant oid := ops__find(ops__place(context #> '{view, place}'));
    grants constant jsonb := nullif(context #> '{view, grants}', 'null');
    settings jsonb;
    grantees oid[];
    grantee text;
    found_role oid;
begin
    if not ops__may_build(context) then
        return null;
    end if;
    settings := ops__read_settings(context);
    if name = 'ops_loads' then
        perform ops__verify_journals(settings -> 'reloads');
    end if;
    if settings ->> 'elementary_schema' is not null and settings ->> 'recorder' = 'elementary'
        and ops__find_table(settings #> '{elementary, dbt_run_results}') is null
    then
        perform ops__refuse(format(
            'ops_elementary_schema is %s, which does not hold elementary''s tables. It accepts their exact schema. '
            'If they were never built, run `dbt run --select elementary` in the project that owns them.',
            settings -> 'elementary_schema'));
    end if;
    insert into ops__views as views (model_name, place) values (name, ops__place(context #> '{view, place}'))
    on conflict (model_name) do update set place = excluded.place where views.place <> excluded.place;

    grantees := array(
        select role from ops__readers(settings -> 'reader_roles') where role is not null
        union
        select oid from ops__roles inner join pg_roles on rolname = role_name where capability <> 'finder');
    -- As in dbt, a grants config lists every grantee, and its names are SQL: unquoted ones fold to lower case.
    foreach grantee in array ops__items(grants) loop
        found_role := case
            when lower(grantee) = 'public' then 0::oid
            else coalesce((select oid from pg_roles where rolname = grantee), to_regrole(grantee))
        end;
        if found_role is null then
            perform ops__refuse(format(
                'the grants config cannot name %s. It accepts roles that exist.', to_json(grantee)));
        end if;
        grantees := grantees || found_role;
    end loop;

    perform ops__try(array(
        select format('revoke %s on %s from %s', privilege_type, ops__name(view), ops__grantee(acl.grantee))
        from pg_class, aclexplode(relacl) as acl
        where oid = view and grantor = relowner and acl.grantee <> relowner
            and (privilege_type <> 'SELECT' or not starts_with(name, 'ops_')
                or grants is not null and acl.grantee <> all(grantees))));
    -- Whoever may select needs the schema too, however they got the view.
    perform ops__try(array(
        select distinct unnest(ops__missing_grants(role, array[view]))
        from (
            select unnest(grantees) union select acl.grantee from pg_class, aclexplode(relacl) as acl where oid = view
        ) as roles (role)
        where starts_with(name, 'ops_')));
    return null;
end
$$;
