"""Nothing looks healthy when it is not: the status of the pipeline, each job, each node and each exposure."""

import json
from datetime import datetime, timedelta

import psycopg
import pytest

from integration_tests.tests.chain import (
    A_FAILS,
    BUILT,
    CHAIN,
    FIN,
    HEALTH,
    HOOK,
    KINDS,
    NOT_NULL,
    OTHER,
    RELATED,
    SOURCE,
    A,
    B,
    V,
    all_are,
    declare,
    not_ok,
    the_alert,
)
from integration_tests.tests.history import Node, Result, ago, database_error

pytest_plugins = ["integration_tests.tests.histories"]


def test_what_was_never_recorded_is_unknown(builtin_history):
    builtin_history.catalog(*CHAIN)

    assert not_ok(builtin_history) == all_are("unknown", "pipeline people a not_null_a_email b v board other")


def test_a_failure_reaches_what_it_feeds_and_its_job_and_nothing_else(chain):
    assert not_ok(chain) == {}

    chain.invoke(ago(hours=1), A_FAILS, job_id="nightly")

    assert not_ok(chain) == all_are("error", "pipeline nightly a not_null_a_email b v board")
    assert chain.read(HEALTH) == [("error", 1, 0, 0)]
    assert chain.read("select owner, reason, reason_issue_id from ops_exposures") == [
        ("finance", "a failed to build", the_alert(chain))
    ]


def test_a_failure_counts_against_every_job_whose_last_run_had_it(chain):
    chain.invoke(ago(hours=2), {OTHER: "error"}, job_id="nightly")
    chain.invoke(ago(hours=1), {OTHER: "error"}, job_id="hourly")

    assert not_ok(chain) == all_are("error", "pipeline nightly hourly other")


def test_an_exposure_is_as_old_as_the_oldest_build_under_it(chain):
    chain.invoke(start := ago(hours=5), BUILT, job_id="nightly")
    chain.invoke(ago(hours=1), {B: "success", V: "success"}, job_id="nightly")

    assert chain.column("select oldest_upstream_built_at from ops_exposures") == [
        start + timedelta(seconds=1)
    ]


def test_a_command_that_has_not_reported_is_running(chain):
    id = chain.start(start := ago(minutes=1), [B], job_id="nightly")
    assert not_ok(chain) == all_are("running", "pipeline nightly b v board")

    chain.invoke(start, {B: "success"}, id=id, job_id="nightly")
    assert not_ok(chain) == {}


def test_a_skipped_model_is_one_alert_with_what_lies_below_it_until_each_is_built(chain):
    chain.invoke(ago(hours=4), A_FAILS, job_id="nightly")
    chain.invoke(ago(hours=3), {A: "success"})
    assert chain.read("select alert_kind, subject, skipped_nodes, affected_exposures from ops_alerts") == [
        ("model_not_rebuilt", B, 1, "board")
    ]
    assert not_ok(chain) == all_are("error", "pipeline nightly b v board")

    chain.invoke(ago(hours=2), {B: "success"})
    assert chain.read(KINDS) == [("model_not_rebuilt", V)]

    chain.invoke(ago(hours=1), {V: "success"})
    assert not_ok(chain) == {}


def test_a_task_that_the_orchestrator_never_started_was_not_rebuilt(chain):
    chain.invoke(ago(hours=4), {A: "error"}, job_id="nightly", job_run_id="tonight")
    chain.invoke(ago(hours=3), {A: "success"})

    assert chain.read(KINDS) == [("model_not_rebuilt", B)]


def test_a_model_that_its_job_left_out_last_time_was_not_held_back(chain):
    chain.invoke(ago(hours=20), {A: "success"}, job_id="nightly", job_run_id="only a")
    chain.invoke(ago(hours=4), {A: "error"}, job_id="nightly", job_run_id="only a again")
    chain.invoke(ago(hours=3), {A: "success"})

    assert chain.read(KINDS) == []


