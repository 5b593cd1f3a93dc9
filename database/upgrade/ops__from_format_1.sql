-- Format 1 becomes format 2 in three stages, and its views answer throughout. The install carries over the settings and
-- the catalog. A build of the package, or `sync`, takes in the results in committed steps, while hooks write to the
-- inbox. The old tables go once no view reads them.

create or replace function ops__is_upgrading() returns boolean
language sql stable as $$
    select exists (select from ops__feeds where feed = 'format 1')
$$;

create or replace function ops__has_format_1() returns boolean
language sql stable as $$
    select exists (select from ops__state where key = 'objects')
$$;

create or replace function ops__begin_upgrade() returns void
language plpgsql as $$
declare
    project record;
begin
    insert into ops__feeds (feed) values ('format 1');
    insert into ops__roles select substr(key, 8), 'reader' from ops__state where starts_with(key, 'reader ');
    perform ops__register_journals(substr(key, 13), value) from ops__state where starts_with(key, 'journals of ');
    update ops__settings set elementary = coalesce((select value from ops__state where key = 'elementary'), '{}');

    for project in execute $sql$
        select project_name, min(synced_at) as synced_at, jsonb_agg(jsonb_build_object(
            'node_id', node_id, 'path', path, 'database', database_name, 'schema', schema_name,
            'identifier', table_name, 'materialized', materialization, 'description', description,
            'owner', owner, 'tags', tags, 'depends_on', parent_ids, 'attached_node', tested_node_id,
            'test_name', test_type, 'column_name', column_name, 'severity', severity,
            'freshness', jsonb_build_object(
                'warn_after', jsonb_build_object('count', warn_after_seconds / 60, 'period', 'minute'),
                'error_after', jsonb_build_object('count', error_after_seconds / 60, 'period', 'minute')))) as resources
        from ops__catalogs inner join ops__resources using (project_name)
        group by project_name
        order by 2
    $sql$ loop
        perform ops__sync_catalog(to_jsonb(project), null, project.synced_at, false);
    end loop;
    execute $sql$
        update ops__nodes set is_listed = false, is_runnable = false, ended_at = gone.at
        from (
            select node_id, max(removed_at) as at from ops__resources
            group by node_id having bool_and(removed_at is not null)
        ) as gone
        where ops__nodes.node_id = gone.node_id
    $sql$;
    perform ops__link_nodes();
end
$$;

-- A failure that waits for the upgrade must not leave the old dashboard looking well.
create or replace function ops__warn_old_views(report jsonb) returns void
language plpgsql as $$
begin
    if report @? '$.results[*] ? (@.status like_regex "error|fail|partial")' then
        execute $sql$
            insert into ops__tasks (
                task_id, project_name, command, last_started_at, unfinished_since, longest_seconds)
            values (
                'upgrade', 'warehouse_ops', 'upgrade of warehouse_ops', 'infinity', now() - interval '11 minutes', 0)
            on conflict do nothing
        $sql$;
    end if;
end
$$;

create or replace function ops__step_upgrade() returns ops__feeds
language plpgsql as $$
declare
    state ops__feeds;
    invocations ops__new_invocation[];
    results ops__new_result[];
begin
    perform ops__lock('60s');
    update ops__feeds set
        tables = jsonb_build_object(
            'results', ops__pages(to_regclass('ops__results')),
            'invocations', ops__pages(to_regclass('ops__invocations')),
            'file', pg_relation_filenode(to_regclass('ops__results'))),
        steps = ops__pages(to_regclass('ops__results')) / 2000 + 1,
        step = 0
    where feed = 'format 1'
        and (tables ->> 'file')::oid is distinct from pg_relation_filenode(to_regclass('ops__results'));
    select * into state from ops__feeds where feed = 'format 1';
    if not found then
        return null;
    end if;

    execute format($sql$
        select array(
            select row(
                invocation_id, project_name, job_id, job_run_id, null, case when is_freshness then 'freshness' end,
                null, null, started_at, completed_at, null, null, null, null, null, null, null)::ops__new_invocation
            from ops__invocations where %s
        ), array(
            select row(
                invocation_id, node_id, null, status, null, started_at, completed_at, execution_seconds, null,
                rows_affected, failures, max_loaded_at, null, is_full_refresh, error_kind, message, null, null
            )::ops__new_result
            from ops__results where %s)
    $sql$,
        ops__slice((state.tables -> 'invocations')::bigint, state.step, state.steps),
        ops__slice((state.tables -> 'results')::bigint, state.step, state.steps))
    into invocations, results;
    perform ops__ingest(invocations, ops__shape(results));

    update ops__feeds set step = step + 1 where feed = 'format 1' returning * into state;
    if state.step = state.steps then
        perform ops__carry_issues();
        delete from ops__feeds where feed = 'format 1';
    end if;
    return state;
end
$$;

-- Gives each issue the ID that format 1 showed for it, and carries over row issues, annotations and killed commands.
create or replace function ops__carry_issues() returns void
language plpgsql as $$
declare
    unfinished ops__new_invocation[];
