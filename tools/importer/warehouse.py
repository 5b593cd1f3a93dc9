"""The package's macros, called on the connections of one dbt start."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from typing import Any

from tools.importer.artifacts import Json, Manifest, Project

# SQLSTATE classes that blame what was sent: a bad value, a constraint, a limit, the package's own check.
BAD_INPUT = ("22", "23", "54", "P0")


class Stopped(Exception):
    """dbt or the database failed, in a way that no other file would escape."""


class Rejected(Exception):
    """The database refused a call, and nothing of it was written."""

    def __init__(self, reply: Json) -> None:
        super().__init__(reply["error"])
        self.is_bad_input = reply["state"].startswith(BAD_INPUT)


class Warehouse:
    def __init__(self, adapter: Any, manifest: Any) -> None:
        self._adapter = adapter
        self._manifest = manifest
        self.project = Project(adapter.config.project_name, frozenset(adapter.config.dependencies))

    def prepare(self) -> None:
        """Create the package's tables, and find elementary's so that nothing it holds is imported."""
        if "warehouse_ops" not in self.project.packages:
            raise Stopped(f"the dbt project {self.project.name} does not have the package warehouse_ops")
        settings = self._macro("begin_operation", name="the importer", accepted="", unknown_arguments=[])
        is_foreign = settings["elementary_schema"] is not None
        tables = self._macro("relations", settings=settings)["elementary"]
        self._attempt("install")
        self._attempt(
            "attempt",
            function="link_elementary",
            payload={"tables": tables, "is_required": is_foreign, "is_foreign": is_foreign},
        )

    def writers(self, count: int) -> ThreadPoolExecutor:
        """Threads that can call `record`. dbt keeps a connection per thread, and settings in the context."""
        context = copy_context()

        def start() -> None:
            for variable, value in context.items():
                variable.set(value)
            self._adapter.acquire_connection("import_artifacts")

        return ThreadPoolExecutor(count, initializer=start)

    def record(self, items: Sequence[Json | Manifest], job: Json) -> list[bool]:
        """In one transaction. Says of each invocation whether it was new."""
        payload = {
            "invocations": [item | job for item in items if not isinstance(item, Manifest)],
            "manifests": [
                {"invocation_id": item.invocation_id, "project_name": item.project_name}
                for item in items
                if isinstance(item, Manifest)
            ],
        }
        return list(self._attempt("attempt", function="import", payload=payload))

    def sync_catalog(self, identity: Manifest, manifest: Json) -> bool:
        """Says whether the manifest was newer than the catalog."""
        project, imported_at = identity.project_name, identity.generated_at.isoformat()
        answer = self._attempt("sync_catalog", manifest=manifest, project=project, imported_at=imported_at)
        return bool(answer == "written")

    def _attempt(self, macro: str, /, **kwargs: Any) -> Any:
        reply = self._macro(macro, **kwargs)
        if "error" in reply:
            raise Rejected(reply)
        return reply["value"]

    def _macro(self, macro: str, /, **kwargs: Any) -> Any:
        return self._adapter.execute_macro(
            macro, project="warehouse_ops", kwargs=kwargs, macro_resolver=self._manifest
        )


@contextmanager
def connect(dbt_options: Sequence[str]) -> Iterator[Warehouse]:
    # Importing dbt takes seconds, which --help and a mistyped option need not pay.
    try:
        from dbt.adapters.factory import FACTORY
        from dbt.cli.main import dbtRunner
        from dbt_common.exceptions import DbtBaseException
    except ImportError as error:
        raise Stopped(f"{error}. Use the Python that dbt-core is installed in.") from None

    # `parse` runs no hook, and without --no-write-json would replace a manifest that is yet to be imported.
    silent = ["--log-level", "none", "--log-level-file", "none"]
    parsed = dbtRunner().invoke(["parse", "--no-write-json", *silent, *dbt_options])
    if not parsed.success:
        raise Stopped(f"dbt could not load the project: {parsed.exception}")
    adapter: Any = next(iter(FACTORY.adapters.values()))  # The parse registered one.
    # dbt makes a log event of each statement even when it logs nothing, which takes longer than running it.
    adapter.connections.add_query = partial(adapter.connections.add_query, abridge_sql_log=True)
    warehouse = Warehouse(adapter, parsed.result)
    try:
        with adapter.connection_named("import_artifacts"):
            warehouse.prepare()
            yield warehouse
    except (DbtBaseException, Rejected) as error:
        raise Stopped(str(error)) from None
    finally:
        adapter.cleanup_connections()
