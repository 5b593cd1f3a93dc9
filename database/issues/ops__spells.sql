create or replace function ops__issue_id(variadic parts text[]) returns text
language sql immutable as $$
    select 'issue-' || left(md5(array_to_string(parts, ' ')), 16)
$$;

-- The spells of failures around these invocations' results. It reads only the results of that stretch of time: the
-- issues that reach into it, and the next one, stand for everything else by their first failure, their last, and
-- their pass. `heirs` are the stored issues whose last failure lies in a spell, oldest first.
create or replace function ops__spells(touched int[]) returns table (
    node_key int, opened_at timestamptz, last_seen_at timestamptz, ends_at timestamptz, first_invocation_key int,
    last_invocation_key int, passed_invocation_key int, severity text, error_kind text, message text, failures bigint,
    heirs bigint[])
language sql stable as $$
    with stretches as materialized (
        select node_key, min(started_at) as first_at, max(started_at) as last_at
        from ops__node_results as results
        where invocation_key = any(touched) and outcome in ('ok', 'warn', 'failed')
            and node_key not in (select node_key from ops__nodes where resource_type = 'operation')
        group by node_key
        having bool_or(outcome <> 'ok')
            or (select max(ends_at) from ops__issues where node_key = results.node_key) >= min(started_at)
    ),

    issues as materialized (
        select issues.*, first_at, last_at
        from stretches
        cross join lateral (
            select * from ops__issues
            where node_key = stretches.node_key and ends_at between first_at and last_at
            union all
            (select * from ops__issues
            where node_key = stretches.node_key and ends_at > last_at
            order by ends_at limit 1)
        ) as issues
    ),

    results as (
        select result.*
        from stretches
        cross join lateral (
            select * from ops__node_results
            where node_key = stretches.node_key and started_at between first_at and last_at
                and (outcome in ('failed', 'warn') or outcome = 'ok' and not is_empty)
            union all
            (select * from ops__node_results
            where node_key = stretches.node_key and started_at > last_at
                and (outcome in ('failed', 'warn') or outcome = 'ok' and not is_empty)
            order by started_at limit 1)
            union all
            -- That next result can be a failure whose issue was pruned.
            (select * from ops__node_results
            where node_key = stretches.node_key and started_at > last_at and outcome = 'ok' and not is_empty
                and started_at < coalesce((
                    select opened_at from ops__issues where node_key = stretches.node_key and ends_at > last_at
                    order by ends_at limit 1), 'infinity')
            order by started_at limit 1)
        ) as result
        union all
        -- A pass that arrives late can cut an issue in two, and this failure then ends the first part.
        select result.*
        from issues
        cross join lateral (
            select * from ops__node_results
            where node_key = issues.node_key and started_at >= opened_at and started_at < first_at
                and outcome in ('failed', 'warn')
            order by started_at desc limit 1
        ) as result
        where last_seen_at >= first_at
    ),

    moments (node_key, at, invocation_key, severity, error_kind, message, failures, issue_key) as (
        select
            node_key, started_at, invocation_key, case outcome when 'failed' then 'error' when 'warn' then 'warn' end,
            error_kind, message, failures, null::bigint
        from results
        union all
        select node_key, opened_at, first_invocation_key, severity, null, null, null, null
        from issues where opened_at < last_seen_at
        union all
        select node_key, last_seen_at, last_invocation_key, severity, error_kind, message, failures, issue_key
        from issues
        union all
        select node_key, ends_at, passed_invocation_key, null, null, null, null, null
        from issues
        where isfinite(ends_at) and not exists (
            select from ops__node_results where node_key = issues.node_key and started_at = ends_at and is_empty)
    ),

    ended as (
        select
            *,
            coalesce(
                min(at) filter (where severity is null) over (partition by node_key order by at desc, severity is null),
                'infinity') as ends_at
        from moments
    )

    select *
    from (
        select distinct on (node_key, ends_at)
            node_key, first_value(at) over spell, at, ends_at, first_value(invocation_key) over spell, invocation_key,
            min(invocation_key) filter (where severity is null) over spell, severity, error_kind, message, failures,
            array_agg(issue_key) filter (where issue_key is not null) over spell
        from ended
        window spell as (
            partition by node_key, ends_at order by severity is null, at, invocation_key
            rows between unbounded preceding and unbounded following)
        -- An issue holds the error of its last failure only, so at its first the result itself speaks.
        order by node_key, ends_at, severity is null, at desc, invocation_key desc, error_kind is null
    ) as spells
    where severity is not null
$$;

-- Opens, extends, closes, splits and joins the issues of the nodes in these invocations. An ID is given once.
create or replace function ops__settle_issues(touched int[]) returns void
language plpgsql as $$
declare
    nodes int[];
    joins jsonb;
    doubtful_from timestamptz;
