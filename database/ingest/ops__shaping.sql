-- A test's ID spells out its arguments, and can be too long for an index.
create or replace function ops__node_id(id text) returns text
language sql immutable as $$
    select case when octet_length(id) > 2500 then left(id, 500) || '.' || left(md5(id), 10) else id end
$$;

-- A node, and the ephemeral models whose SQL dbt puts into it.
create or replace function ops__written_into(id text) returns int[]
language sql stable as $$
    with recursive parts as (
        select node_key, parent_keys from ops__nodes where node_id = id
        union
        select parent.node_key, parent.parent_keys
        from parts inner join ops__nodes as parent on parent.node_key = any(parts.parent_keys)
        where materialization = 'ephemeral'
    )
    select array(select node_key from parts)
$$;

-- Of [node ID, name] pairs, those whose name is known to be one. A var or a data value can pose as a name in an error.
create or replace function ops__known_names(pairs jsonb) returns jsonb
language plpgsql stable as $$
begin
    return (
        with unwritten as materialized (
            select distinct pair, part
            from jsonb_array_elements(pairs) as pair, string_to_table(pair ->> 1, '.') as part
            where not exists (
                select from ops__nodes
                where node_key = any(ops__written_into(pair ->> 0))
                    and (left(md5(lower(part)), 8) = any(word_hashes) or lower(column_name) = lower(part)))
        ),

        unknown as (
            select pair from unwritten
            where part not in (
                select nspname from pg_namespace where nspname in (select part::name from unwritten)
                union all
                select relname from pg_class where relname in (select part::name from unwritten)
                union all
                select conname from pg_constraint where conname in (select part::name from unwritten)
                union all
                select attname from pg_attribute where attname in (select part::name from unwritten)
                union all
                select name from ops__nodes, unnest(array[schema_name, table_name]) as name
                where name is not null and not is_test
                union all
                select column_name from ops__changes where column_name is not null)
        )

        select coalesce(jsonb_object_agg(pair::text, true), '{}')
        from (select jsonb_array_elements(pairs) except select pair from unknown) as known (pair));
exception when lock_not_available then
    return '{}';
end
$$;

-- Results as dbt reported them, made fit to keep. One that has an error_kind was reduced before, in format 1.
create or replace function ops__shape(results ops__new_result[]) returns ops__new_result[]
language sql stable as $$
    with reported as not materialized (
        select
            result.*,
            split_part(node_id, '.', 1) as resource_type,
            case
                when lower(status) in ('success', 'pass', 'no-op', 'reused') then 'ok'
                when lower(status) in ('error', 'fail', 'runtime error', 'partial success') then 'failed'
                when lower(status) = 'warn' then coalesce(outcome, 'warn')
                -- An ephemeral model has no result. When it breaks, dbt skips what is built on it, with this message.
                when lower(status) = 'skipped' then case
                    when starts_with(node_id, 'exposure.') then 'skipped'
                    when starts_with(message, 'Compilation Error') or error_kind is not null then 'failed'
                    else 'skipped'
                end
                else 'unknown'
            end as verdict
        from unnest(results) as result
        where invocation_id is not null and split_part(node_id, '.', 2) not in ('elementary', 'warehouse_ops')
    ),

    judged as materialized (
        select
            reported.*,
            case
                when verdict not in ('failed', 'warn') then null
                when error_kind is null then ops__classify(resource_type, lower(status), message)
                else array[error_kind, regexp_replace(message, ': .*', '.'), substring(message from ': (.*)[.]$')]
            end as error
        from reported
        -- The hook hears of other hooks only when they fail.
        where resource_type <> 'operation' or verdict = 'failed'
    ),

    names as materialized (
        select
            case when count(*) > 0 then ops__known_names(jsonb_agg(jsonb_build_array(node_id, error[3]))) end as known
        from judged
        where error[3] is not null
    )

    select array(
        select row(
            left(invocation_id, 512), ops__node_id(node_id), node_name, lower(status), verdict,
            started_at, completed_at, nullif(execution_seconds, 'NaN'), compile_seconds,
            -- dbt reports -1 or 0 rows for a view, and 1 for a test.
            case
                when rows_affected >= 0 and resource_type in ('model', 'seed', 'snapshot')
                    and materialization is distinct from 'view'
                then rows_affected
            end,
            failures,
            -- dbt dates an empty table to the year 1.
            case when max_loaded_at > '0100-01-01' and isfinite(max_loaded_at) then max_loaded_at end,
            case when resource_type in ('model', 'seed', 'snapshot') then materialization end,
            is_full_refresh, error[1],
            case
                when error[3] is not null and (select known from names) ? jsonb_build_array(node_id, error[3])::text
                    then format('%s: %s.', rtrim(error[2], '.'), error[3])
                else error[2]
            end,
            is_cut, batches
        )::ops__new_result
        from judged)
$$;
