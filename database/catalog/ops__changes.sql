-- Notes how a catalog differs from what the same job last saw, so that jobs on different branches do not take turns.
create or replace function ops__note_changes(catalog jsonb, job int, at timestamptz) returns void
language plpgsql set enable_nestloop = off as $$
declare
    project constant text := catalog ->> 'project_name';
    line constant int := coalesce(job, 0);
    -- A job that is new starts from the one that was seen last.
    base constant int := (
        select job_key from ops__version_lines
        where project_name = project and (job_key < 0) = (line < 0)
        order by job_key = line desc, seen_until desc
        limit 1);
    -- Then whatever differs was switched by a var or the environment, as the steps of one job can.
    has_same_files constant boolean := exists (
        select from ops__version_lines
        where job_key = line and project_name = project and files_hash = catalog ->> 'files_hash');
begin
    if not jsonb_path_exists(catalog, '$.resources[*] ? (@.checksum != null || @.config_hash != null)')
        or at < (select seen_until from ops__version_lines where job_key = line and project_name = project)
    then
        return;
    end if;
    perform ops__add_nodes(array_agg(ops__node_id(resource ->> 'node_id')), array_agg(resource ->> 'name'))
    from jsonb_array_elements(catalog -> 'resources') as resource;

    with recursive seen as materialized (
        select distinct on (1)
            ops__node_id(resource ->> 'node_id') as id, resource ->> 'checksum' as code,
            case
                when starts_with(resource ->> 'node_id', 'source.')
                    then md5(concat_ws(' ', resource -> 'config_hash', resource -> 'schema', resource -> 'identifier'))
                else resource ->> 'config_hash'
            end as config,
            resource -> 'macros' as macros
        from jsonb_array_elements(catalog -> 'resources') as resource
        union all
        select key, value ->> 'checksum', null, value -> 'macros' from jsonb_each(catalog -> 'macros')
    ),

    compared as materialized (
        select
            id, seen.id is not null as is_there, old.id is not null as was_there,
            seen.code, seen.config, old.code as old_code, old.config as old_config
        from seen
        full join (select * from ops__versions where job_key = base and project_name = project) as old using (id)
        where seen.id is not null or id not in (
            select node_id from ops__nodes
            where is_conditional and node_id in (select unnest(ops__items(catalog -> 'disabled')))
                or aside_since is not null)
    ),

    through_macros (id, macro_id, code) as (
        select id, id, code from compared where starts_with(id, 'macro.') and code <> old_code
        union
        select calls.id, through_macros.macro_id, through_macros.code
        from through_macros
        inner join (select id, unnest(ops__items(macros)) as called from seen) as calls
            on calls.called = through_macros.id
    ),

    changes (id, change_kind, detail, new_value) as (
        select id, 'added', 'Added to the project', 'added' from compared where not was_there and base is not null
        union all
        select id, 'removed', 'Removed from the project', 'removed' from compared where not is_there
        union all
        select id, 'code', 'Code changed', code from compared where code <> old_code
        union all
        select id, 'config', 'Config changed', config from compared where config <> old_config and not has_same_files
        union all
        select
            id, 'code',
            'Macro ' || ops__first_few(array_agg(split_part(macro_id, '.', -1) order by macro_id), ', ') || ' changed',
            md5(string_agg(code, '' order by macro_id))
        from through_macros
        group by id
    ),

    noted as (
        insert into ops__changes (node_key, job_key, changed_at, change_kind, detail, revision, new_value)
        select node_key, abs(job), at, change_kind, detail, ops__revision(catalog), new_value
        from changes
        inner join ops__nodes as nodes on node_id = id and not is_own
        -- Another job may have brought the same change first. One that is new only lacks what it never had.
        where (base = line or change_kind <> 'removed' or ops__job_ran(line, node_key)) and new_value is distinct from (
            select new_value from ops__changes as earlier
            where earlier.node_key = nodes.node_key and changed_at <= at
                and (earlier.change_kind, left(earlier.detail, 4)) = (changes.change_kind, left(changes.detail, 4))
                and not exists (
                    select from ops__changes as undone
                    where undone.node_key = nodes.node_key and undone.change_key > earlier.change_key
                        and undone.changed_at <= at
                        and array[undone.change_kind, earlier.change_kind] <@ '{added, removed}'
                        and undone.change_kind <> earlier.change_kind)
            order by changed_at desc
            limit 1)
    ),

    forgotten as (
        delete from ops__versions
        where job_key = line and project_name = project and id in (select id from compared where not is_there)
    )

    insert into ops__versions (project_name, job_key, id, code, config)
    select project, line, id, code, config
    from compared
    where is_there
        and (base is distinct from line or not was_there or (code, config) is distinct from (old_code, old_config))
    on conflict (job_key, project_name, id) do update set code = excluded.code, config = excluded.config;

    insert into ops__version_lines (project_name, job_key, seen_from, seen_until, files_hash)
    values (project, line, at, at, catalog ->> 'files_hash')
    on conflict (project_name, job_key) do update set seen_until = at, files_hash = excluded.files_hash;
end
$$;

create or replace function ops__job_ran(job int, node int) returns boolean
language sql stable as $$
    select not exists (select from ops__node_states where node_key = node and job_key <> job)
$$;

-- Tells each node the latest change at or above it. A node's own comes before one from above.
create or replace function ops__spread_changes(at timestamptz) returns void
language plpgsql set enable_nestloop = off as $$
begin
    if not exists (select from ops__changes where changed_at = at) then
        return;
    end if;
    with own as materialized (
        select distinct on (node_key) node_key, change_key
        from ops__changes
        where changed_at = at and change_kind <> 'removed'
        order by node_key, change_kind in ('config', 'column_added'), change_key
    ),

    below as materialized (
        select rooted.node_key, coalesce(own.change_key, root.change_key) as change_key
        from ops__roots(array(select node_key from own)) as rooted
        inner join own as root on root.node_key = root_key
        left join own on own.node_key = rooted.node_key
    )

    insert into ops__node_states as states (node_key, change_key)
    table below
    union all
    select child_key, max(change_key) from below inner join ops__edges on parent_key = node_key and is_test
    where child_key not in (select node_key from below)
    group by child_key
    on conflict (node_key) do update set change_key = excluded.change_key
    -- Giving a failed model an owner must not hide what broke it.
    where not exists (
        select from ops__issues, ops__changes as cause, ops__changes as later
        where ops__issues.node_key = states.node_key and ends_at = 'infinity'
            and cause.change_key = states.change_key and cause.changed_at > coalesce(states.passed_at, '-infinity')
            and later.change_key = excluded.change_key and later.change_kind in ('config', 'column_added')
            and later.changed_at > opened_at);
end
$$;

-- "Code changed in 3f2a1c9, 10 minutes before." A change above the node says whose it is.
create or replace function ops__change_sentence(change ops__changes, node int, since timestamptz) returns text
language sql stable as $$
    select concat(
        case when change.node_key <> node and change.column_name is null
            then (select node_name from ops__nodes where node_key = change.node_key) || ': ' end,
        change.detail, ' in ' || left(change.revision, 7), ', ', ops__duration(since - change.changed_at),
        case when change.changed_at <= since then ' before.' else ' after it began.' end)
$$;
