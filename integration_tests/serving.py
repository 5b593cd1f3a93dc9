"""`warehouse-ops ui` in a process of its own, for the demo, the tests and the benchmark."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from integration_tests.harness import Project


@dataclass(frozen=True)
class App:
    link: str
    process: subprocess.Popen[str]

    @property
    def url(self) -> str:
        return self.link.partition("/?")[0]


def variables_for(project: Project, role: str) -> dict[str, str]:
    return {"WAREHOUSE_OPS_DB_URL": project.database.url(role), "WAREHOUSE_OPS_SCHEMA": project.ops_schema}


@contextmanager
def serving(
    project: Project, role: str, *options: str, env: Mapping[str, str] | None = None
) -> Iterator[App]:
    command = [sys.executable, "-m", "warehouse_ops", "ui", "--port", "0", *options]
    variables = {**os.environ, **variables_for(project, role), **(env or {})}
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            if not (link := re.search(r"http://\S+", process.stdout.readline())):
                raise RuntimeError(f"The app did not start, and exited with {process.wait()}.")
            yield App(link[0], process)
        finally:
            process.terminate()
