"""The app and `export`, on a year of nightly runs of 4,000 models and a million row issues."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from typing import Any

import httpx
import psutil

from integration_tests.bench.measure import ms, table, verdict
from integration_tests.bench.workloads import NOW
from integration_tests.harness import Project, Server
from integration_tests.serving import App, serving, variables_for

LAYER = 200
TRACKED_TESTS = 10
NIGHTS_IN_A_CALL = 20
HUB = "model.shop.fct_0000"


def run(server: Server, quick: bool) -> None:
    models, days, row_issues = (400, 20, 20_000) if quick else (4000, 365, 1_000_000)
    rounds = 5 if quick else 40
    with Project(server, {}, config={"name": "monitor"}) as project:
        project.dbt("run", "--select", "package:warehouse_ops").expect(0)
        fill(project, models, days, row_issues)
        size = f"{days} days, {models:,} models, {row_issues:,} row issues of which half are active"
        measure_app(project, size, rounds)
        measure_export(project, row_issues // 2)
        add_a_bad_day(project)
        with _signed_in(project) as (_, client):
            title = f"The app's pages on a bad day: {models:,} tests fail"
            _measure_pages(title, client, bad_day_pages(project), rounds)


def fill(project: Project, models: int, days: int, row_issues: int) -> None:
    """Each model reads two of the layer above. One fails each night, and the last night five do."""

    def call(function: str, payload: dict[str, Any]) -> None:
        project.query(f"select ops__{function}(%s::jsonb)", [json.dumps(payload, default=str)])

    ids = [f"model.shop.fct_{number:04}" for number in range(models)]
    parents = {id: [ids[n - LAYER], ids[(n - LAYER) // 2]] if n >= LAYER else [] for n, id in enumerate(ids)}
    tests = {f"test.shop.unique_fct_{n:04}_id.5c1f0e9a7b": id for n, id in enumerate(ids)}
    resources: list[dict[str, Any]] = [
        {"node_id": id, "depends_on": parents[id], "owner": f"team-{n % 12}", "tags": [f"tag-{n % 7}"]}
        for n, id in enumerate(ids)
    ]
    resources += [{"node_id": id, "depends_on": [on], "attached_node": on} for id, on in tests.items()]
    resources += [{"node_id": f"exposure.shop.report_{n}", "depends_on": [ids[-1 - n]]} for n in range(30)]
    with project.connect(project.dbt_role) as connection:
        connection.execute("create schema marts; set synchronous_commit = off")
        for resource in resources:
            resource["name"] = name = resource["node_id"].split(".")[2]
            if resource["node_id"] in parents:
                resource |= {"schema": "marts", "identifier": name, "materialized": "table"}
                connection.execute(f"create table marts.{name} as select 1 as id")
    catalog = {"project_name": "shop", "generated_at": NOW - timedelta(days), "fingerprint": "first"}
    call("import_catalog", catalog | {"resources": resources})

    nights = []
    for days_ago in range(days - 1, -1, -1):
        start = NOW - timedelta(days=days_ago, hours=3)
        broken = {ids[-1 - days_ago % LAYER]} if days_ago else set(ids[models // 2 :][:5])
        results = []
        for number, id in enumerate(ids):
            status = "error" if id in broken else "skipped" if broken.intersection(parents[id]) else "success"
            broken |= {id} if status == "skipped" else set()
            at = start + timedelta(seconds=number)
            timing = {"started_at": at, "completed_at": at, "execution_seconds": 1 + number % 9}
            results.append({"node_id": id, "status": status, "rows_affected": 1000 + number} | timing)
        night = {"invocation_id": uuid.uuid4(), "project_name": "shop", "job_id": "nightly", "command": "run"}
        night |= {"started_at": start, "completed_at": start + timedelta(seconds=models + 9)}
        nights.append(night | {"results": results})
        if days_ago % NIGHTS_IN_A_CALL == 0:
            call("import", {"invocations": nights})
            nights.clear()

    each = row_issues // TRACKED_TESTS // 2
    project.query("create schema audit")
    for first in (0, each):
        for number, test in enumerate(list(tests)[:TRACKED_TESTS]):
            rows = (
                f"select id, md5(id::text) as email from generate_series({first + 1}, {first + each}) as id"
            )
            project.query(f"drop table if exists audit.t{number}; create table audit.t{number} as {rows}")
            stored = {
                "test_id": test,
                "place": ["audit", f"t{number}"],
                "is_stored": True,
                "ops": {"key": ["id"]},
            }
            invocation = {
                "invocation_id": uuid.uuid4(),
                "completed_at": NOW - timedelta(days=0 if first else 1),
            }
            call("capture_rows", {"invocation": invocation, "tests": [stored]})
    project.admin("vacuum analyze")
    project.admin("checkpoint")


def add_a_bad_day(project: Project) -> None:
    tests = project.query("select node_id from ops_resources where resource_type = 'test'")
    timing = {"started_at": NOW, "completed_at": NOW}
    results = [{"node_id": id, "status": "fail", "failures": 3} | timing for (id,) in tests]
    run = {"invocation_id": uuid.uuid4(), "project_name": "shop", "job_id": "checks", "command": "test"}
    report = {"invocations": [run | timing | {"results": results}]}
    project.query("select ops__import(%s::jsonb)", [json.dumps(report, default=str)])
    project.admin("analyze")


def bad_day_pages(project: Project) -> dict[str, str]:
    chosen = ["Now", "Runs", "Nodes", "Issues", "A run", "A model that failed", "An exposure", "An issue"]
    return {name: path for name, path in pages(project).items() if name in chosen}


def pages(project: Project) -> dict[str, str]:
    ((run_id,),) = project.query("select last_run_id from ops_pipeline_health")
    ((issue,),) = project.query("select min(issue_id) from ops_alerts")
    ((row, test),) = project.query(
        "select issue_id, node_id from ops_row_issues where state = 'active' limit 1"
    )
    ((middle,),) = project.query("select min(node_id) from ops_alerts where alert_kind = 'model_failed'")
    lists = ["runs", "nodes", "changes", "loads", "storage", "issues", "row-issues"]
    return {
        "Now": "/",
        **{name.replace("-", " ").capitalize(): f"/{name}" for name in lists},
        "A run": f"/runs/{run_id}",
        "A model at the top of the graph, a year": f"/nodes/{HUB}?days=365",
        "A model that failed": f"/nodes/{middle}",
        "An exposure": "/nodes/exposure.shop.report_0",
        "Search": "/search?q=fct_01",
        "What could be dropped": "/storage/unused",
        "Cost": "/cost",
        "Cost of last month, by owner": f"/cost?by=owner&month={NOW.replace(day=1) - timedelta(1):%Y-%m}",
        "An issue": f"/issues/{issue}",
        "All issues, searched": "/issues?state=all&search=fct_39",
        "A row issue": f"/row-issues/{row}",
        "Its failing row": f"/review/row-issues/rows?id={row}",
        "Row issues, page 100": "/row-issues?page=100",
        "Row issues of a test": f"/row-issues?test={test}",
        "Row issues of an assignee": "/row-issues?assignee=team-0",
        "Row issues of an owner": "/row-issues?owner=team-3",
        "Row issues by priority": "/row-issues?sort=priority",
        "Row issues by name, unassigned": "/row-issues?sort=name&assignee=(none)",
        "Row issues by occurrences": "/row-issues?sort=occurrences",
        "Row issues of a priority that none has": "/row-issues?priority=high",
        "Row issues of an owner and a tag, by priority": "/row-issues?owner=team-3&tag=tag-3&sort=priority",
        "Archived row issues": "/row-issues?state=archived",
        "Archived row issues by last seen": "/row-issues?state=archived&sort=last_seen",
        "Row issues, searched for a note": "/row-issues?search=known",
        "Row issues, searched for what all have": "/row-issues?search=unique",
        "Row issues, searched for what none has": "/row-issues?search=nowhere",
    }


def measure_app(project: Project, size: str, rounds: int) -> None:
    started = time.perf_counter()
    with _signed_in(project) as (app, client):
        start = time.perf_counter() - started
        edit = statistics.median(_seconds(_bulk_edit(project, app, client, turn)) for turn in (2, 1, 0))
        _measure_pages(f"The app's pages: {size}", client, pages(project), rounds)
        memory = psutil.Process(app.process.pid).memory_info().rss / 1e6

    table(
        "The app",
        ["What", "Measured", "Target", ""],
        [
            ["From its start to the first page", ms(start), "1.5 s", verdict(start <= 1.5)],
            ["A bulk edit of 2,000 row issues", ms(edit), "1 s", verdict(edit <= 1)],
            ["Memory after every page", f"{memory:.0f} MB", "150 MB", verdict(memory <= 150)],
        ],
    )


def measure_export(project: Project, active: int) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for ending in ("csv", "xlsx"):
            for lines, filters in [(2000, ["--assignee", "team-0"]), (active, [])]:
                file = f"{folder}/issues.{ending}"
                command = [
                    sys.executable,
                    "-m",
                    "warehouse_ops",
                    "export",
                    "row-issues",
                    "-o",
                    file,
                    *filters,
                ]
                variables = {**os.environ, **variables_for(project, project.dbt_role)}
                started, peak = time.perf_counter(), 0
                with psutil.Popen(command, env=variables, stderr=subprocess.PIPE, text=True) as process:
                    while process.poll() is None:
                        peak = max(peak, process.memory_info().rss)
                        time.sleep(0.02)
                    assert f"Wrote {lines:,} lines" in (said := process.stderr.read()), said
                rows.append(
                    [ending, f"{lines:,}", f"{time.perf_counter() - started:.1f} s", f"{peak / 1e6:.0f} MB"]
                )
    table(
        "export row-issues, with the failing rows in the workbook",
        ["File", "Issues", "Time", "Peak memory"],
        rows,
    )


@contextmanager
def _signed_in(project: Project) -> Iterator[tuple[App, httpx.Client]]:
    with serving(project, project.dbt_role, "--no-browser") as app, httpx.Client(trust_env=False) as client:
        client.base_url, client.timeout = httpx.URL(app.url), httpx.Timeout(60)
        client.get(app.link, follow_redirects=True).raise_for_status()
        yield app, client


def _measure_pages(title: str, client: httpx.Client, paths: dict[str, str], rounds: int) -> None:
    rows = []
    for name, path in paths.items():
        times = [_seconds(partial(client.get, path)) for _ in range(rounds + 1)][1:]
        p95 = statistics.quantiles(times, n=20, method="inclusive")[-1]
        rows.append([name, ms(statistics.median(times)), ms(p95), verdict(p95 <= 0.1)])
    table(title, ["Page", "Median", "95th percentile", "100 ms"], rows)


def _bulk_edit(project: Project, app: App, client: httpx.Client, turn: int) -> Callable[[], httpx.Response]:
    chosen = "select issue_id, version from ops_row_issues where state = 'active' order by row_key limit 2000"
    edit = {
        "versions": dict(project.query(chosen)),
        "changes": {"assignee": f"team-{turn}", "note": "Known."},
    }
    return partial(client.post, "/review", json=edit, headers={"Origin": app.url})


def _seconds(request: Callable[[], httpx.Response]) -> float:
    started = time.perf_counter()
    request().raise_for_status()
    return time.perf_counter() - started
