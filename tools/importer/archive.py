"""Moves an archive into the warehouse, a batch at a time."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Union

from tools.importer import artifacts, files
from tools.importer.artifacts import Ignored, Json, Manifest, Project
from tools.importer.files import Refused
from tools.importer.report import Report
from tools.importer.warehouse import Rejected, Warehouse

BATCH_ROWS = 5_000
BATCH_FILES = 100  # Each invocation holds one of the server's locks until its batch commits.
WRITERS = 2  # One builds its statement while the other waits for the database.
ARTIFACT_NAMES = ("run_results", "sources.json", "manifest.json")

# What became of a file: whether its invocation was new, the manifest that it is, or why it was rejected.
Answer = tuple[Path, Union[bool, Manifest, Rejected]]  # noqa: UP007  # `|` needs Python 3.10.


@dataclass
class Batch:
    """What came of reading some files."""

    items: list[tuple[Path, Json | Manifest]] = field(default_factory=list)
    unused: list[tuple[Path, Ignored | Refused]] = field(default_factory=list)
    rows: int = 0


class Import:
    def __init__(self, warehouse: Warehouse, job: Json, report: Report) -> None:
        self._warehouse = warehouse
        self._job = job
        self._report = report
        self._newest: dict[str, tuple[Manifest, Path]] = {}

    def run(self, paths: Sequence[Path], named: Collection[Path]) -> None:
        """`named` are the files that the user gave one by one, which must be artifacts."""
        writing: deque[Future[list[Answer]]] = deque()
        done = 0
        with self._warehouse.writers(WRITERS) as writers:
            try:
                for batch in _batches(paths, named, self._warehouse.project):
                    for path, reason in batch.unused:
                        if isinstance(reason, Ignored):
                            self._report.count("Ignored", str(reason))
                        else:
                            self._report.refuse(path, str(reason))
                    if len(writing) == WRITERS:
                        self._tally(writing.popleft().result())
                    if batch.items:
                        writing.append(writers.submit(self._record, batch.items))
                    done += len(batch.items) + len(batch.unused)
                    self._report.progress(done, len(paths))
            finally:  # After an interrupt too, the summary counts what was under way.
                for future in writing:
                    self._tally(future.result())
        for manifest, path in self._newest.values():
            self._sync_catalog(manifest, path)

    def _record(self, items: Sequence[tuple[Path, Json | Manifest]]) -> list[Answer]:
        try:
            answers = iter(self._warehouse.record([item for _, item in items], self._job))
        except Rejected as error:
            if not error.is_bad_input:
                raise
            if len(items) == 1:
                return [(items[0][0], error)]
            return [answer for one in items for answer in self._record([one])]  # To find which file it was.
        return [(path, item if isinstance(item, Manifest) else next(answers)) for path, item in items]

    def _tally(self, answers: Sequence[Answer]) -> None:
        for path, answer in answers:
            if isinstance(answer, Rejected):
                self._report.refuse(path, f"holds a value that the database refuses: {answer}")
            elif not isinstance(answer, Manifest):
                self._report.count("Imported" if answer else "Already there", "results")
            elif other := self._newest.get(answer.project_name):
                self._report.count("Ignored", "older manifests")
                self._newest[answer.project_name] = max(other, (answer, path))
            else:
                self._newest[answer.project_name] = answer, path

    def _sync_catalog(self, manifest: Manifest, path: Path) -> None:
        try:  # It is read again, so that memory never holds two.
            is_new = self._warehouse.sync_catalog(manifest, artifacts.with_attached_nodes(files.load(path)))
        except Refused as error:
            self._report.refuse(path, str(error))
        except Rejected as error:
            if not error.is_bad_input:
                raise
            self._tally([(path, error)])
        else:
            self._report.count("Imported" if is_new else "Already there", "catalogs")


def _batches(paths: Sequence[Path], named: Collection[Path], project: Project) -> Iterator[Batch]:
    batch = Batch()
    for path in paths:
        try:
            item = artifacts.read(files.load(path), project)
            if item is None and (path in named or path.name.startswith(ARTIFACT_NAMES)):
                raise Refused("is not a dbt artifact: it has no metadata.dbt_schema_version that dbt writes")
            if item is None:
                raise Ignored("other files")
        except (Ignored, Refused) as reason:
            # A new exception, because the traceback of this one holds the whole file.
            batch.unused.append((path, type(reason)(str(reason))))
        else:
            batch.items.append((path, item))
            batch.rows += 0 if isinstance(item, Manifest) else len(item["results"])
        if batch.rows >= BATCH_ROWS or len(batch.items) + len(batch.unused) >= BATCH_FILES:
            yield batch
            batch = Batch()
    yield batch
