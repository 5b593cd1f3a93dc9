"""Turns dbt's artifacts into what the package's SQL takes. A field not named here is never sent."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import yaml

from warehouse_ops.importing import catalogs
from warehouse_ops.importing.fields import (
    Ignored,
    Json,
    Refused,
    expect,
    moment,
    number,
    optional,
    required,
    time_text,
)

SCHEMA = re.compile(r"/dbt/([\w-]+)/v(\d{1,9})\.json$")
VERSIONS = {
    "run-results": range(4, 7),
    "sources": range(3, 4),
    "manifest": range(7, 13),
    "catalog": range(1, 2),
}
BUILDS = ("build", "run", "test", "seed", "snapshot", "retry")
WITH_ERROR = ("error", "runtime error", "skipped")
CUT = re.compile(r"_dbt_(limit|et_filter)_subq_")  # What --empty and --sample wrap a ref in.
# What the database looks for below an error's first lines.
MARKS = re.compile("CONTEXT:|server closed the connection|terminating connection|connection already closed")
is_heading = re.compile(r"(Database|Compilation|Runtime) Error|.* failed, error:$").match


@dataclass(frozen=True)
class Manifest:
    invocation_id: str
    header: Json  # Whose it is, and when and by what it was written.
    body: Json  # What the project held, which is the same for many invocations.


@dataclass(frozen=True)
class Columns:
    generated_at: str
    column_types: Json


@dataclass(frozen=True)
class Reader:
    projects: Mapping[str, Collection[str]]  # The known ones, likeliest first, each with its packages.
    variables: Collection[str]  # The environment variables that name a job, a run or a revision.
    job: Json = field(default_factory=dict)  # What the user says of them.
    project_name: str | None = None  # Where it is certain.

    @property
    def only_project(self) -> str | None:
        return next(iter(self.projects)) if len(self.projects) == 1 else None

    def read(self, artifact: Any) -> Json | Manifest | Columns | None:
        """An invocation, a manifest or a catalog.json. None if dbt did not write this."""
        metadata = artifact.get("metadata") if isinstance(artifact, dict) else None
        schema = isinstance(metadata, dict) and SCHEMA.search(str(metadata.get("dbt_schema_version")))
        if not schema:
            return None
        kind, version = schema[1], int(schema[2])
        if kind not in VERSIONS:
            raise Ignored("other files")
        if version not in (known := VERSIONS[kind]):
            accepted = f"v{known[0]} to v{known[-1]}" if len(known) > 1 else f"v{known[0]}"
            raise Refused(f"has schema version {kind} v{version}, and the importer reads {accepted}")
        if kind == "catalog":
            return Columns(_generated_at(artifact["metadata"]), catalogs.column_types(artifact))
        return self._manifest(artifact) if kind == "manifest" else self._invocation(artifact, kind)

    def project_of(self, node_ids: Iterable[str]) -> str:
        """As well as can be told without a manifest."""
        packages = Counter(map(_package, node_ids))
        if self.project_name:
            return self.project_name
        others = sorted(packages.keys() - {"elementary", "warehouse_ops"})
        fitting = [name for name in self.projects if name in packages]
        fitting += [name for name, installed in self.projects.items() if set(others) <= set(installed)]
        if not fitting and not others:
            raise Ignored("results of commands that build nothing")
        return fitting[0] if fitting else max(others, key=packages.__getitem__)

    def _manifest(self, manifest: Json) -> Manifest:
        metadata = manifest["metadata"]
        generated_at = _generated_at(metadata)
        node_ids = [*required(manifest, "nodes", dict), *optional(manifest, "sources", dict)]
        packages = sorted(set(map(_package, node_ids)))
        name = optional(metadata, "project_name", str)
        if not name:  # Before dbt 1.6 there is only its hash.
            hashed = (p for p in packages if catalogs.md5(p) == metadata.get("project_id"))
            name = next(hashed, None) or self.project_of(node_ids)
        # Its metadata.env is left out: after a partial parse, that is an earlier command's.
        header = {"project_name": name, "generated_at": generated_at, **self.job}
        return Manifest(str(metadata.get("invocation_id") or ""), header, catalogs.reduce(manifest))

    def _invocation(self, artifact: Json, kind: str) -> Json:
        metadata, args = artifact["metadata"], optional(artifact, "args", dict)
        is_empty = args.get("empty") is True or bool(args.get("sample"))
        rows = [_row(expect(it, dict, "a result"), is_empty) for it in required(artifact, "results", list)]
        command = "freshness" if kind == "sources" else optional(args, "which", str)
        words = optional(args, "invocation_command", str).split()
        command = "retry" if "retry" in words and command not in words else command
        if not rows or (kind == "run-results" and not _is_build(command, rows)):
            raise Ignored("results of commands that build nothing")
        if metadata.get("invocation_id") in (None, ""):
            raise Refused("has no invocation_id, so a second import would count it twice")

        completed_at = moment(metadata, "generated_at") or max(
            filter(None, (moment(row, "completed_at") for row in rows)), default=None
        )
        if not completed_at:
            raise Refused("has no generated_at and no timing, so it has no place in the history")
        if (elapsed := max(number(artifact, "elapsed_time") or 0, 0)) > 10**8:
            raise Refused("has an elapsed_time of more than three years")
        started_at = moment(metadata, "invocation_started_at") or completed_at - timedelta(seconds=elapsed)
        env = optional(metadata, "env", dict)
        return {
            "invocation_id": str(metadata["invocation_id"]),
            "project_name": self.project_of(row["node_id"] for row in rows),
            "command": command or None,
            "started_at": started_at.isoformat(),
            "completed_at": completed_at.isoformat(),
            "dbt_version": str(metadata.get("dbt_version") or "") or None,
            "is_full_refresh": args.get("full_refresh") is True,
            "is_empty": is_empty,
            "var_names": _var_names(args.get("vars")),
            "results": rows,
            "env": {name: str(env[name]) for name in self.variables if env.get(name)},
            **self.job,
        }


def has_failure(invocation: Json) -> bool:
    """Whether it explains that dbt exited with 1."""
    return any(row["status"].lower() in ("error", "fail", "runtime error") for row in invocation["results"])


def _generated_at(metadata: Json) -> str:
    if not (generated_at := moment(metadata, "generated_at")):
        raise Refused("has no generated_at, so its age is not known")
    return generated_at.isoformat()


def _package(node_id: str) -> str:
    parts = node_id.split(".", 2)
    if len(parts) < 3:
        raise Refused(f"has {node_id!r:.40} for a unique_id, where dbt writes type.package.name")
    return parts[1]


def _var_names(given: Any) -> list[str]:
    if isinstance(given, str):  # Before dbt 1.5 they are the YAML that was typed.
        with suppress(yaml.YAMLError, RecursionError):
            given = yaml.load(given, yaml.BaseLoader)
    return sorted(given) if isinstance(given, dict) else []


def _is_build(command: str, rows: list[Json]) -> bool:
    if command:
        return command in BUILDS
    # Some teams strip `args`. A test that ran has passed or failed, and one that only compiled is a success.
    return not any(row["status"] == "success" and row["node_id"].startswith("test.") for row in rows)


def _row(result: Json, is_empty: bool) -> Json:
    """Nulls are left out, because the database parses every key."""
    row: Json = {"node_id": required(result, "unique_id", str), "status": required(result, "status", str)}
    for timing in optional(result, "timing", list):
        if (name := expect(timing, dict, "a timing").get("name")) == "execute":
            row["started_at"] = time_text(timing, "started_at")
            row["completed_at"] = time_text(timing, "completed_at")
        elif name == "compile":
            start, end = moment(timing, "started_at"), moment(timing, "completed_at")
            row["compile_seconds"] = (end - start).total_seconds() if start and end else None
    if (seconds := number(result, "execution_time")) is not None:
        row["execution_seconds"] = seconds
    if (count := number(optional(result, "adapter_response", dict), "rows_affected")) is not None:
        row["rows_affected"] = int(count)
    if (failures := number(result, "failures")) is not None:
        row["failures"] = int(failures)
    if is_empty and (code := optional(result, "compiled_code", str)):
        row["is_cut"] = bool(CUT.search(code))
    if batches := optional(result, "batch_results", dict):
        row["batches"] = {key: optional(batches, key, list) for key in ("successful", "failed")}
    if "max_loaded_at" in result:
        row["max_loaded_at"] = time_text(result, "max_loaded_at")
    if row["status"].lower() in WITH_ERROR and (message := result.get("message") or result.get("error")):
        row["message"] = _head(str(message))
    return row


def _head(message: str) -> str:
    """dbt's heading and the database's first line. Under any other first line comes SQL, or data."""
    lines = [text for line in message[:2000].split("\n") if (text := line.strip())] or [""]
    head = "\n".join(lines[: 2 if is_heading(lines[0]) else 1])
    return "\n\n".join([head, *dict.fromkeys(MARKS.findall(message))])
