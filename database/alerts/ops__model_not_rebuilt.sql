-- Nodes that were emptied, or held back by a failure that is over, and have not been built since. The topmost stands
-- for the rest.
create or replace function ops__model_not_rebuilt() returns setof ops__condition
language sql stable as $$
    with waiting as materialized (
        select node_key, node_id, node_name, owner, skipped_at, skip_reason
        from ops__node_states as states
        inner join ops__nodes using (node_key)
        where skipped_at is not null and ended_at is null
            and not exists (
                select from ops__issues
                where ops__issues.node_key = any(skipped_for || states.node_key) and ends_at = 'infinity'
                    and closed_at is null and severity = 'error')
            and not exists (
                select from ops__jobs as jobs where broken_node_key = any(skipped_for) and not ops__is_retired(jobs))
    )
    select
        'model_not_rebuilt', 'error', node_id, null, skipped_at, node_name || ' was not rebuilt',
        case skip_reason
            when 'emptied' then 'It was replaced under --empty or --sample, and has not been built in full since.'
            else 'It was skipped, and has not been built since.'
        end,
        node_key, null::int, owner, array[node_key],
        case when skip_reason <> 'emptied' then below.nodes::int - 1 end, null::timestamptz
    from (
        select root_key as node_key, count(*) as nodes
        from ops__roots(array(select node_key from waiting))
        where node_key in (select node_key from waiting)
        group by root_key
    ) as below
    inner join waiting using (node_key)
    where node_key not in (select unnest(node_keys) from ops__running where overdue_at > now())
        -- An orchestrator that has just retried the task above it gets an hour to go on.
        and not (skip_reason = 'never_started' and exists (
            select from ops__edges inner join ops__node_states as parent on parent.node_key = parent_key
            where child_key = waiting.node_key and parent.built_at > now() - interval '1 hour'))
$$;
