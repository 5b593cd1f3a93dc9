"""ops_alerts: one row for each thing that needs a person, and none otherwise."""

import time
from datetime import timedelta

import pytest

from integration_tests.tests.history import Node, Result, ago, database_error

pytest_plugins = ["integration_tests.tests.histories"]

SPEND = "source.shop.ads.spend"
STAGED = "model.shop.staged"
ORDERS = "model.shop.orders"
REVENUE = "model.shop.revenue"
OTHER = "model.shop.other"
NOT_NULL = "test.shop.not_null_staged_id.0123456789"
GRAPH = [
    Node(SPEND, owner="marketing"),
    Node(STAGED, [SPEND], owner="platform"),
    Node(NOT_NULL, [STAGED], owner="platform", test_type="not_null"),
    Node("model.shop.inlined", [STAGED], materialization="ephemeral"),
    Node(ORDERS, ["model.shop.inlined"]),
    Node(REVENUE, [ORDERS, STAGED]),
    Node(OTHER),
    Node("exposure.shop.board", [REVENUE, ORDERS]),
    Node("exposure.shop.audit", [ORDERS]),
    Node("exposure.shop.unrelated", [OTHER]),
]
KINDS = "select alert_kind, severity, subject from ops_alerts order by 1, 3"
IMPACT = "select alert_kind, subject, owner, skipped_nodes, affected_exposures from ops_alerts"


def journal(history, rows):
    history.execute(
        f"""create schema raw;
        create table raw.journal (account_id text, window_start date, window_end date, loaded_at timestamptz,
            status text);
        insert into raw.journal (account_id, loaded_at, status) values {rows}"""
    )
    registered = {"place": ["raw", "journal"], "platform": "ads", "columns": {}, "late_after_hours": 36}
    history.register_journals(registered)


def test_all_is_well_after_failures_that_have_passed(history):
    history.catalog(*GRAPH[1:], Node(SPEND, warn_after_hours=12))
    journal(history, "('a', null, 'failed'), ('a', now(), 'loaded')")
    for day in range(7, -1, -1):
        status = "error" if day == 3 else "success"
        results = {STAGED: Result(status, seconds=10 + day % 3, rows=1000 - day), NOT_NULL: "pass"}
        history.invoke(ago(days=day, hours=2), results, job_id="nightly", job_run_id=str(day))
    history.invoke(ago(hours=1), {SPEND: Result("pass", max_loaded_at=ago(hours=2))})

    assert history.read("select * from ops_alerts") == []


def test_one_root_failure_is_one_alert_with_what_it_skipped_and_who_will_notice(history):
    """As under --fail-fast, a model that is not below the failure was skipped too."""
    history.catalog(*GRAPH)
    failed = {STAGED: Result("error", message=database_error("division by zero")), OTHER: "skipped"}
    for start in (since := ago(hours=5), ago(hours=1)):
        history.invoke(start, failed | dict.fromkeys([NOT_NULL, ORDERS, REVENUE], "skipped"))

    assert history.read(IMPACT) == [("model_failed", STAGED, "platform", 3, "audit, board, unrelated")]
    assert history.read("select severity, since, summary from ops_alerts") == [
        ("error", since, "The query divided by zero. Nodes skipped: 3.")
    ]
    assert history.column("select issue_id from ops_alerts") == history.column(
        "select issue_id from ops_issues"
    )


@pytest.mark.parametrize(
    ("status", "children", "alert"),
    [("fail", "skipped", ("test_failed", 2)), ("warn", "success", ("test_warned", 0))],
)
def test_a_test_affects_what_is_built_on_its_model(history, status, children, alert):
    history.catalog(*GRAPH)
    history.invoke(ago(hours=1), {STAGED: "success", NOT_NULL: status, ORDERS: children, REVENUE: children})

    assert history.read(IMPACT) == [(alert[0], NOT_NULL, "platform", alert[1], "audit, board")]


