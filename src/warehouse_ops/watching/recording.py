"""Records how a watched command ended: by its artifacts, or else by its exit code."""

import os
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime

from warehouse_ops.importing import files
from warehouse_ops.importing.fields import Json
from warehouse_ops.importing.files import File
from warehouse_ops.importing.loader import Loader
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
        job = self._job_ids(warehouse)
        report = Report()
        with warehouse.open() as connection:
            loader = Loader(warehouse, connection, report)
            if results := list(self._artifacts("run_results.json", "sources.json")):
                # A failure may have skipped the hook, and the catalog with it. Otherwise a manifest is waste.
                loader.load(results + list(self._artifacts("manifest.json") if code else ()), job)
                if report.counts["Imported"] and not code:
                    loader.load(self._artifacts("manifest.json"), job)
            if not (report.counts["Imported"]["results"] or report.counts["Already there"]["results"]):
                exit_report = {
                    "watch_id": self._id,
                    "project_name": self._project_name(loader),
                    "command": self._line.command,
                    "started_at": self._started_at.isoformat(),
                    "completed_at": ended_at.isoformat(),
                    "exit_code": code if code >= 0 else 128 - code,
                }
                loader.call("report_exit", exit_report | job)

    def _job_ids(self, warehouse: Warehouse) -> Json:
        """What the hook would have found."""
        env = self.environment()
        found = {
            field: self._line.var(field) or next((env[name] for name in names if env.get(name)), None)
            for field, names in warehouse.about["variables"].items()
        }
        return {field: value for field, value in found.items() if value}

    def _project_name(self, loader: Loader) -> str:
        if name := self._line.project_name or loader.reader({}).only_project:
            return name
        raise Failure("The project's name is not known. Run this in its folder, or give dbt --project-dir.")

    def _artifacts(self, *names: str) -> Iterator[File]:
        """Those that this command wrote, and not an earlier one or one beside it."""
        for file in files.read_all(str(self._line.target_folder / name) for name in names):
            if isinstance(file.content, bytes) and self._id.encode() in file.content:
                yield file
