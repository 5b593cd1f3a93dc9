"""Sends artifacts to the store: catalogs first, so that errors can name what they know, then results."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any

import psycopg

from warehouse_ops.importing import content
from warehouse_ops.importing.artifacts import Reader
from warehouse_ops.importing.fields import Ignored, Json, Refused
from warehouse_ops.importing.files import File
from warehouse_ops.importing.report import Report
from warehouse_ops.importing.spool import Invocation, Spool
from warehouse_ops.progress import progress
from warehouse_ops.terminal import Failure, say
from warehouse_ops.warehouse import Connection, StoreMissing, Warehouse

BATCH_RESULTS = 20_000
BATCH_INVOCATIONS = 500
# SQLSTATEs that blame what was sent: a bad value, a constraint, a limit, the package's own check.
BAD_INPUT = ("22", "23", "54", "OPS03")
PROJECTS = """
    select project_name, array_agg(distinct split_part(node_id, '.', 2)) as packages
    from {ops_resources}
    where project_name is not null
    group by project_name
    order by count(*) desc, project_name
"""


class Loader:
    def __init__(self, warehouse: Warehouse, connection: Connection, report: Report) -> None:
        self.report = report
        self._warehouse = warehouse
        self._connection = connection
        self._new_results = 0

    def call(self, function: str, payload: Json | str) -> Any:
        """In a transaction of its own."""
        with self._warehouse.transaction(self._connection):
            return self._warehouse.call(self._connection, function, payload)

    def reader(self, job: Json | None = None) -> Reader:
        variables = [name for names in self._warehouse.about["variables"].values() for name in names]
        return Reader(self._projects(), variables, job or {})

    def load(self, files: Iterable[File], reader: Reader) -> None:
        with closing(Spool()) as spool:
            with progress("Reading files", None) as advance, ThreadPoolExecutor(1) as writer:
                writing = writer.submit(lambda: None)
                for file in files:
                    try:
                        spool.add(file.name, read_file(file, reader))
                    except Ignored as kind:
                        self.report.count("Ignored", str(kind))
                    except Refused as reason:
                        self.report.refuse(file.name, reason)
                    advance(1)
                    # With no catalog to wait for, the database can work while the next files are read.
                    if file.is_past_manifests and not spool.has_manifests and spool.results >= BATCH_RESULTS:
                        for batch in _batches(spool.invocations()):
                            writing.result()
                            writing = writer.submit(self._send_results, batch)
                writing.result()
            with progress("Importing artifacts", spool.size) as advance:
                self.send(spool, advance)

    def send(self, spool: Spool, advance: Callable[[int], None] = lambda _: None) -> None:
        projects = spool.projects()
        while some := list(islice(projects, 5_000)):
            self.call("import", {"invocations": [], "manifests": some})
        for name, catalog in spool.catalogs(self._warehouse.about["variables"]["job_id"]):
            self._send_catalog(name, catalog)
            advance(1)
        for name, columns in spool.columns():
            self._send_columns(name, columns)
            advance(1)
        for batch in _batches(spool.invocations()):
            self._send_results(batch)
            advance(len(batch))

    def finish(self) -> None:
        if self._new_results >= BATCH_RESULTS:
            self.call("analyze", {})

    def _projects(self) -> dict[str, Any]:
        if project := self._warehouse.project:
            return project.packages()
        try:
            with self._warehouse.transaction(self._connection):
                rows = self._warehouse.query(self._connection, PROJECTS)
        except (Failure, psycopg.errors.UndefinedTable, psycopg.errors.InsufficientPrivilege):
            return {}  # An import may come before the views are built, or from a role that only writes.
        return {row["project_name"]: row["packages"] for row in rows}

    def _send_catalog(self, name: str, catalog: Json | None) -> None:
        try:
            answer = self.call("import_catalog", catalog) if catalog else "unchanged"
        except psycopg.Error as error:
            self._refuse(name, error)
        else:
            kind = "older catalogs" if answer == "older" else "catalogs"
            self.report.count("Imported" if answer == "written" else "Already there", kind)

    def _send_columns(self, name: str, columns: str) -> None:
        try:
            self.call("import_columns", columns)
        except psycopg.Error as error:
            self._refuse(name, error)
        else:
            self.report.count("Imported", "column types")

    def _send_results(self, batch: Sequence[Invocation]) -> None:
        payload = ",".join(invocation.payload for invocation in batch)
        try:
            answers = self.call("import", f'{{"manifests": [], "invocations": [{payload}]}}')
        except psycopg.Error as error:
            if len(batch) == 1 or not _is_bad_input(error):
                self._refuse(batch[0].name, error)
            else:  # To find which file it was.
                self._send_results(batch[: len(batch) // 2])
                self._send_results(batch[len(batch) // 2 :])
            return
        for invocation, is_new in zip(batch, answers, strict=True):
            self.report.count("Imported" if is_new else "Already there", "results")
            self._new_results += invocation.size if is_new else 0

    def _refuse(self, name: str, error: psycopg.Error) -> None:
        if not _is_bad_input(error):
            raise error
        self.report.refuse(name, f"holds a value that the database refuses: {error.diag.message_primary}")


@contextmanager
def loading(warehouse: Warehouse, report: Report) -> Iterator[Loader]:
    """Inside a dbt project, a store that is missing is created first."""
    try:
        connection = warehouse.open()
    except StoreMissing:
        if not warehouse.project:
            raise
        say("Starting dbt, to set up the package's tables")
        warehouse.project.create_store()
        connection = warehouse.open()
    with connection:
        loader = Loader(warehouse, connection, report)
        yield loader
        loader.finish()


def read_file(file: File, reader: Reader) -> Any:
    if not isinstance(file.content, bytes):
        raise file.content
    if item := reader.read(content.parse(file.content)):
        return item
    if file.must_be_artifact:
        raise Refused("is not a dbt artifact: it has no metadata.dbt_schema_version that dbt writes")
    raise Ignored("other files")


def _is_bad_input(error: psycopg.Error) -> bool:
    return (error.sqlstate or "").startswith(BAD_INPUT)


def _batches(invocations: Iterable[Invocation]) -> Iterator[list[Invocation]]:
    batch, size = [], 0
    for invocation in invocations:
        batch.append(invocation)
        size += invocation.size
        if size >= BATCH_RESULTS or len(batch) == BATCH_INVOCATIONS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
