create or replace function ops__home() returns oid
language sql stable as $$
    select quote_ident(current_schema)::regnamespace::oid
$$;

-- dbt's [schema, name, relation_name] as [schema, name]. PostgreSQL folds what the project's `quoting` leaves unquoted.
create or replace function ops__place(place jsonb) returns jsonb
language sql immutable as $$
    select jsonb_build_array(
        case when strpos(place ->> 2, '"' || (place ->> 0) || '"') = 0 then lower(place ->> 0) else place ->> 0 end,
        case when strpos(place ->> 2, '"' || (place ->> 1) || '"') = 0 then lower(place ->> 1) else place ->> 1 end)
$$;

-- The relation at [schema, name]. Unlike to_regclass, this needs no privilege on the schema.
create or replace function ops__find(place jsonb) returns regclass
language sql stable strict as $$
    select class.oid::regclass
    from pg_class as class
    inner join pg_namespace as namespace on namespace.oid = class.relnamespace
    where namespace.nspname = (place ->> 0)::name and class.relname = (place ->> 1)::name
$$;

-- The relations that exist, of a map from names to dbt's places.
create or replace function ops__find_all(places jsonb) returns oid[]
language sql stable as $$
    select array(
        select class.oid
        from jsonb_each(places) as listed, ops__place(listed.value) as place,
            pg_namespace as namespace, pg_class as class
        where namespace.nspname = (place ->> 0)::name and class.relname = (place ->> 1)::name
            and class.relnamespace = namespace.oid)
$$;

-- `dbt clone` makes views of production's tables, and a delete would go through them.
create or replace function ops__find_table(place jsonb) returns regclass
language sql stable as $$
    select oid::regclass from pg_class where oid = (select ops__find(place)) and relkind = 'r'
$$;

create or replace function ops__name(relation oid) returns text
language sql stable strict as $$
    select format('%s.%I', relnamespace::regnamespace, relname) from pg_class where oid = relation
$$;

create or replace function ops__kind(relkind "char") returns text
language sql immutable as $$
    select case relkind
        when 'v' then 'view'
        when 'm' then 'materialized view'
        when 'i' then 'index'
        when 'S' then 'sequence'
        when 'c' then 'type'
        else 'table'
    end
$$;

-- The views that read these relations or functions, at any depth, not looking past those in `stop_at`.
create or replace function ops__views_on(objects oid[], stop_at oid[]) returns oid[]
language sql stable as $$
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
$$;

-- One of `steps` equal parts of a table of so many pages, as a condition. The last has no end.
create or replace function ops__slice(pages bigint, step int, steps int) returns text
language sql immutable as $$
    select format('ctid >= ''(%s,0)'' and ctid < ''(%s,0)''',
        pages * step / steps, case when step + 1 < steps then pages * (step + 1) / steps else 4294967294 end)
$$;

create or replace function ops__pages(relation oid) returns bigint
language sql as $$
    select pg_relation_size(relation) / current_setting('block_size')::int
$$;
