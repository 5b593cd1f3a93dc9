-- Format 1's tables and inner views. Its ops__state lists both.
create or replace function ops__format_1_objects() returns oid[]
language sql stable as $$
    select array(
        select oid from pg_class
        where relnamespace = ops__home() and relkind = 'r'
            and (select value from ops__state where key = 'objects') ? relname
        union
        select ops__find(substring(key from ' (.*)')::jsonb)::oid from ops__state
        where key ~* '^(built|retired) .*((stg|int)_ops__|ops__retired_)'
        except
        select unnest(ops__own_relations() || array(select ops__find(place)::oid from ops__views) || null::oid))
$$;

create or replace function ops__format_1_functions() returns oid[]
language sql stable as $$
    select array(
        select oid from pg_proc
        where pronamespace = ops__home() and (select value from ops__state where key = 'objects') ? proname
        except
        select unnest(ops__own_functions()))
$$;

create or replace function ops__format_1_indexes() returns oid[]
language sql stable as $$
    select array(
        select oid from pg_class inner join pg_index on indexrelid = oid
        where starts_with(relname, 'warehouse_ops_') and pg_has_role(relowner, 'usage')
            and indrelid = any(ops__find_all((select value from ops__state where key = 'elementary'))))
$$;

-- Gives up at once behind a reader or pg_dump, and while a view still needs any of it. The next build tries again.
create or replace function ops__drop_format_1() returns void
language plpgsql set lock_timeout = '100ms' as $$
declare
    statement text;
begin
    foreach statement in array
        ops__drop_statements(ops__format_1_objects() || ops__format_1_indexes(), ops__format_1_functions())
    loop
        execute statement;
    end loop;
    delete from ops__state
    where key not in ('format', 'release', 'schema', 'fingerprint') and not starts_with(key, 'target of ');
exception when lock_not_available or deadlock_detected or dependent_objects_still_exist then
    null;
end
$$;
