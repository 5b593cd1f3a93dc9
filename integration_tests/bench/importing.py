"""The importer, beside json.load on the same files and one dbt start."""

import json
import re
import statistics
import sys
import time
import uuid
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from integration_tests.bench.measure import table, verdict
from integration_tests.bench.workloads import project_files
from integration_tests.harness import DBT_EXECUTABLE, Project, Server

IMPORTER = "dbt_packages/warehouse_ops/tools/import_artifacts.py"
MODELS, NODES, TARGET = 45, 270, 5
HOUR = re.compile(r"\d{4}-\d\d-\d\dT\d\d")
# A child's peak memory starts at its parent's, so a small process starts each command and reports it.
WITH_PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


class Round(NamedTuple):
    load: float
    start: float
    importer: float
    start_peak: float
    importer_peak: float


def run(server: Server, quick: bool) -> None:
    invocations, rounds = (100, 1) if quick else (1000, 3)
    rows = []
    with Project(server, project_files(MODELS), vars={"ops_recorder": "none"}) as project:
        project.dbt("run", "--select", "package:warehouse_ops").expect(0)
        project.dbt("build", "--select", "package:shop", "--exclude", "resource_type:exposure").expect(0)
        for name, label in [("run_results.json", "Results alone"), ("manifest.json", "With manifests")]:
            write_copies(project, name, invocations)
            files = sorted((project.path / "archive").glob("*/*"))
            samples = [one_round(project, files, invocations) for _ in range(rounds)]
            median = Round(*map(statistics.median, zip(*samples, strict=True)))
            ratio = (median.importer - median.start) / median.load
            rows.append(
                [
                    f"{label}, {sum(file.stat().st_size for file in files) / 1e6:,.0f} MB",
                    *(f"{seconds:.2f} s" for seconds in (median.load, median.start, median.importer)),
                    f"{ratio:.1f}x",
                    f"at most {TARGET}x: {verdict(ratio <= TARGET) if ratio > 0 else 'lost in noise'}",
                    f"{median.importer_peak:.0f} MB ({median.start_peak:.0f} MB)",
                ]
            )
    table(
        f"Importing {invocations:,} runs of {NODES} nodes: wall time, peak memory, median of {rounds}",
        ["Archive", "json.load", "dbt start", "Importer", "Ratio less the start", "Target", "Memory (dbt's)"],
        rows,
    )


def write_copies(project: Project, name: str, invocations: int) -> None:
    """The file that dbt wrote, once for each of the hours before it, with an ID of that hour's own."""
    original = (project.path / "target" / name).read_text()
    invocation_id = json.loads(original)["metadata"]["invocation_id"]
    for number in range(invocations):
        age = timedelta(hours=invocations - number)
        text = original.replace(invocation_id, str(uuid.uuid5(uuid.NAMESPACE_OID, str(number))))
        hours = {hour: f"{datetime.fromisoformat(hour) - age:%Y-%m-%dT%H}" for hour in HOUR.findall(text)}
        for hour in sorted(hours):
            text = text.replace(hour, hours[hour])
        project.write(f"archive/{number:04}/{name}", text)


def one_round(project: Project, files: list[Path], invocations: int) -> Round:
    project.query("truncate ops__results, ops__invocations, ops__catalogs, ops__resources")
    project.query("truncate ops__imported_manifests")
    started = time.perf_counter()
    for path in files:
        with path.open("rb") as file:
            json.load(file)
    load = time.perf_counter() - started
    # The least that dbt can do with a project: it connects to nothing, and writes no artifact.
    start, start_peak = timed(project, DBT_EXECUTABLE, "parse", "--no-write-json", "--quiet")
    importer, importer_peak = timed(project, sys.executable, IMPORTER, "archive")

    landed = project.reader("select count(distinct invocation_id), count(*) from ops_transform_nodes")
    if landed != [(invocations, invocations * NODES)]:
        raise AssertionError(f"the views hold {landed}, not {invocations} invocations of {NODES} nodes")
    return Round(load, start, importer, start_peak, importer_peak)


def timed(project: Project, *command: str | Path) -> tuple[float, float]:
    """Seconds, and megabytes at the peak."""
    started = time.perf_counter()
    output = project.execute(sys.executable, "-c", WITH_PEAK, *command).expect(0).output
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - started, int(output.split()[-1]) * unit / 1e6
