{% macro define_table_size() %}

-- {table bytes, index bytes}, or null behind a lock. The caller has looked at pg_locks, but one can arrive since.
create or replace function ops__table_size(relation oid) returns bigint[]
language plpgsql strict cost 1 set lock_timeout = '20ms' as $fn$
begin
    return array[pg_table_size(relation), pg_indexes_size(relation)];
exception when lock_not_available then
    return null;
end
$fn$;

{% endmacro %}
