-- Brings the schema to this release, in one transaction. The macro `call` runs this when the fingerprint differs, and
-- passes the release, with the text of every other file, in a setting. The answer is what became of it.
do $install$
declare
    release constant jsonb := current_setting('warehouse_ops.release');
    newest_format constant int := (
        select max(substring(name from '[0-9]+')::int) from jsonb_object_keys(release -> 'migrations') as name);
    home constant oid := (select oid from pg_namespace where nspname = release ->> 'schema');
    holder constant jsonb := release -> 'target';
    keeper oid;
    stored jsonb;
    claim jsonb;
    tables oid[];
    functions text[];
    statement text;
    hint text;
    retired oid;
begin
    if not has_schema_privilege(home, 'usage') then
        raise insufficient_privilege using message = 'permission denied for schema ' || (release ->> 'schema');
    end if;
    -- Only another install holds this lock, and each of its own waits is short.
    set local lock_timeout = '20s';
    perform pg_advisory_xact_lock(hashtext('warehouse_ops install'), home::int);
    set local lock_timeout = '1s';

    select relowner into keeper from pg_class where relnamespace = home and relname = 'ops__state';
    if not pg_has_role(keeper, 'member') then
        perform set_config('warehouse_ops.answer', 'not the owner', true);
        return;
    elsif keeper is not null then
        execute format('set local role %s', keeper::regrole);
        select jsonb_object_agg(key, value) into stored from ops__state;
    end if;

    -- A schema that was renamed, or restored under another name, belongs to the target that now finds it.
    if stored ->> 'schema' <> release ->> 'schema' then
        delete from ops__state where starts_with(key, 'target of ');
        update ops__views set place = jsonb_set(place, '{0}', release -> 'schema')
        where place -> 0 = stored -> 'schema';
        select jsonb_object_agg(key, value) into stored from ops__state;
    end if;

    claim := stored -> ('target of ' || (release ->> 'project_name'));
    if (stored ->> 'format')::int > newest_format then
        raise 'the tables in schema % have format %, from a newer release of the package. Upgrade it.',
            current_schema, stored ->> 'format';
    elsif claim -> 0 <> holder -> 0 and not (holder ->> 1 ilike 'prod%' and claim ->> 1 not ilike 'prod%') then
        raise 'schema % holds the history of target schema %', current_schema, claim ->> 0 using errcode = 'OPS02';
    elsif string_to_array(substring(stored ->> 'release' from '^[0-9.]*[0-9]'), '.')::int[]
        > string_to_array(substring(release ->> 'release' from '^[0-9.]*[0-9]'), '.')::int[]
    then
        perform set_config('warehouse_ops.answer', 'newer', true);
        return;
    elsif stored -> 'fingerprint' = release -> 'fingerprint' and to_regproc('ops__fingerprint') is not null then
        perform set_config('warehouse_ops.answer', 'current', true);
        return;
    end if;

    tables := array(select oid from pg_class where relnamespace = home);
    for statement in
        select value from jsonb_each_text(release -> 'migrations')
        where substring(key from '[0-9]+')::int > coalesce((stored ->> 'format')::int, 0)
        order by key
    loop
        begin
            execute statement;
        exception when duplicate_table or duplicate_object then
            raise 'schema % has an object with a name that the package needs: %', current_schema, sqlerrm
                using errcode = 'OPS02';
        end;
    end loop;
    tables := array(select oid from pg_class where relnamespace = home and oid <> all(tables));

    -- A function that is replaced gets a new row version, so those that keep theirs have left the package.
    functions := array(select oid || ' ' || xmin from pg_proc where pronamespace = home);
    set local check_function_bodies = off;
    for statement in select jsonb_array_elements_text(release -> 'functions') loop
        loop
            begin
                execute statement;
                exit;
            exception when invalid_function_definition then
                -- Its result or a parameter's name has changed. The old one steps aside, because a view can still
                -- call it.
                get stacked diagnostics hint = pg_exception_hint;
                retired := to_regprocedure(substring(hint from '"?ops__.*[)]'));
                if retired is null then
                    raise;
                end if;
                execute format('alter function %s rename to %I', retired::regprocedure, 'ops__retired_' || retired);
                functions := functions || (select oid || ' ' || xmin from pg_proc where oid = retired);
            end;
        end loop;
    end loop;
    -- Functions, because a hook needs these two also while every table is locked.
    execute format(
        'create or replace function ops__fingerprint() returns text language sql stable as %L;'
        'create or replace function ops__variables() returns jsonb language sql stable as %L',
        format('select %L', release ->> 'fingerprint'), format('select %L::jsonb', release ->> 'variables'));

    perform ops__finish_install(release, newest_format, (stored ->> 'format')::int, tables,
        array(select oid from pg_proc where pronamespace = home and oid || ' ' || xmin <> all(functions)));
    perform set_config('warehouse_ops.answer', case when stored is null then 'new' else 'updated' end, true);
end
$install$;
