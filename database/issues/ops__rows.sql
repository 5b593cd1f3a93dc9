-- The stored failures of a test, as `failure`, with the text of each one's key. `source` has test_id, place and key.
create or replace function ops__failures_query(source jsonb) returns text
language plpgsql stable as $$
declare
    relation constant regclass := ops__find(ops__place(source -> 'place'));
    unknown text;
begin
    if relation is null then
        raise 'its stored failures do not exist';
    end if;
    select string_agg(name, ', ') into unknown
    from unnest(ops__items(source -> 'key') || ops__items(source -> 'owner_column')) as name
    where not exists (select from pg_attribute where attrelid = relation and attname = name and attnum > 0);
    if unknown is not null then
        raise 'its stored failures have no column %', unknown;
    end if;
    return format(
        'select row(%L::text, %s)::text as key, %s::text as owner, row(failure.*)::%4$s as content '
        'from %4$s as failure',
        source ->> 'test_id',
        (select string_agg(format('failure.%I', name), ', ' order by name)
            from unnest(ops__items(source -> 'key')) as name),
        coalesce('failure.' || quote_ident(source ->> 'owner_column'), 'null'), ops__name(relation));
end
$$;

-- A nested SHA-256, as in HMAC, under a secret. A key holds its test, so that a customer cannot be followed
-- across tests.
create or replace function ops__row_keys(keys text[]) returns text[]
language sql stable security definer as $$
    select array(
        select encode(substr(sha256(outer_key || sha256(inner_key || convert_to(key, 'UTF8'))), 1, 16), 'hex')
        from unnest(keys) with ordinality as given (key, place), (select * from ops__secret limit 1) as secret
        order by place)
$$;

-- For the hook: reads each tracked test's failures with the rights of the role that ran it. Returns findings.
create or replace function ops__capture_rows(context jsonb) returns jsonb
language plpgsql set search_path from current as $$
declare
    cap constant int := 200000;
    test jsonb;
    source jsonb;
    keys text[];
    owners text[];
    is_cut_off boolean;
    findings jsonb := '[]';
