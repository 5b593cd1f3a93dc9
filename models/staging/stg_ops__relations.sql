-- One row per table, view or materialized view, with partitions summed into their root.

-- Measuring a table waits behind an exclusive lock on it or its indexes, held or only queued.
with locked as materialized (
    select distinct coalesce(indexes.indrelid, locks.relation) as relation
    from pg_catalog.pg_locks as locks
    left join pg_catalog.pg_index as indexes on locks.relation = indexes.indexrelid
    where
        locks.mode = 'AccessExclusiveLock'
        and locks.relation is not null
        and locks.database
        = (
            select databases.oid from pg_catalog.pg_database as databases
            where databases.datname = current_database()
        )
),

parts as (
    select
        classes.oid,
        case when classes.relispartition then pg_partition_root(classes.oid)::oid else classes.oid end as root,
        classes.relkind in ('r', 'm') as has_storage,
        classes.relpages,
        classes.reltuples,
        classes.reltoastrelid,
        case
            when classes.relkind in ('r', 'm') and classes.oid not in (select locked.relation from locked)
                then {{ warehouse_ops.qualified('ops__table_size') }}(classes.oid)
        end as measured
    from pg_catalog.pg_class as classes
    inner join pg_catalog.pg_namespace as schemas on classes.relnamespace = schemas.oid
    where classes.relkind in ('r', 'p', 'm', 'v') and schemas.nspname !~ '^(pg_|information_schema$)'
),

-- What the catalog knows stands in for a locked table, and is only looked up for one.
sized as (
    select
        parts.*,
        coalesce(
            parts.measured[1],
            current_setting('block_size')::bigint * (parts.relpages + coalesce(
                (
                    select toast.relpages from pg_catalog.pg_class as toast
                    where toast.oid = parts.reltoastrelid
                ), 0
            ))
        ) as table_bytes,
        coalesce(
            parts.measured[2],
            current_setting('block_size')::bigint * (
                select sum(classes.relpages)
                from pg_catalog.pg_index as indexes
                inner join pg_catalog.pg_class as classes on indexes.indexrelid = classes.oid
                where indexes.indrelid = parts.oid
            ),
            0
        ) as index_bytes
    from parts
),

totals as (
    select
        root,
        -- The statistics are exact right after a build, when reltuples is unset, but a crash resets them.
        sum(case
            when pg_stat_get_live_tuples(oid) + pg_stat_get_tuples_deleted(oid) > 0 then pg_stat_get_live_tuples(oid)
            else greatest(reltuples, 0)
        end) filter (where has_storage) as estimated_rows,
        sum(pg_stat_get_dead_tuples(oid)) filter (where has_storage) as dead_rows,
        sum(table_bytes) filter (where has_storage) as table_bytes,
        sum(index_bytes) filter (where has_storage) as index_bytes,
        bool_or(has_storage and measured is null) as is_estimate,
        max(greatest(pg_stat_get_last_vacuum_time(oid), pg_stat_get_last_autovacuum_time(oid))) as last_vacuumed_at,
        max(greatest(pg_stat_get_last_analyze_time(oid), pg_stat_get_last_autoanalyze_time(oid))) as last_analyzed_at
    from sized
    group by root
)

select
    totals.root as relation_id,
    schemas.nspname::text collate "default" as schema_name,
    classes.relname::text collate "default" as table_name,
    totals.is_estimate,
    totals.last_vacuumed_at,
    totals.last_analyzed_at,
    case classes.relkind
        when 'r' then 'table' when 'p' then 'partitioned table' when 'm' then 'materialized view' else 'view'
    end as table_kind,
    coalesce(totals.estimated_rows, 0)::bigint as estimated_rows,
    coalesce(totals.dead_rows, 0)::bigint as dead_rows,
    coalesce(totals.table_bytes, 0)::bigint as table_bytes,
    coalesce(totals.index_bytes, 0)::bigint as index_bytes,
    coalesce(totals.table_bytes + totals.index_bytes, 0)::bigint as total_bytes
from totals
inner join pg_catalog.pg_class as classes on totals.root = classes.oid
inner join pg_catalog.pg_namespace as schemas on classes.relnamespace = schemas.oid
