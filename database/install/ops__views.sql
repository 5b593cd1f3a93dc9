-- Changes with the view's definition, its columns' names and those of what it reads, and takes no lock to compute.
create or replace function ops__view_fingerprint(relation oid, view jsonb) returns text
language sql stable as $$
    select md5(
        view::text || rule.ev_action::text
        || array(select attname from pg_attribute where attrelid = relation order by attnum)::text
        || array(
            select distinct ops__name(refobjid) from pg_depend
            where classid = 'pg_rewrite'::regclass and objid = rule.oid and refclassid = 'pg_class'::regclass
            order by 1)::text)
    from pg_rewrite as rule
    where rule.ev_class = relation and rule.rulename = '_RETURN'
$$;

create or replace function ops__drop_statement(relation oid) returns text
language sql stable as $$
    select format('drop %s %s', ops__kind(relkind), ops__name(oid)) from pg_class where oid = relation
$$;

-- A writer, another target and an older release all leave the views as they are.
create or replace function ops__may_build(context jsonb) returns boolean
language plpgsql as $$
begin
    if not ops__is_owner() or ops__fingerprint() <> context ->> 'fingerprint' then
        return false;
    end if;
    perform ops__claim(context);
    return true;
exception when sqlstate 'OPS02' then
    return false;
end
$$;

create or replace function ops__build_view(context jsonb) returns jsonb
language plpgsql as $$
declare
    view constant jsonb := context -> 'view';
    place constant jsonb := ops__place(view -> 'place');
    name constant text := format('%I.%I', place ->> 0, place ->> 1);
    creation constant text := format('create or replace view %s as %s', name, view ->> 'sql');
    existing regclass;
    statement text;
    regrants text[];
    detail text;
begin
    if not ops__may_build(context) then
        return '"SKIPPED"';
    elsif ops__is_upgrading() then
        perform ops__refuse(
            'the upgrade has not taken in the whole history, so the old view stays. Build the package again.');
    end if;
    set local lock_timeout = '30s';
    perform pg_advisory_xact_lock(hashtext('warehouse_ops view'), hashtext(name));
    set local lock_timeout = '1s';
    existing := ops__find(place);
    if ops__view_fingerprint(existing, view) = (select fingerprint from ops__views where model_name = view ->> 'name')
    then
        return '"UNCHANGED"';
    elsif (select relkind <> 'v' from pg_class where oid = existing) and not ops__has_format_1()
        and not exists (select from ops__views where model_name = view ->> 'name')
    then
        perform ops__refuse(format(
            '%s is not the package''s, so it stays. Give the model %s an +alias, or the package another +schema.',
            name, view ->> 'name'));
    end if;

    -- Readers queue behind a waiting lock, so wait briefly, let them through, and try again.
    for try in 1..4 loop
        begin
            begin
                execute creation;
            exception when invalid_table_definition or wrong_object_type then
                -- Other columns, or a table from an override. With no cascade, a dependent view stops the drop.
                regrants := array(
                    select format('grant %s on %s to %s', acl.privilege_type, name, ops__grantee(acl.grantee))
                    from pg_class, aclexplode(relacl) as acl where oid = existing and acl.grantee <> relowner);
                execute concat_ws(';', variadic array[ops__drop_statement(existing), creation] || regrants);
            end;
            exit;
        exception
            when lock_not_available or deadlock_detected then
                if try = 4 then
                    raise 'could not replace %, because an open transaction holds a lock on it or on what it reads. '
                        'Nothing changed. End that transaction and build again.', name;
                end if;
                perform pg_sleep(1);
            when dependent_objects_still_exist then
                get stacked diagnostics detail = pg_exception_detail;
                raise '% must be dropped to be rebuilt, but %. '
                    'Nothing changed. Drop what depends on it and build again.', name, detail;
        end;
    end loop;

    for statement in
        select format('comment on view %s is %L', name, view ->> 'comment')
        union all
        select format('comment on column %s.%I is %L', name, key, value) from jsonb_each_text(view -> 'columns')
    loop
        execute statement;
    end loop;
    insert into ops__views (model_name, place, fingerprint)
    values (view ->> 'name', place, ops__view_fingerprint(ops__find(place), view))
    on conflict (model_name) do update set place = excluded.place, fingerprint = excluded.fingerprint;
    return '"CREATE VIEW"';
end
$$;
