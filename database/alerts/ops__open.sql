-- What ends a snooze early: a warning has become an error, or a test finds over twice the rows.
create or replace function ops__is_worse(severity text, failures bigint, old_severity text, old_failures bigint)
returns boolean
language sql immutable as $$
    select (severity = 'error' and old_severity = 'warn' or failures / 2.0 > old_failures) is true
$$;

-- The ephemeral models that may be why a node did not compile: those in it that no model has passed with since.
create or replace function ops__suspects(id text, invocation int) returns int[]
language sql stable as $$
    select array(
        select node_key from ops__nodes as inlined
        where node_key = any(ops__written_into(id)) and materialization = 'ephemeral' and not exists (
            select from ops__edges inner join ops__node_states as reader on reader.node_key = child_key
            where parent_key = inlined.node_key
                and passed_at >= (select started_at from ops__run_invocations where invocation_key = invocation)))
$$;

-- Every open issue that stands for itself. A node that only lacks a failed or missing model's table does not.
create or replace function ops__open_issues(pass uuid) returns setof ops__alert
language plpgsql stable security definer as $$
declare
    absent int[];
    consequences int[] := '{}';
begin
    if exists (select from ops__issues where closed_at is null and error_kind = 'missing_relation') then
        absent := array(
            select node_key
            from ops__roots(array(
                select node_key from ops__issues where closed_at is null and alert_kind = 'model_failed'
                union
                select node_key from ops__model_missing()))
            inner join ops__nodes using (node_key)
            where table_name is not null and ops__find(jsonb_build_array(schema_name, table_name)) is null);
        consequences := array(
            select child_key
            from ops__roots(absent)
            inner join ops__nodes using (node_key)
            inner join ops__edges on parent_key = node_key
            where table_name is null or node_key in (select unnest(absent)));
        consequences := consequences || array(
            select node_key from ops__nodes where resource_type = 'unit_test' and tested_key = any(consequences));
    end if;

    return query
    with stopped as (
        select cause as node_key, array_agg(node_key) as keys
        from ops__node_states, unnest(skipped_for) as cause
        where skipped_at is not null and skip_reason = 'stopped'
        group by cause
    ),

    open as (
        select
            issue_id, alert_kind, issues.severity, node_id as subject, opened_at,
            ops__title(alert_kind, error_kind, failures, label, tested_name, column_name, test_type) as title,
            message, node_key, null::int as job_key, nodes.owner,
            ops__seats(node_key, is_test, tested_key, parent_keys) || case
                when error_kind = 'ephemeral_failed' then ops__suspects(node_id, last_invocation_key)
            end as seat_keys,
            skipped_nodes, null::timestamptz as well_at, failures, stopped.keys as stopped_keys
        from ops__issues as issues
        inner join ops__nodes as nodes using (node_key)
        left join stopped using (node_key)
        where closed_at is null and condition_hash is null and (
            error_kind is distinct from 'missing_relation' or node_key not in (select unnest(consequences))
            or stopped.keys is not null)
        union all
        select
            issue_id, alert_kind, severity, subject, opened_at, title, message, node_key, job_key, owner, seat_keys,
            skipped_nodes, well_at, null, null
        from ops__live_issues(pass, true)
        where closed_at is null
    )
    select
        issue_id, alert_kind, severity, subject, opened_at, title, message, node_key, job_key, owner, seat_keys,
        skipped_nodes, well_at, snooze.is_on,
        case
            when open.severity = 'error' then case when snooze.is_on then 2 else 3 end
            else case when snooze.is_on then 0 else 2 end
        end,
        case when open.severity = 'error' then stopped_keys end
    from open
    left join ops__notes using (issue_id)
    cross join lateral (
        select (
            snoozed_until > now() and not ops__is_worse(severity, failures, snoozed_severity, snoozed_failures)
        ) is true as is_on
    ) as snooze;
end
$$;

create or replace function ops__status(level int, is_known boolean) returns text
language sql immutable as $$
    select case level
        when 3 then 'error'
        when 2 then 'warn'
        when 1 then 'running'
        else case when is_known then 'ok' else 'unknown' end
    end
$$;

