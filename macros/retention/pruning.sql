{% macro define_pruning() %}
{% set results = warehouse_ops.qualified('stg_ops__results') %}
{% set invocations = warehouse_ops.qualified('stg_ops__invocations') %}

create or replace function ops__claim_prune(payload jsonb) returns jsonb
language sql set search_path from current as $fn$
    insert into ops__state (key, value)
    select 'pruned at', to_jsonb(now())
    where exists (select from ops__state where starts_with(key, 'built '))
        and not exists (select from ops__state where key = 'pruned at' and (value ->> 0)::timestamptz > now() - interval '1 day')
    on conflict (key) do update set value = excluded.value
        where (ops__state.value ->> 0)::timestamptz <= now() - interval '1 day'
    returning 'true'::jsonb
$fn$;

-- Returns batches of runs to delete, oldest first.
create or replace function ops__plan_prune(payload jsonb) returns jsonb
language plpgsql set search_path from current set work_mem = '64MB' as $fn$
declare
    cutoff timestamptz := now() - (payload ->> 'days')::float8 * interval '24 hours';
    is_brief constant boolean := payload -> 'is_brief';
    refreshed text[] := '{}';
    plan jsonb;
begin
    if to_regclass($name${{ warehouse_ops.qualified('int_ops__closed_spells') }}$name$) is null then
        raise 'the views are not built. Run `dbt run --select package:warehouse_ops` first';
    end if;
    if is_brief then
        cutoff := least(cutoff, (select started_at from {{ results }} order by started_at offset 200000 limit 1));
    end if;
    -- elementary's anomaly tests train only on what came after a model's last full refresh.
    if ops__elementary('dbt_run_results') is not null then
        execute format(
            'select array(select distinct on (unique_id) invocation_id::text from %s where full_refresh order by unique_id, generated_at desc)',
            ops__elementary('dbt_run_results')) into refreshed;
    end if;

    with recursive old_runs as materialized (
        select run_id, min(started_at) as started_at, count(*) as invocations
        from {{ invocations }} as invocation
        where started_at < cutoff
        group by run_id
        having (select max(completed_at) from {{ invocations }} as last
            where last.run_hash = hashtext(invocation.run_id) and last.run_id = invocation.run_id) < cutoff
        union all
        select invocation_id, min(started_at), 1
        from {{ results }} as result
        where started_at < cutoff and not exists (select from {{ invocations }} where invocation_id = result.invocation_id)
        group by invocation_id
        having not exists (select from {{ results }} where invocation_id = result.invocation_id and started_at >= cutoff)
    ),

    -- An issue keeps its ID and its dates only while the runs that opened and closed it remain.
    spells as materialized (
        select array_agg(distinct run_id) as run_ids, array[(array_agg(run_id order by started_at))[1], min(passed_run_id)] as ends
        from {{ warehouse_ops.qualified('int_ops__failures') }}
        where not was_retried
        group by node_id, passed_at
        having min(started_at) < cutoff
    ),

    needs as materialized (
        select run_id, needed from spells, unnest(run_ids) as run_id, unnest(ends) as needed
    ),

    kept (run_id) as (
        select run_id from (select run_id from needs except select run_id from old_runs) as recent
        union
        select unnest(array[last_run_id, last_passed_run_id, last_failed_run_id])
        from {{ warehouse_ops.qualified('int_ops__nodes') }}
        union
        select coalesce((select run_id from {{ invocations }} where invocation_id = id limit 1), id) from unnest(refreshed) as id
        union
        select needs.needed from kept inner join needs using (run_id)
    ),

    doomed as (
        select
            run_id, started_at,
            -- About 20 runs or 1,000 invocations a batch.
            sum(greatest(invocations, 50)) over (order by started_at, run_id)::bigint / 1000 as batch
        from old_runs
        where not exists (select from kept where kept.run_id = old_runs.run_id)
    )

    select coalesce(jsonb_agg(jsonb_build_object('runs', runs) order by batch), '[]') into plan
    from (select batch, jsonb_agg(run_id) as runs from doomed group by batch) as batches;
    return plan || jsonb_build_object('runs', '[]'::jsonb, 'cutoff', cutoff);
end
$fn$;

-- Deletes whole runs, or with `cutoff` the row issues that closed before it. Returns the rows by table.
create or replace function ops__prune_batch(batch jsonb) returns jsonb
language plpgsql set search_path from current set enable_seqscan = off as $fn$
declare
    runs constant text[] := array(select jsonb_array_elements_text(batch -> 'runs'));
    ids constant text[] := runs || array(select invocation_id from {{ invocations }} where run_id = any(runs));
    of_these constant text := $$invocation_id = any($1) and {{ warehouse_ops.expression('is_indexable') }}$$;
    -- Test results have no index on their invocation, but have one on their test and time.
    of_these_tests constant text := 'invocation_id = any($1) and test_unique_id = any($2) and octet_length(test_unique_id) <= 2600 '
        'and detected_at between $3 and $4';
    nodes text[];
    earliest timestamp;
    latest timestamp;
    target record;
    deleted bigint;
    counts jsonb := '{}';
begin
    select array_agg(distinct node_id), min(started_at) - interval '1 day', max(started_at) + interval '1 day'
    into nodes, earliest, latest
    from {{ results }} where invocation_id = any(ids);

    for target in
        select * from (values
            (ops__elementary('test_result_rows'), 'elementary_test_results_id = any(array(select id from '
                || ops__elementary('elementary_test_results') || ' where ' || of_these_tests || '))'),
            (ops__elementary('elementary_test_results'), of_these_tests),
            (ops__elementary('dbt_source_freshness_results'),
                'invocation_id = any($1) and hashtext(unique_id) = any(array(select hashtext(unnest($2))))'),
            (ops__elementary('dbt_run_results'), of_these),
            (ops__elementary('dbt_invocations'), of_these),
            ('ops__results', of_these),
            ('ops__invocations', of_these),
            (case when batch ? 'cutoff' then 'ops__row_issues'::regclass end, 'closed_at < $5')
        ) as targets (relation, condition)
        where relation is not null and condition is not null
    loop
        execute format(
            case when (batch -> 'dry_run')::boolean then 'select count(*) from %s where %s'
                else 'with deleted as (delete from %s where %s returning 1) select count(*) from deleted' end,
            target.relation, target.condition)
        into deleted using ids, nodes, earliest, latest, (batch ->> 'cutoff')::timestamptz;
        if deleted > 0 then
            counts := counts || jsonb_build_object(ops__name(target.relation), deleted);
        end if;
    end loop;
    return counts;
end
$fn$;

{% endmacro %}