begin
    for test in select jsonb_array_elements(context -> 'tests') loop
        begin
            source := jsonb_build_object(
                'test_id', test -> 'test_id', 'place', ops__place(test -> 'place'), 'key', test #> '{ops, key}',
                'owner_column', test #> '{ops, owner_column}');
            if test -> 'ops' <@ jsonb_build_object('priority', test #> '{ops, priority}') then
                continue;
            elsif ops__items(source -> 'key') = '{}' or source @? '$.key[*] ? (@.type() != "string")' then
                raise 'meta.ops.key is not a list of column names';
            elsif test -> 'is_stored' <> 'true' then
                raise 'it does not store its failures';
            end if;
            -- A test that passes under its thresholds has no issue, and so its rows have none.
            execute format(
                'select coalesce(array_agg(key), ''{}''), array_agg(owner) '
                'from (select key, owner from (%s) as failures order by key collate "C" limit %s) as first',
                ops__failures_query(source), case when test ->> 'status' = 'pass' then 0 else cap + 1 end)
            into keys, owners;
            is_cut_off := cardinality(keys) > cap or (cardinality(keys) >= (test ->> 'row_limit')::bigint) is true;
            perform ops__try(ops__inspection_grants(source -> 'place',
                ops__store_rows(context, source, keys[:cap], owners[:cap], is_cut_off, cap)));
        exception when others then
            findings := findings || jsonb_build_array(array['rows_not_captured',
                format('test %s: %s', test ->> 'name', sqlerrm),
                'give it store_failures: true, and meta: {ops: {key: [columns of its failures]}}']);
        end;
    end loop;
    return findings;
end
$$;

-- Opens and closes a test's row issues. A row that still fails is not written. Returns the inspectors.
create or replace function ops__store_rows(context jsonb, source jsonb, keys text[], owners text[], is_cut_off boolean,
    cap int) returns text[]
language plpgsql security definer set enable_nestloop = off as $$
declare
    id constant text := context #>> '{invocation, invocation_id}';
    seen_at constant timestamptz := context #>> '{invocation, completed_at}';
    run constant text := coalesce((select run_id from ops__run_invocations inner join ops__runs using (run_key)
        where invocation_id = id), id);
    test_id constant text := coalesce(
        (select variants ->> (source ->> 'test_id') from ops__run_invocations where invocation_id = id),
        ops__node_id(source ->> 'test_id'));
    node int := (select node_key from ops__nodes where node_id = test_id);
    is_empty constant boolean := context #> '{invocation, is_empty}' = 'true'
        or ops__read_by(array[node]) && ops__hollow_nodes();
    test ops__row_tests;
    this_run int;
begin
    if ops__is_upgrading() or exists (select from ops__ignored where invocation_id = id)
        or is_empty and keys = '{}'
    then
        return '{}';
    elsif node is null then
        perform ops__lock('10s');
        perform ops__add_nodes(array[test_id], null);
        node := (select node_key from ops__nodes where node_id = test_id);
    end if;
    insert into ops__row_tests (node_key, runs) values (node, 0) on conflict do nothing;
    set local lock_timeout = '10s';
    select * into test from ops__row_tests where node_key = node for update;
    this_run := test.runs + (test.last_run_id is distinct from run)::int;

    with failing as materialized (
        select row_key, min(owner) as owner, min(hashtext(key) & 255) as bucket
        from unnest(keys, ops__row_keys(keys), owners) as given (key, row_key, owner)
        group by row_key
    ),

    compared as materialized (
        select row_key, open.issue_id, failing.row_key is not null as is_failing, failing.owner, failing.bucket,
            (open.owner, open.bucket, open.last_seen_at, open.closed_at)
                is distinct from (failing.owner, failing.bucket, null, null) as differs
        from failing
        full join (select * from ops__failed_rows where node_key = node and last_run is null) as open using (row_key)
    ),

    changed as (
        update ops__failed_rows as rows set (owner, bucket, last_seen_at, closed_at, close_reason)
            = (compared.owner, compared.bucket, null, null, null)
        from compared
        where rows.node_key = node and rows.issue_id = compared.issue_id and is_failing and differs
    ),

    -- What a limit cut off, or a sample left out, may still be failing.
    fixed as (
        update ops__failed_rows as rows set
            closed_at = seen_at, last_run = test.runs, last_seen_at = coalesce(rows.last_seen_at, test.last_seen_at),
            close_reason = case when first_run = this_run then 'retried' else 'passed' end,
            flaky_until = case when test.runs = this_run then seen_at + interval '30 days' else flaky_until end
        from compared
        where rows.node_key = node and rows.issue_id = compared.issue_id and not is_failing and not is_cut_off
            and is_empty is not true
    ),

    earlier as (
        select
            row_key, bool_or(close_reason = 'passed') as had_issue,
            greatest(max(flaky_until), (array_agg(opened_at order by opened_at desc))[3] + interval '30 days')
                as flaky_until
        from ops__failed_rows
        where node_key = node and last_run is not null
            and row_key in (select row_key from compared where issue_id is null)
        group by row_key
    )

    insert into ops__failed_rows (
        issue_id, node_key, row_key, owner, bucket, opened_at, first_run, is_recurring, flaky_until)
    select 'row-' || left(md5(row_key || id), 20), node, row_key, owner, bucket, seen_at, this_run,
        had_issue is true, flaky_until
    from compared
    left join earlier using (row_key)
    where issue_id is null
    limit greatest(cap - (select count(*) from compared where issue_id is not null and (is_failing or is_cut_off)), 0);

    update ops__row_tests set
        runs = this_run, last_run_id = run, last_seen_at = seen_at, is_limit_reached = is_cut_off,
        source = ops__store_rows.source,
        has_row_owners = has_row_owners or exists (select from unnest(owners) as owner where owner is not null)
    where node_key = node;
    return array(
        select role_name from ops__roles inner join pg_roles on rolname = role_name where capability = 'inspector');
end
$$;

-- A test that passes has no failing rows, also when it no longer tracks them.
create or replace function ops__close_untracked_rows(invocation int) returns void
language sql as $$
    update ops__failed_rows as rows set
        closed_at = results.started_at, close_reason = 'passed', last_run = runs,
        last_seen_at = coalesce(rows.last_seen_at, tests.last_seen_at)
    from ops__node_results as results
    inner join ops__row_tests as tests using (node_key)
    where invocation_key = invocation and outcome = 'ok' and not is_empty and tests.last_seen_at < results.started_at
        and rows.node_key = results.node_key and state = 'active'
$$;

-- Where the failures of a row issue, or of a test, are stored.
create or replace function ops__row_source(id text) returns jsonb
language sql stable security definer as $$
    select source || jsonb_build_object('row_key', row_key, 'bucket', bucket)
    from ops__failed_rows inner join ops__row_tests using (node_key)
    where issue_id = id
    union all
    select source from ops__nodes inner join ops__row_tests using (node_key) where node_id = id
$$;

-- Every stored failure of a test, or those in one row issue's bucket. It runs with the caller's rights.
create or replace function ops__failing_rows_of(test_id text) returns table (row_key text, content json)
language plpgsql stable set search_path from current as $$
declare
    source constant jsonb := ops__row_source(test_id);
begin
    if source is null then
        perform ops__refuse(to_json(test_id) || ' is neither a row issue nor a test that has them');
    end if;
    return query execute format(
        $sql$
            select hashed.*
            from (
                select array_agg(key) as keys, array_agg(to_json(content)) as contents
                from (%s) as failures
                where $1 is null or hashtext(key) & 255 = $1
                group by hashtext(key) & 255
            ) as buckets, unnest(ops__row_keys(keys), contents) as hashed
        $sql$, ops__failures_query(source))
    using (source ->> 'bucket')::int;
end
$$;

create or replace function ops__failing_rows(issue text) returns setof jsonb
language sql stable set search_path from current as $$
    select content::jsonb from ops__failing_rows_of(issue) where row_key = (select ops__row_source(issue) ->> 'row_key')
$$;
