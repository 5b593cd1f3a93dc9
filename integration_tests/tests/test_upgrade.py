"""What the released format 1 stored opens whole. Each test continues the last, under either recorder."""

import json
import random
import re
import shutil

import pytest

from integration_tests.harness import REPOSITORY, load_recording
from integration_tests.harness.releases import FORMAT_1, unpack_release
from integration_tests.tests.history import ELEMENTARY, History, Result, ago, database_error
from integration_tests.tests.watching import BUILD_PACKAGE, finding_names, open_transaction, wait_for

FILES = {
    "models/orders.sql": "{{ config(materialized='table') }} select 1 / {{ env_var('DIV', '1') }} as id",
    "models/typo.sql": "select emial from {{ ref('orders') }}",
    "models/keyed.sql": "select {{ env_var('KEY', 'sk_live_1') }} as k",
    "models/sources.yml": "sources: [{name: raw, tables: [{name: ads}]}]",
    "tests/negative.sql": "{{ config(store_failures=true, meta={'ops': {'key': 'id'}}) }} table raw.negative",
}
KEPT = {
    "ops_transform_runs": "run_id, job_id, job_run_id, started_at, completed_at, invocations, outcome, nodes",
    "ops_transform_nodes": """run_id, invocation_id, node_id, status, outcome, started_at, completed_at,
        execution_seconds, rows_affected, failures, error_kind, is_final_attempt""",
    "ops_issues": """issue_id, node_id, state, opened_at, closed_at, close_reason, is_recurring, note,
        assignee, version""",
    "ops_row_issues": "issue_id, row_key, state, opened_at, last_seen_at, occurrences, note, version",
    "ops_loads": "platform, account_id, loads",
}


class Format1History(History):
    def call(self, function, payload):
        if function == "import":
            function, payload = "record", payload["invocations"]
        return self.execute(f"select ops__{function}(%s)", [json.dumps(payload, default=str)])


@pytest.fixture(scope="module", params=["builtin", "elementary"])
def project(request, new_project):
    project = new_project(FILES, vars={"ops_reloads": [{"source": "raw", "table": "ads"}]})
    project.install(unpack_release(FORMAT_1, project.path / "released"))
    project.query("""
        create schema raw;
        create table raw.negative as select generate_series(1, 3) as id;
        create table raw.ads as
        select 'a' as account_id, current_date as window_start, current_date as window_end, now() as loaded_at
    """)
    if request.param == "elementary":
        load_recording(project, ELEMENTARY, rows=False)
        project.configure(vars={"ops_elementary_schema": ELEMENTARY, "ops_recorder": "builtin"})
    project.dbt("build").expect(1)
    project.query("delete from raw.negative where id = 1")
    project.dbt("test").expect(1)
    with project.connect(project.dbt_role) as writer, project.connect(project.reader_role) as reader:
        fill(Format1History(project, request.param, writer, reader))

    analyst = f"{project.database.name}_analyst"
    project.admin(f"""
        create role {analyst} login;
        grant usage on schema analytics_ops, analytics_dbt_test__audit to {analyst};
        grant select on all tables in schema analytics_dbt_test__audit to {analyst};
        grant select on ops__secret, ops__row_issues, ops__state, ops_issues to {analyst};
        grant execute on function ops__failing_rows, ops__keyed_rows, ops__find, ops__name to {analyst}
    """)
    for view in project.reader("select viewname from pg_views where starts_with(viewname, 'ops_')"):
        project.admin(f"create view public.my_{view[0]} as table {view[0]}")
    project.admin(f"grant select on public.my_ops_alerts to {analyst}")
    project.before = contents(project)
    project.install(REPOSITORY)
    return project


def fill(history):
    """A month of another project's nights, with retries, and a note on every issue."""
    dice = random.Random(9)
    nodes = [f"model.billing.m{n}" for n in range(4)] + ["test.billing.totals"]
    failure = Result("error", message=database_error("division by zero"))
    for night in dice.sample(range(1, 30), 29):
        for attempt in range(dice.choice([1, 1, 2])):
            results = {node: dice.choice(["success", "success", failure]) for node in nodes}
            job = {"job_id": "nightly", "job_run_id": f"night {night}"} if night % 4 else {}
            history.invoke(ago(days=night, minutes=-attempt), results, project="billing", **job)
    for issue in history.column("select issue_id from ops_issues union select issue_id from ops_row_issues"):
        history.annotate(issue, note="first", assignee="finance")
        history.annotate(issue, note=f"about {issue}")