def test_what_fail_fast_skipped_is_not_ok_though_it_is_not_below_the_failure(chain):
    chain.invoke(ago(hours=1), {OTHER: "error", B: "skipped"}, job_id="nightly")

    assert chain.read(KINDS) == [("model_failed", OTHER)]
    assert not_ok(chain) == all_are("error", "pipeline nightly other b v board")
    assert chain.column("select affected_exposures from ops_alerts") == ["board"]
    assert chain.column("select issue_id from ops_exposure_alerts") == [the_alert(chain)]


def test_only_the_job_that_ran_a_node_can_show_that_it_is_gone(chain):
    chain.catalog(*CHAIN, Node(FIN), at=ago(hours=5), job_id="finance")
    chain.invoke(ago(hours=5), {FIN: "error"}, job_id="finance")

    chain.catalog(*CHAIN, at=ago(hours=4), job_id="nightly")
    chain.catalog(*CHAIN, at=ago(hours=3))  # A hotfix, by hand, from an older branch.
    assert chain.read(KINDS) == [("model_failed", FIN)]

    chain.catalog(*CHAIN, at=ago(hours=2), job_id="finance")
    assert chain.read("select state, close_reason from ops_issues") == [("archived", "removed")]


def test_any_job_can_show_that_the_node_of_a_retired_job_is_gone(chain):
    chain.catalog(*CHAIN, Node(FIN), at=ago(days=40), job_id="finance")
    chain.invoke(ago(days=40), {FIN: "error"}, job_id="finance")

    chain.catalog(*CHAIN, at=ago(hours=4), job_id="nightly")

    assert chain.read("select state, close_reason from ops_issues") == [("archived", "removed")]


def test_a_failed_hook_stands_until_its_own_job_passes(chain):
    for hours in (5, 3):
        chain.invoke(ago(hours=hours), {HOOK: "error"} | dict.fromkeys(BUILT, "skipped"), job_id="nightly")
    chain.invoke(ago(hours=4), {A: "success"})
    chain.invoke(ago(hours=2), {OTHER: "success"}, job_id="hourly")
    assert chain.read(KINDS) == [("hook_failed", HOOK)]
    assert not_ok(chain) == all_are("error", "pipeline nightly a not_null_a_email b v board")

    chain.invoke(ago(hours=1), BUILT, job_id="nightly")
    assert not_ok(chain) == {}


def test_a_failed_hook_ends_in_a_job_that_only_checks_freshness(builtin_history):
    for hours in range(6, 0, -1):
        results = {HOOK: "error", SOURCE: "pass"} if hours == 5 else {SOURCE: "pass"}
        builtin_history.invoke(ago(hours=hours), results, job_id="checks")

    assert builtin_history.read(KINDS) == []


def test_a_failed_hook_that_is_over_does_not_return_when_the_run_that_ended_it_is_pruned(chain):
    chain.invoke(ago(days=9), {HOOK: "error", A: "skipped"}, job_id="weekly")
    chain.invoke(ago(days=7), {A: "success"}, job_id="weekly")
    chain.operate("prune", days=2)

    chain.start(ago(minutes=1), [A], job_id="weekly")

    assert chain.read(KINDS) == []


def lose(history, at, job_id):
    """What a hook leaves when it can write to no table."""
    report = {"project_name": "shop", "job_id": job_id, "started_at": str(at)}
    history.execute("select ops__mark_lost(%s)", [json.dumps(report)])


def test_a_lost_command_is_an_alert_until_all_of_its_job_has_run_again(chain):
    lose(chain, ago(hours=9), "nightly")
    chain.invoke(ago(hours=8), {A: "success", NOT_NULL: "pass"}, job_id="nightly")
    chain.invoke(ago(hours=7), {B: "success"}, job_id="nightly", is_empty=True)
    chain.invoke(ago(hours=6), {V: "success"})
    assert ("history_behind", "history/command") in chain.read(KINDS)

    chain.invoke(ago(hours=1), {B: "success"})
    assert chain.read(KINDS) == []


