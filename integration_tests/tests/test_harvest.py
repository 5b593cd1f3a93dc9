"""`warehouse-ops harvest`, against a local server that enforces dbt Cloud's spec."""

import json
import time
from itertools import pairwise

import pytest

from integration_tests.stand_ins.dbt_cloud import ACCOUNT, ENVIRONMENT, TOKEN, DbtCloud
from integration_tests.stand_ins.serving import Reply, serving
from integration_tests.tests.command import manifest, run_results, sources, warehouse_ops
from integration_tests.tests.history import ago
from warehouse_ops.cloud import api

pytest_plugins = ["integration_tests.tests.histories"]

ORDERS, TEST, SOURCE = "model.shop.orders", "test.shop.unique_orders_id.0123456789", "source.shop.raw.orders"
RUNS = "select job_run_id, outcome from ops_transform_runs order by job_run_id::int"


@pytest.fixture
def cloud(monkeypatch):
    monkeypatch.setattr(api, "PAUSES_AFTER_ERROR", (0, 0))
    monkeypatch.setattr(api, "PAUSES_AFTER_429", (0.3, 0))
    with serving(cloud := DbtCloud()) as cloud.address:
        yield cloud


@pytest.fixture
def harvest(builtin_history, cloud):
    def run(*args, exits=0, token=TOKEN):
        cloud.requests.clear()
        options = [
            f"--url=http://{cloud.address}",
            f"--account-id={ACCOUNT}",
            f"--environment-id={ENVIRONMENT}",
        ]
        options += ["--requests-per-minute=4000", *args]
        env = {"DBT_CLOUD_API_TOKEN": token}
        result = warehouse_ops(builtin_history.project, "harvest", *options, exits=exits, env=env)
        assert "_marker" not in result.output
        return result

    return run


def build(cloud, run_id, outcome="success", invocation_id=None, **facts):
    at = ago(minutes=300 - run_id)
    files = {
        "run_results.json": run_results(at, {ORDERS: outcome}, invocation_id=invocation_id or f"i{run_id}"),
        "manifest.json": manifest(at, {ORDERS: {"meta": {"owner": f"owner {run_id}"}}}),
    }
    cloud.add(run_id, at, [("dbt build", files)], **{"status": 10 if outcome == "success" else 20} | facts)


def asked(cloud, part):
    return [request for _, request in cloud.requests if part in request.path]


def test_every_step_lands_with_the_newest_manifest_and_catalog_and_no_ci_run(builtin_history, cloud, harvest):
    at = ago(hours=2)
    docs = {
        "run_results.json": run_results(at, {ORDERS: "success"}, which="generate"),
        "manifest.json": manifest(at, {ORDERS: {"meta": {"owner": "newest"}}}),
        "catalog.json": {"nodes": {ORDERS: {"columns": {"id": {"type": "bigint"}}}}},
    }
    steps = [
        ("dbt source freshness", {"sources.json": sources(at, {SOURCE: "pass"})}),
        ("dbt run", {"run_results.json": run_results(at, {ORDERS: "success"})}),
        ("dbt run-operation grant", {}),
        ("dbt test", {"run_results.json": run_results(at, {TEST: "warn"}, which="test")}),
        ("dbt docs generate", docs),
    ]
    build(cloud, 1)
    cloud.add(2, at, steps)
    build(cloud, 3, "error", job_type="ci")
    build(cloud, 4, "error", trigger={"schema_override": "scratch"})
    build(cloud, 5, "error", environment_id=99)
    log = builtin_history.project.server.log
    logged = log.stat().st_size
    database = builtin_history.project.database.name
    builtin_history.project.admin(f"alter database {database} set log_statement = 'all'")

    summary = json.loads(harvest("--json").stdout)

    builtin_history.project.admin(f"alter database {database} reset log_statement")
    assert summary == {
        "imported": {"catalogs": 1, "results": 4},
        "already_there": {},
        "ignored": {"CI runs": 2},
        "refused": [],
    }
    assert builtin_history.read(
        "select job_id, job_run_id, invocations, revision from ops_transform_runs order by 2"
    ) == [
        ("5", "1", 1, "sha1"),
        ("5", "2", 3, "sha2"),
    ]
    assert builtin_history.read("select job_name from ops_jobs where job_id = '5'") == [("Job 5",)]
    assert builtin_history.column("select owner from ops_resources where node_id = %s", [ORDERS]) == [
        "newest"
    ]
    assert len(asked(cloud, "manifest.json")) == 1
    assert asked(cloud, "/runs/3/") == asked(cloud, "/runs/4/") == []
    sent = log.read_bytes()[logged:]
    assert b"sha2" in sent
    assert b"_marker" not in sent


