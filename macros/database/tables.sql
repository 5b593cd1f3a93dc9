{# The package's tables, in format 1. They are not models, so nothing that dbt does can empty them. #}
{% macro define_tables() %}

-- The format, the release, the views that were built, the journals and where elementary is.
create table if not exists ops__state (
    key text primary key,
    value jsonb not null
);

-- is_duplicate marks what elementary holds too. Staging leaves it out for as long as that is so.
create table if not exists ops__invocations (
    started_at timestamptz not null,
    completed_at timestamptz not null,
    is_freshness boolean not null default false,
    is_duplicate boolean not null,
    invocation_id text primary key,
    project_name text,
    job_id text,
    job_run_id text
);

create table if not exists ops__results (
    started_at timestamptz not null,
    completed_at timestamptz,
    execution_seconds double precision,
    rows_affected bigint,
    failures bigint,
    max_loaded_at timestamptz,
    is_full_refresh boolean not null,
    is_duplicate boolean not null,
    invocation_id text not null,
    node_id text not null,
    status text,
    error_kind text,
    message text
);

{% for index in warehouse_ops.history_indexes(for_elementary=false) %}
create index if not exists ops__{{ index['name'] }} on {{ index['table'] }} {{ index['definition'] }};
{% endfor %}

-- A results file does not name its project. Its manifest does, and can be imported before it or after.
create table if not exists ops__imported_manifests (
    invocation_id text primary key,
    project_name text not null
);

-- One row per kind of invocation: a project, a job, a command and a selection.
create table if not exists ops__tasks (
    task_id text primary key,
    project_name text,
    job_id text,
    command text,
    last_started_at timestamptz not null,
    unfinished_since timestamptz,
    finished_at timestamptz,
    longest_seconds double precision
);

create table if not exists ops__catalogs (
    project_name text primary key,
    fingerprint text not null,
    synced_at timestamptz not null
);

-- A node that leaves the project stays here, with removed_at, so that its history keeps its names.
create table if not exists ops__resources (
    project_name text not null,
    node_id text not null,
    path text,
    database_name text,
    schema_name text,
    table_name text,
    materialization text,
    description text,
    owner text,
    tags text[],
    parent_ids text[],
    tested_node_id text,
    test_type text,
    column_name text,
    severity text,
    warn_after_seconds double precision,
    error_after_seconds double precision,
    removed_at timestamptz,
    primary key (project_name, node_id)
);

create table if not exists ops__row_issues (
    opened_at timestamptz not null,
    last_seen_at timestamptz not null,
    closed_at timestamptz,
    occurrences integer not null,
    is_recurring boolean not null,
    was_retried boolean not null default false,
    issue_id text not null,
    test_id text not null,
    row_key text not null,
    last_run_id text not null
);
create index if not exists ops__row_issues_by_test on ops__row_issues (test_id, closed_at);

create table if not exists ops__secret (
    inner_key bytea not null,
    outer_key bytea not null
);
insert into ops__secret
select string_agg(uuid_send(gen_random_uuid()), ''), string_agg(uuid_send(gen_random_uuid()), '')
from generate_series(1, 4)
having not exists (select from ops__secret);

-- The log of changes. An issue's highest version is its annotation.
create table if not exists ops__annotations (
    issue_id text not null,
    version integer not null,
    workflow_status text,
    assignee text,
    note text,
    ticket_url text,
    annotated_at timestamptz not null default now(),
    annotated_by text not null default session_user,
    primary key (issue_id, version)
);

{% endmacro %}