def test_a_child_that_misses_its_failed_parent_is_no_alert_but_its_own_fault_is(history):
    history.catalog(*GRAPH)
    missing = Result("error", message=database_error('relation "marts.staged" does not exist'))
    broken = Result("error", message=database_error("division by zero"))
    history.invoke(
        ago(hours=1), {STAGED: broken, NOT_NULL: missing, ORDERS: missing, REVENUE: broken, OTHER: missing}
    )

    assert history.column("select subject from ops_alerts order by 1") == [OTHER, REVENUE, STAGED]


def test_late_and_failed_loads(builtin_history):
    history = builtin_history
    journal(
        history,
        """('fine', now(), 'loaded'), ('late', now() - interval '40 hours', 'loaded'),
        ('never', null, 'failed'), ('shaky', now(), 'loaded'), ('shaky', null, 'failed')""",
    )
    assert history.read("select alert_kind, subject, summary from ops_alerts order by subject") == [
        ("load_late", "ads/late", "Last loaded 40.0 hours ago."),
        ("load_late", "ads/never", "The account has never loaded. Its last load failed."),
        ("load_failed", "ads/shaky", "Its last load failed."),
    ]

    history.execute("drop table raw.journal")
    assert history.read(KINDS) == [("load_late", "error", "ads")]


@pytest.mark.parametrize(
    ("check", "hours_old", "severities"),
    [("pass", 13, []), ("warn", 13, ["warn"]), ("error", 37, ["error"]), ("warn", 37, ["warn"])],
)
def test_stale_is_the_verdict_of_a_check(history, check, hours_old, severities):
    history.catalog(*GRAPH[1:], Node(SPEND, owner="marketing", warn_after_hours=12, error_after_hours=36))
    history.invoke(ago(hours=2), {SPEND: Result(check, max_loaded_at=ago(hours=hours_old))})

    assert history.read("select alert_kind, severity, owner, affected_exposures from ops_alerts") == [
        ("source_stale", severity, "marketing", "audit, board") for severity in severities
    ]


@pytest.mark.parametrize(("last_hours_ago", "kinds"), [(20, []), (40, ["source_unchecked"])])
def test_a_nightly_check_is_overdue_only_after_it_missed_a_night(history, last_hours_ago, kinds):
    history.catalog(Node(SPEND, warn_after_hours=12))
    for night in range(5):
        checked = ago(days=night, hours=last_hours_ago)
        history.invoke(checked, {SPEND: Result("pass", max_loaded_at=checked)}, job_id="nightly")
    for hours in range(4):
        history.invoke(ago(hours=hours), {OTHER: "success"}, job_id="nightly")

    assert history.column("select alert_kind from ops_alerts") == kinds
    assert history.column("select is_late from ops_source_freshness") == [bool(kinds)]


def test_a_source_with_a_threshold_that_nobody_checks(history):
    history.catalog(Node(SPEND, warn_after_hours=12), Node("source.shop.ads.no_threshold"))

    [alert] = history.read("select subject, summary from ops_alerts")
    assert alert.subject == SPEND and "never checked" in alert.summary


@pytest.mark.parametrize(
    ("hours_ago", "is_overdue"),
    [
        pytest.param([7, 6, 5, 4, 3], True, id="hourly, silent for three"),
        pytest.param([5.2, 4.2, 3.2, 2.2, 1.2], False, id="hourly, a little late"),
        pytest.param([99, 75, 51, 27, 3], False, id="daily, silent for three hours"),
        pytest.param([136, 112, 88, 64, 40], True, id="daily, missed a night"),
        pytest.param([59, 58, 57, 6, 5, 4, 3], True, id="one outage is no rhythm"),
        pytest.param([70 + 24 * d for d in range(21) if d % 7 < 5], False, id="weekdays, on Monday morning"),
        pytest.param([200, 199], False, id="too few runs to tell"),
    ],
)
def test_a_job_is_overdue_against_its_own_rhythm(history, hours_ago, is_overdue):
    for hours in hours_ago:
        for task, node in enumerate([STAGED, ORDERS]):
            start = ago(hours=hours) + timedelta(minutes=task)
            history.invoke(start, {node: "success"}, job_id="marts", job_run_id=str(hours))
    history.invoke(ago(minutes=1), {OTHER: "success"}, job_id="another", job_run_id="1")

    assert history.read(KINDS) == [("job_overdue", "error", "shop/marts")] * is_overdue


