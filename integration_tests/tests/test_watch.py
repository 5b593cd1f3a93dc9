"""`warehouse-ops watch` around real dbt, and around small programs where only signals matter."""

import json
import os
import pty
import signal
import subprocess
import sys
import time

import psutil
import pytest

from integration_tests.harness import DBT_EXECUTABLE
from integration_tests.harness.dbt import environment
from integration_tests.stand_ins.serving import Reply, serving
from integration_tests.tests.command import EXECUTABLE, manifest, run_results, url_of
from integration_tests.tests.history import ago
from warehouse_ops.watching.command_line import CommandLine

MODEL = """{{ config(materialized='table') }}
select 1 / {{ env_var('DIV', 1) }} as id from pg_sleep({{ env_var('NAP', 0) }})"""
ALERTS = "select alert_kind, job_id from ops_alerts order by 1"
COUNT_SIGNALS = """
import signal, sys, time
got = []
for number in (signal.SIGINT, signal.SIGTERM):
    signal.signal(number, lambda number, _: got.append(number))
print("ready", flush=True)
while not got:
    time.sleep(0.01)
time.sleep(0.3)
sys.exit(got[0] + 100 * len(got))
"""


@pytest.fixture(scope="module")
def shop(new_project):
    hook = "select 1 / {{ env_var('HOOK_DIV', 1) }}"
    project = new_project({"models/orders.sql": MODEL}, config={"on-run-end": hook})
    project.dbt("run").expect(0)
    return project


def start(shop, *args, env=None, **options):
    variables = environment(url_of(shop) | (env or {}))
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.Popen([EXECUTABLE, "watch", *args], cwd=shop.path, env=variables, **options)


def watch_dbt(shop, *options, env=None):
    command = [
        EXECUTABLE,
        "watch",
        "--job-id",
        "nightly",
        *options,
        "--",
        DBT_EXECUTABLE,
        "run",
        "-s",
        "orders",
    ]
    return shop.execute(*command, env=url_of(shop) | (env or {}))


def test_a_failed_end_hook_is_recorded_and_sent(shop):
    messages = []
    with serving(lambda request: messages.append(json.loads(request.body)) or Reply()) as address:
        env = {
            "DIV": "0",
            "HOOK_DIV": "0",
            "WAREHOUSE_OPS_NOTIFY": f"json://{address}",
            "no_proxy": "127.0.0.1",
        }
        output = watch_dbt(shop, "--job-run-id", "night 1", "--notify", env=env).expect(1).output

    assert "division by zero" in output
    assert shop.reader(ALERTS) == [("hook_failed", "nightly"), ("model_failed", "nightly")]
    assert shop.reader("select job_run_id, invocations from ops_transform_runs where job_id = 'nightly'") == [
        ("night 1", 1)
    ]
    assert [message["title"] for message in messages] == ["Warehouse: 2 opened"]


def test_a_project_that_does_not_parse_is_recorded_through_its_profile(shop):
    shop.write("macros/broken.sql", "{% macro broken( %}")

    result = watch_dbt(shop, env={"WAREHOUSE_OPS_DB_URL": "", "WAREHOUSE_OPS_SCHEMA": ""})

    (shop.path / "macros/broken.sql").unlink()
    assert "warehouse-ops:" not in result.expect(2).output
    assert ("run_failed", "nightly") in shop.reader(ALERTS)


def test_a_killed_dbt_is_unfinished_at_once(shop):
    watching = start(
        shop, "--job-id", "nightly", "--", DBT_EXECUTABLE, "run", "-s", "orders", env={"NAP": "60"}
    )
    napping = "select pid from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()"
    while not shop.admin(napping):
        assert watching.poll() is None
        time.sleep(0.2)

    psutil.Process(watching.pid).children()[0].kill()
    shop.admin(f"select pg_terminate_backend(pid) from ({napping}) as its_query")

    assert "warehouse-ops:" not in watching.communicate()[1]
    assert watching.returncode == -signal.SIGKILL
    assert ("run_unfinished", "nightly") in shop.reader(ALERTS)


def test_a_good_run_counts_once_and_ends_those_alerts(shop):
    runs = shop.reader("select run_id from ops_transform_runs")

    assert "warehouse-ops:" not in watch_dbt(shop).expect(0).output

    assert len(shop.reader("select run_id from ops_transform_runs")) == len(runs) + 1
    assert shop.reader(ALERTS) == []


