-- A long history does not arrive in order of time, which leaves the pages of these indexes half empty. Rebuilding them
-- would hold up readers, so it is done only before there are any.
create or replace function ops__pack() returns void
language plpgsql set lock_timeout = '3s' as $$
begin
    if not exists (select from ops__views) then
        reindex index ops__node_results_by_time;
        reindex index ops__node_results_by_node;
    end if;
exception when lock_not_available or deadlock_detected then
    null;
end
$$;

-- One committed step of taking in what the store lacks: elementary's rows, then an older format's, then the inbox.
-- The operation reads elementary through in any case. An end hook stops after a few seconds, and the next goes on.
create or replace function ops__sync(context jsonb) returns jsonb
language plpgsql security definer as $$
declare
    is_operation constant boolean := context ? 'arguments';
    progress constant jsonb := coalesce(context -> 'progress', jsonb_build_object('since', now()));
    is_brief constant boolean := not is_operation and context -> 'is_building' is distinct from 'true';
    feed ops__feeds;
begin
    if is_operation and not context ? 'progress' then
        perform ops__arguments(context, 'sync', '{}');
        perform ops__claim(context);
        perform ops__link_elementary(context, ops__read_settings(context)) where ops__is_owner();
        if ops__unreadable_elementary() is not null then
            perform ops__refuse('the dbt role cannot read elementary''s tables. Their owner must run: '
                || ops__unreadable_elementary());
        end if;
    end if;

    if not progress ? 'elementary' then
        feed := ops__step_elementary(is_operation);
    end if;
    if feed.feed is null and ops__is_upgrading() then
        feed := ops__step_upgrade();
    end if;
    if feed.feed is not null then
        if feed.steps > 1 and feed.step = feed.steps then
            perform ops__pack();
            perform ops__analyze('{}');
        end if;
        return jsonb_build_object(
            'next', case
                when not is_brief or clock_timestamp() < (progress ->> 'since')::timestamptz + interval '5 seconds'
                    then 'sync'
            end,
            'progress', progress
                || case when feed.step = feed.steps then jsonb_build_object(feed.feed, true) else '{}' end,
            'lines', array(
                select format('taking in the history of %s: %s%%', feed.feed, 100 * feed.step / feed.steps)
                where feed.steps > 1));
    end if;

    perform ops__lock('10s');
    perform ops__fold_inbox();
    if is_operation then
        perform ops__note_source_columns(now());
        perform ops__measure_daily();
        perform ops__observe(true);
    end if;
    return jsonb_build_object(
        'lines', array(select 'the history is up to date.' where is_operation and not exists (select from ops__inbox)),
        'failure', case when is_operation and exists (select from ops__inbox)
            then 'the database refuses a message in ops__inbox.' end);
end
$$;
