"""The dbt project around the command. dbt runs in a process of its own, which takes its memory with it."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from warehouse_ops.terminal import Failure

DBT_OPTIONS = ("project_dir", "profiles_dir", "profile", "target", "vars")
BY_URL = "Or set WAREHOUSE_OPS_DB_URL, which needs no dbt."


def from_environment(option: str) -> str | None:
    return os.environ.get(f"DBT_ENGINE_{option.upper()}") or os.environ.get(f"DBT_{option.upper()}")


def project_folder(given: str | None) -> Path:
    around = (path for path in (Path.cwd(), *Path.cwd().parents) if (path / "dbt_project.yml").exists())
    return Path(given or from_environment("project_dir") or next(around, Path.cwd()))


class DbtProject:
    def __init__(self, options: Mapping[str, str | None]) -> None:
        if not ((folder := project_folder(options.get("project_dir"))) / "dbt_project.yml").exists():
            raise Failure(f"{folder} is not a dbt project. Run this in one, or give --project-dir. {BY_URL}")
        self._options = [f"--{name.replace('_', '-')}={value}" for name, value in options.items() if value]

    def packages(self) -> dict[str, list[str]]:
        """Under the project's name. Empty if it is too broken to say."""
        return dict(self._facts.get("packages", {}))

    def connection(self) -> dict[str, Any]:
        """The target, in libpq's words."""
        return dict(self._fact("connection"))

    def role(self) -> str | None:
        """What dbt passes to SET ROLE."""
        return self._fact("role") or None

    def schema(self) -> str:
        return str(self._fact("schema"))

    def likely_schema(self) -> str:
        """Where the project is too broken to say, the name that dbt gives by default."""
        return str(self._facts.get("schema") or f"{self._fact('target_schema')}_ops")

    def create_store(self) -> None:
        """Or upgrade it."""
        if error := self._ask("sync").get("error"):
            raise Failure(f"`dbt run-operation warehouse_ops.sync` failed: {error}")

    def _fact(self, name: str) -> Any:
        if name not in self._facts:
            raise Failure(f"dbt could not load the project: {self._facts['error'].rstrip('.')}. {BY_URL}")
        return self._facts[name]

    @cached_property
    def _facts(self) -> dict[str, Any]:
        return self._ask("describe")

    def _ask(self, question: str) -> dict[str, Any]:
        if not find_spec("dbt"):
            raise Failure("Set WAREHOUSE_OPS_DB_URL, or install this command beside dbt to use its profile.")
        command = [sys.executable, "-P", "-m", "warehouse_ops.inside_dbt", question, *self._options]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            return {"error": cause or f"it exited with {done.returncode}"}
        return dict(json.loads(done.stdout.splitlines()[-1]))
