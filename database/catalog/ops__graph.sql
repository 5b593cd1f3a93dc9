-- The nodes that an issue of this one makes untrustworthy. A test speaks for what it tests, not for all that it reads.
create or replace function ops__seats(node_key int, is_test boolean, tested_key int, parent_keys int[]) returns int[]
language sql immutable as $$
    select case
        when not is_test then array[node_key]
        when tested_key is not null then array[tested_key]
        else parent_keys
    end
$$;

-- Brings the edges, and each node's exposures and tests, in line with the nodes.
create or replace function ops__link_nodes() returns void
language plpgsql set enable_nestloop = off set enable_seqscan = on as $$
begin
    with wanted as materialized (
        select parent.node_key as parent_key, child.node_key as child_key, child.is_test
        from ops__nodes as child, unnest(child.parent_keys) as key
        inner join ops__nodes as parent on parent.node_key = key
        where not (child.is_removed or child.is_own or parent.is_removed or parent.is_own)
    ),
    cut as (
        delete from ops__edges where (parent_key, child_key) not in (select parent_key, child_key from wanted)
    )
    insert into ops__edges (parent_key, child_key, is_test)
    table wanted except select parent_key, child_key, is_test from ops__edges;

    with recursive wanted (node_key, exposure_key) as (
        select parent_key, child_key from ops__edges inner join ops__nodes on node_key = child_key
        where resource_type = 'exposure'
        union
        select parent_key, exposure_key from wanted inner join ops__edges on child_key = node_key
    ),
    cut as (
        delete from ops__exposed as old
        where not exists (
            select from wanted where (wanted.node_key, wanted.exposure_key) = (old.node_key, old.exposure_key))
    )
    insert into ops__exposed (node_key, exposure_key)
    table wanted except select node_key, exposure_key from ops__exposed;

    with by_seats as (
        select seat_keys, string_agg(distinct exposure.node_name, ', ' order by exposure.node_name) as names
        from (
            select distinct ops__seats(node_key, is_test, tested_key, parent_keys) as seat_keys from ops__nodes
        ) as seats, unnest(seat_keys) as seat
        inner join ops__exposed as exposed on exposed.node_key = seat
        inner join ops__nodes as exposure on exposure.node_key = exposure_key
        group by seat_keys
    )
    update ops__nodes as nodes set exposures = names, tests = coalesce(counts.tests, 0)
    from ops__nodes as same
    left join (select tested_key, count(*) as tests from ops__nodes where not is_removed group by tested_key) as counts
        on counts.tested_key = same.node_key
    left join by_seats on seat_keys = ops__seats(same.node_key, same.is_test, same.tested_key, same.parent_keys)
    where same.node_key = nodes.node_key
        and (nodes.exposures, nodes.tests) is distinct from (names, coalesce(counts.tests, 0));
end
$$;

-- These nodes and all below them but tests, each with one of the topmost above it. A node follows one parent, so the
-- cost does not grow with the number of paths or of roots.
create or replace function ops__roots(nodes int[]) returns table (node_key int, root_key int)
language sql stable set enable_nestloop = off set enable_seqscan = on as $$
    with recursive families as materialized (
        select parent_key, array_agg(child_key) as children
        from ops__edges
        where not is_test and nodes <> '{}'
        group by parent_key
    ),

    reached (node_key) as (
        select unnest(nodes)
        union
        select unnest(children) from reached inner join families on parent_key = node_key
    ),

    followed as materialized (
        select distinct on (child_key) child_key, parent_key
        from ops__edges as edges
        inner join ops__nodes as parents on parents.node_key = parent_key
        where not edges.is_test and parent_key in (table reached)
        order by child_key, node_id collate "C"
    ),

    rooted (node_key, root_key) as (
        select node_key, node_key from reached where node_key not in (select child_key from followed)
        union all
        select child_key, root_key from rooted inner join followed on parent_key = node_key
    )

    -- Catalogs of two branches can make a circle, which has no top.
    select node_key, coalesce(min(root_key), nodes[1])
    from (table rooted union all select node_key, null from reached) as found
    group by node_key
$$;