@pytest.mark.parametrize("jobs", [["nightly", "hourly"], [None]])
def test_a_lost_command_of_no_one_job_may_have_run_any_node(chain, jobs):
    for job in jobs:
        lose(chain, ago(hours=9), job)
    chain.invoke(ago(hours=8), BUILT, job_id="nightly")
    assert chain.read(KINDS) == [("history_behind", "history/command")]

    chain.invoke(ago(hours=7), {OTHER: "success"}, job_id="hourly")
    chain.operate("prune", days=0.1)
    assert chain.read(KINDS) == []


def test_importing_the_last_of_two_lost_commands_leaves_the_alert(chain):
    lose(chain, ago(hours=9), "nightly")
    lose(chain, last := ago(hours=8), "nightly")
    chain.invoke(last, {V: "success"}, job_id="nightly")

    assert chain.read(KINDS) == [("history_behind", "history/command")]


def test_an_empty_build_does_not_make_up_for_one_that_was_killed(chain):
    chain.start(ago(hours=5), BUILT, job_id="nightly")
    chain.invoke(ago(hours=2), BUILT, job_id="nightly", is_empty=True)
    assert ("run_unfinished", "shop/nightly") in chain.read(KINDS)

    chain.invoke(ago(hours=1), BUILT, job_id="nightly")
    assert chain.read(KINDS) == []


def test_a_killed_run_ends_when_other_selections_have_covered_it_and_stays_a_run(chain):
    chain.start(ago(hours=5), [A, B], job_id="nightly", job_run_id="1")
    chain.invoke(ago(hours=2), {A: "success", OTHER: "success"}, job_id="nightly", job_run_id="2")
    assert chain.read(KINDS) == [("run_unfinished", "shop/nightly")]

    chain.invoke(ago(hours=1), {B: "success", V: "success"}, job_id="nightly", job_run_id="3")
    assert chain.read(KINDS) == []
    assert chain.read("select outcome, completed_at from ops_transform_runs where job_run_id = '1'") == [
        ("unknown", None)
    ]


def test_what_an_empty_build_replaced_is_not_ok_until_it_is_built_in_full(chain):
    chain.invoke(ago(hours=3), BUILT | {OTHER: "success"}, job_id="nightly", is_empty=True)
    assert chain.read("select alert_kind, subject, summary from ops_alerts") == [
        (
            "model_not_rebuilt",
            A,
            "It ran on input that --empty or --sample cut short, and needs a full build.",
        )
    ]
    assert not_ok(chain) == all_are("error", "pipeline nightly a b v board")

    chain.invoke(ago(hours=2), {A: "success", B: "success"}, job_id="nightly")
    assert chain.read(KINDS) == [("model_not_rebuilt", V)]

    chain.invoke(ago(hours=1), BUILT, job_id="nightly")
    assert not_ok(chain) == {}


@pytest.mark.parametrize(
    ("materialization", "full_refresh", "is_emptied"),
    [
        ("table", False, True),
        ("incremental", False, False),
        ("incremental", True, True),
    ],
)
def test_what_an_empty_build_empties(builtin_history, materialization, full_refresh, is_emptied):
    history = builtin_history
    history.tables(*CHAIN)
    history.catalog(Node(SOURCE), Node(A, [SOURCE], materialization=materialization))
    history.invoke(ago(minutes=4), {A: Result(rows=8)})
    history.invoke(ago(minutes=3), {A: Result(rows=8)}, is_empty=True, full_refresh=full_refresh)
    assert history.read(KINDS) == [("model_not_rebuilt", A)] * is_emptied

    history.invoke(ago(minutes=2), {A: Result(rows=3)})
    assert len(history.read(KINDS)) == (is_emptied and materialization == "incremental")

    history.invoke(ago(minutes=1), {A: Result(rows=8)})
    assert history.read(KINDS) == []


