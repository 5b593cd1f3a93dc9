"""The package's indexes on elementary's tables, which another project builds."""

import random
import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from psycopg import errors

from integration_tests.harness import load_recording
from integration_tests.tests.watching import BUILD_PACKAGE, ddl_of, findings, open_transaction, wait_for

INDEX = ("run", "--select", "stg_ops__results")
BY_TIME = "edr.warehouse_ops_results_by_time"
FILES = {"models/orders.sql": "select 1 as id"}

TIMES = st.from_regex(
    r"[0-2][0-9]{3}-[01][0-9]-[0-3][0-9][T ][0-2][0-9](:[0-6][0-9]){2}(\.[0-9]{0,12})?Z?\n?", fullmatch=True
)
# Random characters do not compress, so these pass the size limit of a B-tree's key.
LONG = st.sampled_from([170, 171, 866, 867, 900, 4096]).map(
    lambda size: "".join(map(chr, random.Random(size).choices(range(0x4E00, 0x9FFF), k=size)))
)
TEXTS = st.none() | TIMES | LONG | st.text(st.characters(codec="utf-8", exclude_characters="\0"))
STAMPS = st.sampled_from(
    [None, "infinity", "-infinity", "4713-01-01 BC", "294276-12-31 23:59:59", "2024-03-31 02:30"]
)


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project(FILES, vars={"ops_elementary_schema": "edr"})
    # As in the oldest elementary, which has no index of its own.
    load_recording(project, "edr", indexes=False)
    project.query("truncate edr.test_result_rows; update edr.elementary_test_results set result_rows = null")
    assert project.dbt(*BUILD_PACKAGE).expect(0).ops_lines == []
    return project


def validity(project):
    """Whether each of our indexes is valid, by name."""
    return dict(
        project.admin(
            "select indexrelid::regclass::text, indisvalid from pg_index "
            "where indexrelid::regclass::text ~ 'warehouse_ops_'"
        )
    )


def test_another_projects_history_is_shown_and_this_ones_is_reported_as_unrecorded(project):
    (finding,) = findings(project.dbt("run", "--select", "orders").expect(0))

    assert finding.cause == "elementary runs in another project, so nothing recorded this one's nodes"
    assert project.reader("select count(*) from ops_transform_nodes where node_id = 'model.shop.orders'") == (
        project.query("select count(*) from edr.dbt_run_results where unique_id = 'model.shop.orders'")
    )
    assert project.query("select count(*) from ops__results") == [(0,)]


def test_indexes_that_are_there_are_not_built_again(project):
    with ddl_of(project) as statements:
        project.dbt(*INDEX).expect(0)

    assert statements == []
    assert validity(project)[BY_TIME]


@settings(max_examples=150)
@given(time=TEXTS, other_time=TEXTS, name=TEXTS, key=TEXTS, stamp=STAMPS)
@example(time="2023-02-39T23:59:59.999999999Z", other_time="2999-12-00 00:00:00", name="", key="", stamp=None)
@example(
    time="0000-01-01T00:00:00Z",
    other_time="\u0662\u0660\u0662\u0664-01-01 00:00:00",
    name="",
    key="",
    stamp="infinity",
)
def test_no_row_fails_an_insert(project, time, other_time, name, key, stamp):
    result = """(unique_id, invocation_id, status, execute_started_at, generated_at, created_at)
        values (%(name)s, %(key)s, %(status)s, %(time)s, %(other_time)s, %(stamp)s)"""
    inserts = [
        f"dbt_run_results {result}",
        f"dbt_source_freshness_results {result}",
        """dbt_invocations
            (invocation_id, project_name, job_id, job_run_id,
                run_started_at, run_completed_at, generated_at, created_at)
            values (%(key)s, %(name)s::text, %(name)s, %(name)s,
                %(time)s, %(other_time)s, %(other_time)s, %(stamp)s)""",
        "elementary_test_results (test_unique_id, detected_at) values (%(name)s, %(stamp)s)",
        "test_result_rows (elementary_test_results_id) values (%(key)s)",
    ]
    values = {
        "time": time,
        "other_time": other_time,
        "name": name,
        "key": key,
        "stamp": stamp,
        "status": "error",
    }

    with project.connect(project.dbt_role) as connection, connection.transaction(force_rollback=True):
        for insert in inserts:
            assert connection.execute(f"insert into edr.{insert}", values).rowcount == 1


