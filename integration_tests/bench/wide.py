"""The views that are read every minute, on a project of 4,000 models and its bad days."""

import json
import random
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any

from integration_tests.bench.measure import interleaved, ms, table, verdict, warm
from integration_tests.bench.reading import EVERY_MINUTE
from integration_tests.bench.workloads import BUILD, NOW
from integration_tests.harness import Project, Server

LAYER, NIGHTS = 200, 30
# The status of a model's test, from the model's number, the night (0 is the last) and a throw of the dice.
DAYS: dict[str, Callable[[int, int, float], str]] = {
    "800 warnings": lambda model, _night, _dice: "warn" if model % 5 == 0 else "pass",
    "Every test failing": lambda _model, night, _dice: "fail" if night == 0 else "pass",
    "40% flapping for a month": lambda model, _night, dice: (
        "fail" if model % 5 < 2 and dice < 0.5 else "pass"
    ),
}


def run(server: Server, quick: bool) -> None:
    models = 1000 if quick else 4000
    rows = []
    for name, status in DAYS.items():
        with Project(server, {}) as project:
            seconds = fill(project, models, status)
            print(f"\n{name}: the last night's {2 * models:,} results were taken in in {seconds:.2f} s.")
            rows += [(name, *measure(project, *query)) for query in EVERY_MINUTE.items()]
    table(
        f"{models:,} models with a test each, and a month of nights",
        ["Day", "Query", "Rows", "Time", "Plain rows", "Spilled", "300 ms or 5x"],
        rows,
    )


def fill(project: Project, models: int, status: Callable[[int, int, float], str]) -> float:
    """Returns how long the last night took."""
    project.dbt(*BUILD).expect(0)
    project.query("create schema marts")
    for first in range(0, models, 500):
        project.query("".join(f"create table marts.m{n} (id int);" for n in range(first, first + 500)))

    def call(function: str, payload: dict[str, Any]) -> float:
        started = time.perf_counter()
        project.query(f"select ops__{function}(%s)", [json.dumps(payload, default=str)])
        return time.perf_counter() - started

    catalog = {"project_name": "wide", "generated_at": NOW - timedelta(days=NIGHTS), "fingerprint": ""}
    call("import_catalog", catalog | {"resources": resources(models)})
    dice = random.Random(1)
    for night in reversed(range(NIGHTS)):
        at = NOW - timedelta(days=night, hours=1)
        built = {"status": "success", "execution_seconds": 2, "rows_affected": 1000}
        results = [{"node_id": f"model.wide.m{n}"} | built for n in range(models)] + [
            {"node_id": f"test.wide.t{n}", "status": status(n, night, dice.random()), "failures": 3}
            for n in range(models)
        ]
        invocation = {"invocation_id": f"night {night}", "project_name": "wide", "job_id": "nightly"}
        seconds = call(
            "import",
            {"invocations": [invocation | {"started_at": at, "completed_at": at, "results": results}]},
        )
    project.admin("analyze")
    return seconds


def resources(models: int) -> list[dict[str, Any]]:
    """Layers of models, each on two of the layer above, with twenty exposures at the bottom."""
    found: list[dict[str, Any]] = []
    for n in range(models):
        model = f"model.wide.m{n}"
        parents = [f"model.wide.m{above}" for above in (n - LAYER, n - LAYER - 1) if above >= 0]
        place = {"schema": "marts", "identifier": f"m{n}", "materialized": "table"}
        found.append({"node_id": model, "depends_on": parents, "owner": f"team {n % 12}"} | place)
        found.append(
            {
                "node_id": f"test.wide.t{n}",
                "depends_on": [model],
                "test_name": "not_null",
                "column_name": "id",
            }
        )
    return found + [
        {"node_id": f"exposure.wide.board{n}", "depends_on": [f"model.wide.m{models - 1 - 9 * n}"]}
        for n in range(20)
    ]


def measure(project: Project, name: str, query: str) -> list[object]:
    project.admin(f"drop table if exists public.copy; create table public.copy as {query}")
    project.admin(f"grant select on public.copy to {project.reader_role}")
    spilled = "select temp_bytes from pg_stat_database where datname = current_database()"
    ((before,),) = project.admin(spilled)
    with project.connect(project.reader_role) as reader:
        ours, plain = interleaved(
            [partial(warm, reader, query), partial(warm, reader, "table public.copy")], 3
        )
    time.sleep(1)  # The connection reports its counters as it ends.
    ((after,),) = project.admin(spilled)
    is_met = ours <= max(0.3, 5 * plain) and after == before
    return [
        name,
        len(project.reader(query)),
        ms(ours),
        ms(plain),
        f"{(after - before) / 1e6:.0f} MB",
        verdict(is_met),
    ]
