-- The two hooks. `context` is what the macro of that name carries from dbt. An answer has `lines` to print, and can
-- name a function to call `next`, in a transaction of its own.

-- elementary lets a var replace the project's name, and its jobs must stay the same jobs.
create or replace function ops__own_report(context jsonb, settings jsonb) returns jsonb
language sql immutable as $$
    select context -> 'invocation' || jsonb_build_object('project_name', coalesce(
        case when settings ->> 'recorder' = 'elementary' then nullif(context #>> '{vars, project_name}', '') end,
        context ->> 'project_name'))
$$;

create or replace function ops__start(context jsonb) returns jsonb
language plpgsql security definer as $$
declare
    settings constant jsonb := ops__read_settings(context);
    project constant text := context ->> 'project_name';
    report constant jsonb := ops__own_report(context, settings);
    invocation ops__new_invocation := ops__reported_invocation(report - 'completed_at');
    is_recorded constant boolean := settings ->> 'recorder' <> 'none';
    -- dbt does not say what a retry selects.
    has_work constant boolean := is_recorded and (invocation.selected <> '{}' or invocation.command = 'retry');
    is_building constant boolean :=
        context -> 'is_building' = 'true' and ops__is_owner() and ops__fingerprint() = context ->> 'fingerprint';
    job int;
    catalog jsonb;
    selected text[];
begin
    perform ops__claim(context);
    if context ? 'catalog' then
        perform ops__refuse_namesakes(context #> '{catalog, resources}');
        catalog := (context -> 'catalog') || (report - 'selected') || jsonb_build_object(
            'project_name', project, 'fingerprint', context -> 'catalog_fingerprint',
            'files_hash', context -> 'files_hash');
    elsif is_recorded then
        select variants into invocation.variants
        from ops__projects
        inner join ops__version_lines as line using (project_name)
        inner join ops__jobs using (job_key)
        where line.project_name = project and job_hash = ops__job_hash(invocation.project_name, invocation.job_id)
            and fingerprint = context ->> 'catalog_fingerprint' and line.files_hash = context ->> 'files_hash';
        if not found then
            return '{"needs_catalog": true}';
        end if;
    end if;
    if is_building then
        perform ops__configure(context, settings);
    end if;

    begin
        perform ops__lock('10s');
        perform ops__declare_jobs(invocation.project_name, settings -> 'jobs', is_building);
        if is_recorded then
            job := ops__job_key(invocation.project_name, invocation.job_id);
            if catalog is not null then
                perform ops__sync_catalog(catalog, job, invocation.started_at, true);
                invocation.variants := (select variants from ops__projects where project_name = project);
            else
                -- Another command may have brought its own catalog while this one waited.
                update ops__projects set catalog_at = greatest(catalog_at, invocation.started_at)
                where project_name = project and fingerprint = context ->> 'catalog_fingerprint';
                perform ops__end_lapsed(project, job, invocation.vars_hash, invocation.started_at) where found;
            end if;
            perform ops__end_aside(invocation.started_at) where ops__has_variants();
            perform ops__note_source_columns(invocation.started_at);
            selected := (ops__in_variants(invocation)).selected;
            perform ops__note_reads(array(select node_key from ops__nodes where node_id = any(selected)), 'start');
        end if;
    exception when lock_not_available or deadlock_detected then
        -- The next command does all of this again. Only this one can tell which variants it runs.
        invocation.variants := coalesce(invocation.variants, ops__variants(catalog));
    end;
    if has_work then
        perform ops__receive(array[ops__in_variants(invocation)], '{}', '100ms');
    end if;

    return jsonb_build_object('next', case when is_building then 'sync' end) || ops__report(
        case
            when settings ->> 'checks' <> 'off' and context -> 'elementary' ? 'dbt_run_results'
                and not has_database_privilege(ops__caller(), current_database(), 'temporary')
            -- Said now, because elementary's own hook fails for it, and dbt then skips ours.
            then jsonb_build_array(array['not_recorded', 'elementary cannot record without the TEMPORARY privilege',
                format('grant temporary on database %I to %I', current_database(), ops__caller())])
        end,
        settings, false);
exception
    when sqlstate 'OPS02' then
        insert into ops__ignored select invocation.invocation_id where context -> 'elementary' <> '{}'
        on conflict do nothing;
        return '{}';
    when lock_not_available or deadlock_detected or insufficient_privilege then
        perform ops__mark_lost(report) where has_work;
        return '{}';
end
$$;

-- What the views take from the settings when they are built.
create or replace function ops__configure(context jsonb, settings jsonb) returns void
language plpgsql as $$
begin
    perform ops__register_journals(context ->> 'project_name', settings -> 'reloads');
    update ops__settings set stale_after_days = (settings -> 'stale_after_days')::float8
    where stale_after_days <> (settings -> 'stale_after_days')::float8;
    perform ops__link_elementary(context, settings);
end
$$;

create or replace function ops__finish(context jsonb) returns jsonb
language plpgsql security definer as $$
declare
    settings constant jsonb := ops__read_settings(context);
    report constant jsonb := ops__own_report(context, settings);
    findings jsonb := coalesce(context -> 'findings', '[]');
    is_stored boolean := false;
    is_failing boolean := false;
    next text;
begin
    begin
        perform ops__claim(context);
        if settings ->> 'recorder' <> 'none' then
            is_stored := ops__receive(
                array[ops__reported_invocation(report)], array(select ops__reported_results(report)), '10s');
            if not is_stored and ops__is_upgrading() then
                perform ops__warn_old_views(report);
            elsif not is_stored then
                findings := findings || jsonb_build_array(array['not_recorded',
                    'the history is locked, so this invocation waits to be taken in',
                    'end the lock. The next dbt command then takes it in, and so does: '
                    'dbt run-operation warehouse_ops.sync']);
            end if;
        end if;
    exception
        when sqlstate 'OPS02' then
            return ops__report(
                jsonb_build_array(array['not_recorded', sqlerrm,
                    'disable the package''s models for this target, or give them another +schema']),
                settings, settings ->> 'checks' = 'error');
        when others then
            perform ops__mark_lost(report) where settings ->> 'recorder' <> 'none';
            is_failing := true;
            findings := findings || jsonb_build_array(array['not_recorded',
                'could not record this invocation: ' || sqlerrm,
                format('let the dbt role write to schema %I, and keep its tables unlocked. '
                    'Then import this command''s run_results.json', current_schema)]);
    end;

    begin
        perform ops__seal();
        perform ops__seal_elementary(settings);
        if is_stored then
            perform ops__look_around(report ->> 'invocation_id');
        end if;
        next := ops__upkeep(context, settings);
    exception when others then
        if is_stored and sqlstate not in ('55P03', '40P01') then
            findings := findings || jsonb_build_array(array['check_failed',
                'the upkeep after this invocation failed: ' || sqlerrm,
                'dbt run-operation warehouse_ops.sync']);
        end if;
    end;

    if settings ->> 'checks' <> 'off' and not is_failing then
        findings := findings || ops__run_checks(context, settings);
    end if;
    return jsonb_build_object('next', next) || ops__report(findings, settings, settings ->> 'checks' = 'error');
end
$$;

-- What only a hook can see: the columns and counters that a command has left. The caller holds the store's lock.
create or replace function ops__look_around(id text) returns void
language plpgsql as $$
declare
    invocation constant ops__run_invocations := (
        select stored from ops__run_invocations as stored where invocation_id = id);
    ran constant int[] := array(
        select node_key from ops__node_results where invocation_key = invocation.invocation_key);
begin
    perform ops__note_columns(array(select node_key from ops__nodes where node_key = any(ran) and is_built),
        invocation.started_at, invocation.revision);
    perform ops__note_reads(ran, 'end');
    perform ops__close_untracked_rows(invocation.invocation_key) where exists (select from ops__row_tests);
    perform ops__measure_daily();
    perform ops__observe(ops__journals_are_short());
end
$$;

create or replace function ops__measure_daily() returns void
language plpgsql as $$
begin
    if (select measured_on = current_date from ops__settings) then
        return;
    end if;
    update ops__settings set measured_on = current_date;
    perform ops__note_sizes(current_date);
    perform ops__note_reads(array(select node_key from ops__nodes where is_built and not is_removed), 'between');
    perform ops__note_columns(array(select node_key from ops__nodes where is_built), now(), null);
end
$$;

-- Follows elementary's tables when they are new or were rebuilt, and drops what the last format left. Returns the
-- longer work that is due, if any.
create or replace function ops__upkeep(context jsonb, settings jsonb) returns text
language plpgsql as $$
begin
    if ops__is_upgrading() then
        return null;
    elsif ops__has_format_1() and context -> 'is_building' = 'true' then
        perform ops__drop_format_1();
    end if;
    if ops__is_owner() and (settings -> 'elementary' <> '{}' or context -> 'is_building' = 'true') then
        perform ops__link_elementary(context, settings);
    end if;
    if (select elementary <> '{}' from ops__settings)
        and ops__trigger_on(ops__elementary('dbt_run_results')) is not null
        and not ops__is_following(
            (select feeds from ops__feeds as feeds where feed = 'elementary'), ops__elementary_marks())
    then
        return 'sync';
    elsif settings ->> 'retention_days' is not null and exists (select from ops__views)
        and (select pruned_at > now() - interval '1 day' is not true from ops__settings)
    then
        update ops__settings set pruned_at = now();
        return 'prune';
    end if;
    return null;
end
$$;
