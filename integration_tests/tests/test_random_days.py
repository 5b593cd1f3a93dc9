"""Plays random days against the store. After every step, the views must show what expected.py works out.

RANDOM_DAYS=200 plays that many longer stories, from a new seed.
"""

import os
import uuid
from datetime import timedelta

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from integration_tests.tests.expected import (
    FIN,
    HOOK,
    LONG_AGO,
    MODELS,
    PARENTS,
    TESTS,
    A,
    Command,
    Expected,
    Issue,
    above,
)
from integration_tests.tests.history import Node, ago

pytest_plugins = ["integration_tests.tests.histories"]

STORIES = int(os.environ.get("RANDOM_DAYS", 0))
RUNNABLE = [node for node in PARENTS if node in MODELS + TESTS]
FAILURES = "ops_issues where alert_kind in ('model_failed', 'test_failed', 'test_warned')"
JOBS = ["nightly", "constant", "cron", None]
ROUTES = [
    ["artifacts"],
    ["elementary's results", "elementary's invocation"],
    ["elementary's results", "elementary's invocation", "artifacts"],
]


def test_the_views_agree_with_the_rules_after_every_step(elementary_history):
    run_state_machine_as_test(
        lambda: Days(elementary_history),
        settings=settings(
            max_examples=STORIES or 12,
            stateful_step_count=30 if STORIES else 15,
            derandomize=not STORIES,
            suppress_health_check=list(HealthCheck),
            phases=[Phase.generate],  # Shrinking would replay hundreds of stories.
        ),
    )


def holds_back(failed, node):
    """A test holds back the models below all that it reads."""
    if failed in TESTS:
        return node in MODELS and set(PARENTS[failed]) <= above(node)
    return failed in above(node)


def build(nodes, luck):
    """The statuses that `dbt build` gives."""
    statuses, fails_fast = {}, luck.random() < 0.15
    for node in nodes:
        failed = [other for other, status in statuses.items() if status in ("error", "fail")]
        if any(fails_fast or holds_back(other, node) for other in failed):
            statuses[node] = "skipped"
        else:
            choices = ["success", "success", "error"] if node in MODELS else ["pass", "pass", "warn", "fail"]
            statuses[node] = luck.choice(choices)
    return statuses


def artifacts_of(command):
    return {
        "invocation_id": command.id,
        "project_name": "shop",
        "job_id": command.job,
        "job_run_id": command.job_run_id,
        "is_empty": command.is_empty,
        "started_at": command.at,
        "completed_at": command.ended_at,
        "results": [
            {"node_id": node, "status": command.statuses[node], "started_at": at}
            | {"execution_seconds": int(outcome != "skipped"), "is_cut": False}
            for at, node, outcome, _ in command.outcomes
        ],
    }


# Hypothesis chooses the steps, and a seed for each: its own draws favour days on which nothing happens.
LUCK = st.randoms(use_true_random=True)


