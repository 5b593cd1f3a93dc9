"""One run of a dbt Cloud job, as invocations."""

import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from warehouse_ops.cloud.api import Api
from warehouse_ops.importing import content
from warehouse_ops.importing.artifacts import Reader, has_failure
from warehouse_ops.importing.fields import Ignored, Json, Refused, moment

SUCCESS, ERROR, CANCELLED = 10, 20, 30
ARTIFACTS_ARRIVE_WITHIN = timedelta(hours=1)
SETUP_STEP = re.compile(r"Clone git|Create profile|Invoke dbt with `dbt deps\b", re.IGNORECASE)
BUILD_STEP = re.compile(r"Invoke dbt with `dbt (build|run|test|seed|snapshot|retry)[ `]")


@dataclass
class Results:
    invocations: list[tuple[str, Json]] = field(default_factory=list)
    refused: list[tuple[str, str]] = field(default_factory=list)
    is_failure_explained: bool = False


def is_ci(facts: Json) -> bool:
    """Or any other run that built somewhere else than the environment's own schemas."""
    job, trigger = facts.get("job") or {}, facts.get("trigger") or {}
    triggers = job.get("triggers") or {}
    on_pull_request = triggers.get("github_webhook") or triggers.get("git_provider_webhook")
    kind = job.get("job_type") or ("ci" if on_pull_request else None)
    return "ci" in (kind, trigger.get("cause_category")) or bool(trigger.get("schema_override"))


class Run:
    def __init__(self, api: Api, facts: Json) -> None:
        self._api = api
        self._facts = facts
        self.id: int = facts["id"]
        self.steps = [step for step in facts["run_steps"] if not SETUP_STEP.match(step["name"] or "")]
        self.is_complete = facts.get("status") in (SUCCESS, ERROR, CANCELLED)
        # A timeout cancels a run too. Its first steps must not pass for a success.
        was_cut_off = facts.get("status") == CANCELLED and bool(facts.get("started_at") and self.steps)
        self.has_failed = facts.get("status") == ERROR or was_cut_off
        self.has_docs = bool(facts.get("has_docs_generated"))

    @property
    def ended_at(self) -> datetime:
        times = (moment(self._facts, key) for key in ("finished_at", "updated_at", "created_at"))
        return next(filter(None, times), datetime.now(UTC))

    @property
    def may_get_artifacts(self) -> bool:
        is_recent = datetime.now(UTC) - self.ended_at < ARTIFACTS_ARRIVE_WITHIN
        return is_recent and self._facts.get("artifacts_saved") is False

    @property
    def origin(self) -> Json:
        """The IDs are those that the hook reads from dbt Cloud's variables."""
        given = {
            "job_id": self._facts.get("job_definition_id"),
            "job_run_id": self.id,
            "job_name": (self._facts.get("job") or {}).get("name"),
            "revision": self._facts.get("git_sha"),
        }
        return {key: str(value) for key, value in given.items() if value}

    def last_artifact(self, name: str) -> Any:
        """From the last step that has it."""
        for step in reversed(self.steps):
            if (body := self._api.artifact(self.id, name, step["index"])) is not None:
                return content.parse(body)
        return None

    def results(self, reader: Reader) -> Results:
        reader = replace(reader, job=self.origin)
        found = Results()
        seen = set()  # A step that writes no file of its own can still show the one before's.
        for step in self.steps:
            is_build = BUILD_STEP.match(step["name"] or "")
            for file in ("run_results.json",) if is_build else ("run_results.json", "sources.json"):
                name = f"run {self.id}, step {step['index']}, {file}"
                try:
                    body = self._api.artifact(self.id, file, step["index"])
                    invocation = None if body is None else reader.read(content.parse(body))
                    if body is not None and not isinstance(invocation, dict):
                        raise Refused("is not the artifact that its name says")
                except Ignored:
                    continue
                except Refused as reason:
                    found.refused.append((name, str(reason)))
                    continue
                if isinstance(invocation, dict) and (key := (file, invocation["invocation_id"])) not in seen:
                    seen.add(key)
                    found.invocations.append((name, invocation))
                    # A job goes on after a failed freshness check, which then is not why the run failed.
                    found.is_failure_explained = has_failure(invocation) and (
                        file != "sources.json" or step is self._last_step_run
                    )
        return found

    def as_failure(self, project_name: str, results: Results) -> Json:
        """For a run that failed where dbt wrote no result, such as in cloning or parsing."""
        # After any results, or they would pass for its retry.
        started_at = None if results.invocations else moment(self._facts, "started_at")
        return self.origin | {
            "invocation_id": f"dbt-cloud-{self._facts.get('account_id')}-{self.id}",
            "project_name": project_name,
            "started_at": (started_at or self.ended_at).isoformat(),
            "completed_at": self.ended_at.isoformat(),
            "var_names": [],
            "results": [{"node_id": f"operation.{project_name}.dbt", "status": "error"}],
        }

    @property
    def _last_step_run(self) -> Json | None:
        return next((step for step in reversed(self.steps) if step["status"] in (SUCCESS, ERROR)), None)
