"""An alert names the right thing, and lasts, under one ID, for just as long as that thing is wrong."""

from datetime import timedelta

import pytest

from integration_tests.tests.chain import (
    A_FAILS,
    BOARD,
    BUILT,
    CHAIN,
    FIN,
    KINDS,
    NOT_NULL,
    OTHER,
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

NO_TABLE = Result("error", message=database_error('relation "marts.a" does not exist'))
ASSIGNED = "select issue_id, assignee from ops_alerts where alert_kind = %s"


@pytest.mark.parametrize(
    "tasks",
    [[{A: "error", NOT_NULL: "skipped"}], [{A: "success"}, {NOT_NULL: "fail"}]],
    ids=["model", "test"],
)
def test_an_orchestrator_holds_back_what_lies_below_a_failed_task(chain, tasks):
    for minute, task in enumerate(tasks):
        chain.invoke(ago(hours=4, minutes=-minute), task, job_id="nightly", job_run_id="tonight")
    chain.invoke(ago(hours=3), {A: "success", NOT_NULL: "pass"})

    assert chain.read(KINDS) == [("model_not_rebuilt", B)]


def test_a_test_that_fails_after_everything_was_built_held_nothing_back(chain):
    for minute, task in enumerate([{A: "success", B: "success", V: "success"}, {NOT_NULL: "fail"}]):
        chain.invoke(ago(hours=4, minutes=-minute), task, job_id="nightly", job_run_id="tonight")
    chain.invoke(ago(hours=3), {NOT_NULL: "pass"})

    assert chain.read(KINDS) == []


def test_an_older_branch_does_not_cut_a_failed_model_off_from_what_it_feeds(chain):
    main = [*CHAIN[:-1], Node(FIN), Node(OTHER, [FIN]), Node("exposure.shop.audit", [FIN])]
    chain.catalog(*main, at=ago(hours=5), job_id="finance")
    chain.invoke(ago(hours=5), {FIN: "error"}, job_id="finance")

    chain.catalog(*CHAIN, at=ago(hours=4), job_id="hotfix")
    assert not_ok(chain) == all_are("error", "pipeline finance hourly fin other audit")

    chain.catalog(*CHAIN, at=ago(hours=3), job_id="finance")
    assert not_ok(chain) == {}


def test_accepting_the_failure_of_a_node_that_is_no_longer_listed_removes_it(chain):
    chain.catalog(*CHAIN, Node(FIN), at=ago(hours=5), job_id="finance")
    chain.invoke(ago(hours=5), {FIN: "error", OTHER: "error"}, job_id="finance")
    chain.catalog(*CHAIN, at=ago(hours=4), job_id="nightly")

    chain.annotate(chain.column("select issue_id from ops_alerts"), verdict="accepted")

    assert chain.read(KINDS) == [("model_failed", OTHER)]


def test_a_missing_view_stays_an_alert_while_a_command_tries_to_build_it(chain):
    chain.execute("drop table marts.v")
    chain.annotate(alert := the_alert(chain), assignee="on-call")

    chain.start(ago(minutes=1), [V], job_id="nightly")

    assert chain.read(ASSIGNED, ["model_missing"]) == [(alert, "on-call")]


def test_what_was_not_rebuilt_keeps_its_alert_through_another_failure_above_it(chain):
    chain.invoke(ago(hours=4), A_FAILS, job_id="nightly")
    chain.invoke(ago(hours=3), {A: "success"})
    chain.annotate(alert := the_alert(chain), assignee="on-call")

    for hours, results in [(2, A_FAILS), (1, {A: "success"})]:
        chain.invoke(ago(hours=hours), results)
        chain.operate("sync")
        assert chain.read(ASSIGNED, ["model_not_rebuilt"]) == [(alert, "on-call")]


def test_a_missing_table_is_a_consequence_only_while_a_failed_parent_has_none(chain):
    chain.invoke(ago(hours=1), {A: "error", B: NO_TABLE})
    assert chain.read(KINDS) == [("model_failed", A), ("model_failed", B)]

    chain.execute("drop table marts.a")
    assert chain.read(KINDS) == [("model_failed", A)]


def test_a_model_that_has_moved_is_missing_only_when_its_old_table_is_gone_too(chain):
    chain.catalog(*CHAIN[:-1], Node(OTHER, schema="marts", alias="renamed"), job_id="nightly")
    assert chain.read(KINDS) == []

    chain.execute("drop table marts.other")
    assert chain.column("select summary from ops_alerts") == ["marts.other was built, and no longer exists."]


def test_an_ephemeral_model_that_fail_fast_skipped_waits_for_nothing(chain):
    chain.catalog(*CHAIN, Node(FIN, materialization="ephemeral"))
    chain.invoke(ago(hours=3), {OTHER: "error", FIN: "skipped"}, job_id="hourly")

    assert not_ok(chain) == all_are("error", "pipeline hourly other")


def test_a_model_that_another_project_deleted_is_gone_at_its_jobs_next_run(elementary_history):
    history = elementary_history
    history.catalog(Node(A), Node(B))
    history.execute("update their_elementary.dbt_models set generated_at = '2020-01-01 00:00:00'")
    history.execute("update ops__projects set catalog_at = '2020-01-01'")
    history.invoke(ago(hours=2), {B: "error"}, job_id="nightly")

    history.execute("delete from their_elementary.dbt_models where unique_id = %s", [B])
    history.invoke(ago(hours=1), {A: "success"}, job_id="nightly")

    assert history.read("select node_id, close_reason from ops_issues where node_id = %s", [B]) == [
        (B, "removed")
    ]


def test_tests_that_pass_after_a_failed_run_do_not_meet_the_deadline(chain):
    due = ago(hours=2)
    declare(chain, f"{due.minute} {due.hour} * * *")
    chain.invoke(ago(minutes=30), {V: "error"}, job_id="nightly")
    chain.invoke(ago(minutes=20), {NOT_NULL: "pass"}, job_id="nightly")
    assert chain.read(KINDS) == [("deadline_missed", "shop/nightly"), ("model_failed", V)]

    chain.invoke(ago(minutes=10), BUILT, job_id="nightly")
    assert chain.read(KINDS) == []


def test_a_step_that_passes_does_not_meet_the_deadline_for_the_one_that_fails_after_it(builtin_history):
    due = ago(hours=3).replace(second=0)
    declare(builtin_history, f"{due.minute} {due.hour} * * *")
    for days, status in zip(range(3, -1, -1), ["success", "error"] * 2, strict=True):
        start = due - timedelta(days=days, hours=2)
        builtin_history.invoke(start, {OTHER: "success"}, job_id="nightly")
        builtin_history.invoke(start + timedelta(minutes=1), {A: status}, job_id="nightly")

    assert builtin_history.column("select on_time_rate from ops_jobs") == [0.5]
    assert builtin_history.read(KINDS) == [("deadline_missed", "shop/nightly"), ("model_failed", A)]


@pytest.mark.parametrize(
    ("minutes", "then", "rate"),
    [(20, A, 0), (20, OTHER, 1), (60, A, 1)],
    ids=["another step", "the same again", "the next hour's first step"],
)
def test_a_job_whose_next_step_is_still_running_when_it_is_due_is_late(builtin_history, minutes, then, rate):
    due = ago(minutes=5).replace(second=0)
    declare(builtin_history, f"{due.minute} {due.hour} * * *")
    id = builtin_history.start(start := ago(minutes=minutes), [OTHER], job_id="nightly")
    builtin_history.invoke(start, {OTHER: "success"}, id=id, job_id="nightly")
    builtin_history.start(ago(minutes=9), [then], job_id="nightly")

    assert builtin_history.column("select on_time_rate from ops_jobs") == [rate]


@pytest.mark.parametrize("beside", [{}, {OTHER: "error"}], ids=["alone", "beside a failure"])
def test_a_unit_test_that_lost_its_connection_has_failed_only_if_nothing_else_has(history, beside):
    unit, lost = "unit_test.shop.a.adds_up", "Runtime Error\n  An error\n  server closed the connection"
    history.invoke(ago(hours=1), {unit: Result("error", message=lost)} | beside)

    assert history.column("select subject from ops_alerts") == [OTHER if beside else unit]


def test_a_job_is_as_bad_as_what_feeds_it(chain):
    chain.invoke(ago(hours=2), {B: "success", V: "success"}, job_id="marts")
    chain.invoke(ago(hours=1), {A: "error"}, job_id="nightly")

    assert not_ok(chain) == all_are("error", "pipeline nightly marts a b v board")


def test_an_exposure_on_a_source_with_no_threshold_is_ok_once_the_project_runs(chain):
    chain.catalog(*CHAIN, Node("exposure.shop.raw_export", [SOURCE]))

    assert chain.read("select node_id, status from ops_exposures order by 1") == [
        (BOARD, "ok"),
        ("exposure.shop.raw_export", "ok"),
    ]


def test_a_title_tells_the_versions_of_a_model_apart(builtin_history):
    builtin_history.invoke(ago(hours=1), {f"{A}.v1": "error", f"{A}.v2": "error"})

    assert builtin_history.column("select title from ops_alerts order by 1") == [
        "a.v1 failed to build",
        "a.v2 failed to build",
    ]


def test_a_column_mistyped_in_an_ephemeral_model_is_named(builtin_history):
    builtin_history.catalog(Node(A, materialization="ephemeral", words=("emial",)), Node(B, [A]))
    error = Result("error", message=database_error('column "emial" does not exist'))
    builtin_history.invoke(ago(hours=1), {B: error})

    assert builtin_history.column("select message from ops_issues") == ["A column does not exist: emial."]


def test_a_sources_lost_columns_are_one_alert_until_it_is_accepted(chain):
    def after(statement):
        chain.execute(statement)
        chain.operate("sync")
        return chain.read("select issue_id, summary from ops_alerts")

    assert after("create table marts.people (id int, name text)") == []
    assert after("alter table marts.people add tax numeric") == []
    [(alert, summary)] = after("alter table marts.people drop tax")
    assert summary == "marts.people.tax was removed."
    assert after("alter table marts.people drop name") == [
        (alert, "marts.people.name was removed; marts.people.tax was removed.")
    ]

    chain.annotate(alert, verdict="accepted")
    [(other, summary)] = after("alter table marts.people rename to gone")
    assert other != alert and summary == "marts.people.id was removed."


def test_a_column_that_went_back_raises_nothing_when_its_first_change_is_a_week_old(chain):
    chain.execute("create table marts.people (id int)")
    for kind in ("int", "bigint", "int"):
        chain.execute(f"alter table marts.people alter id type {kind}")
        chain.execute("update ops__changes set changed_at = changed_at - interval '2 days'")
        chain.operate("sync")
    chain.execute("update ops__changes set changed_at = changed_at - interval '6 days'")

    assert chain.column("select count(*) from ops_changes where change_kind = 'column_retyped'") == [2]
    assert chain.read(KINDS) == []


def test_accepting_that_a_model_was_not_rebuilt_covers_what_lies_below_it(chain):
    chain.invoke(ago(hours=4), A_FAILS, job_id="nightly")
    chain.invoke(ago(hours=3), {A: "success"})

    chain.annotate(the_alert(chain), verdict="accepted")

    assert not_ok(chain) == {}


def test_a_unit_test_reads_no_table_and_so_no_empty_one(chain):
    unit = "unit_test.shop.b.adds_up"
    chain.catalog(*CHAIN, Node(unit, [B]))
    chain.invoke(ago(minutes=3), {unit: "fail"})
    chain.invoke(ago(minutes=2), BUILT, is_empty=True)
    chain.invoke(ago(minutes=1), {A: "success", unit: "pass", B: "success", V: "success"})

    assert chain.read(KINDS) == []


def test_an_emptied_model_that_is_renamed_no_longer_empties_what_read_it(chain):
    chain.invoke(ago(minutes=3), {A: "success"}, job_id="nightly", is_empty=True)
    chain.catalog(Node(FIN), Node(B, [FIN]), at=ago(minutes=2), job_id="nightly")
    chain.tables(Node(FIN))
    chain.invoke(ago(minutes=1), {FIN: "success", B: "success"}, job_id="nightly")

    assert not_ok(chain) == {}


def test_what_is_first_built_on_a_table_that_was_only_ever_empty_is_not_ok(builtin_history):
    builtin_history.tables(*CHAIN)
    builtin_history.catalog(Node(SOURCE), Node(A, [SOURCE]), Node(B, [A]))
    builtin_history.invoke(ago(minutes=3), {A: "success", B: "success"}, is_empty=True)
    builtin_history.invoke(ago(minutes=2), {B: "success"})
    builtin_history.invoke(ago(minutes=1), {A: "success"})

    assert not_ok(builtin_history) == {"b": "unknown"}