class Days(RuleBasedStateMachine):
    def __init__(self, history):
        super().__init__()
        history.reset()
        self.history = history
        self.clock = ago(days=28)  # A job that is silent for 30 days would be retired.
        self.commands, self.late = [], []
        self.dropped, self.removed_at, self.jobs_without_fin = set(), {}, set()
        self.pruned_before = LONG_AGO
        self.ids, self.notes, self.snoozes = {}, {}, {}
        self.nodes = {
            node: Node(node, parents, test_type="generic" if node in TESTS else None)
            for node, parents in PARENTS.items()
        }
        history.tables(*self.nodes.values())
        history.catalog(*self.nodes.values(), at=self.clock)

    @property
    def expected(self):
        return Expected(self.commands, self.dropped, self.removed_at)

    @initialize(luck=LUCK)
    def begin(self, luck):
        # Where only elementary or artifacts tell of a command, nothing tells of its start.
        self.has_hooks = luck.random() < 0.5
        self.runs(luck)

    @rule(luck=LUCK)
    def runs(self, luck):
        for _ in range(luck.randint(1, 3)):
            self.run(luck)

    @rule(luck=LUCK)
    def one_run(self, luck):
        self.run(luck)

    @rule(luck=LUCK)
    def everything_is_fixed(self, luck):
        for job in dict.fromkeys(command.job for command in self.commands):
            self.clock += timedelta(hours=6, minutes=30)
            statuses = {node: "pass" if node in TESTS else "success" for node in self.runnable(job)}
            self.hear(self.command(luck, job, self.clock, statuses, False), "artifacts")

    @precondition(lambda self: self.late)
    @rule(luck=LUCK)
    def late_reports_arrive(self, luck):
        self.catch_up(luck, luck.randint(1, 4))

    @rule(luck=LUCK)
    def a_folder_is_imported_in_one_batch(self, luck):
        on_disk = [
            each for each in self.commands if "artifacts" in each.heard or (each, "artifacts") in self.late
        ]
        folder = luck.sample(on_disk, len(on_disk) * 3 // 4)
        self.history.call("import", {"invocations": [artifacts_of(command) for command in folder]})
        for command in folder:
            self.note(command, "artifacts")

    @rule(luck=LUCK)
    def a_report_comes_twice(self, luck):
        kept = [command for command in self.commands if command.at > self.pruned_before]
        if reports := [(command, report) for command in kept for report in sorted(command.heard - {"start"})]:
            self.hear(*luck.choice(reports))

    @rule(node=st.sampled_from(MODELS))
    def a_table_is_dropped(self, node):
        self.history.execute(f"drop table if exists marts.{node.split('.')[2]}")
        self.dropped.add(node)

    @rule(job=st.sampled_from(JOBS[:3]))
    def a_job_changes_branch(self, job):
        """One branch has the model fin, and one does not. Only the job that last ran it can remove it."""
        self.clock += timedelta(hours=1)
        self.jobs_without_fin ^= {job}
        runners = [each.command.job for each in self.expected.of(FIN) if each.command.is_described]
        if job not in self.jobs_without_fin:
            self.removed_at.clear()
        elif runners[-1:] in ([], [job]):
            self.removed_at.setdefault(FIN, self.clock)
        nodes = [node for node in self.nodes.values() if node.id != FIN or job not in self.jobs_without_fin]
        self.history.catalog(*nodes, at=self.clock, job_id=job)

    @precondition(lambda self: self.ids)
    @rule(luck=LUCK, snoozes=st.booleans())
    def someone_annotates(self, luck, snoozes):
        issues = self.read(
            f"select issue_id, outcome from {FAILURES} and merged_into is null order by node_id, opened_at"
        )
        if issues:
            issue = luck.choice(issues)
            self.notes[issue.issue_id] = note = f"note {luck.getrandbits(32)}"
            self.history.annotate(issue.issue_id, note=note, snoozed_until="2999-01-01" if snoozes else "")
            self.snoozes[issue.issue_id] = snoozes and issue.outcome

    @rule(luck=LUCK)
    def history_is_pruned(self, luck):
        self.catch_up(luck, len(self.late))
        # Runs are hours apart, so a cutoff just after one is in none.
        cutoff = max(self.pruned_before, luck.choice(self.commands).at + timedelta(minutes=50))
        self.history.operate("prune", days=round((ago() - cutoff) / timedelta(days=1), 5))
        self.pruned_before = cutoff

    @precondition(lambda self: self.pruned_before > LONG_AGO)
    @rule(luck=LUCK)
    def some_of_what_was_pruned_is_imported_again(self, luck):
        pruned = [each for each in self.commands if each.at < self.pruned_before and each.is_finished]
        for command in luck.sample(pruned, min(len(pruned), 4)):
            self.hear(command, luck.choice(sorted(command.heard & {"artifacts", "elementary's results"})))

    def catch_up(self, luck, reports):
        for _ in range(min(reports, len(self.late))):
            self.hear(*self.late.pop(luck.randrange(len(self.late))))
            self.issues_with_their_ids_and_notes()

    def runnable(self, job):
        return [node for node in RUNNABLE if node != FIN or (job and job not in self.jobs_without_fin)]

    def run(self, luck):
        """A job's command, and up to two retries of all of it or of what did not pass."""
        self.clock += timedelta(hours=6, minutes=30)
        job, is_empty = luck.choice(JOBS), luck.random() < 0.2
        nodes = [node for node in self.runnable(job) if luck.random() < 0.7] or [A]
        for attempt in range(luck.choice([1, 1, 2, 3])):
            fate = luck.choices(["ends", "hook fails", "killed"], [8, 1, self.has_hooks])[0]
            statuses = build(nodes, luck)
            if fate == "hook fails":
                statuses = {HOOK: "error"} | dict.fromkeys(nodes, "skipped")
            command = self.command(luck, job, self.clock + timedelta(minutes=5 * attempt), statuses, is_empty)
            if fate != "killed":
                is_late = luck.random() < 0.4
                for report in luck.choice(ROUTES):
                    if is_late or luck.random() < 0.15:
                        self.late.append((command, report))
                    else:
                        self.hear(command, report)
            if fate == "ends" and luck.random() < 0.5:
                nodes = [node for node in nodes if statuses[node] not in ("success", "pass")] or nodes

    def command(self, luck, job, at, statuses, is_empty):
        run = self.clock.isoformat()
        job_run_id = {"nightly": run, "constant": "always the same"}.get(job)
        command = Command(
            str(uuid.UUID(int=luck.getrandbits(128) ^ len(self.commands))),
            at,
            job,
            job_run_id,
            run,
            statuses,
            is_empty,
        )
        self.commands.append(command)
        if self.has_hooks:
            self.hear(command, "start")
        if rebuilt := [node for node in self.dropped if statuses.get(node) == "success"]:
            self.history.tables(*(self.nodes[node] for node in rebuilt))
            self.dropped.difference_update(rebuilt)
        return command

    def hear(self, command, report):
        ids = {"job_id": command.job, "job_run_id": command.job_run_id}
        if report == "start":
            self.history.start(command.at, command.nodes, id=command.id, is_empty=command.is_empty, **ids)
        elif report == "artifacts":
            self.history.call("import", {"invocations": [artifacts_of(command)]})
        elif report == "elementary's results":
            self.history.invoke(command.at, command.statuses, id=command.id, loses_invocation=True)
        else:
            times = {"run_started_at": command.at, "run_completed_at": command.ended_at}
            times = {name: f"{time:%Y-%m-%d %H:%M:%S}" for name, time in times.items()}
            self.history.insert(
                "dbt_invocations", invocation_id=command.id, project_name="shop", **ids, **times
            )
        self.note(command, report)

    def note(self, command, report):
        command.heard.add(report)
        for result in command.results:
            if result.outcome != "skipped" and result.at > self.removed_at.get(result.node, result.at):
                del self.removed_at[result.node]

    def read(self, query):
        return self.history.reader.execute(query, prepare=True).fetchall()

    @invariant()
    def the_views_agree(self):
        self.runs_and_final_attempts()
        self.daily_totals_outlive_pruning_and_count_nothing_twice()
        self.issues_with_their_ids_and_notes()
        self.alerts_and_statuses()

    def runs_and_final_attempts(self):
        shown = self.read(
            """select started_at, job_id, invocations, outcome, nodes, failed_models, failed_tests,
            skipped_nodes from ops_transform_runs order by 1"""
        )
        assert [tuple(run) for run in shown if run[0] > self.pruned_before] == sorted(
            run for run in self.expected.runs() if run[0] > self.pruned_before
        )
        finals = self.read(
            "select started_at, node_id, outcome from ops_transform_nodes where is_final_attempt"
        )
        assert sorted(tuple(each) for each in finals if each[0] > self.pruned_before) == sorted(
            each[:3] for each in self.expected.final_attempts() if each.at > self.pruned_before
        )
        assert not self.read(
            """select run_id from ops_transform_nodes as nodes
            inner join ops_transform_runs as runs using (run_id)
            where nodes.job_id is distinct from runs.job_id"""
        )

    def daily_totals_outlive_pruning_and_count_nothing_twice(self):
        shown = self.read("select day, node_id, builds, failures, total_seconds from ops_daily_nodes")
        assert sorted(map(tuple, shown)) == sorted((*day, day[2]) for day in self.expected.days())

    def issues_with_their_ids_and_notes(self):
        rows = self.read(f"select {', '.join(Issue._fields)}, issue_id, merged_into, note from {FAILURES}")
        shown = {row.issue_id: Issue(*row[: len(Issue._fields)]) for row in rows if not row.merged_into}
        assert self.kept(shown.values()) == self.kept(self.expected.issues())

        by_id = {row.issue_id: row for row in rows}
        for issue_id, before in self.ids.items():
            if self.is_kept(before) or issue_id in self.notes:
                now = shown[by_id[issue_id].merged_into or issue_id]
                assert now.node_id == before.node_id
                assert now.opened_at <= before.last_seen_at <= now.last_seen_at
        self.ids = {id: issue for id, issue in (self.ids | shown).items() if id in by_id}
        for issue_id, note in self.notes.items():
            assert issue_id not in by_id or note in by_id[issue_id].note

    def kept(self, issues):
        """Once an issue has expired, nothing can tell that the next one recurs."""
        columns = -1 if self.pruned_before > LONG_AGO else None
        return sorted(issue[:columns] for issue in issues if self.is_kept(issue))

    def is_kept(self, issue):
        return issue.closed_at is None or issue.closed_at > self.pruned_before

    def alerts_and_statuses(self):
        expected = self.expected
        alerts = self.read("select alert_kind, issue_id, node_id, job_id from ops_alerts")
        # Random jobs have no rhythm. Left open, these alerts would make everything an error.
        if overdue := [alert.issue_id for alert in alerts if alert.alert_kind == "job_overdue"]:
            self.history.annotate(overdue, verdict="accepted")

        def shown(column, *kinds):
            return {getattr(alert, column) for alert in alerts if alert.alert_kind in kinds}

        failing = expected.failing()
        snoozed = {
            issue.node_id
            for issue_id, issue in self.ids.items()
            if issue == failing.get(issue.node_id) and self.snoozes.get(issue_id) in ("failed", issue.outcome)
        }
        ignored = {node for node in snoozed if failing[node].outcome == "warn"}
        unfinished = {command.job for command in expected.unfinished()}
        assert shown("node_id", "model_failed", "test_failed", "test_warned") == set(failing) - snoozed
        assert shown("node_id", "model_missing") == expected.missing() - set(failing)
        assert shown("node_id", "model_not_rebuilt") <= expected.may_be_held_back()
        assert shown("job_id", "run_unfinished") == unfinished
        assert shown("job_id", "hook_failed") - {None} == expected.jobs_with_a_failed_hook() - {None}

        untrustworthy = expected.untrustworthy(ignored)
        healthy = {node for (node,) in self.read("select node_id from ops_resources where status = 'ok'")}
        assert not healthy & untrustworthy
        jobs = {job for (job,) in self.read("select job_id from ops_jobs where status = 'ok'")}
        assert not jobs & (unfinished | expected.jobs_that_last_failed(since=self.pruned_before))
        [(status,)] = self.read("select status from ops_pipeline_health")
        if untrustworthy or unfinished or expected.jobs_with_a_failed_hook():
            assert status != "ok"
        elif not expected.may_be_held_back() and not shown("job_id", "hook_failed") and expected.results:
            assert status == "ok"
