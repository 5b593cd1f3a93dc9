"""Whatever goes wrong gives a right result or a clear warning, and the next build recovers."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from integration_tests.tests.operating import operate
from integration_tests.tests.watching import (
    BUILD_PACKAGE,
    finding_names,
    findings,
    open_transaction,
    public_views,
    wait_for,
)

TASKS = [f"task_{number}" for number in range(4)]
FILES = {f"models/{name}.sql": "select 1 as id" for name in TASKS}
RUN = ("run", "--select", "task_0", "task_1")
FORGET_FINGERPRINTS = "update ops__views set fingerprint = null"


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project(FILES, threads=8)
    # dbt's own `create schema` cannot race, whatever packages are installed.
    project.query("create schema analytics")
    project.dbt("parse").expect(0)
    return project


def run_all_at_once(project, job_run_id):
    parsed = ("--partial-parse-file-path", "target/partial_parse.msgpack")
    commands = [
        project.start("run", "--select", name, "--target-path", name, *parsed, env={"JOB_RUN_ID": job_run_id})
        for name in TASKS
    ]
    return [line for command in commands for line in command.wait().expect(0).ops_lines]


def recorded(project, job_run_id):
    rows = project.reader(
        "select node_name from ops_transform_nodes where job_run_id = %s order by 1", [job_run_id]
    )
    return [name for (name,) in rows]


def test_four_invocations_at_once_are_each_recorded_once(project):
    (note,) = run_all_at_once(project, "empty")
    project.dbt(*BUILD_PACKAGE).expect(0)
    assert run_all_at_once(project, "built") == []

    assert "started a new history" in note
    assert recorded(project, "empty") == recorded(project, "built") == TASKS
    assert project.reader("select invocations from ops_transform_runs") == [(4,), (4,)]


def test_three_rebuilds_never_disturb_readers(project):
    done = threading.Event()

    def poll(views):
        polls = 0
        with project.connect(project.reader_role) as connection:
            while not done.wait(0.02):
                connection.execute(f"select * from {views[polls % len(views)]}")
                polls += 1
        return polls

    views = public_views(project)
    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(poll, views), pool.submit(poll, views[::-1])]
        try:
            for _ in range(3):
                project.query(FORGET_FINGERPRINTS)  # Or no build would touch a view.
                result = project.dbt(*BUILD_PACKAGE, "--no-write-json", "--log-level-file", "none").expect(0)
                assert "UNCHANGED" not in result.output
        finally:
            done.set()

    assert all(reader.result() > len(views) for reader in readers)


def test_an_open_transaction_stops_only_a_change_and_other_readers_get_through(project):
    build = ("run", "--select", "+ops_loads")
    with open_transaction(project, project.reader_role, "select * from ops_loads"):
        assert project.dbt(*build).expect(0).ops_lines == []

        project.query(FORGET_FINGERPRINTS)
        command = project.start(*build)
        while command.is_running:
            project.reader("set lock_timeout = '2s'; select * from ops_loads")
            time.sleep(0.2)

    assert (
        "could not replace analytics_ops.ops_loads, because an open transaction"
        in command.wait().expect(1).output
    )
    project.dbt(*build).expect(0)


def test_a_locked_history_is_a_warning_and_the_invocation_is_taken_in_later(project):
    with open_transaction(project, project.dbt_role, "lock table ops__node_results"):
        result = project.start("--warn-error", *RUN, env={"JOB_RUN_ID": "locked"}).wait(60).expect(0)

    (finding,) = findings(result)
    assert finding.cause == "the history is locked, so this invocation waits to be taken in"
    operate(project, "sync").expect(0)
    assert recorded(project, "locked") == ["task_0", "task_1"]


def test_when_nothing_can_be_written_it_is_a_warning_and_not_a_wait(project):
    with open_transaction(project, project.dbt_role, "lock table ops__state, ops__inbox"):
        result = project.start("--warn-error", *RUN, env={"JOB_RUN_ID": "lost"}).wait(60).expect(0)

    (finding,) = findings(result)
    assert finding.name == "not_recorded"
    assert "lock timeout" in finding.cause
    assert recorded(project, "lost") == []


def test_a_connection_killed_while_recording_leaves_none_of_the_invocation(project):
    project.query("""
        create function stall() returns trigger language plpgsql
            as 'begin perform pg_sleep(60); return null; end';
        create trigger stall after insert on ops__node_results for each row execute function stall()
    """)
    count = "select count(*), (select count(completed_at) from ops__run_invocations) from ops__node_results"
    before = project.query(count)

    command = project.start(*RUN)
    (pid,) = wait_for(
        project,
        command,
        "select pid from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()",
    )
    project.admin("select pg_terminate_backend(%s)", [pid])

    assert command.wait().code != 0
    assert project.query(count) == before
    project.query("drop function stall cascade")
    assert project.dbt(*RUN, env={"JOB_RUN_ID": "after"}).expect(0).ops_lines == []
    assert recorded(project, "after") == ["task_0", "task_1"]


def test_a_revoked_privilege_is_a_warning(project):
    project.query(f"revoke insert on ops__node_results from {project.dbt_role}")

    (in_hook,) = findings(project.dbt(*RUN).expect(0))
    (in_check,) = findings(operate(project, "check").expect(1))
    project.admin(in_check.fix)

    assert in_hook.cause == "could not record this invocation: permission denied for table ops__node_results"
    assert in_check.name == "not_recorded"
    assert project.query("select has_table_privilege('ops__node_results', 'insert')") == [(True,)]


def test_a_dropped_schema_is_announced_and_the_next_build_recovers(project):
    project.admin(f"""
        drop schema analytics_ops cascade;
        revoke create on database {project.database.name} from {project.dbt_role}
    """)
    assert finding_names(project.dbt(*RUN).expect(0)) == ["not_recorded"]

    project.admin(f"grant create on database {project.database.name} to {project.dbt_role}")
    (note,) = project.dbt(*RUN, env={"JOB_RUN_ID": "dropped"}).expect(0).ops_lines
    assert "started a new history in schema analytics_ops" in note
    assert note.endswith("dbt " + " ".join(BUILD_PACKAGE))

    assert project.dbt(*BUILD_PACKAGE).expect(0).ops_lines == []
    assert recorded(project, "dropped") == ["task_0", "task_1"]


def test_huge_messages_and_ids_and_long_names_are_recorded(project):
    names = ["n" * 62 + last for last in "ab"]
    for name in names:
        project.write(f"models/{name}.sql", f"{{{{ config(alias='long_{name[-1]}') }}}} select 1 as id")
    project.write(
        "models/loud.sql", "{{ config(materialized='table') }} select repeat('é€😀', 120000)::int as id"
    )
    job_id = "".join(chr(0x4E00 + number * 7919 % 20000) for number in range(5000))  # It does not compress.

    result = project.dbt(
        "run", "--select", "loud", *names, env={"JOB_ID": job_id, "JOB_RUN_ID": job_id}
    ).expect(1)

    assert result.ops_lines == []
    rows = project.reader(
        "select node_name, outcome, message from ops_transform_nodes where job_id = %s order by 1", [job_id]
    )
    assert [row[:2] for row in rows] == [("loud", "failed"), (names[0], "ok"), (names[1], "ok")]
    assert rows[0].message.isascii()