@pytest.mark.parametrize("hard_deletes", ["ignore", "invalidate", "new_record", None])
def test_an_empty_build_harms_only_a_snapshot_that_may_track_deletes(chain, hard_deletes):
    snapshot = Node("snapshot.shop.past", [SOURCE], materialization="snapshot", hard_deletes=hard_deletes)
    chain.tables(snapshot)
    chain.catalog(*CHAIN, snapshot)
    chain.invoke(ago(minutes=4), {snapshot.id: "success"})
    chain.invoke(ago(minutes=3), {snapshot.id: "success"}, is_empty=True)

    assert chain.read(KINDS) == [("model_not_rebuilt", snapshot.id)] * (hard_deletes != "ignore")


def test_an_empty_pass_does_not_make_a_failed_run_a_good_one(chain):
    chain.invoke(ago(minutes=4), {NOT_NULL: "fail"}, job_id="nightly", job_run_id="tonight")
    chain.invoke(ago(minutes=3), {NOT_NULL: "pass"}, job_id="nightly", job_run_id="tonight", is_empty=True)

    assert chain.read("select outcome, failed_tests from ops_transform_runs where is_latest_run") == [
        ("failed", 1)
    ]


def test_a_test_of_an_emptied_table_closes_nothing_and_what_is_built_on_it_is_empty_too(chain):
    chain.invoke(ago(minutes=5), {NOT_NULL: "fail"})
    chain.invoke(ago(minutes=4), {A: "success"}, is_empty=True)
    chain.invoke(ago(minutes=3), {NOT_NULL: "pass", B: "success", V: "success"})
    chain.invoke(ago(minutes=2), {A: "success"})
    assert chain.read(KINDS) == [("model_not_rebuilt", B), ("test_failed", NOT_NULL)]

    chain.invoke(ago(minutes=1), {NOT_NULL: "pass", B: "success"})
    assert chain.read(KINDS) == []


def test_elementary_alone_shows_that_a_build_was_empty(elementary_history):
    history, cut = elementary_history, "select * from (select * from x where false limit 0) _dbt_limit_subq_x"
    history.tables(*CHAIN)
    history.catalog(*CHAIN)
    history.invoke(ago(hours=2), BUILT | {NOT_NULL: "fail"})
    history.invoke(ago(hours=1), {NOT_NULL: Result("pass", code=cut), B: Result(code=cut)})

    assert history.read(KINDS) == [("model_not_rebuilt", B), ("test_failed", NOT_NULL)]


def test_empty_builds_are_no_baseline(builtin_history):
    for hours in range(12, 0, -1):
        result = Result(seconds=60, rows=1000) if hours in (1, 12) else Result(seconds=1, rows=0)
        builtin_history.invoke(ago(hours=hours), {A: result}, is_empty=hours not in (1, 12))

    assert builtin_history.read(KINDS) == []


def test_a_constant_job_run_id_hides_no_failure_and_no_dead_job(history):
    statuses = ["success"] * 10 + ["error"] + ["success"] * 11
    for hour, status in enumerate(statuses):
        history.invoke(ago(hours=30 - hour), {A: status}, job_id="hourly", job_run_id="constant")

    assert history.column("select count(*) from ops_transform_runs where outcome = 'failed'") == [1]
    assert history.column("select max(duration_seconds) <= 3601 from ops_transform_runs") == [True]
    assert history.column("select node_id from ops_issues where state = 'archived'") == [A]
    assert history.read(KINDS) == [("job_overdue", "shop/hourly")]


def test_a_failure_in_the_first_run_of_a_constant_job_run_id_is_a_failed_run(history):
    for hours, status in [(3, "error"), (2, "success"), (1, "success")]:
        history.invoke(ago(hours=hours), {A: status}, job_id="hourly", job_run_id="constant")

    assert history.column("select outcome from ops_transform_runs order by started_at") == [
        "failed",
        "ok",
        "ok",
    ]
    assert history.read("select close_reason, is_flaky from ops_issues") == [("passed", False)]


