-- The scan counters of these models' tables, and of their indexes that enforce nothing. dbt names an index anew at
-- each build, so it is known by its shape.
create or replace function ops__counters(nodes int[])
returns table (node_key int, shape text, relation oid, scans bigint, rows_read bigint, indexes bigint)
language sql stable as $$
    with tables as (
        select node_key, class.oid
        from ops__nodes
        inner join pg_namespace as space on nspname = schema_name::name
        inner join pg_class as class on relnamespace = space.oid and relname = table_name::name
        where node_key = any(nodes) and is_built and not is_own and relkind in ('r', 'm')
    )
    select
        node_key, '', oid, pg_stat_get_numscans(oid) + indexes.scans, pg_stat_get_tuples_returned(oid) + indexes.rows,
        indexes.count
    from tables
    cross join lateral (
        select
            coalesce(sum(pg_stat_get_numscans(indexrelid)), 0)::bigint as scans,
            coalesce(sum(pg_stat_get_tuples_returned(indexrelid)), 0)::bigint as rows, count(*)
        from pg_index where indrelid = tables.oid
    ) as indexes
    union all
    (select distinct on (1, 2)
        node_key, concat_ws(' ', indkey, indclass, indoption, md5(indexprs::text), md5(indpred::text)),
        indexrelid, pg_stat_get_numscans(indexrelid), 0, 0
    from tables
    inner join pg_index on indrelid = tables.oid
    where not (indisunique or indisexclusion)
    order by 1, 2, 4 desc)
$$;

-- While this stays the same, the counters have seen every read. It is null when they cannot: with a replica, or off.
create or replace function ops__statistics_since(pass uuid) returns text
language sql stable security definer as $$
    select concat(pg_stat_get_db_stat_reset_time(oid), ' ', pg_stat_get_bgwriter_stat_reset_time())
    from pg_database
    where datname = current_database() and current_setting('track_counts')::boolean and not pg_is_in_recovery()
        and ops__admits(pass)
        and not exists (select from pg_stat_replication) and not exists (select from pg_replication_slots)
        and to_regproc('aurora_replica_status') is null
$$;

-- What dbt reads to run these nodes: themselves and their parents, and on through views.
create or replace function ops__read_by(nodes int[]) returns int[]
language sql stable as $$
    with recursive read (node_key) as (
        select unnest(parent_keys || node_key) from ops__nodes where node_key = any(nodes)
        union
        select unnest(parent_keys) from read inner join ops__nodes using (node_key)
        where materialization in ('view', 'ephemeral')
    )
    select array(table read)
$$;

-- The tables that these nodes scan a known number of times: once for each test of a column, and each new index.
create or replace function ops__known_scans(nodes int[]) returns table (node_key int, tests bigint)
language sql stable as $$
    with reads as materialized (
        select read_key, test_type in ('not_null', 'unique', 'accepted_values') as is_one_scan,
            read_key = node_key and materialization = 'table' as is_build
        from ops__nodes, unnest(parent_keys || node_key) as read_key
        where node_key = any(nodes)
    )
    select read_key, count(*) filter (where is_one_scan)
    from reads
    where read_key not in (select unnest(ops__read_by(array(
        select node_key from ops__nodes
        where materialization in ('view', 'ephemeral') and node_key in (select read_key from reads)))))
    group by read_key
    having bool_and((is_one_scan or is_build) is true)
$$;

-- Whether more was read than dbt's own scans explain. Each process of a parallel scan counts as a scan.
create or replace function ops__exceeds(scans bigint, rows_read bigint, own bigint, relation oid) returns boolean
language sql as $$
    select case
        when scans > own is not true then false
        when (ops__table_size(relation))[1] >= pg_size_bytes(current_setting('min_parallel_table_scan_size'))
            then scans > own * (1 + current_setting('max_parallel_workers_per_gather')::int)
                or rows_read > own * pg_stat_get_live_tuples(relation)
        else true
    end
$$;