def test_a_script_that_fails_after_leaving_good_results_is_a_failed_run(shop):
    marker = {"WAREHOUSE_OPS_WATCH_ID": "WATCH"}
    shop.write("good.json", json.dumps(run_results(ago(), {"model.shop.orders": "success"}, env=marker)))
    script = 'sed "s/WATCH\\"/$WAREHOUSE_OPS_WATCH_ID\\"/" good.json > target/run_results.json; exit 1'

    assert start(shop, "--job-id=script", "--job-run-id=1", "sh", "-c", script).wait() == 1

    assert shop.reader("select invocations, outcome from ops_transform_runs where job_id = 'script'") == [
        (2, "failed")
    ]
    assert shop.reader(ALERTS) == [("run_failed", "script")]


def test_the_catalog_comes_from_a_partial_parse_whose_manifest_has_old_variables(shop):
    ours = {"invocation_id": "partial-1", "env": {"WAREHOUSE_OPS_WATCH_ID": "WATCH"}}
    shop.write("new.json", json.dumps(run_results(ago(), {"model.shop.new": "success"}, **ours)))
    nodes = {"model.shop.orders": {}, "model.shop.new": {"meta": {"owner": "finance"}}}
    shop.write("target/manifest.json", json.dumps(manifest(ago(seconds=-1), nodes, **ours)))
    script = 'sed "s/WATCH\\"/$WAREHOUSE_OPS_WATCH_ID\\"/" new.json > target/run_results.json'

    assert start(shop, "--job-id=script", "sh", "-c", script).wait() == 0

    assert shop.reader("select owner from ops_resources where node_name = 'new'") == [("finance",)]


@pytest.mark.parametrize("code", [0, 7])
def test_streams_and_exit_code_pass_through_its_own_trouble(shop, code):
    script = f"cat; echo oops >&2; exit {code}"
    env = url_of(shop, "postgres:hunter2")
    watching = start(shop, "--config=typo.yml", "sh", "-c", script, env=env, stdin=subprocess.PIPE)

    output, errors = watching.communicate("typed")

    assert (watching.returncode, output) == (code, "typed")
    assert errors.startswith("oops\nwarehouse-ops: could not record this run. Could not connect")
    assert "could not notify. typo.yml cannot be read" in errors
    assert "hunter2" not in errors


def test_a_closed_standard_error_does_not_change_the_exit_code(shop):
    assert start(shop, "sh", "-c", "exit 5", preexec_fn=lambda: os.close(2)).wait() == 5


def test_a_store_that_is_locked_does_not_hold_up_the_task(shop):
    with shop.connect(shop.dbt_role) as connection, connection.transaction():
        connection.execute("lock table ops__settings")
        watching = start(shop, "--timeout=1", "sh", "-c", "exit 3")
        assert "gave up recording" in watching.communicate()[1]
    assert watching.returncode == 3


def test_a_missing_program_exits_as_in_a_shell_and_is_a_failed_run(shop):
    watching = start(shop, "--job-id", "typo", "--", "dbtt", "build")
    assert "dbtt cannot be run" in watching.communicate()[1]
    assert watching.returncode == 127
    assert ("run_failed", "typo") in shop.reader(ALERTS)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_is_passed_on_once(shop, number):
    watching = start(
        shop, sys.executable, "-c", COUNT_SIGNALS, start_new_session=True, stdin=subprocess.DEVNULL
    )
    watching.stdout.readline()
    watching.send_signal(number)
    assert watching.wait() == 100 + number


def test_ctrl_c_on_a_terminal_reaches_dbt_once(shop):
    keyboard, terminal = pty.openpty()
    watching = start(shop, sys.executable, "-c", COUNT_SIGNALS, preexec_fn=lambda: os.login_tty(terminal))
    while b"ready" not in os.read(keyboard, 100):
        pass
    os.write(keyboard, b"\x03")
    assert watching.wait() == 100 + signal.SIGINT


def test_it_reads_the_target_inside_a_shells_script(monkeypatch):
    monkeypatch.setenv("STAGE", "prod")
    line = CommandLine(["/bin/bash", "-ec", "dbt build --vars 'job_id: 7' -t $STAGE; echo done"])

    assert (line.command, line.option("target"), line.var("job_id")) == ("build", "prod", "7")
    assert CommandLine(["sh", "-c", "dbt run -t 'open"]).option("target") is None


def test_it_looks_for_artifacts_and_a_job_where_dbt_would(tmp_path, monkeypatch):
    (tmp_path / "dbt_project.yml").write_text("name: 'shop' # ours\ntarget-path: out\nmodels: [broken")
    line = CommandLine(
        ["dbt", "run", f"--project-dir={tmp_path}", "-t", "a", "--target", "b", "--vars", "job_id: 7"]
    )

    assert (line.project_name, line.option("target"), line.var("job_id")) == ("shop", "b", "7")
    assert CommandLine(["dbt", "run", "-tprod", "--threads", "2"]).option("target") == "prod"
    assert line.target_folder == tmp_path / "out"
    monkeypatch.setenv("DBT_TARGET_PATH", "task")
    assert line.target_folder == tmp_path / "task"