def test_a_rerun_the_next_day_is_another_run(history):
    history.invoke(ago(hours=21), {A: "error"}, job_run_id="4711")
    history.invoke(ago(hours=1), {A: "success"}, job_run_id="4711")

    assert history.read("select outcome, duration_seconds from ops_transform_runs order by started_at") == [
        ("failed", 1),
        ("ok", 1),
    ]
    assert history.column("select close_reason from ops_issues") == ["passed"]


def test_a_dead_job_stays_overdue_when_its_runs_are_pruned(builtin_history):
    history = builtin_history
    for days in range(12, 5, -1):
        history.invoke(ago(days=days), {A: "success"}, job_id="nightly")
    alert = the_alert(history)

    history.operate("prune", days=2)
    history.invoke(ago(hours=1), {OTHER: "success"}, job_id="hourly")

    assert history.column("select count(*) from ops_transform_runs where job_id = 'nightly'") == [1]
    assert history.read("select issue_id, alert_kind from ops_alerts") == [(alert, "job_overdue")]


def test_a_pruned_job_that_runs_once_more_and_dies_is_overdue_again(builtin_history):
    history = builtin_history
    for days in range(14, 7, -1):
        history.invoke(ago(days=days), {A: "success"}, job_id="nightly")
    history.operate("prune", days=5)

    history.invoke(ago(days=4), {A: "success"}, job_id="nightly")

    assert history.read(KINDS) == [("job_overdue", "shop/nightly")]


def test_a_slowdown_stays_until_someone_accepts_the_new_speed(builtin_history):
    history = builtin_history

    def nights(seconds, days_ago):
        for days in days_ago:
            history.invoke(ago(days=days, hours=1), {A: Result(seconds=seconds)})
        return history.column("select issue_id from ops_alerts where alert_kind = 'model_slower'")

    nights(10, range(20, 16, -1))
    [alert] = nights(60, [16])
    assert nights(60, range(15, 3, -1)) == [alert]
    history.operate("prune", days=6)
    assert nights(60, [3]) == [alert]

    history.annotate(alert, verdict="accepted")
    assert nights(60, [2, 1]) == []
    assert history.column("select close_reason from ops_issues where issue_id = %s", [alert]) == ["accepted"]
    assert nights(200, [0]) not in ([], [alert])


def test_a_skip_counts_for_what_dbt_skipped_it_for(chain):
    related = Node(RELATED, [OTHER, SOURCE], test_type="relationships")
    chain.catalog(*CHAIN, related, Node("exposure.shop.audit", [OTHER]))
    chain.invoke(ago(hours=1), A_FAILS | {OTHER: "success", RELATED: "fail"}, job_id="nightly")

    assert chain.read("select subject, skipped_nodes, affected_exposures from ops_alerts order by 1") == [
        (A, 3, "board"),
        (RELATED, 0, "audit"),
    ]
    assert chain.column("select distinct cause_id from ops_skips") == [A]


def test_a_test_that_a_retry_fixed_is_flaky(chain):
    for minutes, status in [(20, "fail"), (10, "pass")]:
        chain.invoke(ago(minutes=minutes), {NOT_NULL: status}, job_id="nightly", job_run_id="tonight")

    assert chain.read("select node_id, status from ops_resources where is_flaky") == [(NOT_NULL, "ok")]


def test_a_failed_load_dates_from_the_failure(builtin_history):
    history = builtin_history
    history.execute(
        """create schema raw;
        create table raw.journal (account_id text, window_start date, window_end date, loaded_at timestamptz,
            status text)"""
    )
    loaded, failed = ago(hours=20), ago(hours=2)
    history.execute(
        "insert into raw.journal values ('x', null, null, %s, 'loaded'), ('x', null, null, %s, 'failed')",
        [loaded, failed],
    )
    history.register_journals(
        {"place": ["raw", "journal"], "platform": "ads", "columns": {}, "late_after_hours": 36}
    )

    assert history.read("select alert_kind, since from ops_alerts") == [("load_failed", failed)]


