-- One writer at a time settles the store. It holds this lock until its transaction ends.
create or replace function ops__lock(patience text) returns void
language plpgsql set lock_timeout = '1s' as $$
begin
    perform set_config('lock_timeout', patience, true);
    perform pg_advisory_xact_lock(hashtext('warehouse_ops store'), ops__home()::int);
end
$$;

-- Concurrent grants on one object fail with "tuple concurrently updated".
create or replace function ops__lock_grants() returns void
language sql set lock_timeout = '30s' as $$
    select pg_advisory_xact_lock(hashtext('warehouse_ops grants'), 0)
$$;

-- A naming macro can give every target the same schema, where a developer's pass would close production's issue.
-- A project's history belongs to the first target schema that records it, until a target named prod... does.
create or replace function ops__claim(context jsonb) returns void
language plpgsql as $$
declare
    name constant text := 'target of ' || (context ->> 'project_name');
    holder constant jsonb := (select value from ops__state where key = name);
    target constant jsonb := context -> 'target';
begin
    if holder is null or (target ->> 1 ilike 'prod%' and holder ->> 1 not ilike 'prod%') then
        insert into ops__state (key, value) values (name, target)
        on conflict (key) do update set value = excluded.value;
    elsif holder -> 0 <> target -> 0 then
        raise 'schema % holds the history of target schema %', current_schema, holder ->> 0 using errcode = 'OPS02';
    end if;
end
$$;
