-- Whether only a var or the environment can have made a catalog differ from the last.
create or replace function ops__has_same_files(catalog jsonb) returns boolean
language plpgsql stable as $$
begin
    return exists (
        select from ops__projects
        where project_name = catalog ->> 'project_name' and files_hash = catalog ->> 'files_hash');
end
$$;

-- Makes a manifest of this time the project's catalog. The caller holds the store's lock.
create or replace function ops__sync_catalog(catalog jsonb, job int, as_of timestamptz, is_here boolean) returns void
language plpgsql as $$
declare
    project constant text := catalog ->> 'project_name';
    variants constant jsonb := ops__variants(catalog);
    disabled constant text[] := ops__items(catalog -> 'disabled');
    listed text[];
    is_changed boolean;
begin
    if variants is not null or ops__has_variants() then
        listed := ops__set_aside(catalog, variants, job, as_of);
        catalog := catalog || jsonb_build_object('resources', ops__with_variants(catalog -> 'resources', variants));
    end if;
    listed := listed || array(
        select ops__node_id(resource ->> 'node_id') from jsonb_array_elements(catalog -> 'resources') as resource);

    update ops__nodes set is_conditional = true
    where project_name = project and not is_conditional and (select ops__has_same_files(catalog))
        and (is_listed and node_id in (select unnest(disabled)) or is_disabled and node_id in (select unnest(listed)));
    perform ops__note_changes(catalog, job, as_of);
    is_changed := ops__write_nodes(catalog, is_here);

    update ops__nodes set is_listed = false, is_runnable = false, is_disabled = node_id in (select unnest(disabled))
    where project_name = project and node_id not in (select unnest(listed))
        and (is_listed or is_disabled <> (node_id in (select unnest(disabled))))
        -- Projects that share elementary overwrite each other's rows there.
        and (project <> '' or package_name in (select split_part(id, '.', 2) from unnest(listed) as id));
    is_changed := is_changed or found;

    insert into ops__projects (project_name, project_version, fingerprint, files_hash, catalog_at, variants)
    values (
        project, catalog ->> 'project_version', catalog ->> 'fingerprint', catalog ->> 'files_hash', as_of, variants)
    on conflict (project_name) do update set
        project_version = coalesce(excluded.project_version, ops__projects.project_version),
        fingerprint = excluded.fingerprint,
        files_hash = coalesce(excluded.files_hash, ops__projects.files_hash),
        catalog_at = excluded.catalog_at,
        variants = excluded.variants;

    perform ops__end_nodes(array(
        select node_key from ops__nodes where project_name = project and is_runnable and ended_at is not null), null);
    perform ops__end_lapsed(project, job, ops__vars_hash(catalog), as_of);
    perform ops__link_nodes() where is_changed;
    perform ops__spread_changes(as_of);
end
$$;

-- Ends the nodes that a job's catalog of this time does not run. Only the job that ran a node can show that it is
-- gone, unless that job is retired: another may have other vars, or an older branch. Its own steps can have other
-- vars too. What no job runs, such as an exposure, stays as long as a parent that is kept for that reason.
create or replace function ops__end_lapsed(project text, job int, vars int, as_of timestamptz) returns void
language plpgsql as $$
begin
    perform ops__end_nodes(array(
        with lapsed as (
            select node_key, parent_keys, runner.project_name is not null and not ops__is_retired(runner) as has_runner,
                (job_key = job or job is null and runner.job_id is null) and (
                    not is_disabled or last_at < as_of - interval '30 days'
                    or not is_conditional and vars_hash is not distinct from vars) as is_shown_gone
            from ops__nodes as nodes
            left join ops__node_states as states using (node_key)
            left join ops__jobs as runner using (job_key)
            where not is_runnable and ended_at is null and last_at >= as_of is not true
                and (nodes.project_name = project
                    or nodes.project_name is null and resource_type <> 'operation'
                        -- elementary lists only these types.
                        and (project <> '' or is_built or resource_type in ('source', 'test', 'exposure'))
                        and exists (
                            select from ops__nodes as other
                            where other.project_name = project and other.package_name = nodes.package_name))
        )
        select node_key from lapsed
        where case when has_runner then is_shown_gone else not parent_keys && array(
            select node_key from lapsed where has_runner and is_shown_gone is not true) end
    ), as_of);
