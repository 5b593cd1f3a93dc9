"""Brings in an environment's runs, and remembers how far it got."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from itertools import chain

from warehouse_ops.cloud.api import Api, Unavailable
from warehouse_ops.cloud.runs import Results, Run, is_ci
from warehouse_ops.importing import catalogs
from warehouse_ops.importing.artifacts import Manifest, Reader
from warehouse_ops.importing.fields import Ignored, Refused
from warehouse_ops.importing.loader import Loader
from warehouse_ops.importing.spool import Spool
from warehouse_ops.progress import progress
from warehouse_ops.terminal import Failure

RUNS_PER_COMMIT = 24
RUNS_SEARCHED_FOR_DOCS = 5


class Harvest:
    """The cursor is the highest run ID seen, and the lower ones that are still to be fetched."""

    def __init__(self, api: Api, loader: Loader, pool: Executor, name: str, project_name: str | None) -> None:
        self._api, self._loader, self._pool, self._name = api, loader, pool, name
        self._report = loader.report
        cursor = loader.call("cursor", {"name": name}) or {}
        self._after: int = cursor.get("after", 0)
        self._pending = set(cursor.get("pending", []))
        self._project_name: str | None = project_name or cursor.get("project_name")
        self._fetched: dict[int, Run] = {}
        self._lacking_manifest: set[int] = set()

    def run(self, environment_id: int, job_ids: Sequence[int]) -> None:
        # One listing serves all jobs: with one for each, a run could start between them, below the cursor.
        only_job = job_ids[0] if len(job_ids) == 1 else None
        by_job: defaultdict[int | None, list[int]] = defaultdict(list, {None: sorted(self._pending)})
        highest = self._after
        with progress("Listing runs", None) as advance:
            for facts in self._api.runs(environment_id, only_job, self._after):
                highest = facts["id"]
                advance(1)
                if job_ids and facts.get("job_definition_id") not in job_ids:
                    continue
                if is_ci(facts):
                    self._report.count("Ignored", "CI runs")
                else:
                    by_job[facts.get("job_definition_id")].append(facts["id"])
        run_ids = sorted(chain.from_iterable(by_job.values()))
        if not (run_ids or self._after or self._report.counts["Ignored"]):
            raise Failure("dbt Cloud has no run of that environment. Check --environment-id and --job-id.")

        # Each job's, since only the job that ran a node can show that it is gone.
        with closing(Spool()) as spool, progress("Fetching manifests", len(by_job)) as advance:
            for runs_of_job in sorted(by_job.values(), key=lambda ids: ids[-1:]):
                if found := self._newest_manifest(runs_of_job):
                    self._project_name = found[1].header["project_name"]
                    spool.add(*found)
                advance(1)
            self._loader.send(spool)
        with progress("Harvesting runs", len(run_ids)) as advance:
            for start in range(0, len(run_ids), RUNS_PER_COMMIT):
                self._harvest(run_ids[start : start + RUNS_PER_COMMIT], advance)
        self._save_cursor(highest)

    def _newest_manifest(self, run_ids: Sequence[int]) -> tuple[str, Manifest] | None:
        reader = self._loader.reader()
        found: tuple[str, Manifest] | None = None
        column_types = None
        for searched, run_id in enumerate(reversed(run_ids)):
            if found and (column_types or searched >= RUNS_SEARCHED_FOR_DOCS):
                break
            name = f"run {run_id}, manifest.json"
            try:
                if not (run := self._details(run_id)):
                    continue
                self._fetched[run_id] = run
                if not found:
                    manifest = replace(reader, job=run.origin).read(run.last_artifact("manifest.json"))
                    found = (name, manifest) if isinstance(manifest, Manifest) else None
                if found and run.has_docs:
                    name = f"run {run_id}, catalog.json"
                    if isinstance(column_types := run.last_artifact("catalog.json"), dict):
                        found[1].body["column_types"] = catalogs.column_types(column_types)
            except Ignored:
                continue
            except (Refused, Unavailable) as reason:
                self._report.refuse(name, _because(reason))
                if isinstance(reason, Unavailable):
                    self._lacking_manifest.add(run_id)
                break
        return found

    def _harvest(self, run_ids: Sequence[int], advance: Callable[[int], None]) -> None:
        reader = replace(self._loader.reader(), project_name=self._project_name)
        fetches = {run_id: self._pool.submit(self._fetch, run_id, reader) for run_id in run_ids}
        unavailable = 0
        with closing(Spool()) as spool:
            for run_id, fetch in fetches.items():
                self._pending.add(run_id)
                try:
                    if self._keep(*fetch.result(), reader, spool):
                        self._pending.remove(run_id)
                except Ignored as kind:
                    self._report.count("Ignored", str(kind))
                    self._pending.remove(run_id)
                except (Refused, Unavailable) as reason:
                    self._report.refuse(f"run {run_id}", f"{_because(reason)}. It will be tried again")
                    unavailable += run_id > self._after
                advance(1)
            self._loader.send(spool)
        self._save_cursor(max(run_ids))  # After the results: a crash between the two only repeats them.
        if unavailable == RUNS_PER_COMMIT:
            raise Failure("dbt Cloud keeps failing. Run the same command later to carry on.")

    def _details(self, run_id: int) -> Run | None:
        """None while it has not ended."""
        if not (facts := self._api.run(run_id)):
            raise Ignored("deleted runs")
        if is_ci(facts):  # In case the listing left out its job.
            raise Ignored("CI runs")
        return run if (run := Run(self._api, facts)).is_complete else None

    def _fetch(self, run_id: int, reader: Reader) -> tuple[Run | None, Results]:
        run = self._fetched.pop(run_id, None) or self._details(run_id)
        return run, run.results(reader) if run else Results()

    def _keep(self, run: Run | None, results: Results, reader: Reader, spool: Spool) -> bool:
        """Says whether there is no more to come from this run."""
        if not run:
            self._report.count("Ignored", "runs that have not ended")
            return False
        for name, reason in results.refused:
            self._report.refuse(name, reason)
        for name, invocation in results.invocations:
            spool.add(name, invocation)
            self._project_name = self._project_name or invocation["project_name"]
        if run.has_failed and not results.is_failure_explained:
            if not (project_name := self._project_name or reader.only_project):
                raise Refused("failed before dbt named its project: give --project-name")
            spool.add(f"run {run.id}", run.as_failure(project_name, results))
        elif not results.invocations and not results.refused:
            self._report.count("Ignored", "runs with no results")
        return not (run.may_get_artifacts or run.id in self._lacking_manifest)

    def _save_cursor(self, highest: int) -> None:
        self._after = max(self._after, highest)
        value = {"after": self._after, "pending": sorted(self._pending), "project_name": self._project_name}
        cursor = {"name": self._name, "value": value}
        self._loader.call("import", {"invocations": [], "manifests": [], "cursor": cursor})


def _because(reason: Exception) -> str:
    return f"could not be fetched: {reason}" if isinstance(reason, Unavailable) else str(reason)
