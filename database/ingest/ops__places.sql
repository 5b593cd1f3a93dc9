-- A var or the environment can name a node's relation, as one model serves several tenants. A pass in one place then
-- says nothing of a failure in another. Only a hook knows the place of a command, and only moved nodes have rows.

-- Notes where each relation was that a catalog has just moved, and how it and its tests stood there.
create or replace function ops__note_moves(before ops__nodes[], files text) returns void
language sql as $$
    insert into ops__places (node_key, relation_key, place, invocation_id, job_key, files_hash, seen_at, failed_at)
    select
        ran.node_key, old.node_key, jsonb_build_array(old.schema_name, old.table_name), invocation_id,
        coalesce(run_job_key, states.job_key), files, now(),
        coalesce(skipped_at, (select opened_at from ops__issues where node_key = ran.node_key and ends_at = 'infinity'))
    from unnest(before) as old
    inner join ops__nodes as new using (node_key)
    cross join lateral (
        select old.node_key union all select child_key from ops__edges where parent_key = old.node_key and is_test
    ) as ran (node_key)
    left join ops__node_states as states on states.node_key = ran.node_key
    left join ops__run_invocations on invocation_key = coalesce(
        (select max(invocation_key) from ops__running where ran.node_key = any(node_keys) and overdue_at > now()),
        last_invocation_key)
    where (old.schema_name, old.table_name) <> (new.schema_name, new.table_name)
        and not exists (select from ops__places where (node_key, relation_key) = (ran.node_key, old.node_key))
$$;

-- Notes the places of a command that starts. Two places under the same files are both in use. Otherwise the code has
-- moved the relation, which the job that ran it in the old place shows.
create or replace function ops__note_places(invocation ops__new_invocation, job int, files text) returns void
language plpgsql as $$
declare
    id constant text := invocation.invocation_id;
    selected constant int[] := array(select node_key from ops__nodes where node_id = any(invocation.selected));
begin
    insert into ops__places (node_key, relation_key, place, invocation_id, job_key, files_hash, seen_at)
    select distinct places.node_key, relation_key, jsonb_build_array(schema_name, table_name), id, job, files, now()
    from ops__places as places
    inner join ops__nodes as relations on relations.node_key = relation_key
    where places.node_key = any(selected)
    on conflict (node_key, relation_key, place) do update set (invocation_id, job_key, files_hash, seen_at)
        = (id, job, files, now());

    update ops__places set is_one_of_many = true
    where not is_one_of_many and (node_key, relation_key) in (
        select node_key, relation_key from ops__places where files_hash = files group by 1, 2 having count(*) > 1);

    delete from ops__places
    where seen_at < now() - interval '30 days'
        or node_key = any(selected) and invocation_id is distinct from id and job_key = job and not is_one_of_many;
    delete from ops__places
    where invocation_id = id and (node_key, relation_key) in (
        select node_key, relation_key from ops__places group by 1, 2 having count(*) = 1);
end
$$;

create or replace function ops__fails_elsewhere(node int, id text, at timestamptz) returns boolean
language sql stable as $$
    select exists (
        select from ops__places where node_key = node and invocation_id is distinct from id and failed_at < at)
$$;

-- Writes how these invocations left their places. A pass while another place fails closes nothing, as under --empty.
create or replace function ops__settle_places(touched int[]) returns void
language plpgsql as $$
begin
    update ops__places as places set failed_at = case when outcome <> 'ok' or is_hollow then results.started_at end
    from ops__run_invocations as invocations
    inner join ops__node_results as results using (invocation_key)
    where invocation_key = any(touched)
        and (places.node_key, places.invocation_id) = (results.node_key, invocations.invocation_id)
        and (outcome in ('failed', 'warn') or is_hollow
            or not results.is_empty and (outcome = 'ok' or places.node_key = relation_key));

    update ops__node_results as results set is_empty = true, is_hollow = false, is_baseline = false
    from ops__run_invocations as invocations
    where invocations.invocation_key = any(touched) and results.invocation_key = invocations.invocation_key
        and outcome = 'ok' and not results.is_empty and node_key in (select node_key from ops__places)
        and ops__fails_elsewhere(node_key, invocation_id, results.started_at);
end
$$;
