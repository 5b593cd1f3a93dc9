-- What a destination was last told. The caller has it to itself until its transaction ends.
create or replace function ops__sent(payload jsonb) returns jsonb
language plpgsql security definer set lock_timeout = '120s' as $$
begin
    perform pg_advisory_xact_lock(hashtext('warehouse_ops notify'), hashtext(payload ->> 'destination'));
    return coalesce((select alerts from ops__sent_alerts where destination = payload ->> 'destination'), '{}');
end
$$;

-- This comes after the delivery, so that the store is not held up by a slow service.
create or replace function ops__mark_sent(payload jsonb) returns jsonb
language plpgsql security definer as $$
begin
    insert into ops__sent_alerts (destination, alerts) values (payload ->> 'destination', payload - 'destination')
    on conflict (destination) do update set alerts = excluded.alerts;
    if exists (
        select from jsonb_array_elements(payload -> 'alerts') as alert
        where not exists (select from ops__issues where issue_id = alert ->> 'issue_id')
    ) or exists (select from ops__issues where closed_at is null and condition_hash is not null) then
        begin
            perform ops__lock('1s');
            perform ops__observe(true);
        exception when lock_not_available then
            null; -- The next writer stores them.
        end;
    end if;
    return null;
end
$$;
