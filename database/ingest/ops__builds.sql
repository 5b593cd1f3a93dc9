create or replace function ops__deviates(kind text, value float8, median float8) returns boolean
language sql immutable as $$
    select case kind
        when 'model_slower' then value >= greatest(2 * median, median + 5)
        else median >= 10 and value < median / 2
    end
$$;

-- The earliest build from which all of a model's builds deviate from the three or more before it. The builds that
-- follow never join the baseline, so a slowdown that lasts does not come to look normal.
create or replace function ops__onset(node int, kind text, since timestamptz, adds_rows boolean) returns ops__deviations
language plpgsql stable as $$
declare
    times timestamptz[];
    amounts float8[];
    best float8;
    mildest float8;
    baseline float8[];
    onset ops__deviations;
begin
    select
        array_agg(started_at order by started_at), array_agg(amount order by started_at),
        case kind when 'model_slower' then min(amount) else max(amount) end
    into times, amounts, best
    from ops__node_results,
        coalesce(case kind when 'model_slower' then execution_seconds else rows_affected end) as amount
    where node_key = node and started_at >= since and is_baseline and amount is not null;

    for place in reverse coalesce(cardinality(amounts), 0)..4 loop
        mildest := case kind
            when 'model_slower' then least(mildest, amounts[place])
            else greatest(mildest, amounts[place])
        end;
        exit when not ops__deviates(kind, mildest, best);
        select percentile_cont(array[0.5, 0.05]) within group (order by amount) into baseline
        from unnest(amounts[:place - 1]) as amount;
        -- The rows that a model adds vary by the hour, so it must also be below nearly every earlier build.
        if ops__deviates(kind, mildest, baseline[1])
            and (kind = 'model_slower' or not adds_rows or mildest < baseline[2])
        then
            onset := row(node, kind, times[place], times[place - 1], baseline[1]);
        end if;
    end loop;
    return onset;
end
$$;

-- Notes each model's last build, and whether it is much slower or emptier than it was.
create or replace function ops__judge_builds(touched int[]) returns void
language plpgsql as $$
declare
    models constant int[] := array(
        select distinct node_key from ops__node_results
        where invocation_key = any(touched) and (is_baseline or is_empty));
begin
    if models = '{}' then
        return;
    end if;
    update ops__node_states as states set (last_build_at, last_seconds, last_rows) = (
        select started_at, execution_seconds, rows_affected from ops__node_results
        where node_key = states.node_key and is_baseline
        order by started_at desc limit 1)
    where node_key = any(models);

    delete from ops__deviations as deviations
    using ops__node_states as states
    where deviations.node_key = any(models) and states.node_key = deviations.node_key
        and ops__deviates(alert_kind, case alert_kind when 'model_slower' then last_seconds else last_rows end, median)
            is not true;

    -- Only a build that stands out from the best of the last sixty is worth reading a month for.
    insert into ops__deviations
    select onset.*
    from ops__node_states as states
    inner join ops__nodes using (node_key)
    cross join lateral (
        select min(execution_seconds) as seconds, max(rows_affected) as rows
        from (
            select * from ops__node_results where node_key = states.node_key and is_baseline
            order by started_at desc limit 60
        ) as recent
    ) as best
    cross join unnest(array[
        case when ops__deviates('model_slower', last_seconds, best.seconds) then 'model_slower' end,
        case when ops__deviates('model_emptier', last_rows, best.rows) then 'model_emptier' end]) as kind
    cross join lateral (
        select * from ops__onset(
            node_key, kind, greatest(last_build_at - interval '30 days', baseline_from),
            coalesce(materialization in ('incremental', 'snapshot'), false))
        where kind is not null
    ) as onset
    where states.node_key = any(models) and onset.since is not null
    on conflict do nothing;
end
$$;
