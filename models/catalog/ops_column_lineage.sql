-- One row per column that a database view reads, and per column of the view that is a plain copy of it.
{% set ops = warehouse_ops.ops_schema() %}

with views as (
    select
        rules.oid as rule_id,
        rules.ev_action,
        classes.oid,
        classes.relname,
        schemas.nspname
    from pg_catalog.pg_rewrite as rules
    inner join pg_catalog.pg_class as classes on rules.ev_class = classes.oid
    inner join pg_catalog.pg_namespace as schemas on classes.relnamespace = schemas.oid
    where
        rules.rulename = '_RETURN'
        and schemas.nspname !~ '^(pg_|information_schema$)'
        and (schemas.nspname::text collate "default", classes.relname::text collate "default") not in (
            select
                nodes.schema_name,
                nodes.table_name
            from {{ ops }}.ops__nodes as nodes
            where nodes.is_own and nodes.schema_name is not null and nodes.table_name is not null
            union all
            select
                built.place ->> 0,
                built.place ->> 1
            from {{ ops }}.ops__views as built
        )
)

select
    views.nspname::text collate "default" as view_schema,
    views.relname::text collate "default" as view_name,
    (
        select columns.attname from pg_catalog.pg_attribute as columns
        where columns.attrelid = views.oid and columns.attnum = reads.view_column
    )::text collate "default" as view_column,
    source_schemas.nspname::text collate "default" as source_schema,
    sources.relname::text collate "default" as source_table,
    source_columns.attname::text collate "default" as source_column
from views
cross join
    lateral (
        -- The stored parse tree gives the origin of each output column. Those of subqueries lie deeper.
        with tokens as (
            select
                token.parts,
                sum(case token.parts[1] when '{QUERY' then 1 when ':stmt_len' then -1 else 0 end)
                    over (order by token.place)
                    as depth
            from
                regexp_matches(
                    views.ev_action::text,
                    '(\{QUERY|:stmt_len|:resno) (?:([0-9]+) :resname (?:[^ \\]|\\.)+ '
                    || ':ressortgroupref [0-9]+ :resorigtbl ([0-9]+) :resorigcol ([0-9]+))?',
                    'g'
                ) with ordinality as token (parts, place)
        )

        select
            depend.refobjid as source_table,
            depend.refobjsubid as source_column,
            tokens.parts[2]::int as view_column
        from pg_catalog.pg_depend as depend
        left join
            tokens
            on tokens.depth = 1 and tokens.parts[3]::oid = depend.refobjid and tokens.parts[4]::int = depend.refobjsubid
        where
            depend.classid = 'pg_catalog.pg_rewrite'::regclass
            and depend.objid = views.rule_id
            and depend.refclassid = 'pg_catalog.pg_class'::regclass
            and depend.refobjsubid > 0
        group by 1, 2, 3
    ) as reads
inner join pg_catalog.pg_class as sources on reads.source_table = sources.oid
inner join pg_catalog.pg_namespace as source_schemas on sources.relnamespace = source_schemas.oid
inner join pg_catalog.pg_attribute as source_columns
    on reads.source_table = source_columns.attrelid and reads.source_column = source_columns.attnum
