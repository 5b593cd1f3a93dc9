-- {table bytes, index bytes}, or null behind a lock. The caller has looked at pg_locks, but one can arrive since.
create or replace function ops__table_size(relation oid) returns bigint[]
language plpgsql strict set lock_timeout = '20ms' as $$
begin
    return array[pg_table_size(relation), pg_indexes_size(relation)];
exception when lock_not_available then
    return null;
end
$$;

-- One row per table, view or materialized view, with partitions summed into their root. It reads only the
-- catalog. A null `only_these` stands for all.
create or replace function ops__relations(pass uuid, only_these oid[]) returns table (
    relation_id oid, schema_name text, table_name text, table_kind text, estimated_rows bigint, dead_rows bigint,
    table_bytes bigint, index_bytes bigint, total_bytes bigint, is_estimate boolean,
    last_vacuumed_at timestamptz, last_analyzed_at timestamptz)
language sql stable security definer rows 200 as $$
    -- Measuring a table waits behind an exclusive lock on it or its indexes, held or only queued.
    with locked as materialized (
        select distinct coalesce(indrelid, relation) as relation
        from pg_locks
        left join pg_index on indexrelid = relation
        where mode = 'AccessExclusiveLock' and relation is not null
            and database = (select oid from pg_database where datname = current_database())
    ),

    parts as materialized (
        select
            class.oid, relpages, reltuples, reltoastrelid, relkind in ('r', 'm') as has_storage,
            case when relispartition then pg_partition_root(class.oid)::oid else class.oid end as root,
            case when relkind in ('r', 'm') and class.oid not in (table locked)
                then ops__table_size(class.oid) end as measured
        from pg_class as class
        inner join pg_namespace as space on space.oid = relnamespace
        where relkind in ('r', 'p', 'm', 'v') and nspname !~ '^(pg_|information_schema$)' and ops__admits(pass)
            and (only_these is null or coalesce(pg_partition_root(class.oid), class.oid) in (select unnest(only_these)))
    ),

    totals as (
        select
            root,
            -- The statistics are exact right after a build, when reltuples is unset. A crash resets them, and a replica
            -- has none, so there a table that was never analyzed has no estimate.
            sum(case
                when pg_stat_get_live_tuples(oid) + pg_stat_get_tuples_deleted(oid) > 0
                    then pg_stat_get_live_tuples(oid)
                when reltuples > 0 or measured[1] = 0 or not pg_is_in_recovery() then greatest(reltuples, 0)
            end) filter (where has_storage) as estimated_rows,
            sum(pg_stat_get_dead_tuples(oid)) filter (where has_storage) as dead_rows,
            -- What the catalog knows stands in for a locked table.
            sum(coalesce(measured[1], current_setting('block_size')::bigint * (
                relpages
                + coalesce((select toast.relpages from pg_class as toast where toast.oid = parts.reltoastrelid), 0))
            )) filter (where has_storage) as table_bytes,
            sum(coalesce(measured[2], current_setting('block_size')::bigint * (
                select sum(index.relpages) from pg_index inner join pg_class as index on index.oid = indexrelid
                where indrelid = parts.oid)
            )) filter (where has_storage) as index_bytes,
            bool_or(has_storage) as has_storage,
            bool_or(has_storage and measured is null) as is_estimate,
            max(greatest(pg_stat_get_last_vacuum_time(oid), pg_stat_get_last_autovacuum_time(oid)))
                as last_vacuumed_at,
            max(greatest(pg_stat_get_last_analyze_time(oid), pg_stat_get_last_autoanalyze_time(oid)))
                as last_analyzed_at
        from parts
        group by root
    )

    select
        root, nspname::text, relname::text, case relkind when 'p' then 'partitioned table' else ops__kind(relkind) end,
        case when has_storage then estimated_rows else 0 end::bigint, coalesce(dead_rows, 0)::bigint,
        coalesce(table_bytes, 0)::bigint, coalesce(index_bytes, 0)::bigint,
        (coalesce(table_bytes, 0) + coalesce(index_bytes, 0))::bigint, is_estimate, last_vacuumed_at, last_analyzed_at
    from totals
    inner join pg_class as class on class.oid = root
    inner join pg_namespace as space on space.oid = relnamespace
$$;