def test_a_cron_job_with_no_ids_can_be_overdue(history):
    for hours in range(3, 9):
        history.invoke(ago(hours=hours), {ORDERS: "success"})

    assert history.read(KINDS) == [("job_overdue", "error", "shop")]


def test_invocations_that_are_no_run_do_not_keep_a_dead_job_alive(history):
    for hours in range(3, 9):
        history.invoke(ago(hours=hours), {ORDERS: "success"})
    history.invoke(ago(minutes=5), {"model.warehouse_ops.ops_loads": "success"})

    assert history.read(KINDS) == [("job_overdue", "error", "shop")]


def test_a_model_that_is_much_slower_or_much_emptier(history):
    usual = Result(seconds=10, rows=1000)
    for day in range(5, 0, -1):
        history.invoke(ago(days=day), {ORDERS: usual, REVENUE: usual, OTHER: usual})
    today = {ORDERS: Result(seconds=60, rows=1000), REVENUE: Result(seconds=10, rows=0), OTHER: usual}
    history.invoke(ago(hours=1), today)

    assert history.read("select alert_kind, subject, summary from ops_alerts order by subject") == [
        ("model_slower", ORDERS, "The last build took 60.0 s; the median is 10.0 s."),
        ("model_emptier", REVENUE, "The last build wrote 0 rows; the median is 1000."),
    ]


def test_a_failed_hook_is_an_alert_until_the_next_run(history):
    hook = "operation.shop.shop-on-run-start-0"
    history.invoke(ago(hours=2), {hook: "error", ORDERS: "skipped"})
    assert history.read(KINDS) == [("hook_failed", "error", hook)]

    history.invoke(ago(hours=1), {ORDERS: "success"})
    assert history.read(KINDS) == []


def test_a_hook_that_passed_is_no_alert(history):
    history.invoke(ago(hours=1), {"operation.shop.shop-on-run-start-0": "success", ORDERS: "success"})

    assert history.read(KINDS) == []


def test_a_killed_dbt_is_an_alert_until_the_same_task_finishes(new_project):
    slow = "{{ config(materialized='table') }} select 1 as id from pg_advisory_xact_lock_shared(7)"
    project = new_project({"models/slow.sql": slow})
    project.dbt("run", "--select", "ops_alerts", "ops_pipeline_health").expect(0)
    task = {"env": {"JOB_ID": "nightly"}}

    with project.connect(project.dbt_role) as gate:
        gate.execute("select pg_advisory_lock(7)")
        running = project.start("run", "--select", "slow", **task)
        while not project.admin("select 1 from pg_locks where objid = 7 and not granted"):
            assert running.is_running, running.output
            time.sleep(0.05)
        assert project.reader(KINDS) == []
        running.kill()

    assert project.reader("select status from ops_pipeline_health") == [("running",)]
    project.query("update ops__running set overdue_at = overdue_at - interval '3 hours'")
    assert project.reader(KINDS) == [("run_unfinished", "error", "shop/nightly")]

    project.dbt("run", "--select", "slow", **task).expect(0)
    assert project.reader(KINDS) == []


def test_freshness_checks_do_not_keep_a_dead_build_alive(history):
    for days in range(10, 4, -1):
        history.invoke(ago(days=days), {"model.shop.orders": "success"})
    for hours in range(5, -1, -1):
        history.invoke(ago(hours=hours, minutes=1), {"source.shop.raw.orders": "pass"})
    assert history.read(KINDS) == [("job_overdue", "error", "shop")]


def test_a_few_commands_in_a_row_are_no_rhythm(history):
    for minutes in range(128, 118, -2):
        history.invoke(ago(minutes=minutes), {"model.shop.orders": "success"})
    assert history.read(KINDS) == []


def test_an_incremental_model_that_stays_empty_stays_an_alert(history):
    history.catalog(Node("model.shop.orders", materialization="incremental"))
    for days in range(25, -1, -1):
        history.invoke(ago(days=days, hours=1), {"model.shop.orders": Result(rows=1000 if days > 9 else 0)})
    assert history.read(KINDS) == [("model_emptier", "warn", "model.shop.orders")]