begin
    -- On a good day there is no need even to plan the rest.
    if not exists (
        select from ops__node_results as results
        where invocation_key = any(touched) and (outcome in ('failed', 'warn') or exists (
            select from ops__issues where node_key = results.node_key and ends_at >= results.started_at)))
    then
        return;
    end if;

    with spells as materialized (
        select
            spells.*, nodes.node_id, first.invocation_id, nullif(spells.ends_at, 'infinity') as passed_at,
            case
                when resource_type = 'source' then 'source_stale'
                when not is_test then 'model_failed'
                when spells.severity = 'warn' then 'test_warned'
                else 'test_failed'
            end as alert_kind,
            (last.run_key = passed.run_key or passed.command = 'retry') is true as was_retried,
            case
                when first.run_key = passed.run_key or first.run_key = last.run_key and passed.command = 'retry'
                    then 'retried'
                when isfinite(spells.ends_at) then 'passed'
            end as close_reason,
            old.opened_at as old_opened_at,
            old.severity as old_severity,
            old.close_reason as old_close_reason,
            old.last_seen_at as old_last_seen_at,
            old.issue_id as old_issue_id,
            -- Failures that are counted already: those of the issues that it continues, or its share of one that was
            -- cut.
            case
                when spells.opened_at <= old.opened_at
                    then (select sum(occurrences) from ops__issues where issue_key = any(heirs))
                else (
                    select count(*) from ops__node_results
                    where node_key = spells.node_key and started_at between spells.opened_at and spells.last_seen_at
                        and is_counted)
            end as occurrences
        from ops__spells(touched) as spells
        inner join ops__nodes as nodes using (node_key)
        left join ops__issues as old on old.issue_key = heirs[cardinality(heirs)]
        left join ops__run_invocations as first on first.invocation_key = spells.first_invocation_key
        left join ops__run_invocations as last on last.invocation_key = spells.last_invocation_key
        left join ops__run_invocations as passed on passed.invocation_key = spells.passed_invocation_key
    ),

    continued as (
        update ops__issues as issues set (
            opened_at, last_seen_at, ends_at, closed_at, close_reason,
            first_invocation_key, last_invocation_key, passed_invocation_key, alert_kind,
            severity, error_kind, message, failures, was_retried, occurrences,
            skipped_nodes
        ) = (
            spells.opened_at, spells.last_seen_at, spells.ends_at, passed_at, spells.close_reason,
            spells.first_invocation_key, spells.last_invocation_key, spells.passed_invocation_key, spells.alert_kind,
            spells.severity, spells.error_kind, spells.message, spells.failures, spells.was_retried, spells.occurrences,
            case when spells.last_seen_at = issues.last_seen_at then issues.skipped_nodes else 0 end)
        from spells
        where issue_key = heirs[cardinality(heirs)]
    ),

    opened as (
        insert into ops__issues (
            issue_id, node_key, opened_at, last_seen_at, ends_at, closed_at, close_reason,
            first_invocation_key, last_invocation_key, passed_invocation_key, alert_kind,
            severity, error_kind, message, failures, was_retried, occurrences, skipped_nodes)
        select
            -- The earlier part of an issue that was cut would otherwise take the ID that the later part keeps.
            case
                when exists (select from ops__issues where issue_id = ops__issue_id(node_id, invocation_id))
                    then ops__issue_id(node_id, invocation_id, ends_at::text)
                else ops__issue_id(node_id, invocation_id)
            end,
            node_key, opened_at, last_seen_at, ends_at, passed_at, close_reason,
            first_invocation_key, last_invocation_key, passed_invocation_key, alert_kind,
            severity, error_kind, message, failures, was_retried, occurrences, 0
        from spells
        where heirs is null
        order by opened_at
    ),

    worsened as (
        insert into ops__events (issue_id, event, happened_at, detail)
        select old_issue_id, 'worsened', last_seen_at, message from spells
        where old_severity = 'warn' and severity = 'error' and last_seen_at > old_last_seen_at
    )

    select
        array_agg(distinct node_key), jsonb_agg(heirs) filter (where heirs[2] is not null),
        min(opened_at) filter (
            where heirs[2] is not null or old_close_reason = 'passed' and close_reason is distinct from 'passed')
    into nodes, joins, doubtful_from
    from spells;
    if nodes is null then
        return;
    elsif joins is not null then
        perform ops__merge_issues((heirs ->> -1)::bigint, other::bigint)
        from jsonb_array_elements(joins) as heirs, jsonb_array_elements_text(heirs - -1) as other;
    end if;

    -- An issue still recurs when the one before it is pruned, but not when that one turns out never to have passed.
    update ops__issues as issues set is_recurring = not is_recurring
    where node_key = any(nodes) and ends_at is not null and (not is_recurring or opened_at >= doubtful_from)
        and is_recurring <> exists (
            select from ops__issues as earlier
            where earlier.node_key = issues.node_key and earlier.ends_at <= issues.opened_at
                and earlier.close_reason = 'passed');

    -- Flaky for 30 days from a failure that a retry fixed, or from the first of three recoveries.
    update ops__node_states as states set flaky_until = (
        select interval '30 days' + greatest(
            max(last_seen_at) filter (where was_retried), (array_agg(last_seen_at order by ends_at desc))[3])
        from (
            select * from ops__issues where node_key = states.node_key and ends_at < 'infinity'
            order by ends_at desc limit 3
        ) as recent)
    where node_key = any(nodes);

    perform ops__close_ended(array(
        select node_key from ops__nodes where node_key = any(nodes) and ended_at is not null));
