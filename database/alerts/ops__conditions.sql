-- A view's reader needs no grant on the functions that it calls: the view hands them a value that only it can read.
create or replace function ops__admits(given uuid) returns boolean
language plpgsql stable as $$
begin
    if given is distinct from (select pass from ops__settings) then
        raise insufficient_privilege using message = 'this function answers only the views of warehouse_ops';
    end if;
    return true;
end
$$;

create or replace function ops__pass() returns uuid
language sql stable as $$
    select pass from ops__settings
$$;

-- Whether a writer has stored this condition of a node, and none has seen it end.
create or replace function ops__is_open(kind text, node int) returns boolean
language sql stable as $$
    select exists (
        select from ops__issues where node_key = node and ends_at is null and alert_kind = kind and closed_at is null)
$$;

-- What is wrong now, other than a node's own failure. Each kind has a file in this folder.
create or replace function ops__conditions(with_journals boolean) returns setof ops__condition
language plpgsql set plan_cache_mode = force_generic_plan as $$
declare
    missing constant ops__condition[] := array(select ops__model_missing());
begin
    return query select * from ops__job_alerts();
    return query select * from ops__run_unfinished();
    return query select * from unnest(missing);
    return query select * from ops__source_unchecked();
    if exists (select from ops__node_states where skipped_at is not null) then
        return query select * from ops__model_not_rebuilt()
            where node_key not in (select node_key from unnest(missing));
    end if;
    if exists (select from ops__batches where has_failed) then
        return query select * from ops__batches_missing();
    end if;
    if exists (select from ops__deviations) then
        return query select * from ops__model_deviates();
    end if;
    if exists (select from ops__changes where changed_at > now() - interval '7 days' and column_name is not null) then
        return query select * from ops__column_changed();
    end if;
    return query select * from ops__table_growing();
    return query select * from ops__history_behind();
    if with_journals and exists (select from ops__projects where journals <> '[]') then
        return query select * from ops__load_alerts();
    end if;
end
$$;

-- Conditions as issues. One that no writer has stored yet has no key, but already its ID. One that is stored and over
-- comes back closed.
create or replace function ops__live_issues(pass uuid, with_journals boolean) returns setof ops__issues
language plpgsql stable security definer rows 20 as $$
begin
    perform ops__admits(pass);
    return query
    with raised as materialized (
        select
            conditions.*, hashed.hash, last.issue_id as last_id, last.issue_key as last_key,
            last.opened_at as last_opened_at, last.is_recurring as was_recurring,
            last.issue_key is not null and last.closed_at is null
                and last.anchor is not distinct from conditions.anchor as is_stored
        from ops__conditions(with_journals) as conditions
        cross join lateral (
            select
                hashtextextended(concat_ws(' ', conditions.alert_kind, conditions.subject, conditions.job_key), 0)
                    as hash
        ) as hashed
        left join lateral (
            select * from ops__issues where condition_hash = hashed.hash order by issue_key desc limit 1
        ) as last on true
        where (last.close_reason = 'accepted' and last.anchor = conditions.anchor) is not true
    )
    select
        case when is_stored then last_key end,
        case when is_stored then last_opened_at else coalesce(since, now()) end,
        now(), null::timestamptz, null::timestamptz, well_at, null::bigint, hash, node_key, job_key,
        null::int, null::int, null::int, 1, skipped_nodes,
        case when is_stored then was_recurring else last_id is not null end, false,
        case when is_stored then last_id else ops__issue_id(alert_kind, subject, job_key::text, anchor, last_id) end,
        alert_kind, severity, null::text,
        null::text, message, subject, anchor, title, owner, seat_keys, null::text, 'active'
    from raised
    union all
    select
        issue_key, opened_at, last_seen_at, ends_at, now(), well_at, failures, condition_hash, node_key, job_key,
        null, null, null, occurrences, skipped_nodes, is_recurring, false, issue_id, alert_kind, severity,
        case
            when exists (
                select from ops__nodes
                where node_key = ops__issues.node_key and ended_at is not null
                    and (is_removed or alert_kind <> 'column_changed'))
                then 'removed'
            else 'passed'
        end,
        error_kind, message, subject, anchor, title, owner, seat_keys, null, 'archived'
    from ops__issues
    where closed_at is null and condition_hash is not null
        and (with_journals or alert_kind not in ('load_late', 'load_failed'))
        and issue_key not in (select last_key from raised where is_stored);
end
$$;

-- Stores the conditions as they are now. Hooks leave out long journals. The caller holds the lock.
create or replace function ops__observe(with_journals boolean) returns void
language plpgsql as $$
declare
    live ops__issues;
begin
    perform ops__forget_lost();
    for live in select * from ops__live_issues(ops__pass(), with_journals) loop
        if live.issue_key is null then
            insert into ops__issues (
                issue_id, alert_kind, severity, subject, anchor, condition_hash,
                node_key, job_key, opened_at, last_seen_at, occurrences,
                is_recurring, title, message, owner)
            values (
                live.issue_id, live.alert_kind, live.severity, live.subject, live.anchor, live.condition_hash,
                live.node_key, live.job_key, live.opened_at, live.last_seen_at, 1,
                live.is_recurring, live.title, live.message, live.owner)
            on conflict do nothing;
        else
            update ops__issues set (
                closed_at, close_reason, last_seen_at, severity,
                title, message, owner
            ) = (
                live.closed_at, live.close_reason, live.last_seen_at, live.severity,
                live.title, live.message, live.owner)
            where issue_key = live.issue_key and (
                live.closed_at is not null or severity <> live.severity or last_seen_at < now() - interval '1 hour');
        end if;
    end loop;
end
$$;