def contents(project):
    return {view: set(project.reader(f"select {columns} from {view}")) for view, columns in KEPT.items()}


def test_a_task_before_the_build_is_recorded_and_the_old_dashboard_answers(project):
    with open_transaction(project, project.reader_role, "select * from ops_alerts"):
        result = project.dbt("run", "--select", "orders", env={"DIV": "0", "JOB_ID": "between"}).expect(1)

    assert finding_names(result) == ["upgrade_pending"]
    assert contents(project) == project.before
    assert project.reader("select subject from ops_alerts where alert_kind = 'run_unfinished'") == [
        ("warehouse_ops",)
    ]


def test_an_upgrade_that_is_killed_halfway_loses_nothing(project):
    with open_transaction(project, project.dbt_role, "lock table ops__notes"):
        command = project.start(*BUILD_PACKAGE)
        (pid,) = wait_for(project, command, "select pid from pg_locks where not granted")
        command.kill()
        project.admin("select pg_terminate_backend(%s)", [pid])

    assert project.query("select ops__is_upgrading()") == [(True,)]
    assert contents(project) == project.before


def test_the_next_build_finishes_it_and_everything_is_there(project):
    assert project.dbt(*BUILD_PACKAGE).expect(0).ops_lines == []

    after = contents(project)
    assert {view: rows - after[view] for view, rows in project.before.items()} == {
        view: set() for view in KEPT
    }
    assert len(project.before["ops_issues"]) > 15
    assert project.reader("select outcome from ops_transform_runs where job_id = 'between'") == [("failed",)]
    assert project.reader("select count(*) from ops_issue_events where event = 'annotated'") == [
        (2 * len(project.before["ops_issues"] | project.before["ops_row_issues"]),)
    ]


def test_a_stored_message_keeps_only_a_name_that_is_known(project):
    assert project.reader(
        "select message from ops_transform_nodes where error_kind = 'missing_column' order by node_name"
    ) == [("A column does not exist.",), ("A column does not exist: emial.",)]


def test_grants_and_the_users_views_survive_and_the_old_inside_is_gone(project):
    analyst = f"{project.database.name}_analyst"
    ((issue,),) = project.reader("select min(issue_id) from ops_row_issues where state = 'active'")

    assert len(project.query_as(analyst, "select * from ops__failing_rows(%s)", [issue])) == 1
    assert project.query_as(analyst, "select count(*) > 0 from ops_issues, public.my_ops_alerts") == [(True,)]
    old = "^(stg_ops|int_ops|warehouse_ops_|ops__(results|resources|loads|error)$)"
    assert project.admin("select relname from pg_class where relname ~ %s", [old]) == []
    assert project.admin("select proname from pg_proc where proname ~ %s", [old]) == []


def test_row_issues_go_on_under_their_old_ids(project):
    active = "select issue_id, occurrences from ops_row_issues where state = 'active' order by 1"
    before = project.reader(active)
    project.dbt("test").expect(1)

    assert project.reader(active) == [(issue, 3) for issue, _ in before]


FUNCTIONS = "select md5(string_agg(prosrc, '' order by oid)) from pg_proc where proname ~ '^ops__'"


@pytest.mark.parametrize("project", ["builtin"], indirect=True)
def test_functions_follow_their_text_and_no_older_release_overwrites_them(project):
    branch = project.path / "branch"
    for name in ("macros", "models", "database"):
        shutil.copytree(REPOSITORY / name, branch / name)
    settings = (REPOSITORY / "dbt_project.yml").read_text()
    (branch / "dbt_project.yml").write_text(settings)
    extra = "create or replace function ops__extra() returns int language sql as 'select 1';"
    (branch / "database/common/ops__extra.sql").write_text(extra)
    has_extra = "select to_regproc('ops__extra') is not null"

    def run(package, job):
        project.install(package)
        return project.dbt("run", "--select", "orders", env={"JOB_ID": job}).expect(0)

    run(branch, "branch")
    assert project.query(has_extra) == [(True,)]
    run(REPOSITORY, "main")
    assert project.query(has_extra) == [(False,)]

    (branch / "dbt_project.yml").write_text(re.sub(r"(?m)^version: .*", "version: 10.0.0", settings))
    run(branch, "newer")
    newest = project.query(FUNCTIONS)
    assert run(REPOSITORY, "older").ops_lines == []
    assert "from a newer release" in run(project.path / "released", "oldest").output
    assert project.query(FUNCTIONS) == newest
    assert project.reader("select outcome from ops_transform_runs where job_id = 'older'") == [("ok",)]
