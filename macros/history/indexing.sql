{# Adds the missing indexes to elementary's tables and replaces invalid ones, without blocking an insert. #}
{% macro index_elementary() %}
    {% if not execute or flags.WHICH not in ['run', 'build'] or not warehouse_ops.settings()['index_elementary'] %}
        {% do return('') %}
    {% endif %}
    {% set indexes = warehouse_ops.history_indexes(for_elementary=true) %}
    {# A concurrent build cannot run in a function, so each step hands back one statement to run here. #}
    {% for _ in range(3 * indexes | length) %}
        {% set step = warehouse_ops.build_step('next_index_step', indexes) or {} %}
        {% if step['note'] %}
            {% do warehouse_ops.say(step['note']) %}
            {% do log(step['for_owner'] or '') %}
        {% endif %}
        {% if not step['statement'] %}
            {% do return('') %}
        {% endif %}
        {% for statement in ['set statement_timeout = 0; set lock_timeout = 0', step['statement'],
            'reset statement_timeout; reset lock_timeout'] %}
            {% do adapter.execute(statement) %}
        {% endfor %}
    {% endfor %}
{% endmacro %}


{% macro define_indexing() %}

create or replace function ops__next_index_step(indexes jsonb) returns jsonb
language plpgsql set search_path from current as $fn$
declare
    wanted record;
    relation regclass;
    not_ours text[] := '{}';
    for_owner text := '';
    blockers text;
    is_locked boolean := false;
    stale regclass;
begin
    for wanted in
        select listed.*, class.oid::regclass as relation, built.indexrelid::regclass as invalid,
            pg_has_role(class.relowner, 'usage') and has_schema_privilege(class.relnamespace, 'create') as is_ours
        from jsonb_to_recordset(indexes) as listed ("table" text, name text, definition text, unless text)
        inner join pg_class as class on class.oid = ops__elementary(listed."table")
        left join (pg_index as built inner join pg_class as named on named.oid = built.indexrelid)
            on built.indrelid = class.oid and named.relname = 'warehouse_ops_' || listed.name
        where built.indisvalid is not true and not exists (
            select from pg_index as other
            inner join pg_attribute as first on first.attrelid = other.indrelid and first.attnum = other.indkey[0]
            where other.indrelid = class.oid and other.indisvalid and other.indpred is null and first.attname = listed.unless)
    loop
        relation := wanted.relation;
        if not wanted.is_ours then
            not_ours := not_ours || ops__name(relation);
            for_owner := for_owner || format(E'create index concurrently %I on %s %s;\nanalyze %2$s;\n',
                'warehouse_ops_' || wanted.name, ops__name(relation), wanted.definition);
            continue;
        end if;
        -- Held until the connection closes: two concurrent builds on one table deadlock.
        if not pg_try_advisory_lock(hashtext('warehouse_ops index'), 0) then
            return '{}';
        end if;

        -- An index follows its table when someone renames that, and keeps the name that we need.
        stale := coalesce(wanted.invalid, to_regclass(format('%s.%I',
            (select relnamespace::regnamespace from pg_class where oid = relation), 'warehouse_ops_' || wanted.name)));

        -- On a small table a plain build is over in a moment, and waits for no reader.
        begin
            if stale is null and pg_relation_size(relation) < 4 * 1024 * 1024 then
                execute format('create index %I on %s %s', 'warehouse_ops_' || wanted.name, relation, wanted.definition);
                perform ops__remember('unanalyzed ' || wanted."table", 'true');
                return jsonb_build_object('statement', 'select');
            end if;
        exception when lock_not_available then
            is_locked := true;
        end;

        -- A concurrent build waits for every older transaction, so do not start behind a long one.
        for second in 1..5 loop
            perform pg_stat_clear_snapshot();
            select string_agg(distinct held.pid::text, ', ') into blockers
            from pg_locks as held
            inner join pg_stat_activity as activity using (pid)
            where held.pid <> pg_backend_pid() and activity.datname = current_database() and activity.usesysid is not null
                and (held.relation = wanted.relation or activity.backend_xmin is not null)
                and (blockers is null or held.pid::text = any(string_to_array(blockers, ', ')));
            exit when blockers is null or is_locked;
            perform pg_sleep(1);
        end loop;
        if blockers is not null then
            return jsonb_build_object('note', format(
                'left %s without its indexes for now, because a transaction is open (process %s). '
                'The views are slower until `dbt run --select package:warehouse_ops` runs again.', ops__name(relation), blockers));
        elsif stale is not null then
            return jsonb_build_object('statement', 'drop index concurrently ' || ops__name(stale));
        end if;
        perform ops__remember('unanalyzed ' || wanted."table", 'true');
        return jsonb_build_object('statement', format(
            'create index concurrently %I on %s %s', 'warehouse_ops_' || wanted.name, ops__name(relation), wanted.definition));
    end loop;

    -- The planner knows nothing of an indexed expression until the table is analyzed.
    for relation in
        delete from ops__state where starts_with(key, 'unanalyzed ') returning ops__elementary(split_part(key, ' ', 2))
    loop
        if relation is not null then
            execute format('analyze (skip_locked) %s', relation);
        end if;
    end loop;

    return case when not_ours = '{}' then '{}' else jsonb_build_object('for_owner', for_owner, 'note', format(
        'skipped the indexes on %s, which another role owns. Over a long history the views are very slow without them: '
        'have that role run the SQL that is now in dbt.log, or set ops_index_elementary: false to drop this note.',
        (select string_agg(distinct name, ', ') from unnest(not_ours) as name))) end;
end
$fn$;

{% endmacro %}