begin
    delete from ops__issues where merged_into is not null;
    delete from ops__events;
    update ops__issues set issue_id = issue_key where ends_at is not null;
    update ops__issues as issues set issue_id = (
        select ops__issue_id(node_id, failed.invocation_id)
        from ops__node_results as results
        inner join ops__nodes using (node_key)
        inner join ops__run_invocations as failed using (invocation_key)
        left join ops__run_invocations as passed on passed.invocation_key = issues.passed_invocation_key
        where node_key = issues.node_key and results.started_at between issues.opened_at and issues.last_seen_at
            and outcome in ('failed', 'warn')
        order by failed.run_key is not distinct from passed.run_key, results.started_at
        limit 1)
    where ends_at is not null;

    execute $sql$
        select ops__add_nodes(array(select distinct test_id from ops__row_issues), null);

        insert into ops__row_tests (node_key, runs, last_run_id, last_seen_at, source)
        select node_key, max(occurrences), (array_agg(last_run_id order by last_seen_at desc))[1], max(last_seen_at),
            (select value from ops__state where key = 'rows of ' || md5(test_id))
        from ops__row_issues inner join ops__nodes on node_id = test_id
        group by node_key, test_id;

        insert into ops__failed_rows (
            issue_id, node_key, row_key, opened_at, last_seen_at, closed_at, close_reason,
            first_run, last_run, is_recurring, flaky_until)
        select
            issue_id, node_key, row_key, opened_at,
            case when closed_at is not null or old.last_seen_at < tests.last_seen_at then old.last_seen_at end,
            closed_at, case when was_retried then 'retried' when closed_at is not null then 'passed' end,
            runs - occurrences + 1, case when closed_at is not null then runs end, is_recurring,
            interval '30 days' + greatest(
                max(opened_at) filter (where was_retried) over same_row,
                (array_agg(opened_at) filter (where closed_at is not null) over same_row)[3])
        from ops__row_issues as old
        inner join ops__nodes on node_id = test_id
        inner join ops__row_tests as tests using (node_key)
        window same_row as (
            partition by test_id, row_key order by opened_at desc
            rows between unbounded preceding and unbounded following)
        on conflict do nothing;

        insert into ops__notes (
            issue_id, version, workflow_status, assignee, note, ticket_url, annotated_at, annotated_by)
        select distinct on (issue_id)
            issue_id, version, workflow_status, assignee, note, ticket_url, annotated_at, annotated_by
        from ops__annotations
        order by issue_id, version desc;

        insert into ops__events (issue_id, event, happened_at, actor, detail, version)
        select
            issue_id, 'annotated', annotated_at, annotated_by,
            concat_ws('; ',
                'workflow_status: ' || workflow_status, 'assignee: ' || assignee,
                'note: ' || note, 'ticket_url: ' || ticket_url),
            version
        from ops__annotations
    $sql$;
    perform ops__rejoin_annotations();

    -- Format 1 archived the issues of whatever a newer catalog did not run, whichever job brought it.
    execute $sql$
        select ops__end_nodes(array_agg(node_key), at)
        from ops__nodes as nodes
        inner join ops__node_states using (node_key)
        cross join lateral (
            select max(synced_at) as at from ops__catalogs inner join ops__resources using (project_name)
            where split_part(ops__resources.node_id, '.', 2) = nodes.package_name
        ) as catalog
        where not is_runnable and ended_at is null and resource_type <> 'operation' and last_at < at
            and not exists (
                select from ops__resources as old
                where old.node_id = nodes.node_id and removed_at is null and not is_listed)
        group by at
    $sql$;
    perform ops__close_ended(array(select node_key from ops__nodes where ended_at is not null));

    execute $sql$
        select array_agg(jsonb_populate_record(null::ops__new_invocation, to_jsonb(task)
            || jsonb_build_object('invocation_id', 'unfinished-' || task_id, 'started_at', unfinished_since)))
        from ops__tasks as task
        where unfinished_since is not null and last_started_at between now() - interval '7 days' and now()
    $sql$ into unfinished;
    perform ops__ingest(coalesce(unfinished, '{}'), '{}');
end
$$;

-- In format 1 a backfill gave an issue a new ID, and left its annotation behind. The old ID names one of its failures.
create or replace function ops__rejoin_annotations() returns void
language plpgsql as $$
declare
    orphan record;
    alias bigint;
begin
    for orphan in
        with orphans as materialized (
            select issue_id as old_id from ops__notes
            where starts_with(issue_id, 'issue-') and issue_id not in (select issue_id from ops__issues)
        )
        select old_id, issues.*
        from ops__node_results as results
        inner join ops__nodes using (node_key)
        inner join ops__run_invocations using (invocation_key)
        inner join orphans on old_id = ops__issue_id(node_id, invocation_id)
        inner join ops__issues as issues
            on issues.node_key = results.node_key and results.started_at between opened_at and last_seen_at
        where outcome in ('failed', 'warn') and exists (select from orphans)
    loop
        insert into ops__issues (
            issue_id, node_key, opened_at, last_seen_at,
            alert_kind, severity, error_kind, message)
        values (
            orphan.old_id, orphan.node_key, orphan.opened_at, orphan.last_seen_at,
            orphan.alert_kind, orphan.severity, orphan.error_kind, orphan.message)
        returning issue_key into alias;
        perform ops__merge_issues(orphan.issue_key, alias);
    end loop;
end
$$;
