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
            where last.run_key = hashtextextended(invocation.run_id, 0)) < cutoff
        union all
        select invocation_id, min(started_at), 1
        from {{ results }} as result
        where started_at < cutoff and not exists (select from {{ invocations }} where invocation_id = result.invocation_id)
        group by invocation_id
        having not exists (select from {{ results }} where invocation_id = result.invocation_id and started_at >= cutoff)
    ),

    -- An issue keeps its ID and its dates only while the runs that opened and closed it remain.
    spells as materialized (
        select
            array_agg(distinct run_id) || case when passed_at >= cutoff then min(passed_run_id) end as run_ids,
            array[(array_agg(run_id order by started_at))[1], min(passed_run_id)] as ends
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
    return plan || jsonb_build_object('runs', '[]'::jsonb, 'cutoff', cutoff, 'sweep', not is_brief);
end
$fn$;

-- Deletes whole runs, and returns the rows by table. The last batch has a `cutoff` instead, for the row issues
-- that closed before it, and with `sweep` for elementary's rows that belong to no run, which takes a full scan.
create or replace function ops__prune_batch(batch jsonb) returns jsonb
language plpgsql set search_path from current as $fn$
declare
    runs constant text[] := array(select jsonb_array_elements_text(batch -> 'runs'));
    ids constant text[] := runs || array(select invocation_id from {{ invocations }} where run_id = any(runs));
    is_sweep constant boolean := coalesce(batch -> 'sweep', 'false');
    tests constant regclass := ops__elementary('elementary_test_results');
    of_runs constant text := $${{ warehouse_ops.expression('invocation_id') }} = any($1)$$;
    of_no_run constant text := $sql$not exists (select from {{ invocations }} where invocation_id = old.invocation_id)
        and not exists (select from {{ results }} where invocation_id = old.invocation_id)$sql$;
    -- Test results and freshness have no index on their invocation, but have one on their node.
    old_tests constant text := case when is_sweep then 'detected_at < $5 and ' || of_no_run
        else 'invocation_id = any($1) and test_unique_id = any($2) and octet_length(test_unique_id) <= 2600 and detected_at between $3 and $4' end;
    nodes text[];
    earliest timestamp;
    latest timestamp;
    target record;
    deleted bigint;
    counts jsonb := '{}';
begin
    select min(started_at) - interval '1 day', max(started_at) + interval '1 day' into earliest, latest
    from (
        select started_at from {{ results }} where invocation_id = any(ids)
        union all
        select started_at from {{ invocations }} where run_id = any(runs)
    ) as times;
    nodes := array(select node_id from {{ results }} where invocation_id = any(ids) union select node_id from ops__resources);
    perform set_config('enable_seqscan', is_sweep::text, true);

    for target in
        select * from (values
            (ops__elementary('test_result_rows'),
                'elementary_test_results_id = any(array(select id from ' || tests || ' as old where ' || old_tests || '))'),
            (ops__elementary('test_result_rows'), case when is_sweep then
                'detected_at < $5 and not exists (select from ' || tests || ' where id = old.elementary_test_results_id)' end),
            (tests, old_tests),
            (ops__elementary('dbt_source_freshness_results'), case when is_sweep
                then 'ops__to_time(generated_at) < $5 and ' || of_no_run
                    || ' and exists (select from ' || ops__elementary('dbt_source_freshness_results')
                    || ' as newer where newer.unique_id = old.unique_id and newer.generated_at > old.generated_at)'
                else $sql$invocation_id = any($1) and {{ warehouse_ops.expression('node_key', 'unique_id') }}
                    = any(array(select hashtextextended(node, passed) from unnest($2) as node, generate_series(0, 1) as passed))$sql$ end),
            (ops__elementary('dbt_run_results'), of_runs),
            (ops__elementary('dbt_invocations'), of_runs),
            ('ops__results', 'invocation_id = any($1)'),
            ('ops__invocations', 'invocation_id = any($1)'),
            ('ops__row_issues', case when batch ? 'cutoff' then 'closed_at < $5' end)
        ) as targets (relation, condition)
        where relation is not null and condition is not null
    loop
        execute format(
            case when (batch -> 'dry_run')::boolean then 'select count(*) from %s as old where %s'
                else 'with deleted as (delete from %s as old where %s returning 1) select count(*) from deleted' end,
            target.relation, target.condition)
        into deleted using ids, nodes, earliest, latest, (batch ->> 'cutoff')::timestamptz;
        if deleted > 0 then
            counts := counts || jsonb_build_object(
                ops__name(target.relation), deleted + coalesce((counts ->> ops__name(target.relation))::bigint, 0));
        end if;
    end loop;
    return counts;
end
$fn$;

{% endmacro %}
