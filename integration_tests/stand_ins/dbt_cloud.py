"""The endpoints of dbt Cloud's API v2 that read runs. What its OpenAPI spec does not allow gets 400."""

import json
import re
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from integration_tests.stand_ins.serving import Reply, Request

Json = dict[str, Any]
ACCOUNT, ENVIRONMENT, TOKEN = 11, 22, "dbtc_token_marker"
LOGS = "10:00:01 select log_marker"
SETUP = ("Clone git repository", "Create profile from connection Postgres", "Invoke dbt with `dbt deps`")
LIST_FILTERS = ("environment_id", "project_id", "job_definition_id")
LIST_PARAMETERS = {*LIST_FILTERS, "id__gt", "order_by", "limit", "offset", "include_related"}
RELATED_IN_LIST = {"trigger", "job", "audit", "debug_logs"}
RELATED = RELATED_IN_LIST | {"environment", "repository", "run_steps", "run_retries"}


class DbtCloud:
    def __init__(self) -> None:
        self.runs: dict[int, Json] = {}
        self.artifacts: dict[tuple[int, int, str], bytes] = {}
        self.requests: list[tuple[float, Request]] = []
        self.interfere: Callable[[Request], Reply | None] = lambda _: None

    def add(
        self,
        run_id: int,
        at: datetime,
        steps: Sequence[tuple[str, Mapping[str, Json]]],
        *,
        status: int = 10,
        job_id: int = 5,
        job_type: str = "scheduled",
        **facts: Any,
    ) -> None:
        """Each step is a command, with its artifacts by name. A run that failed did so in its last step."""
        names = [*SETUP, *(f"Invoke dbt with `{command}`" for command, _ in steps)]
        self.runs[run_id] = {
            "id": run_id,
            "account_id": ACCOUNT,
            "environment_id": ENVIRONMENT,
            "project_id": 33,
            "job_definition_id": job_id,
            "status": status,
            "is_complete": status >= 10,
            "artifacts_saved": status >= 10 and any(files for _, files in steps),
            "has_docs_generated": any("catalog.json" in files for _, files in steps),
            "git_sha": f"sha{run_id}",
            "status_message": LOGS,
            "created_at": str(at),
            "started_at": str(at),
            "finished_at": str(at + timedelta(minutes=1)) if status >= 10 else None,
            "job": {"name": f"Job {job_id}", "job_type": job_type},
            "trigger": {"cause_category": "scheduled"},
            "run_steps": [
                {"index": index, "name": name, "status": status if index == len(names) else 10, "logs": LOGS}
                for index, name in enumerate(names, 1)
            ],
        } | facts
        for index, (_, files) in enumerate(steps, len(SETUP) + 1):
            for name, artifact in files.items():
                self.artifacts[run_id, index, name] = json.dumps(artifact).encode()

    def __call__(self, request: Request) -> Reply:
        self.requests.append((time.monotonic(), request))
        if reply := self.interfere(request):
            return reply
        if request.headers.get("Authorization") not in (f"Token {TOKEN}", f"Bearer {TOKEN}"):
            return Reply(401)
        path = re.fullmatch(rf"/api/v2/accounts/{ACCOUNT}/runs/(?:(\d+)/(?:artifacts/(.+))?)?", request.path)
        if not path or (path[1] and int(path[1]) not in self.runs):
            return Reply(404)
        related = set(filter(None, request.query.get("include_related", "").split(",")))
        if not path[1]:
            return self._list(request.query, related)
        run = self.runs[int(path[1])]
        if (
            not request.query.keys() <= {"include_related", *(["step"] if path[2] else [])}
            or related - RELATED
        ):
            return Reply(400)
        if not path[2]:
            return Reply(body=json.dumps({"data": _shown(run, related)}).encode())
        step = int(request.query.get("step", len(run["run_steps"])))
        body = self.artifacts.get((run["id"], step, path[2])) if run["artifacts_saved"] else None
        return Reply(400) if step < 1 else Reply(body=body) if body else Reply(404)

    def _list(self, query: Mapping[str, str], related: set[str]) -> Reply:
        limit, offset, order = (
            int(query.get("limit", 100)),
            int(query.get("offset", 0)),
            query.get("order_by"),
        )
        if query.keys() - LIST_PARAMETERS or related - RELATED_IN_LIST or limit > 100:
            return Reply(400)
        runs = [
            _shown(run, related)
            for run_id, run in sorted(self.runs.items(), reverse=order == "-id")
            if run_id > int(query.get("id__gt", 0))
            and all(run[name] == int(query[name]) for name in LIST_FILTERS if name in query)
        ]
        page = runs[offset : offset + limit]
        extra = {"pagination": {"count": len(page), "total_count": len(runs)}}
        return Reply(body=json.dumps({"data": page, "extra": extra}).encode())


def _shown(run: Json, related: set[str]) -> Json:
    absent = {"job": None, "trigger": None, "run_steps": list[Json]()}
    return run | {name: nothing for name, nothing in absent.items() if name not in related}
