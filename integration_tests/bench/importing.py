"""`warehouse-ops import` into an empty store, beside json.load on the same files."""

import json
import re
import statistics
import sys
import tarfile
import time
import uuid
from collections.abc import Mapping
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from integration_tests.bench.measure import table, verdict
from integration_tests.bench.workloads import project_files
from integration_tests.harness import Project, Server

COMMAND = Path(sys.executable).with_name("warehouse-ops")
MODELS, NODES, TARGET = 45, 270, 5
HOUR = re.compile(r"\d{4}-\d\d-\d\dT\d\d")
# A child's peak memory starts at its parent's, so a small process starts each command and reports it.
WITH_PEAK = (
    "import resource, subprocess, sys; code = subprocess.call(sys.argv[1:]); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); sys.exit(code)"
)


class Round(NamedTuple):
    load: float
    importer: float
    peak: float


def run(server: Server, quick: bool) -> None:
    invocations, rounds = (100, 1) if quick else (1000, 3)
    rows = []
    with Project(server, project_files(MODELS), vars={"ops_recorder": "none"}) as project:
        project.dbt("run", "--select", "package:warehouse_ops").expect(0)
        project.dbt("build", "--select", "package:shop", "--exclude", "resource_type:exposure").expect(0)
        for name, label, path in [
            ("run_results.json", "Results alone", "archive"),
            ("manifest.json", "With manifests", "archive"),
            (None, "The same in a .tar.gz", "archive.tar.gz"),
        ]:
            if name:
                write_copies(project, name, invocations)
            else:
                with tarfile.open(project.path / path, "w:gz", compresslevel=1) as archive:
                    archive.add(project.path / "archive", "archive")
            files = sorted((project.path / "archive").glob("*/*"))
            samples = [one_round(project, path, files, invocations) for _ in range(rounds)]
            median = Round(*map(statistics.median, zip(*samples, strict=True)))
            ratio = median.importer / median.load
            rows.append(
                [
                    f"{label}, {sum(file.stat().st_size for file in files) / 1e6:,.0f} MB",
                    *(f"{seconds:.2f} s" for seconds in (median.load, median.importer)),
                    f"{ratio:.1f}x",
                    f"at most {TARGET}x: {verdict(ratio <= TARGET)}",
                    f"{median.peak:.0f} MB",
                ]
            )
    table(
        f"Importing {invocations:,} runs of {NODES} nodes: wall time, peak memory, median of {rounds}",
        ["Archive", "json.load", "Importer", "Ratio", "Target", "Memory"],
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


def one_round(project: Project, archive: str, files: list[Path], invocations: int) -> Round:
    project.query(f"drop schema {project.ops_schema} cascade")
    project.dbt("run", "--select", "package:warehouse_ops").expect(0)
    started = time.perf_counter()
    for path in files:
        with path.open("rb") as file:
            json.load(file)
    load = time.perf_counter() - started
    importer, peak = timed(project, "import", archive)

    landed = project.reader("select count(distinct invocation_id), count(*) from ops_transform_nodes")
    if landed != [(invocations, invocations * NODES)]:
        raise AssertionError(f"the views hold {landed}, not {invocations} invocations of {NODES} nodes")
    return Round(load, importer, peak)


def timed(
    project: Project, *args: str, exits: int = 0, env: Mapping[str, str] | None = None
) -> tuple[float, float]:
    """The seconds that warehouse-ops takes by URL, and its megabytes at the peak."""
    url = {"WAREHOUSE_OPS_DB_URL": project.database.url(project.dbt_role), "no_proxy": "127.0.0.1"}
    started = time.perf_counter()
    result = project.execute(sys.executable, "-c", WITH_PEAK, COMMAND, *args, env={**url, **(env or {})})
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - started, int(result.expect(exits).output.split()[-1]) * unit / 1e6
