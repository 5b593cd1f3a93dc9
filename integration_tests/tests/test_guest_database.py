"""What a team does to a database: settings, encodings, a pooler, a replica, a restore and a rename."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import replace

import psycopg
import pytest

from integration_tests.harness import Database, Project, postgres
from integration_tests.harness.server import _free_port as free_port
from integration_tests.harness.server import _run as run_program
from integration_tests.tests.operating import add_target, operate, readable
from integration_tests.tests.watching import findings, public_views

FILES = {
    "models/orders.sql": "{{ config(materialized='table') }} select generate_series(1, 500) as id",
    "models/broken.sql": "{{ config(materialized='table') }} select name::int from raw.people",
    "models/properties.yml": """
models: [{name: orders, description: "Café — sales"}]
sources: [{name: raw, tables: [{name: ads}]}]
""",
}
RAW = r"""
    create schema raw;
    create table raw.people as select convert_from('\x4a6f73e9', 'LATIN1') as name;
    create table raw.ads as
    select 'a' as account_id, '2024-03-01' as window_start, '2024-03-02' as window_end,
        '2024-03-02 23:30' as loaded_at
"""
VARS = {
    "ops_reloads": [{"source": "raw", "table": "ads"}],
    "ops_jobs": [{"job_id": "nightly", "due": "0 3 * * *"}],
}
ODD_SESSION = {
    "timezone": "Pacific/Kiritimati",
    "datestyle": "ISO, DMY",
    "intervalstyle": "sql_standard",
    "standard_conforming_strings": "off",
    "transform_null_equals": "on",
    "array_nulls": "off",
    "default_transaction_isolation": "serializable",
    "search_path": "raw",
}
RUN = ("run", "--select", "orders")
PGBOUNCER = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")


@pytest.fixture(scope="module")
def project():
    """On a server of its own, which is small enough to copy. Its dbt role has unusual settings."""
    with postgres() as server, Project(server, FILES, vars=VARS) as project:
        project.query(RAW)
        for name, value in (ODD_SESSION | {"quote_all_identifiers": "on"}).items():
            project.admin(f"alter role {project.dbt_role} set {name} = '{value}'")
        assert project.dbt("build", env={"JOB_ID": "nightly"}).expect(1).ops_lines == []
        yield project


def everything(connection, schema="analytics_ops"):
    """Every public view, less the columns that move with the clock."""
    views = connection.execute(
        """select table_name, string_agg(quote_ident(column_name), ', ' order by ordinal_position)
        from information_schema.columns
        where table_schema = %s and column_name !~ '^(hours_|days_|checked_at$|last_seen_at$)'
            and table_name <> 'ops_warehouse_tables'
        group by table_name""",
        [schema],
    ).fetchall()
    assert views
    return {
        view: {tuple(row) for row in connection.execute(f"select {columns} from {schema}.{view}")}
        for view, columns in views
    }


def runs(project):
    return project.reader("select count(*) from ops_transform_runs")[0][0]


def test_nothing_depends_on_a_readers_session(project):
    with project.connect(project.reader_role) as reader:
        expected = everything(reader)
        for name, value in (ODD_SESSION | {"default_transaction_read_only": "on"}).items():
            reader.execute(f"set {name} = '{value}'")

        assert everything(reader) == expected
    assert project.reader("select last_day_loaded::text, last_loaded_at::text from ops_loads") == [
        ("2024-03-02", "2024-03-02 23:30:00+00")
    ]


@pytest.mark.parametrize(
    ("encoding", "description"), [("SQL_ASCII", "Caf? ? sales"), ("LATIN1", "Café ? sales")]
)
def test_text_that_the_encoding_lacks_loses_nothing_else(project, encoding, description):
    database = Database(project.server)
    project.admin(f"drop database {database.name}")
    project.admin(
        f"create database {database.name} owner {database.dbt_role} template template0 encoding {encoding}"
    )

    with Project(project.server, FILES, database=database) as other:
        other.query(RAW)
        result = other.dbt("run", "--select", "package:shop", "ops_resources", "ops_transform_nodes").expect(
            1
        )

        assert result.ops_lines == []
        with other.connect(other.reader_role) as reader:
            reader.execute("set client_encoding = 'UTF8'")
            described = reader.execute("select description from ops_resources where node_name = 'orders'")
            assert described.fetchall() == [(description,)]
            results = reader.execute("select node_name, outcome from ops_transform_nodes order by 1")
            assert results.fetchall() == [("broken", "failed"), ("orders", "ok")]


@contextmanager
def pooler(project):
    """PgBouncer in transaction mode, handing out its connections in turn. Yields its port."""
    home, port = project.server.log.parent, free_port()
    (home / "users").write_text(f'"{project.dbt_role}" ""\n')
    (home / "pgbouncer.ini").write_text(
        f"[databases]\n* = host={project.server.host} port={project.server.port}\n"
        f"[pgbouncer]\nlisten_addr = {project.server.host}\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = trust\nauth_file = users\npool_mode = transaction\nserver_round_robin = 1\n"
        "server_reset_query_always = 1\n"
    )
    with subprocess.Popen([PGBOUNCER, "-q", "pgbouncer.ini"], cwd=home, user=home.stat().st_uid) as process:
        try:
            while True:
                assert process.poll() is None, "PgBouncer did not start"
                with suppress(ConnectionRefusedError), socket.create_connection((project.server.host, port)):
                    break
                time.sleep(0.05)
            yield port
        finally:
            process.kill()


@pytest.mark.skipif(not PGBOUNCER, reason="needs pgbouncer")
def test_an_upgrade_and_a_run_go_through_a_pooler_that_keeps_no_session(project):
    before = runs(project)
    project.admin("drop function ops__fingerprint; update ops__views set fingerprint = null")

    with pooler(project) as port:
        result = project.dbt(*RUN, "ops_alerts", "ops_loads", *add_target(project, "pooled", port=port))

    assert result.expect(0).ops_lines == []
    assert runs(project) == before + 1


@contextmanager
def replica_of(project):
    primary = project.server
    data, replica = primary.log.with_name("replica"), replace(primary, port=free_port())
    project.admin("create role copier login replication")
    with (primary.log.with_name("data") / "pg_hba.conf").open("a") as rules:
        rules.write(f"host replication copier {primary.host}/32 trust\n")
    project.admin("select pg_reload_conf(), pg_sleep(0.2)")
    source = ("-h", primary.host, "-p", str(primary.port), "-U", "copier")
    run_program(primary, "pg_basebackup", *source, "-D", data, "-R", "-N", "--checkpoint=fast")
    run_program(primary, "pg_ctl", "start", "-D", data, "-l", primary.log, "-o", f"-p {replica.port}")
    try:
        yield replica
    finally:
        run_program(primary, "pg_ctl", "stop", "-D", data, "-m", "immediate")


def test_a_replica_shows_the_same_and_dbt_can_still_read_from_it(project):
    project.admin(
        f"analyze analytics.orders; alter role {project.dbt_role} reset default_transaction_isolation"
    )
    project.admin("create table raw.unanalyzed with (autovacuum_enabled = off) as select 1 as id")
    project.write("tests/has_orders.sql", "select from {{ ref('orders') }} where id < 0")
    rows = "select estimated_rows from ops_warehouse_tables where table_name ~ '^(orders|unan)' order by 1"

    with replica_of(project) as replica, project.connect(project.reader_role) as primary:
        url = project.database.url(project.reader_role).replace(
            f":{project.server.port}/", f":{replica.port}/"
        )
        with psycopg.connect(url, autocommit=True, options="-c search_path=analytics_ops") as reader:
            assert everything(reader) == everything(primary)
            assert reader.execute(rows).fetchall() == [(500,), (None,)]
        (finding,) = findings(
            project.dbt("test", *add_target(project, "replica", port=replica.port)).expect(0)
        )

    assert finding.cause.endswith("because the database is read-only")


def test_a_restore_without_privileges_is_closed_again_by_the_next_command(project):
    server, before = project.server, runs(project)
    client = ("-h", server.host, "-p", str(server.port), "-U", project.dbt_role, "-d", project.database.name)
    with project.connect(project.reader_role) as reader:
        issues = everything(reader)["ops_issues"]
    run_program(
        server, "pg_dump", *client, "--format=custom", "--file=dump", "--schema=analytics_ops", "--no-acl"
    )
    project.query("drop schema analytics_ops cascade")
    run_program(server, "pg_restore", *client, "--exit-on-error", "dump")

    (finding,) = findings(project.dbt(*RUN).expect(0))
    assert finding.name == "reader_cannot_read"
    operate(project, "grant_reader", role=project.reader_role).expect(0)

    assert runs(project) == before + 1
    with project.connect(project.reader_role) as reader:
        assert {issue[0] for issue in everything(reader)["ops_issues"]} == {issue[0] for issue in issues}
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            reader.execute("select ops__import('{}')")


def test_the_history_follows_renamed_schemas(project):
    before = runs(project)
    project.query("alter schema analytics rename to dw; alter schema analytics_ops rename to dw_ops")
    project.ops_schema = "dw_ops"

    assert project.dbt(*RUN, *add_target(project, "renamed", schema="dw")).expect(0).ops_lines == []

    assert runs(project) == before + 1
    assert project.reader("select account_id from ops_loads") == [("a",)]
    assert readable(project, project.reader_role) == public_views(project)
    assert project.reader("select ops__about() #>> '{views, ops_alerts}'") == [("dw_ops.ops_alerts",)]
