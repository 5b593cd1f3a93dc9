-- Nodes that were emptied, or held back by a failure that is over, and have not been built since. The topmost stands
-- for the rest. Once raised, it stays until that node has run.
create or replace function ops__model_not_rebuilt() returns setof ops__condition
language sql stable as $$
    with failing as materialized (
        select node_key from ops__issues where ends_at = 'infinity' and closed_at is null and severity = 'error'
    ),

    raised as materialized (
        select node_key from ops__issues where closed_at is null and alert_kind = 'model_not_rebuilt'
    ),

    waiting as materialized (
        select node_key, node_id, label, owner, materialization, skipped_at, skipped_for, skip_reason
        from ops__node_states as states
        inner join ops__nodes using (node_key)
        where skipped_at is not null and ended_at is null and node_key not in (table failing)
            and (skip_reason <> 'emptied' or passed_at is not null)
            and (node_key in (table raised)
                or not exists (select from unnest(skipped_for) as cause where cause in (table failing))
                    and not exists (
                        select from ops__jobs as jobs
                        where broken_node_key = any(skipped_for) and not ops__is_retired(jobs)))
    )

    select
        'model_not_rebuilt', 'error', node_id, null, skipped_at, label || ' was not rebuilt',
        case skip_reason
            when 'emptied' then 'It ran on input that --empty or --sample cut short, and needs a full ' || case
                when materialization in ('incremental', 'materialized_view') then 'refresh.' else 'build.' end
            when 'never_started' then 'Its job stopped above it, and it has not been built since.'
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
    where node_key in (table raised)
        or node_key not in (select unnest(node_keys) from ops__running where overdue_at > now())
            -- An orchestrator that has just got past the task above it has an hour to go on.
            and not (skip_reason = 'never_started' and exists (
                select from ops__node_states as above
                where above.built_at > now() - interval '1 hour' and above.node_key = any(waiting.skipped_for
                    || array(select parent_key from ops__edges where child_key = waiting.node_key))))
$$;