def test_the_catalogs_of_two_harvests_show_a_retyped_column(builtin_history, cloud, harvest):
    for run_id, kind in [(1, "integer"), (2, "text")]:
        at = ago(hours=9 - run_id)
        catalog = {"nodes": {ORDERS: {"columns": {"id": {"type": kind}}}}}
        nodes = {ORDERS: {"database": "elsewhere", "schema": "marts", "alias": "orders"}}
        cloud.add(
            run_id,
            at,
            [("dbt docs generate", {"manifest.json": manifest(at, nodes), "catalog.json": catalog})],
        )
        harvest()

    assert builtin_history.column("select detail from ops_changes") == [
        "marts.orders.id went from integer to text"
    ]


def test_a_model_that_its_own_job_no_longer_has_is_archived(builtin_history, cloud, harvest):
    build(cloud, 1, "error", job_id=6)
    harvest()
    for run_id, job_id in [(2, 6), (3, 5)]:
        at = ago(hours=5 - run_id)
        files = {"manifest.json": manifest(at, {"model.shop.other": {}})}
        cloud.add(run_id, at, [("dbt build", files)], job_id=job_id)

    harvest()

    assert builtin_history.column("select close_reason from ops_issues where node_id = %s", [ORDERS]) == [
        "removed"
    ]


def test_it_carries_on_and_picks_up_a_run_that_ends_late(builtin_history, cloud, harvest):
    build(cloud, 1)
    build(cloud, 2, status=3)
    build(cloud, 3)
    assert "runs that have not ended: 1" in harvest().stdout
    assert builtin_history.read(RUNS) == [("1", "ok"), ("3", "ok")]

    build(cloud, 2, "error")
    build(cloud, 4)
    harvest()
    assert builtin_history.read(RUNS) == [("1", "ok"), ("2", "failed"), ("3", "ok"), ("4", "ok")]
    assert asked(cloud, "/runs/1/") == asked(cloud, "/runs/3/") == []

    assert harvest().stdout.startswith("Imported: 0\nAlready there: 0")
    assert len(cloud.requests) == 1


def test_artifacts_that_are_saved_after_the_run_ends_are_waited_for(builtin_history, cloud, harvest):
    build(cloud, 290, artifacts_saved=False)
    harvest()
    cloud.runs[290]["artifacts_saved"] = True
    harvest()
    assert builtin_history.read(RUNS) == [("290", "ok")]


def test_some_jobs_are_taken_from_many_pages_and_the_others_later(builtin_history, cloud, harvest):
    for run_id in range(1, 206):
        build(cloud, run_id, job_id={1: 6, 150: 7, 205: 6}.get(run_id, 5))

    harvest("--job-id=6", "--job-id=7")
    assert builtin_history.read(RUNS) == [("1", "ok"), ("150", "ok"), ("205", "ok")]

    cloud.runs = {run_id: cloud.runs[run_id] for run_id in (1, 2)}
    harvest("--job-id=5")
    assert ("2", "ok") in builtin_history.read(RUNS)


def test_a_run_that_failed_where_dbt_wrote_nothing_is_a_failure_until_the_next_passes(
    builtin_history, cloud, harvest
):
    cloud.add(1, ago(hours=9), [], status=20)
    assert "give --project-name" in harvest(exits=1).stderr

    stale = {"run_results.json": run_results(ago(hours=8, seconds=-10), {ORDERS: "success"})}
    cloud.add(2, ago(hours=8), [("dbt run", stale), ("dbt test", stale)], status=20)
    cloud.add(3, ago(hours=7), [], status=30)
    harvest("--project-name=shop")
    assert builtin_history.read(RUNS) == [("1", "failed"), ("2", "failed")]
    assert builtin_history.read("select alert_kind, job_id from ops_alerts where alert_kind ~ 'failed'") == [
        ("run_failed", "5")
    ]

    build(cloud, 4, "error")
    harvest()
    assert builtin_history.column("select alert_kind from ops_alerts where alert_kind ~ 'failed'") == [
        "model_failed"
    ]


def test_a_run_that_is_cancelled_halfway_is_no_success(builtin_history, cloud, harvest):
    at = ago(hours=2)
    seeded = {"run_results.json": run_results(at, {"seed.shop.countries": "success"}, which="seed")}
    cloud.add(1, at, [("dbt seed", seeded), ("dbt build", {})], status=30)
    cloud.add(2, ago(hours=1), [("dbt build", {})], status=30, started_at=None, job_id=6)

    harvest()

    assert builtin_history.read(RUNS) == [("1", "failed")]
    assert builtin_history.read("select status, last_succeeded_at from ops_jobs where job_id = '5'") == [
        ("error", None)
    ]