end
$$;

-- With a null time, it brings them back.
create or replace function ops__end_nodes(nodes int[], at timestamptz) returns void
language plpgsql as $$
begin
    if nodes <> '{}' then
        update ops__nodes set ended_at = at where node_key = any(nodes);
        update ops__node_states set job_at = null where node_key = any(nodes) and at is not null;
        perform ops__close_ended(nodes);
        perform ops__link_nodes();
    end if;
end
$$;

create or replace function ops__unlist(nodes int[], at timestamptz) returns void
language sql as $$
    update ops__nodes set is_listed = false, is_runnable = false where node_key = any(nodes);
    select ops__end_nodes(nodes, at)
$$;

create or replace function ops__import_catalog(catalog jsonb) returns jsonb
language plpgsql security definer as $$
declare
    at constant timestamptz := catalog ->> 'generated_at';
    stored ops__projects;
    job int;
begin
    if at is null or catalog ->> 'project_name' <> '' is not true then
        perform ops__refuse('a catalog needs its project_name and generated_at');
    end if;
    perform ops__lock('60s');
    select * into stored from ops__projects where project_name = catalog ->> 'project_name';
    job := ops__job_key(catalog ->> 'project_name', ops__variable(catalog, 'job_id'));
    if (stored.catalog_at, stored.fingerprint) = (at, catalog ->> 'fingerprint') then
        return '"unchanged"';
    elsif (stored.catalog_at, stored.fingerprint) > (at, catalog ->> 'fingerprint') then
        -- The past has a line of versions of its own, up to the first catalog that was current.
        if at <= (
            select min(seen_from) from ops__version_lines where job_key > 0 and project_name = stored.project_name)
        then
            -- It starts again from a manifest that is older still. A change that it has noted is not noted twice.
            with dropped as (
                delete from ops__version_lines
                where project_name = stored.project_name and job_key < 0 and seen_until > at
                returning project_name, job_key
            )
            delete from ops__versions where (project_name, job_key) in (table dropped);
            perform ops__note_changes(catalog, -job, at);
        end if;
        return '"older"';
    end if;
    perform ops__sync_catalog(catalog, job, at, false);
    perform ops__import_columns(catalog);
    return '"written"';
end
$$;

-- The column types of a catalog.json, for the tables of another database. Those in this one are read live.
create or replace function ops__import_columns(catalog jsonb) returns jsonb
language plpgsql security definer as $$
begin
    perform ops__lock('60s');
    perform ops__note_types(
        jsonb_object_agg(node_key, value), (catalog ->> 'generated_at')::timestamptz, ops__revision(catalog))
    from jsonb_each(catalog -> 'column_types')
    inner join ops__nodes on node_id = key
    where not is_local;
    return null;
end
$$;

-- For a project that was renamed or has gone: ends its nodes and its jobs' alerts, and forgets its journals.
create or replace function ops__retire_project(project text) returns void
language plpgsql set search_path from current as $$
begin
    perform ops__lock('10s');
    delete from ops__projects where project_name = project;
    if not found then
        perform ops__refuse('the project', to_jsonb(project), 'one that has a catalog here');
    end if;
    perform ops__unlist(array(select node_key from ops__nodes where project_name = project and not is_own), now());
    delete from ops__running where job_key in (select job_key from ops__jobs where project_name = project);
    perform ops__declare_jobs(project, '[]', true);
    update ops__jobs set usual_wait = null, broken_since = null
    where project_name = project;
end
$$;