def test_an_alert_has_a_title_and_an_owner_and_can_be_assigned(chain):
    chain.invoke(ago(hours=1), {NOT_NULL: Result("fail", failures=12)}, job_id="nightly")
    chain.annotate(the_alert(chain), assignee="on-call")

    assert chain.read("select title, owner, assignee from ops_alerts") == [
        ("a.email: 12 rows are null", "platform", "on-call")
    ]


def test_an_alert_that_no_writer_has_seen_has_the_id_that_it_keeps(chain):
    chain.execute("drop table marts.v")
    alert = the_alert(chain)

    chain.annotate(alert, assignee="on-call")
    chain.invoke(ago(hours=1), {OTHER: "success"}, job_id="hourly")
    assert chain.read("select issue_id, title, assignee from ops_alerts") == [
        (alert, "v is missing", "on-call")
    ]

    chain.tables(*CHAIN)
    assert chain.read("select issue_id, state from ops_issues") == [(alert, "archived")]


def test_a_snoozed_error_is_a_warning_until_its_time(chain):
    chain.invoke(ago(hours=1), {B: "error", V: "skipped"}, job_id="nightly")
    chain.annotate(alert := the_alert(chain), snoozed_until=ago(hours=-1))
    assert chain.read(KINDS) == []
    assert chain.read(HEALTH) == [("warn", 0, 0, 1)]
    assert not_ok(chain) == all_are("warn", "pipeline nightly b v board")

    chain.execute("update ops__notes set snoozed_until = snoozed_until - interval '1 hour'")
    assert the_alert(chain) == alert
    assert chain.read(HEALTH) == [("error", 1, 0, 0)]


def test_a_snoozed_warning_does_not_count_until_it_gets_worse(chain):
    chain.invoke(ago(hours=2), {NOT_NULL: "warn"}, job_id="nightly")
    assert not_ok(chain) == all_are("warn", "pipeline nightly a not_null_a_email b v board")

    chain.annotate(alert := the_alert(chain), snoozed_until=ago(days=-7))
    assert not_ok(chain) == {}

    chain.invoke(ago(hours=1), {NOT_NULL: "fail"}, job_id="nightly")
    assert chain.read("select issue_id, severity from ops_alerts") == [(alert, "error")]


def test_a_list_is_annotated_all_or_nothing(chain):
    chain.invoke(ago(hours=1), {A: "error", OTHER: "error"})
    alerts = chain.column("select issue_id from ops_alerts")

    with pytest.raises(psycopg.Error, match="issue-mistyped"):
        chain.annotate([*alerts, "issue-mistyped"], assignee="on-call")
    with pytest.raises(psycopg.Error, match="a time in the future"):
        chain.annotate(alerts, assignee="on-call", snoozed_until=ago(hours=1))
    assert chain.column("select assignee from ops_alerts") == [None, None]

    chain.annotate(alerts, assignee="on-call")
    assert chain.column("select assignee from ops_alerts") == ["on-call", "on-call"]


def test_a_job_that_stops_reporting_misses_its_deadline(chain):
    # Its last success, 30 hours ago, met the deadline of 26 hours ago.
    missed = ago(hours=2).replace(second=0)
    declare(chain, f"{missed.minute} {missed.hour} * * *", owner="platform")
    assert chain.read("select alert_kind, since, owner from ops_alerts") == [
        ("deadline_missed", missed, "platform")
    ]
    assert not_ok(chain) == all_are("error", "pipeline nightly a b v board")

    chain.invoke(ago(minutes=50), BUILT, job_id="nightly", is_empty=True)
    chain.invoke(ago(minutes=40), BUILT)
    assert chain.read(KINDS) == [("deadline_missed", "shop/nightly")]

    chain.invoke(ago(minutes=10), BUILT, job_id="nightly")
    assert chain.read("select status, next_due_at, on_time_rate from ops_jobs where job_id = 'nightly'") == [
        ("ok", missed + timedelta(days=1), 0.5)
    ]