def test_a_manifest_that_could_not_be_fetched_is_tried_again(builtin_history, cloud, harvest):
    build(cloud, 1)
    cloud.interfere = lambda request: Reply(503) if "manifest" in request.path else None
    assert "manifest.json could not be fetched" in harvest(exits=1).stderr

    cloud.interfere = lambda _: None
    harvest()

    assert builtin_history.read("select node_id, owner from ops_resources") == [(ORDERS, "owner 1")]
    harvest()
    assert len(cloud.requests) == 1


def test_what_the_hook_recorded_counts_once(builtin_history, cloud, harvest):
    recorded = builtin_history.invoke(ago(minutes=299), {ORDERS: "error"}, job_id="5", job_run_id="1")
    build(cloud, 1, "error", invocation_id=recorded)

    harvest()

    assert builtin_history.read("select invocations, revision from ops_transform_runs") == [(1, "sha1")]
    assert builtin_history.column("select occurrences from ops_issues where node_id = %s", [ORDERS]) == [1]


def test_it_survives_404_429_and_5xx_and_tries_a_lost_run_again(builtin_history, cloud, harvest):
    for run_id in (1, 2, 3, 4):
        build(cloud, run_id)
    first = [
        Reply(503),
        Reply(429),
        Reply(200, b"cut", {"Content-Length": "99"}),
        Reply(429, headers={"Retry-After": "1"}),
    ]
    always = {"/runs/2/artifacts": Reply(500), "/runs/3/": Reply(404)}
    cloud.interfere = lambda request: (
        first.pop(0)
        if first
        else next((reply for path, reply in always.items() if path in request.path), None)
    )

    result = harvest(exits=1)

    waits = [later[0] - earlier[0] for earlier, later in pairwise(cloud.requests)]
    assert waits[1] >= 0.3
    assert waits[3] >= 1
    assert "run 2 could not be fetched: it answered 500. It will be tried again" in result.stderr
    assert builtin_history.read(RUNS) == [("1", "ok"), ("4", "ok")]

    always.clear()
    harvest()
    assert builtin_history.read(RUNS) == [("1", "ok"), ("2", "ok"), ("4", "ok")]


def test_a_harvest_that_is_cut_off_keeps_its_place(builtin_history, cloud, harvest):
    for run_id in range(1, 31):
        build(cloud, run_id)
    cloud.interfere = lambda request: Reply(401) if "/runs/27/artifacts/run_" in request.path else None
    assert "refused the token (401)" in harvest(exits=2).stderr
    assert len(builtin_history.read(RUNS)) == 24

    cloud.interfere = lambda _: None
    harvest()
    assert len(builtin_history.read(RUNS)) == 30
    assert asked(cloud, "/runs/24/") == []


def test_it_fetches_in_parallel_and_within_its_rate(cloud, harvest):
    for run_id in range(1, 9):
        build(cloud, run_id)
    cloud.interfere = lambda request: time.sleep(0.5) if "run_results" in request.path else None

    harvest("--requests-per-minute=1200")

    times = [at for at, _ in cloud.requests]
    slow = [at for at, request in cloud.requests if "run_results" in request.path]
    assert slow[-1] - slow[0] < 0.5 * 7 / 2
    assert times[-1] - times[0] > (len(times) - 2) * 60 / 1200


def test_a_redirect_never_gets_the_token(builtin_history, cloud, harvest):
    build(cloud, 1)
    seen = []
    with serving(
        lambda request: seen.append(request) or Reply(body=cloud.artifacts[1, 4, "run_results.json"])
    ) as bucket:
        moved = Reply(302, headers={"Location": f"http://{bucket}/file?signature=_marker"})
        cloud.interfere = lambda request: moved if "run_results" in request.path else None
        harvest()
        cloud.interfere = lambda _: moved
        assert "redirects elsewhere" in harvest(exits=2).stderr

    assert builtin_history.read(RUNS) == [("1", "ok")]
    assert len(seen) == 1
    assert TOKEN not in repr(seen)


@pytest.mark.parametrize(
    ("option", "token", "cause"),
    [
        ("--json", "", "Set DBT_CLOUD_API_TOKEN"),
        ("--json", "wrong_marker", "refused the token (401)"),
        ("--json", "two\nlines_marker", "on one line"),
        ("--account-id=1", TOKEN, "Check --url and --account-id"),
        ("--environment-id=1", TOKEN, "no run of that environment"),
    ],
)
def test_a_wrong_setting_gets_one_line(cloud, harvest, option, token, cause):
    build(cloud, 1)
    (line,) = harvest(option, token=token, exits=2).output.splitlines()
    assert cause in line


def test_the_token_is_not_sent_without_tls():
    with pytest.raises(api.Failure, match="https://"):
        api.Api("http://cloud.example", ACCOUNT, TOKEN, 1)
