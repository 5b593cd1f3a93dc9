"""Turns dbt's artifacts into what the package's SQL takes. A field not named here is never sent."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import Any

from dateutil.parser import isoparse  # type: ignore[import-untyped, unused-ignore]  # dbt requires it.

from tools.importer.files import Refused

Json = dict[str, Any]
UTC = timezone.utc  # noqa: UP017  # datetime.UTC needs Python 3.11.

SCHEMA = re.compile(r"/dbt/([\w-]+)/v(\d{1,9})\.json$")
VERSIONS = {"run-results": range(4, 7), "sources": range(3, 4), "manifest": range(7, 13)}
BUILDS = ("build", "run", "test", "seed", "snapshot", "retry")
WITH_ERROR = ("error", "runtime error", "skipped")
# dbt copies these from DBT_ENV_CUSTOM_ENV_*, and a hosted dbt adds its own. The hook reads the same names.
JOB_VARIABLES = {
    "job_id": ("JOB_ID", "DBT_JOB_ID", "DBT_CLOUD_JOB_ID"),
    "job_run_id": ("JOB_RUN_ID", "DBT_JOB_RUN_ID", "DBT_CLOUD_RUN_ID", "GITHUB_RUN_ID"),
}
# PostgreSQL would also take "now", and would guess at 01/02/2024.
is_iso_time = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d").match
is_heading = re.compile(r"(Database|Compilation|Runtime) Error|.* failed, error:$").match


class Ignored(Exception):
    """A sound file that holds nothing to import. The text is what the summary calls such files."""


@dataclass(frozen=True)
class Project:
    """The dbt project that the importer runs in."""

    name: str
    packages: frozenset[str]

    def name_for(self, node_ids: Iterable[str]) -> str:
        """The project of these nodes, as well as can be told without a manifest."""
        packages = Counter(node_id.split(".", 2)[1] for node_id in node_ids)
        others = sorted(packages.keys() - self.packages - {"elementary"})
        return self.name if self.name in packages or not others else max(others, key=packages.__getitem__)


@dataclass(frozen=True, order=True)
class Manifest:
    generated_at: datetime
    invocation_id: str
    project_name: str


def read(artifact: Any, project: Project) -> Json | Manifest | None:
    """An invocation for ops__record, or what identifies a manifest. None if dbt did not write this."""
    metadata = artifact.get("metadata") if isinstance(artifact, dict) else None
    schema = SCHEMA.search(str(metadata.get("dbt_schema_version"))) if isinstance(metadata, dict) else None
    if not schema:
        return None
    kind, version = schema[1], int(schema[2])
    if kind not in VERSIONS:
        raise Ignored("other files")
    if version not in (known := VERSIONS[kind]):
        accepted = f"v{known[0]} to v{known[-1]}" if len(known) > 1 else f"v{known[0]}"
        raise Refused(f"has schema version {kind} v{version}, and the importer reads {accepted}")
    try:
        return _manifest(artifact, project) if kind == "manifest" else _invocation(artifact, kind, project)
    except KeyError as error:
        raise Refused(f"lacks the field {error}") from None
    except (AttributeError, IndexError, OverflowError, TypeError) as error:
        raise Refused(f"does not have the shape of {kind} v{version}: {error}") from None


def with_attached_nodes(manifest: Json) -> Json:
    """Before dbt 1.5 a test's model is known only by its YAML entry, and is not always its first parent."""
    for node in manifest["nodes"].values():
        if "attached_node" not in node and str(node.get("file_key_name")).startswith(("models.", "seeds.")):
            name = node["file_key_name"].partition(".")[2]
            parents = (node.get("depends_on") or {}).get("nodes") or []
            node["attached_node"] = next((p for p in parents if p.split(".", 2)[-1] == name), None)
    return manifest


def _manifest(manifest: Json, project: Project) -> Manifest:
    metadata = manifest["metadata"]
    if not all(isinstance(node["resource_type"], str) for node in manifest["nodes"].values()):
        raise Refused("has a node with no resource_type")
    node_ids = [*manifest["nodes"].keys(), *(manifest.get("sources") or {}).keys()]
    name = metadata.get("project_name")
    if not name:  # Before dbt 1.6 there is only its hash.
        packages = {node_id.split(".", 2)[1] for node_id in node_ids}
        hashes = {hashlib.md5(p.encode(), usedforsecurity=False).hexdigest(): p for p in packages}
        name = hashes.get(metadata.get("project_id")) or project.name_for(node_ids)
    generated_at = _moment(metadata, "generated_at")
    if not generated_at:
        raise Refused("has no generated_at, so its age is not known")
    return Manifest(generated_at, str(metadata.get("invocation_id") or ""), str(name))


