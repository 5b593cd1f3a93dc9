-- The package's tables and functions are known by their comment, because a user's own can share the schema and prefix.
create or replace function ops__own_relations() returns oid[]
language sql stable as $$
    select array(
        select class.oid
        from pg_description
        inner join pg_class as class on class.oid = objoid
        where classoid = 'pg_class'::regclass and objsubid = 0 and description = 'Private to warehouse_ops.'
            and relnamespace = ops__home() and starts_with(relname, 'ops__'))
$$;

create or replace function ops__own_functions() returns oid[]
language sql stable as $$
    select array(
        select oid from pg_proc
        where proname >= 'ops__' and proname < 'ops_`' and pronamespace = ops__home()
            and obj_description(oid, 'pg_proc') = 'Private to warehouse_ops.')
$$;

create or replace function ops__finish_install(
    release jsonb, new_format int, old_format int, tables oid[], functions oid[])
returns void
language plpgsql as $$
declare
    statement text;
begin
    for statement in
        select format('drop function %s cascade', oid::regprocedure)
        from unnest(ops__own_functions()) as oid
        where oid <> all(functions) and ops__views_on(array[oid], '{}') = '{}'
        union all
        select format('comment on %s %s is %L',
            case relkind when 'r' then 'table' when 'S' then 'sequence' else 'type' end,
            oid::regclass, 'Private to warehouse_ops.')
        from pg_class
        where relkind in ('r', 'S', 'c') and (
            oid = any(tables)
            or old_format = 1
                and oid in ('ops__state'::regclass, 'ops__secret'::regclass, 'ops__imported_manifests'::regclass))
        union all
        select format('comment on function %s is %L', oid::regprocedure, 'Private to warehouse_ops.')
        from unnest(functions) as oid
        union all
        -- Functions that are called from outside take nothing from the caller's session. The others inherit from them.
        select format($sql$
            alter function %s set search_path = %I, pg_temp set timezone = 'UTC' set datestyle = 'ISO, YMD'
            set intervalstyle = 'postgres' set extra_float_digits = 1 set bytea_output = 'hex'
            set quote_all_identifiers = off set transform_null_equals = off set array_nulls = on
            set standard_conforming_strings = on set jit = off set work_mem = '64MB' set plan_cache_mode = %s
        $sql$,
            oid::regprocedure, current_schema, coalesce(substring(own from 'force_generic_plan'), 'force_custom_plan'))
        from pg_proc, array_to_string(proconfig, ' ') as own
        where oid = any(functions) and (prosecdef or own like '%search_path%')
    loop
        execute statement;
    end loop;

    insert into ops__state (key, value)
    values ('format', to_jsonb(new_format)), ('release', release -> 'release'), ('schema', release -> 'schema'),
        ('fingerprint', release -> 'fingerprint')
    on conflict (key) do update set value = excluded.value;
    if old_format = 1 then
        perform ops__begin_upgrade();
    end if;
    perform ops__seal();
end
$$;

-- dbt would drop the table to build the node, and the history with it.
create or replace function ops__refuse_namesakes(resources jsonb) returns void
language sql as $$
    select ops__refuse(format(
        '%s would replace %s, which holds the package''s history. Give it another name or schema.',
        resource ->> 'node_id', ops__name(relation)))
    from
        jsonb_path_query(resources,
            '$[*] ? (@.identifier like_regex "^ops__" flag "i" && !(@.node_id starts with "source."))') as resource,
        ops__find(ops__place(
            jsonb_build_array(resource -> 'schema', resource -> 'identifier', resource -> 'relation_name'))) as relation
    where relation = any(ops__own_relations())
$$;

-- What a client needs before it reads a view. It names no data, so anyone may ask.
create or replace function ops__about() returns jsonb
language sql stable security definer as $$
    select jsonb_build_object(
        'version', (select value from ops__state where key = 'release'),
        'format', (select value from ops__state where key = 'format'),
        'is_upgrading', ops__is_upgrading(),
        'variables', ops__variables(),
        'views', (
            select coalesce(jsonb_strip_nulls(jsonb_object_agg(model_name, ops__name(ops__find(place)))), '{}')
            from ops__views where starts_with(model_name, 'ops_')))
$$;
