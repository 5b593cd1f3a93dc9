"""Runs dbt's command line in a process of its own."""

import multiprocessing
import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

DBT_EXECUTABLE = Path(sys.executable).with_name("dbt")
QUIET = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DBT_USE_COLORS": "false"}

# Imports and macro parsing are most of a command, so each one is forked from a process that has done them.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["integration_tests.harness.preload"])


@dataclass(frozen=True)
class Result:
    code: int
    output: str

    def expect(self, code: int) -> Self:
        """Fail, showing what dbt printed, unless it exited with this code."""
        if self.code != code:
            raise AssertionError(f"dbt exited with {self.code}, not {code}:\n{self.output}")
        return self

    @property
    def ops_lines(self) -> list[str]:
        """What the package printed."""
        return [line for line in self.output.splitlines() if "warehouse_ops:" in line]


class Running:
    """A dbt command that has been started."""

    def __init__(self, args: Sequence[str], folder: Path, env: Mapping[str, str]) -> None:
        descriptor, name = tempfile.mkstemp(dir=folder, prefix=".output_")
        os.close(descriptor)
        self._output = Path(name)
        self._process = _FORKS.Process(target=_dbt, args=(args, folder, env, self._output), daemon=True)
        self._process.start()

    def wait(self, timeout: float | None = 600) -> Result:
        self._process.join(timeout)
        if self._process.exitcode is None:
            raise TimeoutError(f"dbt was still running after {timeout} s:\n{self.kill().output}")
        return Result(self._process.exitcode, self.output)

    def kill(self) -> Result:
        """End it with SIGKILL, as an orchestrator or the kernel would."""
        self._process.kill()
        return self.wait()

    @property
    def is_running(self) -> bool:
        return self._process.is_alive()

    @property
    def output(self) -> str:
        return self._output.read_text(errors="replace")


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """This process's environment, less what would steer dbt or make all invocations one run in CI."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("DBT_", "JOB_", "GITHUB_"))}
    return {**inherited, **QUIET, **(extra or {})}


def _dbt(args: Sequence[str], folder: Path, env: Mapping[str, str], output: Path) -> None:
    from dbt.cli.main import cli  # Only the forked process needs dbt.

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    with output.open("a") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.argv = ["dbt", *args]
    cli()
