"""Records how a watched command ended: by its artifacts, or else by its exit code."""

import os
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from warehouse_ops.importing import files
from warehouse_ops.importing.artifacts import Reader, has_failure
from warehouse_ops.importing.fields import Ignored, Json, Refused
from warehouse_ops.importing.files import File
from warehouse_ops.importing.loader import Loader, read_file
from warehouse_ops.importing.report import Report
from warehouse_ops.terminal import Failure
from warehouse_ops.warehouse import Warehouse
from warehouse_ops.watching.command_line import CommandLine

# dbt copies a variable with this prefix into its artifacts.
IN_ARTIFACTS = "DBT_ENV_CUSTOM_ENV_"


class Watch:
    def __init__(self, line: CommandLine, job: Json) -> None:
        self._line = line
        self._job = job
        self._id = str(uuid.uuid4())
        self._started_at = datetime.now(UTC)

    def environment(self) -> dict[str, str]:
        ours = {"WAREHOUSE_OPS_WATCH_ID": self._id} | {key.upper(): value for key, value in self._job.items()}
        return {**os.environ, **ours, **{IN_ARTIFACTS + name: value for name, value in ours.items()}}

    def record(self, warehouse: Warehouse, code: int, ended_at: datetime) -> None:
        with warehouse.open() as connection:
            loader = Loader(warehouse, connection, Report())
            reader = self._reader(loader)
            results = list(self._artifacts(self._id, "run_results.json", "sources.json"))
            invocations = list(_invocations(results, reader))
            loader.load(results, reader)
            if loader.report.counts["Imported"]:  # So the hook did not run, and kept no catalog either.
                # After a partial parse, the manifest has an earlier command's variables.
                loader.load(self._artifacts(invocations[0]["invocation_id"], "manifest.json"), reader)
            if code == 0 or (code == 1 and any(map(has_failure, invocations))):
                return
            if not (project_name := reader.project_name or reader.only_project):
                raise Failure("The project is not known. Run this in its folder, or give dbt --project-dir.")
            report = {
                "watch_id": self._id,
                "project_name": project_name,
                "command": self._line.command,
                # After any results, or they would pass for its retry.
                "started_at": (ended_at if results else self._started_at).isoformat(),
                "completed_at": ended_at.isoformat(),
                "exit_code": code if code >= 0 else 128 - code,
            }
            loader.call("report_exit", report | reader.job)

    def _reader(self, loader: Loader) -> Reader:
        """With what the hook would have seen of the job."""
        reader, env = loader.reader(), self.environment()
        job: Json = {name: value for name in ("job_id", "job_run_id") if (value := self._line.var(name))}
        job["env"] = {name: env[name] for name in reader.variables if name in env}
        return replace(reader, job=job, project_name=self._line.project_name)

    def _artifacts(self, mark: str, *names: str) -> Iterator[File]:
        """Those that this command wrote, and not an earlier one or one beside it."""
        for file in files.read_all(str(self._line.target_folder / name) for name in names):
            if isinstance(file.content, bytes) and mark.encode() in file.content:
                yield file


def _invocations(results: list[File], reader: Reader) -> Iterator[Json]:
    for file in results:
        with suppress(Ignored, Refused):
            yield read_file(file, reader)
