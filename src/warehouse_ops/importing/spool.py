"""Puts what was read in order of time, which an archive's files are not, in bounded memory."""

import json
import sqlite3
import zlib
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from warehouse_ops.importing.artifacts import Manifest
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

    def close(self) -> None:
        self._store.close()

    def add(self, name: str, item: Json | Manifest) -> None:
        """Names and IDs go in as JSON, since they need not be valid Unicode."""
        self.size += 1
        if not isinstance(item, Manifest):
            names = map(json.dumps, (name, item["invocation_id"]))
            context = {key: item.get(key) for key in ("env", "var_names")}  # For its manifest.
            details = (item["started_at"], len(item["results"]), json.dumps(context))
            row = (*names, *details, zlib.compress(json.dumps(item, separators=(",", ":")).encode(), 1))
            self._store.execute("insert into invocations values (?, ?, ?, ?, ?, ?)", row)
            return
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

    def catalogs(self) -> Iterator[tuple[str, Json | None]]:
        """Oldest first. Of equal ones in a row, the first dates the change and the last says that it held."""
        rows = self._store.execute("""
            select project, fingerprint, name, header,
                (select context from invocations where invocations.id = manifests.id)
            from manifests order by project, at, fingerprint
        """)
        for (_, fingerprint), group in groupby(rows, key=lambda row: row[:2]):
            catalog = self._body(fingerprint) | {"fingerprint": fingerprint}
            equal = list(group)
            for position, (*_, name, header, context) in enumerate(equal):
                origin = json.loads(context or "{}") | json.loads(header)
                yield json.loads(name), catalog | origin if position in (0, len(equal) - 1) else None

    def invocations(self) -> Iterator[Invocation]:
        """Oldest first. A model may since have become a view, so its own manifest says what it was."""

        @lru_cache(maxsize=8)
        def materializations(fingerprint: str) -> dict[str, str | None]:
            return {
                node["node_id"]: node.get("materialized") for node in self._body(fingerprint)["resources"]
            }

        rows = self._store.execute("""
            select name, size, payload, (select fingerprint from manifests where manifests.id = invocations.id)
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

    def _body(self, fingerprint: str) -> Json:
        (row,) = self._store.execute("select body from bodies where fingerprint = ?", [fingerprint])
        return dict(json.loads(zlib.decompress(row[0])))
