{% macro define_longest_chain() %}

-- The heaviest path through a graph, in one visit to each node and edge. Edges are positions in node_ids.
-- `seconds` maps the nodes that ran to their time. The others, such as ephemeral models, pass a chain on.
create or replace function ops__longest_chain(node_ids text[], parents int[], children int[], seconds jsonb)
returns table (step integer, node_id text, execution_seconds double precision)
language plpgsql immutable strict rows 5 cost 1 as $fn$
declare
    -- A node that the graph does not know is a chain of its own.
    ids constant text[] := node_ids || array(select jsonb_object_keys(seconds - node_ids));
    size constant int := cardinality(ids);
    waiting int[] := array_fill(0, array[size]);
    first_edge int[] := array_fill(0, array[size]);
    next_edge int[] := array_fill(0, array[cardinality(parents)]);
    previous int[] := array_fill(0, array[size]);
    reach float8[] := array_fill(0, array[size]);
    weights constant float8[] := array(select (seconds ->> id)::float8 from unnest(ids) as id);
    ready int[];
    chain int[] := '{}';
    node int;
    child int;
    edge int;
    last int;
begin
    for edge in 1..cardinality(parents) loop
        next_edge[edge] := first_edge[parents[edge]];
        first_edge[parents[edge]] := edge;
        waiting[children[edge]] := waiting[children[edge]] + 1;
    end loop;

    ready := array_positions(waiting, 0);
    for turn in 1..size loop
        node := ready[turn];
        exit when node is null;
        reach[node] := reach[node] + coalesce(weights[node], 0);
        if weights[node] is not null and (last is null or reach[node] > reach[last]) then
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
        select (row_number() over (order by link.place desc))::int, named.id, weights[link.node]
        from unnest(chain) with ordinality as link (node, place)
        inner join unnest(ids) with ordinality as named (id, node) on named.node = link.node
        where weights[link.node] is not null;
end
$fn$;

{% endmacro %}
