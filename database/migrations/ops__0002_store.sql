-- Format 2: the store. Its tables are not models, so nothing that dbt does can empty them.
-- Format 1 shares the first three. Its others keep their names and serve its views until upgrade/ has read them.

-- The format, the release, and whose history this is. Every release reads this table before it changes anything.
create table if not exists ops__state (
    key text primary key,
    value jsonb not null
);

create table if not exists ops__secret (
    inner_key bytea not null,
    outer_key bytea not null
);
insert into ops__secret
select
    string_agg(uuid_send(gen_random_uuid()), ''),
    string_agg(uuid_send(gen_random_uuid()), '')
from generate_series(1, 4)
having not exists (select 1 from ops__secret);

-- A results file does not name its project. Its manifest does, and can be imported before it or after.
create table if not exists ops__imported_manifests (
    invocation_id text primary key,
    project_name text not null
);

-- One row.
create table ops__settings (
    pass uuid not null default gen_random_uuid(),
    -- The run that started last, of those that did more than check freshness.
    latest_run_key integer not null default 0,
    stale_after_days double precision not null default 7,
    elementary jsonb not null default '{}',
    pruned_at timestamptz,
    pruned_before timestamptz,
    measured_on date,
    statistics_since text
);
insert into ops__settings default values;

create table ops__roles (
    role_name text not null,
    capability text not null,
    primary key (role_name, capability)
);

create table ops__views (
    model_name text primary key,
    place jsonb not null,
    fingerprint text
);

-- What could not be taken in when it arrived.
create table ops__inbox (
    message_key bigint generated always as identity primary key,
    received_at timestamptz not null default now(),
    invocations jsonb not null,
    results jsonb not null
);

-- No table lock stops a sequence, so these still say that something was lost when not even the inbox could be written.
create sequence ops__lost_command minvalue 0 start 0;
create sequence ops__missed_inserts;

-- A reading of other tables, in steps.
create table ops__feeds (
    feed text primary key,
    step integer not null default 0,
    steps integer,
    tables jsonb,
    started_at timestamptz,
    finished_at timestamptz,
    -- When the last complete reading began, and the last invocation that the store had after it.
    read_at timestamptz,
    last_invocation_key integer not null default 0,
    missed_inserts bigint
);

-- Invocations of another target that shares this schema, which elementary records all the same.
create table ops__ignored (
    invocation_id text primary key
);

create table ops__cursors (
    name text primary key,
    value jsonb not null
);

create table ops__projects (
    project_name text primary key,
    project_version text,
    fingerprint text,
    files_hash text,
    catalog_at timestamptz,
    variants jsonb,
    journals jsonb not null default '[]'
);

create table ops__jobs (
    job_key integer generated always as identity primary key,
    job_hash bigint not null unique,
    project_name text,
    job_id text,
    job_name text,
    owner text,
    due text,
    timezone text,
    declared_at timestamptz,
    first_started_at timestamptz,
    last_started_at timestamptz,
    last_run_key integer,
    last_succeeded_at timestamptz,
    usual_wait interval,
    longest_seconds double precision,
    misses_deadline_at timestamptz,
    broken_since timestamptz,
    broken_node_key integer,
    broken_message text
);

-- A run with no outcome ran nothing of the project's.
create table ops__runs (
    run_key integer generated always as identity primary key,
    job_key integer not null,
    started_at timestamptz not null,
    completed_at timestamptz,
    last_result_at timestamptz,
    running_until timestamptz,
    invocations integer not null default 0,
    nodes integer not null default 0,
    failed_models integer not null default 0,
    failed_tests integer not null default 0,
    warned_tests integer not null default 0,
    skipped_nodes integer not null default 0,
    broken_node_key integer,
    has_builds boolean not null default false,
    is_success boolean not null default false,
    run_id text not null unique,
    job_run_id text,
    outcome text,
    commands text,
    dbt_version text,
    revision text,
    broken_message text
);
create index ops__runs_by_time on ops__runs (started_at);
create index ops__runs_by_job on ops__runs (job_key, started_at);
create index ops__runs_by_job_run on ops__runs using hash (job_run_id);

create table ops__run_invocations (
    invocation_key integer generated always as identity primary key,
    run_key integer not null,
    started_at timestamptz not null,
    completed_at timestamptz,
    selection_hash bigint,
    vars_hash integer,
    -- Its run's, so that a result finds its job without its run.
    run_job_key integer not null,
    is_described boolean not null,
    is_full_refresh boolean not null,
    is_empty boolean not null,
    is_in_elementary boolean not null,
    was_pruned boolean not null,
    invocation_id text not null,
    command text,
    dbt_version text,
    revision text,
    variants jsonb
);
create index ops__run_invocations_by_id on ops__run_invocations using hash (invocation_id);
create index ops__run_invocations_by_run on ops__run_invocations (run_key);