-- For each node that these alerts reach, the worst level and the alert at the top of it. Tests are not followed.
create or replace function ops__blame(alerts ops__alert[])
returns table (node_key int, level int, issue_id text, title text)
language sql stable set enable_nestloop = off as $$
    with seated as materialized (
        select distinct on (seat, level) seat, level, issue_id, title
        from (
            select distinct on (seat_keys, level) * from unnest(alerts) where level > 0
            order by seat_keys, level, alert_kind <> 'model_failed', since, issue_id
        ) as firsts, unnest(seat_keys) as seat
        order by seat, level, firsts.node_key is null, alert_kind <> 'model_failed', since, issue_id
    )
    select distinct on (rooted.node_key) rooted.node_key, levels.level, issue_id, title
    from (select level, array_agg(seat) as seats from seated group by level) as levels
    cross join ops__roots(seats) as rooted
    inner join seated on (seat, seated.level) = (root_key, levels.level)
    order by rooted.node_key, levels.level desc
$$;

-- The level of each node that has one: 3 for error, 2 for warn, 1 for running.
create or replace function ops__node_levels(pass uuid, alerts ops__alert[])
returns table (node_key int, level int, issue_id text, title text)
language plpgsql stable security definer as $$
#variable_conflict use_column
begin
    perform ops__admits(pass);
    if alerts = '{}' and not exists (select from ops__running) then
        return;
    end if;
    return query
    with blamed as materialized (
        select * from ops__blame(alerts)
    )
    select distinct on (node_key) node_key, level, issue_id, title
    from (
        select *, false as is_own from blamed
        union all
        select node_key, level, issue_id, title, true from unnest(alerts) where level > 0 and node_key is not null
        union all
        -- A test that was skipped, or lacks its table, stands as what it tests does.
        select node_key, level, issue_id, title, false
        from ops__node_states
        inner join ops__edges on child_key = node_key and is_test
        inner join (select node_key as parent_key, level, issue_id, title from blamed) as parents using (parent_key)
        where last_outcome in ('skipped', 'failed')
        union all
        select held.node_key, level, issue_id, title, false
        from ops__roots(array(
            select unnest(stopped_keys) from unnest(alerts) except select node_key from blamed where level = 3
        )) as held
        inner join (select unnest(stopped_keys) as root_key, level, issue_id, title from unnest(alerts)) as causes
            using (root_key)
        union all
        select node_key, 1, null, null, false
        from ops__roots(array(select unnest(node_keys) from ops__running where overdue_at > now()))
    ) as levels
    order by node_key, level desc, is_own desc, title;
end
$$;

-- The alerts, each with its root cause, its exposures, and the latest change at or above its node since that was well.
create or replace function ops__alerts(pass uuid)
returns table (alert ops__alert, root_issue_id text, exposures text, latest_change text)
language plpgsql stable security definer as $$
declare
    alerts constant ops__alert[] := array(select open from ops__open_issues(pass) as open where not is_snoozed);
begin
    return query
    with wide as (
        select keys, string_agg(distinct node_name, ', ' order by node_name) as exposures
        from (
            select distinct seat_keys || stopped_keys as keys from unnest(alerts)
            where node_key is null or stopped_keys is not null
        ) as seats, unnest(keys) as seat
        inner join ops__exposed as exposed on exposed.node_key = seat
        inner join ops__nodes as nodes on nodes.node_key = exposure_key
        group by keys
    )
    select
        one,
        case when blamed.level >= one.level then blamed.issue_id else one.issue_id end,
        coalesce(wide.exposures, nodes.exposures),
        case when changes.change_key is not null then ops__change_sentence(changes, one.node_key, one.since) end
    from unnest(alerts) as one
    left join ops__nodes as nodes on nodes.node_key = one.node_key
    left join wide on wide.keys = one.seat_keys || one.stopped_keys
    left join ops__blame(array(select listed from unnest(alerts) as listed where node_key is not null)) as blamed
        on blamed.node_key = one.seat_keys[1] and one.node_key is not null
    left join ops__node_states as states on states.node_key = one.node_key
    left join ops__changes as changes
        on changes.change_key = states.change_key and changed_at > coalesce(one.well_at, states.passed_at, '-infinity')
        and one.alert_kind in ('model_failed', 'test_failed', 'test_warned', 'model_slower', 'model_emptier');
end
$$;