-- A look at the counters of what these nodes read, at the 'start' or 'end' of their command, or 'between' commands.
-- What moved outside a command was someone else's read, and so is a scan more than dbt's own. So was, for all that is
-- known, whatever a missing mark hides.
create or replace function ops__note_reads(nodes int[], moment text) returns void
language plpgsql as $$
declare
    statistics constant text := ops__statistics_since(ops__pass());
    read constant int[] := ops__read_by(nodes);
    busy constant int[] := ops__read_by(array(select unnest(node_keys) from ops__running where overdue_at > now()));
begin
    if statistics is distinct from (select statistics_since from ops__settings) then
        update ops__settings set statistics_since = statistics;
        delete from ops__reads;
    end if;
    if statistics is null then
        return;
    end if;

    insert into ops__reads as marks (
        node_key, shape, relation, scans, rows_read, unread_since, blind_seconds, in_use_since)
    select
        node_key, shape, counters.relation, counters.scans, counters.rows_read,
        case when is_unread then old.unread_since else now() end,
        case
            when is_unread then old.blind_seconds + coalesce(extract(epoch from now() - old.in_use_since), 0)
            else 0
        end,
        case when moment = 'start' or is_busy then now() end
    from ops__counters(read) as counters
    left join ops__reads as old using (node_key, shape)
    left join ops__known_scans(case when moment = 'end' then nodes end) as known using (node_key)
    cross join lateral (select node_key in (select unnest(busy))) as command (is_busy)
    cross join lateral (
        select (old.relation, old.scans) = (counters.relation, counters.scans)
            or old.in_use_since is not null and (is_busy or moment = 'end' and not case
                when old.relation = counters.relation then ops__exceeds(
                    counters.scans - old.scans, counters.rows_read - old.rows_read, known.tests, counters.relation)
                else ops__exceeds(counters.scans, counters.rows_read, known.tests + counters.indexes, counters.relation)
            end)
    ) as verdict (is_unread)
    on conflict (node_key, shape) do update set (
        relation, scans, rows_read, unread_since, blind_seconds, in_use_since
    ) = (
        excluded.relation, excluded.scans, excluded.rows_read, excluded.unread_since, excluded.blind_seconds,
        excluded.in_use_since);
end
$$;

-- Tables and indexes that nothing but dbt has read for 30 days. During a command not every read can be told from
-- dbt's, so what dbt keeps busy for a tenth of the time is not listed.
create or replace function ops__unread(pass uuid)
returns table (node_key int, index_name text, unread_since timestamptz, blind_seconds float8, total_bytes bigint)
language sql stable security definer rows 20 set enable_nestloop = off as $$
    with recursive unread as materialized (
        select marks.*
        from ops__reads as marks
        inner join ops__counters(array(
            select node_key from ops__reads where unread_since < now() - interval '30 days'
        )) as counters using (node_key, shape, relation, scans)
        where unread_since < now() - interval '30 days'
            and blind_seconds < extract(epoch from now() - unread_since) / 10
            and ops__statistics_since(pass) = (select statistics_since from ops__settings)
    ),

    -- A model can also be declared as a source, and is then read without an edge.
    edges as materialized (
        select parent_key, child_key from ops__edges where not is_test
        union all
        select built.node_key, source.node_key
        from ops__nodes as source
        inner join ops__nodes as built using (schema_name, table_name)
        where source.resource_type = 'source' and built.is_built and not source.is_removed
    ),

    -- A view has no counter, but reading it moves those of its tables. It starts from an array, or PostgreSQL sets
    -- memory aside for millions of rows.
    used (node_key) as (
        select unnest(array_agg(node_key)) from ops__nodes
        where not is_removed and not is_test and resource_type not in ('analysis', 'source')
            and coalesce(materialization, '') not in ('view', 'ephemeral')
            and node_key not in (select node_key from unread where shape = '')
        union
        select parent_key from used inner join edges on child_key = used.node_key
    )

    select
        node_key, case when shape <> '' then relname::text end, unread_since, blind_seconds,
        (select sum(size)::bigint from unnest(ops__table_size(relation)) as size)
    from unread
    inner join pg_class on pg_class.oid = relation
    where (shape = '') = (node_key not in (table used)) and ops__admits(pass)
$$;