@pytest.mark.parametrize(
    ("due", "succeeded", "missed"),
    [
        pytest.param("0 6 * * *", "2025-03-29T04:00Z", "2025-03-30T04:00Z", id="a day of 23 hours"),
        pytest.param("0 6 * * *", "2025-10-25T03:00Z", "2025-10-26T05:00Z", id="a day of 25 hours"),
        pytest.param("30 2 * * *", "2025-03-29T01:00Z", "2025-03-30T01:30Z", id="a time that is left out"),
        pytest.param("30 2 * * *", "2025-10-26T00:00Z", "2025-10-27T01:30Z", id="a time that comes twice"),
        pytest.param("0 6 * * mon-fri", "2025-03-28T04:00Z", "2025-03-31T04:00Z", id="over the weekend"),
    ],
)
def test_a_deadline_follows_the_clock_of_its_time_zone(builtin_history, due, succeeded, missed):
    declare(builtin_history, due, timezone="Europe/Amsterdam")
    builtin_history.invoke(datetime.fromisoformat(succeeded), BUILT, job_id="nightly")

    assert builtin_history.read("select alert_kind, since from ops_alerts") == [
        ("deadline_missed", datetime.fromisoformat(missed))
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('column "emial" does not exist', "A column does not exist: emial."),
        ('column "größe" does not exist', "A column does not exist: größe."),
        ('column "müller" does not exist', "A column does not exist."),
        ('column "acme_corp" does not exist', "A column does not exist."),
        ("column people.acme_corp does not exist", "A column does not exist."),
        ('relation "acme_corp" does not exist', "A table or view does not exist."),
        ('relation "marts.b" does not exist', "A table or view does not exist: marts.b."),
        ('column "acme_corp" specified more than once', "A column is selected twice."),
    ],
)
def test_a_name_is_shown_only_if_the_model_or_the_catalog_has_it(builtin_history, line, message):
    builtin_history.catalog(
        Node(A, words=("select", "emial", "größe", "people")), Node(B), Node(V, words=("acme_corp",))
    )
    builtin_history.invoke(ago(hours=1), {A: Result("error", message=database_error(line))})

    assert builtin_history.column("select message from ops_issues") == [message]


# As PostgreSQL 18 words them.
NEW_ERRORS = {
    'no SQL/JSON item found for specified path of column "acme"': "invalid_value",
    "JSON path expression in JSON_VALUE must return single scalar item": "too_many_rows",
    'JSON path expression for column "acme" must return single scalar item': "too_many_rows",
    "could not coerce ON EMPTY expression (NULL) to the RETURNING type": "invalid_value",
    'argument "acme" of jsonpath item method .integer() is invalid for type integer': "invalid_value",
    "jsonpath item method .bigint() can only be applied to a string or numeric value": "invalid_value",
    "NaN or Infinity is not allowed for jsonpath item method .number()": "invalid_value",
    'date format is not recognized: "acme"': "invalid_value",
    "invalid Roman numeral": "invalid_value",
    'update or delete on table "p" violates RESTRICT setting of foreign key constraint "acme" on table "c"': (
        "foreign_key_violation"
    ),
    'conflicting key value violates exclusion constraint "acme"': "unique_violation",
    'empty WITHOUT OVERLAPS value found in column "acme" in relation "t"': "check_violation",
    'column "acme" of relation "c" contains null values': "not_null_violation",
    "terminating connection due to transaction timeout": "statement_timeout",
}


def test_the_errors_of_postgresql_17_and_18_have_a_kind(builtin_history):
    results = {f"{A}{n}": Result("error", message=database_error(line)) for n, line in enumerate(NEW_ERRORS)}
    builtin_history.invoke(ago(hours=1), results)

    errors = builtin_history.read("select error_kind, message from ops_transform_nodes order by started_at")
    assert dict(zip(NEW_ERRORS, (kind for kind, _ in errors), strict=True)) == NEW_ERRORS
    assert "acme" not in str(errors)
