-- A run's heaviest path by today's lineage. Nodes that did not run, such as ephemeral models, pass a chain on. It
-- visits each node and edge once, in an order that has parents first.
create or replace function ops__critical_path(pass uuid, run int)
returns table (step int, node_id text, node_name text, execution_seconds float8)
language plpgsql stable security definer rows 5 set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
declare
    size constant int := (select max(node_key) from ops__nodes where ops__admits(pass));
    seconds float8[] := array_fill(null::float8, array[size]);
    reach float8[] := array_fill(0, array[size]);
    previous int[] := array_fill(0, array[size]);
    waiting int[] := array_fill(0, array[size]);
    first_edge int[] := array_fill(0, array[size]);
    children int[] := '{}';
    next_edge int[] := '{}';
    ready int[] := '{}';
    chain int[] := '{}';
    node int;
    child int;
    edge int := 0;
    last int;
    took float8;
    turn int := 1;
begin
    for node, took in
        select node_key, results.execution_seconds
        from ops__node_results as results
        where invocation_key = any(array(select invocation_key from ops__run_invocations where run_key = run))
            and is_final and outcome <> 'skipped'
            and (select is_built from ops__nodes where node_key = results.node_key)
    loop
        seconds[node] := took;
        ready := ready || node;
    end loop;
    for node, child in select parent_key, child_key from ops__edges where not is_test order by 1, 2 loop
        edge := edge + 1;
        children[edge] := child;
        next_edge[edge] := first_edge[node];
        first_edge[node] := edge;
        waiting[child] := waiting[child] + 1;
        ready := ready || node;
    end loop;

    ready := array(select distinct key from unnest(ready) as key where waiting[key] = 0 order by key);
    while turn <= cardinality(ready) loop
        node := ready[turn];
        turn := turn + 1;
        reach[node] := reach[node] + coalesce(seconds[node], 0);
        if seconds[node] is not null and (last is null or reach[node] > reach[last]) then
            last := node;
        end if;
        edge := first_edge[node];
        while edge > 0 loop
            child := children[edge];
            if reach[node] > reach[child] or previous[child] = 0 then
                reach[child] := reach[node];
                previous[child] := node;
            end if;
            waiting[child] := waiting[child] - 1;
            if waiting[child] = 0 then
                ready := ready || child;
            end if;
            edge := next_edge[edge];
        end loop;
    end loop;

    while last > 0 loop
        chain := chain || last;
        last := previous[last];
    end loop;
    return query
        select (row_number() over (order by place desc))::int, nodes.node_id, nodes.node_name, seconds[node_key]
        from unnest(chain) with ordinality as link (node_key, place)
        inner join ops__nodes as nodes using (node_key)
        where seconds[node_key] is not null;
end
$$;