def _invocation(artifact: Json, kind: str, project: Project) -> Json:
    metadata, args, results = artifact["metadata"], artifact.get("args") or {}, artifact["results"]
    if not isinstance(results, list):
        raise Refused("has results that are not a list")
    if kind == "run-results" and not _is_build(args.get("which"), results):
        raise Ignored("results of commands that build nothing")
    # The hook hears of other hooks only when they fail.
    rows = [
        row
        for row in map(_row, results)
        if row["status"] == "error" or not row["node_id"].startswith("operation.")
    ]
    if not rows:
        raise Ignored("results of commands that build nothing")
    if metadata["invocation_id"] in (None, ""):
        raise Refused("has no invocation_id, so a second import would count it twice")

    completed_at = _moment(metadata, "generated_at") or max(
        filter(None, (_moment(row, "completed_at") for row in rows)), default=None
    )
    if not completed_at:
        raise Refused("has no generated_at and no timing, so it has no place in the history")
    elapsed = timedelta(seconds=max(_number(artifact, "elapsed_time") or 0, 0))
    started_at = _moment(metadata, "invocation_started_at") or completed_at - elapsed
    variables = metadata.get("env") or {}
    return {
        "invocation_id": str(metadata["invocation_id"]),
        "project_name": project.name_for(row["node_id"] for row in rows),
        "started_at": started_at.isoformat(),
        "completed_at": completed_at.isoformat(),
        "is_full_refresh": args.get("full_refresh") is True,
        "is_imported": True,
        "results": rows,
        **{
            field: next((str(variables[name]) for name in names if variables.get(name)), None)
            for field, names in JOB_VARIABLES.items()
        },
    }


def _is_build(command: str | None, results: list[Json]) -> bool:
    if command:
        return command in BUILDS
    # Some teams strip `args`. A test that ran has passed or failed, and one that only compiled is a success.
    return not any(r["status"] == "success" and r["unique_id"].startswith("test.") for r in results)


def _row(result: Json) -> Json:
    """As the macro result_rows. Nulls are left out, because the database parses every key."""
    status = result["status"].lower()  # dbt 2.0 writes "Pass" in sources.json.
    row = {"node_id": result["unique_id"], "status": status}
    if (timing := list(result.get("timing") or ())) and timing[-1].get("name") == "execute":
        row["started_at"] = _time(timing[-1], "started_at")
        row["completed_at"] = _time(timing[-1], "completed_at")
    if (seconds := _number(result, "execution_time")) is not None:
        row["execution_seconds"] = seconds
    if (response := result.get("adapter_response")) and (n := _number(response, "rows_affected")) is not None:
        row["rows_affected"] = int(n)
    if (failures := _number(result, "failures")) is not None:
        row["failures"] = int(failures)
    if "max_loaded_at" in result:
        row["max_loaded_at"] = _time(result, "max_loaded_at")
    if status in WITH_ERROR and (message := result.get("message") or result.get("error")):
        row["message"] = _head(str(message))
    return row


def _head(message: str) -> str:
    """dbt's heading and the database's first line. Under any other first line comes SQL, or data."""
    lines = [text for line in message[:2000].split("\n") if (text := line.strip())] or [""]
    head = "\n".join(lines[: 2 if is_heading(lines[0]) else 1])
    return head + ("\n\nCONTEXT:" if "CONTEXT:" in message else "")


def _number(holder: Json, field: str) -> float | None:
    value = holder.get(field)
    if value is None or type(value) is int:
        return value
    if value in ("", {}):
        return None
    try:
        number = float(value)
    except (TypeError, ValueError):
        raise Refused(f"has {value!r:.40} for {field}, which is not a number") from None
    return number if number - number == 0 else None  # JSON has no NaN or infinity, but Python writes them.


def _time(holder: Json, field: str) -> str | None:
    """The text of a time. The year 1 and {} both stand for none."""
    value = holder.get(field)
    if not value:
        return None
    if type(value) is not str or not is_iso_time(value):
        raise Refused(f"has {value!r:.40} for {field}, which is not an ISO 8601 time")
    return value if value > "0100" else None


def _moment(holder: Json, field: str) -> datetime | None:
    if not (text := _time(holder, field)):
        return None
    try:
        moment: datetime = isoparse(text)
    except ValueError:
        raise Refused(f"has {text!r:.40} for {field}, which is not an ISO 8601 time") from None
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
