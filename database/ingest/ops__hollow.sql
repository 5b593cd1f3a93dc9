-- Under --empty or --sample, dbt replaces a relation with a hollow one, which lacks its rows. What then reads it proves
-- as little as if it had run under --empty itself, and what is built from it is hollow too.

create or replace function ops__hollow_nodes() returns int[]
language sql stable as $$
    select array(
        select node_key from ops__node_states inner join ops__nodes using (node_key)
        where skipped_at is not null and skip_reason = 'emptied' and (is_listed or project_name is null))
$$;

-- Whether an incremental build wrote about as many rows as the table is known to have had.
create or replace function ops__refills(node ops__nodes, written bigint, at timestamptz) returns boolean
language sql stable as $$
    select (written >= 0.9 * greatest(
        (select max(rows_affected) from ops__node_results
            where node_key = node.node_key and started_at < at and not is_empty),
        (select max(estimated_rows) from ops__tables inner join ops__sizes using (table_key)
            where (schema_name, table_name) = (node.schema_name, node.table_name) and day > at::date - 7),
        0)) is true
$$;

-- Refreshing a materialized view runs the SQL that it was created with.
create or replace function ops__has_cut_definition(node ops__nodes) returns boolean
language sql stable as $$
    select exists (
        select from pg_rewrite
        where ev_class = ops__find(jsonb_build_array(node.schema_name, node.table_name))
            and ev_action::text ~ '_dbt_(limit|et_filter)_subq_')
$$;

-- Goes through the passes of these invocations in order of time, and marks those that are hollow or read what is.
-- Returns the nodes that are hollow after them.
create or replace function ops__mark_hollow(touched int[]) returns int[]
language plpgsql as $$
declare
    hollow int[] := ops__hollow_nodes();
    pass record;
    is_cut boolean;
    reads_hollow boolean;
    verdict boolean;
begin
    if hollow = '{}'
        and not exists (select from ops__run_invocations where invocation_key = any(touched) and is_empty)
    then
        return hollow;
    end if;
    for pass in
        select results.ctid as row_id, results.*, is_full_refresh, nodes as node
        from ops__node_results as results
        inner join ops__run_invocations using (invocation_key)
        inner join ops__nodes as nodes using (node_key)
        left join ops__node_states using (node_key)
        where invocation_key = any(touched) and outcome = 'ok' and results.started_at <= passed_at is not true
            and (resource_type = 'test' or results.materialization is not null)
        order by results.started_at
    loop
        continue when hollow = '{}' and not pass.is_empty;
        is_cut := pass.is_empty
            and coalesce(pass.is_hollow, (pass.node).parent_keys <> '{}' or pass.rows_affected = 0, false);
        reads_hollow := array_remove(ops__read_by(array[pass.node_key]), pass.node_key) && hollow;
        verdict := case
            when pass.materialization = 'view' then is_cut
            when pass.materialization = 'materialized_view' then reads_hollow or ops__has_cut_definition(pass.node)
            when pass.materialization = 'incremental' and not pass.is_full_refresh then
                pass.node_key = any(hollow) and not ops__refills(pass.node, pass.rows_affected, pass.started_at)
                or (is_cut or reads_hollow) and ops__is_open('model_missing', pass.node_key)
            when (pass.node).ignores_deletes then (is_cut or reads_hollow)
                and (pass.node_key = any(hollow) or ops__is_open('model_missing', pass.node_key))
            else is_cut or reads_hollow
        end;
        if verdict or pass.is_empty then
            update ops__node_results set is_hollow = verdict, is_empty = true, is_baseline = false
            where ctid = pass.row_id;
        end if;
        if verdict and not (pass.node).is_test then
            hollow := array_remove(hollow, pass.node_key) || pass.node_key;
        elsif not pass.is_empty then
            hollow := array_remove(hollow, pass.node_key);
        end if;
    end loop;
    return hollow;
end
$$;

-- They now wait to be built again, as a skipped node does.
create or replace function ops__note_emptied(hollow int[]) returns void
language sql as $$
    update ops__node_states as states set
        skipped_at = greatest(skipped_at, results.started_at),
        skipped_for = case when skipped_at is null then '{}' else skipped_for end,
        skip_reason = 'emptied'
    from ops__node_results as results
    where states.node_key = any(hollow) and results.node_key = states.node_key
        and results.started_at <= passed_at is not true and is_hollow
$$;
