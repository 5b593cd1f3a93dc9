-- What a reading of elementary's tables is good for: these files and triggers, up to these pages and inserts.
create or replace function ops__elementary_marks() returns jsonb
language sql as $$
    select jsonb_object_agg(name, jsonb_build_object(
        'identity', concat_ws(' ', pg_relation_filenode(relation), ops__trigger_on(relation)),
        'is_followed', ops__trigger_on(relation) is not null,
        'pages', ops__pages(relation),
        'inserts', pg_stat_get_tuples_inserted(relation)))
    from unnest(ops__elementary_history()) as name, ops__elementary(name) as relation
    where relation is not null
$$;

create or replace function ops__missed_inserts() returns bigint
language sql as $$
    select last_value - 1 + is_called::int from ops__missed_inserts
$$;

create or replace function ops__same_tables(before jsonb, after jsonb) returns boolean
language sql immutable as $$
    select jsonb_path_query_array(before, '$.*.identity') = jsonb_path_query_array(after, '$.*.identity')
$$;

-- Whether the triggers have seen everything since the tables were last read through.
create or replace function ops__is_following(feed ops__feeds, marks jsonb) returns boolean
language sql as $$
    select coalesce(
        feed.finished_at is not null and feed.missed_inserts = ops__missed_inserts()
            and ops__same_tables(feed.tables, marks) and not marks @? '$.*.is_followed ? (@ == false)',
        false)
$$;

-- Rows that the store may lack: not pruned, and not of an invocation that was over and known by the last reading.
create or replace function ops__unread_rows(feed ops__feeds) returns text
language sql stable as $$
    select
        format('generated_at collate "C" < %L is not true',
            (select to_char(pruned_before, 'YYYY-MM-DD HH24:MI:SS') from ops__settings))
        || case when feed.read_at is null then '' else format($sql$ and not exists (
            select from ops__run_invocations as known
            where known.invocation_id = theirs.invocation_id and invocation_key <= %s and is_in_elementary
                and known.completed_at < %L
                and exists (select from ops__node_results where invocation_key = known.invocation_key))
        $sql$, feed.last_invocation_key, feed.read_at - interval '1 day') end
$$;

-- Whether elementary holds something that the store lacks. With the triggers in place, this reads none of its rows.
create or replace function ops__is_behind_elementary() returns boolean
language plpgsql set lock_timeout = '100ms' as $$
declare
    feed constant ops__feeds := (select ops__feeds from ops__feeds where ops__feeds.feed = 'elementary');
    marks jsonb;
    name text;
    first_page bigint;
    is_behind boolean;
begin
    if (select elementary = '{}' from ops__settings) then
        return false;
    end if;
    marks := ops__elementary_marks();
    if marks is null or ops__is_following(feed, marks) then
        return false;
    elsif feed.finished_at is null or feed.missed_inserts <> ops__missed_inserts() then
        return true;
    end if;

    -- New rows are at the end, unless they took the place of pruned ones. Then the smaller table is read whole.
    foreach name in array '{dbt_run_results, dbt_invocations}'::text[] loop
        first_page := case
            when not ops__same_tables(feed.tables, marks) then 0
            when name = 'dbt_invocations' and feed.tables -> name -> 'inserts' <> marks -> name -> 'inserts' then 0
            else greatest((feed.tables -> name -> 'pages')::bigint - 1, 0)
        end;
        execute format($sql$
            select exists (
                select from %s as theirs
                where ctid >= '(%s,0)' and %s and %s and invocation_id not in (table ops__ignored)
                    and invocation_id is not null
                    and not exists (
                        select from ops__run_invocations as known
                        where known.invocation_id = left(theirs.invocation_id, 512)))
        $sql$, ops__elementary(name), first_page, ops__unread_rows(null::ops__feeds), case name
            when 'dbt_invocations' then $sql$coalesce(command, '') not in ('compile', 'generate', 'show')$sql$
            else $sql$split_part(unique_id, '.', 2) not in ('elementary', 'warehouse_ops')$sql$
        end) into is_behind;
        exit when is_behind;
    end loop;
    return is_behind;
exception when others then
    return true;
end
$$;

-- One step of a reading: the same share of each table's pages, so that results come with their invocations.
create or replace function ops__read_elementary(feed ops__feeds, to_time text) returns void
language plpgsql as $$
declare
    name text;
    query text;
    invocations ops__new_invocation[] := '{}';
    results ops__new_result[] := '{}';
    more ops__new_result[];
begin
    for name in select jsonb_object_keys(feed.tables) loop
        query := ops__elementary_query(
            name,
            format('(select * from %s as theirs where %s and %s) as theirs',
                ops__elementary(name), ops__slice((feed.tables -> name -> 'pages')::bigint, feed.step, feed.steps),
                ops__unread_rows(feed)),
            to_time);
        if name = 'dbt_invocations' then
            execute query into invocations;
        else
            execute query into more;
            results := results || more;
        end if;
    end loop;
    results := ops__shape(results);
    perform ops__lock('60s');
    perform ops__ingest(invocations, results);
end
$$;

-- Does the next step of reading elementary's tables through. Returns how far that is, or null with nothing to do.
create or replace function ops__step_elementary(is_forced boolean) returns ops__feeds
language plpgsql as $$
declare
    marks constant jsonb := ops__elementary_marks();
    state ops__feeds;
begin
    if marks is null or ops__unreadable_elementary() is not null then
        return null;
    end if;
    insert into ops__feeds (feed) values ('elementary') on conflict do nothing;
    set local lock_timeout = '60s';
    select * into state from ops__feeds where feed = 'elementary' for update;
    set local lock_timeout = '1s';
    if ops__is_following(state, marks) and not is_forced then
        return null;
    elsif state.finished_at is not null or ops__same_tables(state.tables, marks) is not true then
        state.tables := marks;
        state.step := 0;
        state.steps := (select sum((mark -> 'pages')::bigint) / 6000 + 1 from jsonb_each(marks) as marked (name, mark));
        state.started_at := now();
        state.finished_at := null;
        state.missed_inserts := ops__missed_inserts();
        perform ops__lock('60s');
        perform ops__sync_elementary_catalog(null, true);
    end if;

    begin
        perform ops__read_elementary(state, 'ops__cast_time');
    exception when data_exception then
        perform ops__read_elementary(state, 'ops__to_time');
    end;

    state.step := state.step + 1;
    if state.step = state.steps then
        state.finished_at := now();
        state.read_at := state.started_at;
        state.last_invocation_key := (select coalesce(max(invocation_key), 0) from ops__run_invocations);
        perform ops__name_forgotten_tests();
        perform ops__sync_elementary_catalog(null, false);
    end if;
    update ops__feeds set (
        step, steps, tables, started_at, finished_at,
        read_at, last_invocation_key, missed_inserts
    ) = (
        state.step, state.steps, state.tables, state.started_at, state.finished_at,
        state.read_at, state.last_invocation_key, state.missed_inserts)
    where feed = 'elementary';
    return state;
end
$$;

-- The grant that the package's owner lacks to read elementary's tables, if any.
create or replace function ops__unreadable_elementary() returns text
language sql stable as $$
    select format('grant usage on schema %s to %I; grant select, trigger on %s to %2$I',
        string_agg(distinct relnamespace::regnamespace::text, ', '), current_user, string_agg(ops__name(oid), ', '))
    from pg_class
    where
        oid in (
            select ops__elementary(name) from unnest(ops__elementary_history() || ops__elementary_catalog()) as name)
        and not (has_table_privilege(oid, 'select') and has_schema_privilege(relnamespace, 'usage'))
    having count(*) > 0
$$;