def test_an_index_left_invalid_by_an_interrupted_build_is_repaired(project):
    project.query(f"drop index {BY_TIME}")
    with pytest.raises(errors.UniqueViolation):
        project.query(
            "create unique index concurrently warehouse_ops_results_by_time on edr.dbt_run_results (status)"
        )
    assert not validity(project)[BY_TIME]

    assert project.dbt(*INDEX).expect(0).ops_lines == []

    assert validity(project)[BY_TIME]
    assert project.admin("select indisunique from pg_index where indexrelid = %s::regclass", [BY_TIME]) == [
        (False,)
    ]


def test_indexing_a_large_table_does_not_block_inserts(project):
    project.query(f"""
        drop index {BY_TIME};
        insert into edr.dbt_run_results (unique_id, compiled_code)
        select n, repeat('x', 1000) from generate_series(1, 5000) as n
    """)
    # Holds the build at its end, where it still has every lock that it takes.
    project.admin("""
        create function public.hold() returns event_trigger language plpgsql
            as 'begin perform pg_advisory_xact_lock(1); end';
        create event trigger hold on ddl_command_end when tag in ('CREATE INDEX')
            execute function public.hold()
    """)

    with project.connect(project.dbt_role) as gate:
        gate.execute("select pg_advisory_lock(1)")
        command = project.start(*INDEX)
        (statement,) = wait_for(
            project,
            command,
            "select query from pg_stat_activity "
            "where wait_event = 'advisory' and datname = current_database()",
        )
        project.query(
            "set lock_timeout = '200ms'; insert into edr.dbt_run_results (unique_id) values ('during')"
        )

    assert "create index concurrently" in statement
    assert command.wait().expect(0).ops_lines == []
    assert validity(project)[BY_TIME]
    project.admin("drop function public.hold cascade")


def test_a_long_transaction_postpones_the_index_with_a_note(project):
    project.query(f"drop index {BY_TIME}")

    with open_transaction(
        project, project.server.admin, "insert into edr.dbt_run_results (unique_id) values ('open')"
    ):
        (note,) = project.start(*INDEX).wait(60).expect(0).ops_lines

    assert "left edr.dbt_run_results without its indexes for now, because a transaction is open" in note
    assert BY_TIME not in validity(project)


def test_another_roles_tables_need_a_grant_and_are_not_indexed(project):
    owner = f"{project.database.name}_owner"
    project.admin(f"create role {owner} login; alter schema edr owner to {owner}")
    for (table,) in project.admin("select tablename from pg_tables where schemaname = 'edr'"):
        project.admin(f"alter table edr.{table} owner to {owner}")

    refused = project.dbt(*INDEX).expect(1)
    project.query_as(owner, refused.output.split("Their owner must run: ")[1].splitlines()[0])
    (note,) = project.dbt(*INDEX).expect(0).ops_lines

    assert "skipped the indexes on edr.dbt_run_results, which another role owns" in note
    assert project.reader("select count(*) > 0 from ops_transform_nodes") == [(True,)]
    assert project.dbt(*INDEX, vars={"ops_index_elementary": False}).expect(0).ops_lines == []

    log = (project.path / "logs/dbt.log").read_text()
    for statement in re.findall(
        r"create index concurrently warehouse_ops_.*;", log.split("skipped the indexes on edr")[-1]
    ):
        project.query_as(owner, statement)
    assert validity(project)[BY_TIME]
