"""What the views must show, worked out anew from the whole history. It knows nothing of the store.

It is told which commands were one run, where the store has to work that out from IDs and times.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

A, B, V, OTHER, FIN = (f"model.shop.{name}" for name in ("a", "b", "v", "other", "fin"))
UNIQUE, RELATED = "test.shop.unique_a.0123456789", "test.shop.relationships_other.0123456789"
BOARD, AUDIT = "exposure.shop.board", "exposure.shop.audit"
HOOK = "operation.shop.shop-on-run-start-0"
# In the order of a build. A test's first parent is what it tests.
PARENTS = {
    A: [],
    UNIQUE: [A],
    B: [A],
    V: [B],
    OTHER: [],
    RELATED: [OTHER, A],
    FIN: [OTHER],
    BOARD: [V],
    AUDIT: [OTHER],
}
MODELS, TESTS = [A, B, V, OTHER, FIN], [UNIQUE, RELATED]
OUTCOMES = {"success": "ok", "pass": "ok", "error": "failed", "fail": "failed"}
BEST_FIRST = ["ok", "skipped", "unknown", "warn", "failed"]
LONG_AGO = datetime.fromisoformat("2000-01-01T00:00Z")


def above(node):
    return {each for parent in PARENTS[node] for each in (parent, *above(parent))}


@dataclass(eq=False)
class Command:
    """One dbt command, and in `heard` the reports of it that have reached the store."""

    id: str
    at: datetime
    job: str | None
    job_run_id: str | None
    run: str
    statuses: dict[str, str]
    is_empty: bool
    heard: set[str] = field(default_factory=set)

    @property
    def ended_at(self):
        return self.at + timedelta(seconds=sum(status != "skipped" for status in self.statuses.values()))

    @property
    def nodes(self):
        return [node for node in self.statuses if node != HOOK]

    @property
    def is_described(self):
        return bool(self.heard - {"elementary's results"})

    @property
    def is_finished(self):
        return bool(self.heard & {"elementary's invocation", "artifacts"})

    @property
    def is_known_empty(self):
        return self.is_empty and bool(self.heard & {"start", "artifacts"})

    @property
    def known_run(self):
        return self.run if self.is_described and self.job_run_id else self.id

    @property
    def results(self):
        return self.outcomes if self.heard & {"elementary's results", "artifacts"} else []

    @cached_property
    def outcomes(self):
        """Each node takes a second. A skip has no time of its own, and counts at the end."""
        ran = [node for node, status in self.statuses.items() if status != "skipped"]
        return [
            Outcome(
                self.at + timedelta(seconds=ran.index(node)) if node in ran else self.ended_at,
                node,
                OUTCOMES.get(status, status),
                self,
            )
            for node, status in self.statuses.items()
        ]


class Outcome(NamedTuple):
    at: datetime
    node: str
    outcome: str
    command: Command

    @property
    def is_pass(self):
        return self.outcome == "ok" and not self.command.is_known_empty


class Issue(NamedTuple):
    node_id: str
    opened_at: datetime
    last_seen_at: datetime
    closed_at: datetime | None
    close_reason: str | None
    occurrences: int
    outcome: str
    is_recurring: bool


class Expected:
    def __init__(self, commands, dropped, removed_at):
        self.commands = [command for command in commands if command.heard]
        self.dropped = dropped
        self.removed_at = removed_at
        self.results = [result for command in self.commands for result in command.results]

    def of(self, node):
        return [result for result in self.results if result.node == node]

    def passed_at(self, node):
        return max((result.at for result in self.of(node) if result.is_pass), default=LONG_AGO)

    def is_tried_again(self, command):
        return any(
            later.at > command.at
            and later.known_run == command.known_run
            and later.nodes == command.nodes
            and (later.results or "start" in later.heard)
            for later in self.commands
        )

    def is_cut_short(self, command):
        return "start" in command.heard and not command.is_finished and not self.is_tried_again(command)

    def by_run(self):
        runs = defaultdict(list)
        for command in self.commands:
            runs[command.known_run].append(command)
        return runs.values()

    def final_attempts(self):
        """A node's last result in each run, and a real failure that only passes under --empty follow."""
        last, last_to_count = {}, {}
        for result in self.results:
            last[key := (result.command.known_run, result.node)] = result
            if result.is_pass or result.outcome != "ok":
                last_to_count[key] = result
        failures = {
            each for each in last_to_count.values() if not (each.is_pass or each.command.is_known_empty)
        }
        finals = failures.union(last.values())
        return [each for each in finals if each.node != HOOK or not self.is_tried_again(each.command)]

    def runs(self):
        """(started_at, job, invocations, outcome, nodes, failed models, failed tests, skipped nodes)"""
        attempts = self.final_attempts()
        for commands in self.by_run():
            finals = [result for result in attempts if result.command in commands]
            outcomes = [result.outcome for result in finals]
            outcomes += ["unknown" for command in commands if self.is_cut_short(command)]
            failed = {result.node for result in finals if result.outcome == "failed"}
            if outcomes:
                first = commands[0]
                yield (
                    first.at,
                    first.job if first.is_described else None,
                    len(commands),
                    max(outcomes, key=BEST_FIRST.index),
                    len(finals),
                    len(failed.intersection(MODELS)),
                    len(failed.intersection(TESTS)),
                    outcomes.count("skipped"),
                )

    def issues(self):
        """An issue is a node's failures and warnings, up to the next pass."""
        for node in MODELS + TESTS:
            failures, has_recovered = [], False
            for result in [*self.of(node), None]:
                if result and result.outcome in ("failed", "warn"):
                    failures.append(result)
                elif failures and (result is None or result.is_pass):
                    first, last = failures[0], failures[-1]
                    if result:
                        is_retry = result.command.known_run == first.command.known_run
                        end = result.at, "retried" if is_retry else "passed"
                    else:
                        end = self.removed_at.get(node), "removed" if node in self.removed_at else None
                    runs = {failure.command.known_run for failure in failures}
                    yield Issue(node, first.at, last.at, *end, len(runs), last.outcome, has_recovered)
                    failures, has_recovered = [], has_recovered or end[1] == "passed"

    def days(self):
        """(day, node, builds, failures). A build takes a second, so the builds are also the seconds."""
        outcomes = defaultdict(list)
        for result in self.results:
            outcomes[result.at.date(), result.node].append(result.outcome)
        return [
            (*key, len(each) - each.count("skipped"), each.count("failed")) for key, each in outcomes.items()
        ]

    def failing(self):
        return {issue.node_id: issue for issue in self.issues() if not issue.closed_at}

    def missing(self):
        return {node for node in self.dropped - set(self.removed_at) if self.passed_at(node) > LONG_AGO}

    def held_back(self):
        """Models that were skipped, and have not been built since."""
        return {
            result.node
            for result in self.results
            if result.outcome == "skipped"
            and not result.command.is_known_empty
            and result.node in set(MODELS) - set(self.removed_at)
            and result.at > self.passed_at(result.node)
        }

    def may_be_held_back(self):
        """An orchestrator reports no skip of the tasks that it never started."""
        return self.held_back() | {
            node
            for result in self.results
            for node in MODELS
            if result.outcome == "failed" and result.at > self.passed_at(node)
            if (PARENTS[result.node][0] if result.node in TESTS else result.node) in above(node)
        }

    def unfinished(self):
        """Commands that never reported, until their job has gone on and their nodes have all run again."""
        return [
            command
            for command in self.commands
            if "start" in command.heard and not command.is_finished and not self.is_made_good(command)
        ]

    def is_made_good(self, command):
        since = [result for result in self.results if result.at > command.at]
        jobs = {result.command.job for result in since if result.command.is_finished}
        nodes = {result.node for result in since if command.is_empty or not result.command.is_known_empty}
        has_gone_on = command.job in jobs if command.job else bool(jobs)
        return has_gone_on and set(command.nodes) <= nodes | set(self.removed_at)

    def jobs_with_a_failed_hook(self):
        """A hook's failure stands until its job has a whole run without one."""
        broken, finals = set(), self.final_attempts()
        for commands in self.by_run():
            nodes = {result.node for result in finals if result.command in commands}
            if HOOK in nodes and commands[0].is_described:
                broken.add(commands[0].job)
            elif nodes and commands[0].is_described and not any(map(self.is_cut_short, commands)):
                broken.discard(commands[0].job)
        return broken

    def jobs_that_last_failed(self, since):
        """Jobs whose last run had a failure that is not over."""
        errors = {node: issue for node, issue in self.failing().items() if issue.outcome == "failed"}
        last_runs = {commands[0].job: commands for commands in self.by_run() if commands[0].is_described}
        return {
            command.job
            for at, node, outcome, command in self.final_attempts()
            if command in last_runs.get(command.job, []) and outcome == "failed"
            if node in errors and at >= max(since, errors[node].opened_at)
        }

    def untrustworthy(self, ignored):
        """Nodes that must not be `ok`. `ignored` are those whose warning is snoozed."""
        failing = set(self.failing()) - ignored
        sources = {PARENTS[node][0] if node in TESTS else node for node in failing}
        sources |= self.missing() | self.held_back()
        sources |= {
            node
            for command in self.unfinished()
            for node in command.nodes
            if node in MODELS and self.passed_at(node) < command.at
        }
        below = {node for node in PARENTS if node not in TESTS and above(node) & sources}
        return (failing | sources | below) - set(self.removed_at)
