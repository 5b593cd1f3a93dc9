-- Takes in what waited behind a lock, oldest first. The caller holds the store's lock.
create or replace function ops__fold_inbox() returns void
language plpgsql as $$
declare
    message ops__inbox;
begin
    for message in select * from ops__inbox order by message_key loop
        begin
            perform ops__ingest(
                array(select jsonb_populate_recordset(null::ops__new_invocation, message.invocations)),
                array(select jsonb_populate_recordset(null::ops__new_result, message.results)));
            delete from ops__inbox where message_key = message.message_key;
        exception when data_exception or integrity_constraint_violation or program_limit_exceeded then
            null; -- It stays, and history_behind says so. What came after it is still taken in.
        end;
    end loop;
end
$$;

-- Ingests now if it can, and otherwise leaves it in the inbox. Returns whether it could.
create or replace function ops__receive(invocations ops__new_invocation[], results ops__new_result[], patience text)
returns boolean
language plpgsql as $$
begin
    if results <> '{}' then
        results := ops__shape(results);
    end if;
    begin
        -- Another isolation level would not show what the lock's last holder wrote.
        if current_setting('transaction_isolation') = 'read committed' and not ops__is_upgrading() then
            perform ops__lock(patience);
            perform ops__fold_inbox();
            perform ops__ingest(invocations, results);
            return true;
        end if;
    exception when lock_not_available or deadlock_detected then
        null;
    end;
    insert into ops__inbox (invocations, results)
    values (jsonb_strip_nulls(to_jsonb(invocations)), jsonb_strip_nulls(to_jsonb(results)));
    return false;
end
$$;