-- Invocations that started, and whose nodes have no result since.
create table ops__running (
    invocation_key integer primary key,
    job_key integer not null,
    started_at timestamptz not null,
    overdue_at timestamptz not null,
    node_keys integer[],
    command text,
    watch_id text
);

create table ops__node_results (
    started_at timestamptz not null,
    completed_at timestamptz,
    execution_seconds double precision,
    rows_affected bigint,
    failures bigint,
    max_loaded_at timestamptz,
    invocation_key integer not null,
    node_key integer not null,
    compile_seconds real,
    is_final boolean not null,
    -- Whether its issue's occurrences include it.
    is_counted boolean not null,
    is_empty boolean not null,
    is_baseline boolean not null,
    -- Whether it left its relation without rows that it should have. Null for nearly all, which takes no room.
    is_hollow boolean,
    status text,
    outcome text not null,
    materialization text,
    error_kind text,
    message text
);
create index ops__node_results_by_invocation on ops__node_results (invocation_key);
create index ops__node_results_by_node on ops__node_results (node_key, started_at);
create index ops__node_results_by_time on ops__node_results (started_at) with (fillfactor = 100);
create index ops__node_results_failing on ops__node_results (started_at) where outcome in ('failed', 'warn');

-- Every node that a catalog listed or a result named. project_name is that of the catalog.
create table ops__nodes (
    node_key integer generated always as identity primary key,
    node_id text not null unique,
    node_name text not null,
    resource_type text not null,
    package_name text not null,
    project_name text,
    is_listed boolean not null default false,
    is_disabled boolean not null default false,
    -- It was seen enabled and disabled under the same files, so a var or the environment decides.
    is_conditional boolean not null default false,
    -- Listed as something that dbt runs: not ephemeral, and not a source without a threshold.
    is_runnable boolean not null default false,
    is_local boolean not null default false,
    -- Of a snapshot: a row that its input lacks stays current.
    ignores_deletes boolean,
    -- on_error: continue.
    lets_others_run boolean not null default false,
    ended_at timestamptz,
    is_removed boolean generated always as (ended_at is not null and not is_listed) stored,
    is_own boolean generated always as (package_name in ('elementary', 'warehouse_ops')) stored,
    is_built boolean generated always as (resource_type in ('model', 'seed', 'snapshot')) stored,
    is_test boolean generated always as (resource_type in ('test', 'unit_test')) stored,
    -- Of a variant: the ID that dbt knows it by.
    base_id text generated always as (substring(node_id from '^(.*)@[^.]*:[^.]*$')) stored,
    -- Since when the catalog has stood for a sibling of it.
    aside_since timestamptz,
    -- The versions and variants of a model share its name.
    label text generated always as (
        node_name || coalesce(substring(node_id from '^model[.][^.]*[.][^.]*([.]v[^@]*)'), '')
            || coalesce(substring(node_id from '@[^.]*:[^.]*$'), '')) stored,
    tested_key integer,
    tests integer not null default 0,
    warn_after_seconds double precision,
    error_after_seconds double precision,
    path text,
    database_name text,
    schema_name text,
    table_name text,
    materialization text,
    owner text,
    tags text,
    test_type text,
    tested_schema text,
    tested_name text,
    column_name text,
    severity text,
    priority text,
    url text,
    exposures text,
    parent_keys integer[] not null default '{}',
    description text,
    columns jsonb,
    word_hashes text[]
);
create index ops__nodes_by_tested on ops__nodes (tested_key);
create index ops__nodes_lapsed on ops__nodes (node_key) where not is_runnable and ended_at is null;
create index ops__nodes_by_base on ops__nodes (base_id) where base_id is not null;
create index ops__nodes_by_type on ops__nodes (resource_type);

create table ops__edges (
    parent_key integer not null,
    child_key integer not null,
    is_test boolean not null,
    primary key (parent_key, is_test, child_key)
);
create index ops__edges_between_models on ops__edges (parent_key, child_key) where not is_test;
create index ops__edges_by_child on ops__edges (child_key);

create table ops__exposed (
    node_key integer not null,
    exposure_key integer not null,
    primary key (node_key, exposure_key)
);

