-- The fields that a payload sets, checked. "" clears one.
create or replace function ops__read_changes(changes jsonb) returns jsonb
language plpgsql as $$
declare
    fields constant text := 'workflow_status, assignee, note, ticket_url, verdict, priority, snoozed_until';
    name text;
    value jsonb;
    until timestamptz;
begin
    changes := jsonb_strip_nulls(coalesce(changes, '{}'));
    if changes = '{}' or jsonb_typeof(changes) <> 'object' then
        perform ops__refuse('annotate needs one of ' || fields || '.');
    end if;
    for name, value in select * from jsonb_each(changes) loop
        if name <> all(string_to_array(fields, ', ')) then
            perform ops__refuse('an argument of annotate', to_jsonb(name), 'issue_id, version, ' || fields);
        elsif jsonb_typeof(value) <> 'string' then
            perform ops__refuse(name, value, 'text. Put it in quotes');
        elsif value = '""' then
            value := 'null';
        elsif length(value #>> '{}') > 10000 then
            perform ops__refuse(name, value, 'up to 10,000 characters');
        -- BI tools turn this into a link, so it cannot be a script.
        elsif name = 'ticket_url' and value #>> '{}' !~* '^https?://' then
            perform ops__refuse(name, value, 'a URL that starts with http:// or https://');
        elsif name = 'verdict' then
            value := ops__checked(name, value, 'true_positive, false_positive, accepted');
        elsif name = 'priority' then
            value := ops__checked(name, value, 'critical, high, medium, low');
        elsif name = 'snoozed_until' then
            until := ops__to_time(value #>> '{}');
            if until > now() is not true then
                perform ops__refuse(name, value,
                    'a time in the future, such as 2030-01-31 09:00, in UTC unless it names its offset');
            end if;
            value := to_jsonb(until);
        end if;
        changes := changes || jsonb_build_object(name, value);
    end loop;
    return changes;
end
$$;

-- Annotates issues and row issues, all or nothing. Returns the version that each now has.
create or replace function ops__annotate(payload jsonb) returns jsonb
language plpgsql security definer as $$
declare
    changes constant jsonb := ops__read_changes(payload -> 'changes');
    given constant text[] := ops__items(payload -> 'issue_id');
    who constant text := coalesce(
        nullif(left(payload ->> 'actor', 200), '') || ' (' || ops__caller() || ')', ops__caller());
    ids text[];
    wrong jsonb;
begin
    if given = '{}' then
        perform ops__refuse('issue_id', payload -> 'issue_id',
            'an issue_id from ops_alerts, ops_issues or ops_row_issues, or a list of them');
    elsif exists (
        select from (
            select payload ->> 'version' union all select value from jsonb_each_text(payload -> 'versions')
        ) as versions (number)
        where number !~ '^[0-9]{1,9}$')
    then
        perform ops__refuse('version', coalesce(payload -> 'versions', payload -> 'version'),
            'the issue''s version: a whole number, 0 before its first annotation');
    elsif ops__is_upgrading() then
        perform ops__refuse('the upgrade is not finished. Run: dbt run --select package:warehouse_ops');
    end if;
    perform ops__lock('10s');
    if exists (
        select from unnest(given) as id
        where not exists (select from ops__issues where issue_id = id)
            and not exists (select from ops__failed_rows where issue_id = id))
    then
        perform ops__observe(true);
    end if;

    select
        array_agg(distinct coalesce(merged_into, id)),
        jsonb_agg(id) filter (where issues.issue_id is null and rows.issue_id is null) -> 0
    into ids, wrong
    from unnest(given) as id
    left join ops__issues as issues on issues.issue_id = id
    left join ops__failed_rows as rows on rows.issue_id = id;
    if wrong is not null then
        perform ops__refuse('issue_id', wrong, 'an issue_id from ops_alerts, ops_issues or ops_row_issues');
    end if;

    select jsonb_agg(id) into wrong
    from unnest(given) as id
    left join ops__issues as issues on issues.issue_id = id
    left join ops__notes as notes on notes.issue_id = coalesce(merged_into, id)
    where coalesce(version, 0) <> coalesce(payload -> 'versions' ->> id, payload ->> 'version')::int;
    if wrong is not null then
        raise 'conflict: someone has changed % since you read it. Nothing changed. Read it again.',
            ops__first_few(ops__items(wrong), ', ')
            using errcode = 'OPS04', detail = wrong;
    end if;

    with wanted as materialized (
        select
            id, coalesce(old.version, 0) + 1 as next_version, new.*, severity, failures,
            (select string_agg(key || ': ' || coalesce(value #>> '{}', '(cleared)'), '; ')
                from jsonb_each(changes) where value <> coalesce(to_jsonb(old) -> key, 'null')) as detail
        from unnest(ids) as id
        left join ops__notes as old on old.issue_id = id
        left join ops__issues as issues on issues.issue_id = id
        cross join jsonb_populate_record(old, changes) as new
    ),

    written as (
        insert into ops__notes (
            issue_id, version, workflow_status, assignee, note, ticket_url, verdict, priority, snoozed_until,
            snoozed_severity, snoozed_failures, annotated_at, annotated_by)
        select
            id, next_version, workflow_status, assignee, note, ticket_url, verdict, priority, snoozed_until,
            case when changes ? 'snoozed_until' then severity else snoozed_severity end,
            case when changes ? 'snoozed_until' then failures else snoozed_failures end, now(), who
        from wanted
        where detail is not null
            or changes ->> 'snoozed_until' is not null
                and ops__is_worse(severity, failures, snoozed_severity, snoozed_failures)
        on conflict (issue_id) do update set (
            version, workflow_status, assignee, note, ticket_url,
            verdict, priority, snoozed_until, snoozed_severity,
            snoozed_failures, annotated_at, annotated_by
        ) = (
            excluded.version, excluded.workflow_status, excluded.assignee, excluded.note, excluded.ticket_url,
            excluded.verdict, excluded.priority, excluded.snoozed_until, excluded.snoozed_severity,
            excluded.snoozed_failures, excluded.annotated_at, excluded.annotated_by)
        returning issue_id
    )

    insert into ops__events (issue_id, event, happened_at, actor, detail, version)
    select id, 'annotated', now(), who, detail, next_version from wanted where id in (table written);

    if changes ->> 'verdict' = 'accepted' then
        perform ops__accept(ids);
    end if;
    return (
        select jsonb_object_agg(id, coalesce(version, 0)) from unnest(ids) as id left join ops__notes on issue_id = id);
end
$$;

-- Archives the alerts that only say that something is not as it was, and those of a node that the project no longer
-- lists. A model's new speed and size become its baseline.
create or replace function ops__accept(ids text[]) returns void
language plpgsql as $$
declare
    issue ops__issues;
begin
    for issue in
        update ops__issues set closed_at = now(), close_reason = 'accepted'
        where issue_id = any(ids) and closed_at is null and (subject = 'history/command' or alert_kind in (
            'model_slower', 'model_emptier', 'model_not_rebuilt', 'batches_missing', 'column_changed', 'table_growing',
            'job_overdue', 'run_unfinished'))
        returning *
    loop
        if issue.alert_kind = 'history_behind' then
            perform setval('ops__lost_command', 0);
        elsif issue.alert_kind = 'run_unfinished' then
            delete from ops__running where job_key = issue.job_key and overdue_at <= now();
        elsif issue.alert_kind = 'batches_missing' then
            update ops__batches set has_failed = false where node_key = issue.node_key and has_failed;
        elsif issue.alert_kind = 'model_not_rebuilt' then
            update ops__node_states set skipped_at = null
            where node_key in (select node_key from ops__roots(array[issue.node_key]))
                and skipped_at is not null and not exists (
                    select from ops__issues where ops__issues.node_key = any(skipped_for) and ends_at = 'infinity');
        elsif issue.alert_kind in ('model_slower', 'model_emptier') then
            delete from ops__deviations where node_key = issue.node_key and alert_kind = issue.alert_kind;
            update ops__node_states set baseline_from = issue.opened_at where node_key = issue.node_key;
        end if;
    end loop;
    perform ops__unlist(array(
        select node_key from ops__issues inner join ops__nodes using (node_key)
        where issue_id = any(ids) and project_name is not null and ended_at is null and (
            not is_listed or aside_since < now() - interval '2 days'
            or aside_since is not null and alert_kind in ('model_missing', 'source_unchecked'))), now());
end
$$;
