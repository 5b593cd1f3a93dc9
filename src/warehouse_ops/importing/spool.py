"""Puts what was read in order of time, which an archive's files are not, in bounded memory."""

import json
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from warehouse_ops.importing.artifacts import Columns, Manifest
from warehouse_ops.importing.catalogs import md5
from warehouse_ops.importing.fields import Json

# An unnamed database lives in its cache. Past that size it overflows to a private file, already unlinked.
SCHEMA = """
    pragma cache_size = -32000;
    pragma journal_mode = off;
    create table invocations (name, id, at, size, context, payload);
    create index invocations_by_id on invocations (id);
    create index invocations_by_time on invocations (at, id);
    create table manifests (name, id, project, at, fingerprint, header);
    create index manifests_by_id on manifests (id);
    create table bodies (fingerprint primary key, body);
    create table columns (name, at, payload);
"""


class Invocation(NamedTuple):
    name: str
    size: int
    payload: str


class Spool:
    def __init__(self) -> None:
        self._store = sqlite3.connect("")
        self._store.executescript(SCHEMA)
        self.size = 0
        self.results = 0
        self.has_manifests = False

    def close(self) -> None:
        self._store.close()

    def add(self, name: str, item: Json | Manifest | Columns) -> None:
        """Names and IDs go in as JSON, since they need not be valid Unicode."""
        self.size += 1
        if isinstance(item, Columns):
            packed = zlib.compress(json.dumps(vars(item)).encode(), 1)
            self._store.execute(
                "insert into columns values (?, ?, ?)", (json.dumps(name), item.generated_at, packed)
            )
            return
        if not isinstance(item, Manifest):
            names = map(json.dumps, (name, item["invocation_id"]))
            self.results += len(item["results"])
            context = {key: item.get(key, {}) for key in ("env", "var_names")}  # For its manifest.
            details = (item["started_at"], len(item["results"]), json.dumps(context))
            row = (*names, *details, zlib.compress(json.dumps(item, separators=(",", ":")).encode(), 1))
            self._store.execute("insert into invocations values (?, ?, ?, ?, ?, ?)", row)
            return
        self.has_manifests = True
        body = json.dumps(item.body)
        fingerprint = md5(body)
        if not self._store.execute("select 1 from bodies where fingerprint = ?", [fingerprint]).fetchone():
            self._store.execute(
                "insert into bodies values (?, ?)", [fingerprint, zlib.compress(body.encode())]
            )
        names = map(json.dumps, (name, item.invocation_id, item.header["project_name"]))
        row = (*names, item.header["generated_at"], fingerprint, json.dumps(item.header))
        self._store.execute("insert into manifests values (?, ?, ?, ?, ?, ?)", row)

    def projects(self) -> Iterator[Json]:
        """Which project each invocation was of."""
        for row in self._store.execute("select distinct id, project from manifests where id <> '\"\"'"):
            yield {"invocation_id": json.loads(row[0]), "project_name": json.loads(row[1])}

    def catalogs(self, job_variables: Sequence[str]) -> Iterator[tuple[str, Json | None]]:
        """Oldest first. Of equal ones in a row only each job's first and last say something."""
        rows = self._store.execute("""
            select project, fingerprint, name, header,
                (select context from invocations where invocations.id = manifests.id)
            from manifests order by project, at, fingerprint
        """)
        for (_, fingerprint), group in groupby(rows, key=lambda row: row[:2]):
            catalog = self._body(fingerprint) | {"fingerprint": fingerprint}
            equal = [(json.loads(row[2]), json.loads(row[4] or "{}") | json.loads(row[3])) for row in group]
            jobs = [(it.get("job_id"), *map(it.get("env", {}).get, job_variables)) for _, it in equal]
            last = {job: position for position, job in enumerate(jobs)}
            seen = set()
            for position, (job, (name, origin)) in enumerate(zip(jobs, equal, strict=True)):
                yield name, catalog | origin if job not in seen or position == last[job] else None
                seen.add(job)

    def columns(self) -> Iterator[tuple[str, str]]:
        """Each catalog.json, oldest first."""
        for name, packed in self._store.execute("select name, payload from columns order by at"):
            yield json.loads(name), zlib.decompress(packed).decode()

    def invocations(self) -> Iterator[Invocation]:
        """Takes them out, oldest first. Its own manifest says what a model was: it may now be a view."""

        @lru_cache(maxsize=8)
        def materializations(fingerprint: str) -> dict[str, str | None]:
            return {
                node["node_id"]: node.get("materialized") for node in self._body(fingerprint)["resources"]
            }

        rows = self._store.execute("""
            select name, size, payload,
                (select fingerprint from manifests where manifests.id = invocations.id)
            from invocations order by at, id
        """)
        for name, size, packed, fingerprint in rows:
            payload = zlib.decompress(packed).decode()
            if fingerprint:
                invocation, known = json.loads(payload), materializations(fingerprint)
                for result in invocation["results"]:
                    result["materialization"] = known.get(result["node_id"])
                payload = json.dumps(invocation, separators=(",", ":"))
            yield Invocation(json.loads(name), size, payload)
        self._store.execute("delete from invocations")
        self.size = self.results = 0

    def _body(self, fingerprint: str) -> Json:
        (row,) = self._store.execute("select body from bodies where fingerprint = ?", [fingerprint])
        return dict(json.loads(zlib.decompress(row[0])))