-- Where each node stands. It outlives the results that it came from.
create table ops__node_states (
    node_key integer primary key,
    last_at timestamptz,
    last_invocation_key integer,
    last_status text,
    last_outcome text,
    max_loaded_at timestamptz,
    check_due_at timestamptz,
    passed_at timestamptz,
    passed_invocation_key integer,
    built_at timestamptz,
    built_place jsonb,
    job_key integer,
    job_at timestamptz,
    vars_hash integer,
    skipped_at timestamptz,
    skipped_for integer[],
    -- skipped, stopped (by a failure that is not above it), never_started or emptied.
    skip_reason text,
    flaky_until timestamptz,
    last_build_at timestamptz,
    last_seconds double precision,
    last_rows bigint,
    baseline_from timestamptz,
    change_key integer
) with (fillfactor = 50);
create index ops__node_states_waiting on ops__node_states (node_key) where skipped_at is not null;

-- The last attempt at each batch of a microbatch model.
create table ops__batches (
    node_key integer not null,
    starts_at timestamptz not null,
    tried_at timestamptz not null,
    has_failed boolean not null,
    primary key (node_key, starts_at)
);
create index ops__batches_failed on ops__batches (node_key) where has_failed;

-- A model whose builds have left its baseline.
create table ops__deviations (
    node_key integer not null,
    alert_kind text not null,
    since timestamptz not null,
    well_at timestamptz not null,
    median double precision not null,
    primary key (node_key, alert_kind)
);

-- A spell is a node's failures up to the pass that ends them. Any other issue is a condition, from alerts/.
create table ops__issues (
    issue_key bigint generated by default as identity primary key,
    opened_at timestamptz not null,
    last_seen_at timestamptz not null,
    -- Of a spell: its pass, or infinity.
    ends_at timestamptz,
    closed_at timestamptz,
    well_at timestamptz,
    failures bigint,
    condition_hash bigint,
    node_key integer,
    job_key integer,
    first_invocation_key integer,
    last_invocation_key integer,
    passed_invocation_key integer,
    occurrences integer not null default 0,
    skipped_nodes integer,
    is_recurring boolean not null default false,
    was_retried boolean not null default false,
    issue_id text not null unique,
    alert_kind text not null,
    severity text not null,
    close_reason text,
    error_kind text,
    message text,
    subject text,
    anchor text,
    title text,
    owner text,
    seat_keys integer[],
    merged_into text,
    state text generated always as (case when closed_at is null then 'active' else 'archived' end) stored
);
create index ops__issues_by_node on ops__issues (node_key, ends_at);
create index ops__issues_by_condition on ops__issues (condition_hash, issue_key) where condition_hash is not null;
create index ops__issues_by_closing on ops__issues (closed_at);
create index ops__issues_active on ops__issues (issue_key) where state = 'active';
create index ops__issues_by_opening on ops__issues (opened_at);

-- The present annotation of an issue or a row issue.
create table ops__notes (
    issue_id text primary key,
    version integer not null,
    workflow_status text,
    assignee text,
    note text,
    ticket_url text,
    verdict text,
    priority text,
    snoozed_until timestamptz,
    snoozed_severity text,
    snoozed_failures bigint,
    annotated_at timestamptz not null,
    annotated_by text not null
);

-- What happened to an issue between its opening and its closing, which its own row holds.
create table ops__events (
    issue_id text not null,
    event text not null,
    happened_at timestamptz not null,
    actor text,
    detail text,
    version integer
);
create index ops__events_by_issue on ops__events (issue_id);

create table ops__sent_alerts (
    destination text primary key,
    alerts jsonb not null
);

-- An open row issue counts its test's runs since first_run, so a row that still fails is not written again.
create table ops__row_tests (
    node_key integer primary key,
    runs integer not null,
    last_run_id text,
    last_seen_at timestamptz,
    is_limit_reached boolean not null default false,
    has_row_owners boolean not null default false,
    source jsonb
);

create table ops__failed_rows (
    opened_at timestamptz not null,
    last_seen_at timestamptz,
    closed_at timestamptz,
    flaky_until timestamptz,
    node_key integer not null,
    first_run integer not null,
    last_run integer,
    bucket smallint,
    is_recurring boolean not null,
    issue_id text primary key,
    row_key text not null,
    close_reason text,
    owner text,
    state text generated always as (case when closed_at is null then 'active' else 'archived' end) stored
);
create index ops__failed_rows_by_test on ops__failed_rows (node_key, state, opened_at, issue_id);
create index ops__failed_rows_by_opening on ops__failed_rows (opened_at, issue_id);
create index ops__failed_rows_active on ops__failed_rows (opened_at, issue_id) where state = 'active';

-- The code and config that each job last saw, of nodes and macros. Manifests of the past use the job's key negated.
create table ops__version_lines (
    project_name text not null,
    job_key integer not null,
    seen_from timestamptz not null,
    seen_until timestamptz not null,
    files_hash text,
    primary key (project_name, job_key)
);

create table ops__versions (
    project_name text not null,
    job_key integer not null,
    id text not null,
    code text,
    config text,
    primary key (job_key, project_name, id)
);

