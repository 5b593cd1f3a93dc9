{# The post-hook of every model: readers get the public views, and nobody gets the others. #}
{% macro share_view() %}
    {% if execute and flags.WHICH in ['run', 'build'] %}
        {% set grants = config.get('grants') or {} %}
        {% set grantees = grants.get('select', grants.get('SELECT', grants.get('all'))) %}
        {% do warehouse_ops.build_step('share_view', {
            'place': warehouse_ops.place(model),
            'is_public': model['name'][:4] == 'ops_',
            'readers': warehouse_ops.settings()['reader_roles'],
            'grants': [grantees] if grantees is string else grantees,
        }) %}
    {% endif %}
    {% do return('') %}
{% endmacro %}


{% macro define_sharing() %}

-- The roles in ops_reader_roles and those that grant_reader has added. A role that does not exist has no oid.
create or replace function ops__readers(configured jsonb) returns table (name text, role oid)
language sql stable set search_path from current as $fn$
    select listed.name, pg_roles.oid
    from (
        select jsonb_array_elements_text(configured)
        union
        select substr(key, 8) from ops__state, pg_roles where key = 'reader ' || rolname
    ) as listed (name)
    left join pg_roles on rolname = listed.name
$fn$;

-- The views that read these relations or functions, at any depth, not looking past those in `stop_at`.
create or replace function ops__views_on(objects oid[], stop_at oid[]) returns oid[]
language sql stable as $fn$
    with recursive reached (object) as (
        select unnest(objects)
        union
        select rule.ev_class
        from reached
        inner join pg_depend as depend
            on depend.refclassid in ('pg_class'::regclass, 'pg_proc'::regclass) and depend.refobjid = reached.object
        inner join pg_rewrite as rule on depend.classid = 'pg_rewrite'::regclass and rule.oid = depend.objid
        where rule.ev_class <> all(stop_at)
    )
    select array(select object from reached where object <> all(objects))
$fn$;

-- The grants that a role lacks to read these views. Role 0 is PUBLIC.
create or replace function ops__missing_grants(role oid, views oid[]) returns text[]
language sql stable set search_path from current as $fn$
    select array(
        select distinct needed.statement || ' to ' || ops__grantee(role)
        from pg_class as view,
            lateral (select case when role = 0 then 'public' else pg_get_userbyid(role) end) as who (name),
            lateral (values
                ('grant usage on schema ' || view.relnamespace::regnamespace, has_schema_privilege(who.name, view.relnamespace, 'usage')),
                ('grant select on ' || ops__name(view.oid), has_table_privilege(who.name, view.oid, 'select'))
            ) as needed (statement, is_held)
        where view.oid = any(views) and not needed.is_held
        union all
        select format('grant execute on function %I.ops__loads to %s', current_schema, ops__grantee(role))
        where case when has_function_privilege(case when role = 0 then 'public' else pg_get_userbyid(role) end, 'ops__loads()', 'execute')
            then false else views && ops__views_on(array['ops__loads'::regproc::oid], '{}') end)
$fn$;

-- Concurrent grants on one object fail with "tuple concurrently updated".
create or replace function ops__lock_grants() returns void
language sql set lock_timeout = '30s' as $fn$
    select pg_advisory_xact_lock(hashtext('warehouse_ops grants'), 0)
$fn$;

create or replace function ops__share_view(payload jsonb) returns jsonb
language plpgsql set search_path from current as $fn$
declare
    view constant oid := ops__find(payload -> 'place');
    grantees oid[] := array(select role from ops__readers(payload -> 'readers') where role is not null);
    grantee text;
    found_role oid;
    statement text;
begin
    perform ops__lock_grants();
    perform ops__remember('built ' || (payload ->> 'place'), 'true');
    if not (payload -> 'is_public')::boolean then
        perform ops__seal(array[view]);
        return null;
    end if;

    -- As in dbt, a grants config lists every grantee, and its names are SQL: unquoted ones fold to lower case.
    if payload -> 'grants' <> 'null' then
        for grantee in select jsonb_array_elements_text(payload -> 'grants') loop
            found_role := case when lower(grantee) = 'public' then 0::oid
                else coalesce((select oid from pg_roles where rolname = grantee), to_regrole(grantee)) end;
            if found_role is null then
                raise 'the grants config cannot name %. It accepts roles that exist.', to_json(grantee);
            end if;
            grantees := grantees || found_role;
        end loop;
    end if;

    for statement in
        select format('revoke %s on %s from %s', acl.privilege_type, ops__name(view), ops__grantee(acl.grantee))
        from pg_class, aclexplode(relacl) as acl
        where oid = view and acl.grantor = relowner and acl.grantee <> relowner
            and (acl.privilege_type <> 'SELECT' or (payload -> 'grants' <> 'null' and acl.grantee <> all(grantees)))
    loop
        execute statement;
    end loop;

    -- Whoever may select needs the schema and the journal function too, however they got the view.
    for statement in
        select distinct unnest(ops__missing_grants(role, array[view]))
        from (
            select unnest(grantees)
            union
            select acl.grantee from pg_class, aclexplode(relacl) as acl where oid = view
            union
            select 'pg_read_all_data'::regrole
        ) as roles (role)
    loop
        begin
            execute statement;
        exception when insufficient_privilege then
            null; -- The sanity hook reports it, with the SQL for an administrator.
        end;
    end loop;
    return null;
end
$fn$;

{% endmacro %}
