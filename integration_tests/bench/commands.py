"""The commands other than `import`, from process start to exit, on a small and a large input."""

import json
import statistics
import sys
import uuid
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from integration_tests.bench.importing import timed
from integration_tests.bench.measure import table, verdict
from integration_tests.harness import Project, Server
from integration_tests.stand_ins.dbt_cloud import ACCOUNT, ENVIRONMENT, TOKEN, DbtCloud
from integration_tests.stand_ins.serving import Reply, serving

TARGET_SECONDS = 0.5
SCHEMAS = "https://schemas.getdbt.com/dbt"
# Stands in for dbt, so that the time is watch's own. It leaves results that no hook has recorded.
LEAVE_RESULTS = (
    'mkdir -p target; sed "s/WATCH/$WAREHOUSE_OPS_WATCH_ID/" failed.json > target/run_results.json'
)


class Size(NamedTuple):
    models: int
    runs: int
    failures: int


def run(server: Server, quick: bool) -> None:
    sizes = [Size(20, 10, 3), Size(200, 20, 100) if quick else Size(4000, 100, 2000)]
    rounds = 1 if quick else 5
    columns = []
    for size in sizes:
        with Project(server, {}, config={"name": "monitor"}) as project:
            project.dbt("run", "--select", "package:warehouse_ops").expect(0)
            column = {}
            for name, figures in measure(project, size, rounds):
                column[name] = figures
                print(f"Measured {name}, with {size.models:,} models", file=sys.stderr)
            columns.append(column)
    rows = []
    for name in columns[0]:
        is_met = max(column[name][0] for column in columns) <= TARGET_SECONDS
        target = f"{TARGET_SECONDS} s: {verdict(is_met)}" if name in ("`--help`", "`status`") else ""
        rows.append([name, *("{:.2f} s, {:.0f} MB".format(*column[name]) for column in columns), target])
    headings = [f"{size.models:,} models, {size.runs} runs, {size.failures:,} alerts" for size in sizes]
    table(f"The command: wall time and peak memory, median of {rounds}", ["", *headings, "Target"], rows)


def measure(project: Project, size: Size, rounds: int) -> Iterator[tuple[str, tuple[float, ...]]]:
    def median(once: Callable[[], tuple[float, float]]) -> tuple[float, ...]:
        return tuple(map(statistics.median, zip(*(once() for _ in range(rounds)), strict=True)))

    now = datetime.now(UTC)
    cloud = DbtCloud()
    for number in range(1, size.runs + 1):
        at = now - timedelta(hours=size.runs - number, minutes=30)
        failures = size.failures if number == size.runs else 0
        files = {"run_results.json": run_results(size.models, failures, at, str(uuid.uuid4()))}
        files |= {"manifest.json": manifest(size.models, at)} if failures else {}
        cloud.add(number, at, [("dbt build", files)], status=20 if failures else 10)
    with serving(cloud) as address:
        harvest = ["harvest", f"--url=http://{address}", f"--account-id={ACCOUNT}"]
        harvest.append(f"--environment-id={ENVIRONMENT}")
        env = {"DBT_CLOUD_API_TOKEN": TOKEN}
        yield "`harvest`, once, at 900 requests a minute", timed(project, *harvest, env=env)
        yield "`harvest`, nothing new", median(lambda: timed(project, *harvest, env=env))
    if (alerts := project.reader("select count(*) from ops_alerts")) != [(size.failures,)]:
        raise AssertionError(f"there are {alerts} alerts, not {size.failures}")

    yield "`--help`", median(lambda: timed(project, "--help"))
    yield "`status`", median(lambda: timed(project, "status", exits=1))
    yield "`status --model`", median(lambda: timed(project, "status", "--model=m0", exits=1))
    yield "`export issues`", median(lambda: timed(project, "export", "issues", "--output=issues.xlsx"))
    with serving(lambda _: Reply()) as address:

        def notify(path: object) -> tuple[float, float]:
            return timed(project, "notify", env={"WAREHOUSE_OPS_NOTIFY": f"json://{address}/{path}"})

        yield "`notify`, all new", median(lambda: notify(uuid.uuid4()))
        notify("again")
        yield "`notify`, nothing new", median(lambda: notify("again"))
    project.write("failed.json", json.dumps(run_results(size.models, size.failures, now, "WATCH")))
    yield "`watch`, recording a run", median(lambda: timed(project, "watch", "sh", "-c", LEAVE_RESULTS))
    if project.reader("select count(*) from ops_transform_runs") != [(size.runs + rounds,)]:
        raise AssertionError("watch did not record its runs")


def run_results(models: int, failures: int, at: datetime, invocation_id: str) -> dict[str, Any]:
    timing = [{"name": "execute", "started_at": at.isoformat(), "completed_at": at.isoformat()}]
    return {
        "metadata": metadata("run-results/v6", at) | {"invocation_id": invocation_id},
        "args": {"which": "build"},
        "results": [
            {
                "unique_id": f"model.shop.m{n}",
                "status": "error" if n < failures else "success",
                "timing": timing,
            }
            for n in range(models)
        ],
    }


def manifest(models: int, at: datetime) -> dict[str, Any]:
    return {
        "metadata": metadata("manifest/v12", at) | {"project_name": "shop"},
        "nodes": {
            f"model.shop.m{n}": {
                "resource_type": "model",
                "name": f"m{n}",
                "meta": {"owner": f"team {n % 20}"},
            }
            for n in range(models)
        },
    }


def metadata(schema: str, at: datetime) -> dict[str, str]:
    return {"dbt_schema_version": f"{SCHEMAS}/{schema}.json", "generated_at": at.isoformat()}