create table ops__node_columns (
    node_key integer primary key,
    types jsonb not null,
    seen_at timestamptz not null
);

create table ops__changes (
    change_key integer generated always as identity primary key,
    node_key integer not null,
    job_key integer,
    changed_at timestamptz not null,
    change_kind text not null,
    detail text not null,
    revision text,
    column_name text,
    old_value text,
    new_value text
);
create index ops__changes_by_node on ops__changes (node_key, changed_at);
create index ops__changes_by_time on ops__changes (changed_at);

-- Totals by node, day and job. A month's are for all jobs, as job 0, and a job's own are for all nodes, as node 0.
create table ops__days (
    node_key integer not null,
    is_month boolean not null,
    day date not null,
    job_key integer not null,
    results integer not null,
    builds integer not null,
    failures integer not null,
    total_seconds double precision not null,
    rows_affected bigint,
    primary key (node_key, is_month, day, job_key)
);
create index ops__days_by_day on ops__days (is_month, day);

-- Pruned invocations, which the days and the issues still count if they are imported again.
create table ops__pruned (
    day date primary key,
    id_hashes bigint[] not null
);

create table ops__tables (
    table_key integer generated always as identity primary key,
    schema_name text not null,
    table_name text not null,
    bytes_per_day double precision,
    growing_since date,
    added_bytes bigint,
    expected_bytes bigint,
    unique (schema_name, table_name)
);

create table ops__sizes (
    table_key integer not null,
    day date not null,
    total_bytes bigint not null,
    estimated_rows bigint not null,
    primary key (table_key, day)
);

-- The scan counter of a model's table, or of an index on it, when it was last looked at. A table's shape is ''.
create table ops__reads (
    node_key integer not null,
    shape text not null,
    relation oid not null,
    scans bigint not null,
    rows_read bigint not null,
    unread_since timestamptz not null,
    blind_seconds double precision not null default 0,
    in_use_since timestamptz,
    primary key (node_key, shape)
);

-- What every source hands to the ingest.
create type ops__new_invocation as (
    invocation_id text, project_name text, job_id text, job_run_id text, job_name text, command text,
    dbt_version text, revision text, started_at timestamptz, completed_at timestamptz, is_full_refresh boolean,
    is_empty boolean, is_in_elementary boolean, vars_hash integer, selected text[], watch_id text, variants jsonb
);

-- A result is cut when --empty or --sample put a filter on what its SQL reads.
create type ops__new_result as (
    invocation_id text, node_id text, node_name text, status text, outcome text, started_at timestamptz,
    completed_at timestamptz, execution_seconds double precision, compile_seconds real, rows_affected bigint,
    failures bigint, max_loaded_at timestamptz, materialization text, is_full_refresh boolean, error_kind text,
    message text, is_cut boolean, batches jsonb
);

-- What each kind of alert returns. With the kind, the subject and the job, the anchor tells one occurrence from the
-- next. The seats are the nodes that it makes untrustworthy.
create type ops__condition as (
    alert_kind text, severity text, subject text, anchor text, since timestamptz, title text, message text,
    node_key integer, job_key integer, owner text, seat_keys integer[], skipped_nodes integer, well_at timestamptz
);

-- An open issue. Its level is what it adds to a status: 3 for error, 2 for warn, 0 for nothing. It stopped the nodes
-- that dbt skipped for it though they do not lie below it, as under --fail-fast.
create type ops__alert as (
    issue_id text, alert_kind text, severity text, subject text, since timestamptz, title text, message text,
    node_key integer, job_key integer, owner text, seat_keys integer[], skipped_nodes integer, well_at timestamptz,
    is_snoozed boolean, level integer, stopped_keys integer[]
);

-- Format 1's functions go, except those that its views call. Whoever could look up failing rows still can.
do $$
declare
    names constant jsonb := (select value from ops__state where key = 'objects');
    home constant oid := quote_ident(current_schema)::regnamespace;
    old regprocedure;
begin
    insert into ops__roles
    select pg_get_userbyid(grantee), 'finder'
    from pg_proc, aclexplode(proacl)
    where pronamespace = home and proname = 'ops__failing_rows' and grantee not in (0, proowner)
    on conflict do nothing;

    for old in
        select oid from pg_proc
        where pronamespace = home and names ? proname and proname not in (
            'ops__error', 'ops__to_time', 'ops__text_list', 'ops__threshold_seconds', 'ops__table_size',
            'ops__longest_chain', 'ops__loads', 'ops__read_journal', 'ops__journal_query', 'ops__find',
            'ops__failing_rows')
    loop
        execute format('drop function %s', old);
    end loop;
end
$$;