end
$$;

-- The issues and row issues of a node that will not run again are archived, and open again if it comes back.
create or replace function ops__close_ended(nodes int[]) returns void
language plpgsql as $$
begin
    if nodes = '{}' then
        return;
    end if;
    update ops__issues as issues set
        closed_at = ended_at, close_reason = case when ended_at is not null then 'removed' end
    from ops__nodes
    where issues.node_key = any(nodes) and ops__nodes.node_key = issues.node_key and ends_at = 'infinity'
        and closed_at is distinct from ended_at;

    update ops__failed_rows as rows set
        closed_at = ended_at, close_reason = case when ended_at is not null then 'removed' end
    from ops__nodes
    where rows.node_key = any(nodes) and ops__nodes.node_key = rows.node_key and rows.last_run is null
        and closed_at is distinct from ended_at;
end
$$;

-- The later issue takes the earlier one's annotation where it has none, and the earlier one points to it.
create or replace function ops__merge_issues(kept bigint, joined bigint) returns void
language plpgsql as $$
declare
    kept_id constant text := (select issue_id from ops__issues where issue_key = kept);
    joined_id constant text := (select issue_id from ops__issues where issue_key = joined);
begin
    update ops__issues set
        ends_at = null, closed_at = coalesce(closed_at, now()), close_reason = 'merged', merged_into = kept_id
    where issue_key = joined or merged_into = joined_id;
    insert into ops__events (issue_id, event, happened_at, detail)
    values (joined_id, 'merged', now(), 'into ' || kept_id), (kept_id, 'merged', now(), 'with ' || joined_id);

    insert into ops__notes as own (
        issue_id, version, workflow_status, assignee, note, ticket_url, verdict, priority, annotated_at, annotated_by)
    select kept_id, version, workflow_status, assignee, note, ticket_url, verdict, priority, annotated_at, annotated_by
    from ops__notes where issue_id = joined_id
    on conflict (issue_id) do update set
        version = own.version + 1,
        workflow_status = coalesce(own.workflow_status, excluded.workflow_status),
        assignee = coalesce(own.assignee, excluded.assignee),
        note = nullif(concat_ws(E'\n', excluded.note, own.note), ''),
        ticket_url = coalesce(own.ticket_url, excluded.ticket_url),
        verdict = coalesce(own.verdict, excluded.verdict),
        priority = coalesce(own.priority, excluded.priority);
end
$$;

-- A few words on a spell, such as "customers.email: 12 rows are null".
create or replace function ops__title(
    kind text, error_kind text, failures bigint, node_name text, tested_name text, column_name text, test_type text)
returns text
language sql immutable as $$
    select case
        when kind = 'model_failed' then node_name || ' failed to build'
        when error_kind = 'source_stale' then node_name || ' is stale'
        when kind = 'source_stale' then node_name || ': its freshness check failed'
        when error_kind = 'unit_test_failed'
            then coalesce(tested_name || ': ', '') || 'unit test ' || node_name || ' failed'
        else coalesce(
            case when test_type <> 'singular' then tested_name || coalesce('.' || column_name, '') end,
            left(node_name, 80)
        ) || ': ' || case
            when error_kind not in ('test_failed', 'test_warned') then 'a test could not run'
            when failures is null then 'a test found rows'
            when test_type = 'not_null' then failures::text
                || case failures when 1 then ' row is null' else ' rows are null' end
            when test_type = 'unique' then failures::text
                || case failures when 1 then ' value is duplicated' else ' values are duplicated' end
            when test_type = 'accepted_values' then failures::text
                || case failures when 1 then ' value is not accepted' else ' values are not accepted' end
            when test_type = 'relationships' then failures::text
                || case failures when 1 then ' row has no parent' else ' rows have no parent' end
            else failures::text
                || case failures when 1 then ' row fails' else ' rows fail' end
                || coalesce(' ' || nullif(test_type, 'singular'), '')
        end
    end
$$;
