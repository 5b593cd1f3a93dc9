"""ops_transform_runs, ops_transform_nodes, ops_transform_tests and ops_pipeline_health."""

from datetime import timedelta

import pytest

from integration_tests.tests.history import ELEMENTARY, Node, Result, ago

pytest_plugins = ["integration_tests.tests.histories"]

ORDERS = "model.shop.orders"
CUSTOMERS = "model.shop.customers"
COUNTRIES = "seed.shop.countries"
CHANGES = "snapshot.shop.changes"
NOT_NULL = "test.shop.not_null_orders_id.0123456789"
UNIQUE = "test.shop.unique_orders_id.abcdef0123"
UNIT = "unit_test.shop.orders.adds_tax"
SPEND = "source.shop.ads.spend"
HEALTH = "select failed_models, failed_tests, warned_tests, last_run_outcome from ops_pipeline_health"
COSMOS = {"job_id": "nightly", "job_run_id": "monday"}


def test_with_no_history_health_is_one_row_that_claims_nothing(history):
    assert history.read(HEALTH) == [(None, None, None, None)]
    for view in ("runs", "nodes", "tests"):
        assert history.read(f"select * from ops_transform_{view}") == []


def test_every_status_keeps_its_word_and_has_an_outcome(history):
    outcomes = {
        **dict.fromkeys(["success", "pass", "no-op", "reused"], "ok"),
        **dict.fromkeys(["error", "fail", "runtime error", "partial success"], "failed"),
        **{"warn": "warn", "skipped": "skipped", "postponed": "unknown", None: "unknown"},
    }
    history.invoke(ago(hours=1), {f"model.shop.m{n}": status for n, status in enumerate(outcomes)})

    assert dict(history.read("select status, outcome from ops_transform_nodes")) == outcomes
    assert history.read("select outcome, failed_models, skipped_nodes from ops_transform_runs") == [
        ("failed", 4, 1)
    ]


def test_a_run_takes_its_worst_outcome(history):
    for hours, status in enumerate(["fail", "warn", "postponed", "skipped", "pass"], 1):
        history.invoke(ago(hours=hours), {ORDERS: "success", NOT_NULL: status})

    outcomes = history.column("select outcome from ops_transform_runs order by started_at desc")
    assert outcomes == ["failed", "warn", "unknown", "skipped", "ok"]


def test_health_counts_the_latest_run_with_seeds_and_snapshots_as_models(history):
    history.invoke(ago(hours=9), {CUSTOMERS: "error"})
    failed = {ORDERS: "error", COUNTRIES: "error", CHANGES: "error", NOT_NULL: "error", UNIT: "fail"}
    latest = history.invoke(ago(hours=3), failed | {UNIQUE: Result("warn", seconds=3595)})

    assert history.read(HEALTH) == [(3, 2, 1, "failed")]
    assert history.read("select last_run_id, hours_since_last_run from ops_pipeline_health") == [
        (latest, pytest.approx(2, abs=0.01))
    ]


def test_a_run_of_one_function_is_the_latest_run_and_counts_it_as_a_model(history):
    history.invoke(ago(hours=9), {ORDERS: "success"})
    history.invoke(ago(hours=3), {"function.shop.add_tax": "error"})

    assert history.read(HEALTH) == [(1, 0, 0, "failed")]


def test_a_node_shows_its_times_and_rows(history):
    start = ago(hours=1)
    history.invoke(
        start,
        {
            ORDERS: Result(seconds=2.5, rows=3_000_000_000),
            CUSTOMERS: Result(seconds=0.5, rows=-1),
            NOT_NULL: Result("fail", rows=1, failures=7),
            CHANGES: "skipped",
        },
    )

    def at(seconds):
        return start + timedelta(seconds=seconds)

    assert history.read(
        """select node_name, resource_type, started_at, completed_at, execution_seconds, rows_affected,
            failures from ops_transform_nodes order by started_at"""
    ) == [
        ("orders", "model", at(0), at(2.5), 2.5, 3_000_000_000, None),
        ("customers", "model", at(2.5), at(3), 0.5, None, None),
        ("not_null_orders_id", "test", at(3), at(4), 1, None, 7),
        ("changes", "snapshot", at(4), None, 0, None, None),
    ]


def test_tasks_of_one_job_run_are_one_run_and_a_retry_replaces_the_failure(history):
    start = ago(hours=2)
    history.invoke(start, {ORDERS: "error"}, **COSMOS)
    history.invoke(start + timedelta(minutes=1), {CUSTOMERS: "success"}, **COSMOS)
    history.invoke(start + timedelta(minutes=30), {ORDERS: Result(seconds=20)}, **COSMOS)

    assert history.read(
        """select project_name, job_id, job_run_id, started_at, duration_seconds, invocations, outcome,
            failed_models, is_latest_run from ops_transform_runs"""
    ) == [("shop", "nightly", "monday", start, 1820, 3, "ok", 0, True)]
    assert history.read(
        """select node_name, status, is_final_attempt, is_latest_run
        from ops_transform_nodes order by started_at"""
    ) == [
        ("orders", "error", False, True),
        ("customers", "success", True, True),
        ("orders", "success", True, True),
    ]
    assert history.read(HEALTH) == [(0, 0, 0, "ok")]


def test_a_test_that_fails_on_its_second_attempt_counts_once(history):
    for minutes, status in [(30, "pass"), (20, "fail"), (10, "fail")]:
        history.invoke(ago(minutes=minutes), {NOT_NULL: status}, **COSMOS)

    finals = history.column("select is_final_attempt from ops_transform_tests order by detected_at")
    assert finals == [False, False, True]
    assert history.read(HEALTH) == [(0, 1, 0, "failed")]


def test_a_task_that_is_cleared_days_later_is_a_new_run_and_the_first_keeps_its_id(history):
    history.invoke(ago(days=5), {ORDERS: "error"}, **COSMOS)
    [run_id] = history.column("select run_id from ops_transform_runs")
    history.invoke(ago(days=1), {ORDERS: "success"}, **COSMOS)

    runs = "select run_id = %s, outcome, duration_seconds from ops_transform_runs order by started_at"
    assert history.read(runs, [run_id]) == [(True, "failed", 1), (False, "ok", 1)]
    assert history.column("select close_reason from ops_issues") == ["passed"]


@pytest.mark.parametrize(
    ("first", "second", "runs"),
    [
        ({"job_run_id": "7"}, {"job_run_id": "7"}, 1),  # GitHub Actions gives no job_id.
        (COSMOS, COSMOS | {"job_id": "hourly"}, 2),
        (COSMOS, COSMOS | {"project": "billing"}, 2),
        (COSMOS, COSMOS | {"job_id": None}, 2),
        ({"job_id": "nightly"}, {"job_id": "nightly"}, 2),
        ({"job_run_id": ""}, {"job_run_id": ""}, 2),
        ({"job_id": "a,b", "job_run_id": "c"}, {"job_id": "a", "job_run_id": "b,c"}, 2),
    ],
)
def test_which_invocations_share_a_run(history, first, second, runs):
    history.invoke(ago(hours=2), {ORDERS: "error"}, **first)
    history.invoke(ago(hours=1), {ORDERS: "success"}, **second)

    assert history.read("select count(*), count(distinct run_id) from ops_transform_runs") == [(runs, runs)]
    assert history.column("select count(*) from ops_transform_nodes where is_final_attempt") == [runs]


def test_results_that_lost_their_invocation_are_a_run_of_their_own(elementary_history):
    history = elementary_history
    history.invoke(ago(hours=2), {ORDERS: "success"})
    start = ago(hours=1)
    lost = history.invoke(start, {ORDERS: Result(seconds=9), NOT_NULL: "fail"}, loses_invocation=True)

    assert history.read(
        "select run_id, started_at, duration_seconds, invocations from ops_transform_runs where is_latest_run"
    ) == [(lost, start, 10, 1)]
    assert history.read("select run_id, is_final_attempt from ops_transform_tests") == [(lost, True)]
    assert history.read(HEALTH) == [(0, 1, 0, "failed")]

    newer = history.invoke(ago(minutes=5), {ORDERS: "success"})
    assert history.column("select run_id from ops_transform_runs where is_latest_run") == [newer]


def test_only_a_run_with_the_users_nodes_is_the_latest(history):
    ours = {"model.elementary.dbt_models": "error", "model.warehouse_ops.ops_loads": "error"}
    real = history.invoke(ago(hours=5), {ORDERS: "error"} | ours)
    freshness = history.invoke(ago(hours=4), {SPEND: "pass"})
    history.invoke(ago(hours=3), ours)
    history.invoke(ago(hours=2), ours, loses_invocation=True)
    history.invoke(ago(hours=1), {})

    assert history.read("select run_id, is_latest_run from ops_transform_runs order by started_at") == [
        (real, True),
        (freshness, False),
    ]
    assert history.column("select node_id from ops_transform_nodes order by started_at") == [ORDERS, SPEND]
    assert history.read(HEALTH) == [(1, 0, 0, "failed")]


def test_runs_that_start_in_the_same_second_have_one_latest(history):
    start = ago(hours=1)
    for job in ("a", "a", "b"):
        history.invoke(start, {ORDERS: "success"}, job_id=job, job_run_id="1")

    assert sorted(history.column("select is_latest_run from ops_transform_runs")) == [False, True]
    assert history.column("select count(*) from ops_transform_nodes where is_final_attempt") == [2]


def test_a_failed_hook_fails_its_run(history):
    history.invoke(ago(hours=1), {"operation.shop.shop-on-run-start-0": "error", ORDERS: "skipped"})

    assert history.read(HEALTH) == [(0, 0, 0, "failed")]


def test_versions_of_a_model_share_a_name_and_are_separate_nodes(history):
    history.invoke(ago(hours=2), {f"{ORDERS}.v1": "error"}, **COSMOS)
    history.invoke(ago(hours=1), {f"{ORDERS}.v2": "success", f"{ORDERS}.v2.1": "success"}, **COSMOS)

    assert (
        history.read("select node_name, is_final_attempt from ops_transform_nodes") == [("orders", True)] * 3
    )
    assert history.read(HEALTH) == [(1, 0, 0, "failed")]


def test_tests_show_what_they_test(history):
    singular, of_source = "test.shop.totals_match", "test.shop.source_unique_ads_spend_id.0011223344"
    history.catalog(
        Node(ORDERS),
        Node(CUSTOMERS),
        Node(SPEND, schema="raw"),
        Node(NOT_NULL, [ORDERS], test_type="not_null", column="id"),
        Node(UNIQUE, [ORDERS], test_type="unique", column="id || 'salt'", severity="warn"),
        Node(of_source, [SPEND], test_type="unique", column="id"),
        Node(singular, [ORDERS, CUSTOMERS]),
    )
    results = {NOT_NULL: Result("fail", failures=3), UNIQUE: Result("warn", failures=1)}
    history.invoke(ago(hours=1), {ORDERS: "success", **results, of_source: "skipped", singular: "error"})

    assert history.read(
        """select test_name, test_type, schema_name, model_name, column_name, severity, outcome, failures
        from ops_transform_tests order by test_name"""
    ) == [
        ("not_null_orders_id", "not_null", "marts", "orders", "id", "error", "failed", 3),
        ("source_unique_ads_spend_id", "unique", "raw", "spend", "id", "error", "skipped", None),
        ("totals_match", "singular", None, None, None, "error", "failed", None),
        ("unique_orders_id", "unique", "marts", "orders", None, "warn", "warn", 1),
    ]


def test_a_unit_test_is_a_test(history):
    history.catalog(Node(ORDERS), Node(UNIT, [ORDERS]))
    history.invoke(ago(hours=1), {UNIT: "fail"})

    assert history.read("select test_name, test_type, model_name, outcome from ops_transform_tests") == [
        ("adds_tax", "unit", "orders", "failed")
    ]


def test_history_outlives_a_deleted_test_and_its_model(history):
    history.catalog(Node(ORDERS), Node(NOT_NULL, [ORDERS], test_type="not_null", column="id"))
    invocation = history.invoke(ago(hours=1), {ORDERS: "success", NOT_NULL: "fail"})
    if history.recorder == "elementary":
        test = {"test_unique_id": NOT_NULL, "invocation_id": invocation, "test_short_name": "not_null"}
        for _ in range(3):  # Anomaly tests write several rows for one execution.
            history.insert("elementary_test_results", table_name="orders", column_name="id", **test)
    history.catalog(Node(CUSTOMERS))

    assert history.read("select test_type, model_name, column_name from ops_transform_tests") == [
        ("not_null", "orders", "id")
    ]
    assert history.column("select count(*) from ops_transform_nodes") == [2]


def test_ids_of_any_length_and_names_in_any_script_are_kept(history):
    values = "__".join(f"{n * 7919 % 100003:x}" for n in range(1500))
    job = {"job_id": 'o\'brien "$$" \\ {{ x }}', "job_run_id": "größe-" + values[:3500]}
    history.invoke(
        ago(hours=1), {f"test.shop.{'long_' * 900}.0123456789": "fail", "model.shop.größe": "error"}, **job
    )

    assert history.read("select job_id, job_run_id from ops_transform_runs") == [tuple(job.values())]
    assert history.read(HEALTH) == [(1, 1, 0, "failed")]
    assert history.column("select count(*) from ops_issues where state = 'active'") == [2]


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "America/St_Johns"])
def test_times_do_not_depend_on_the_zone_of_writer_or_reader(history, zone):
    start = ago(hours=2)
    history.invoke(start, {ORDERS: "error", NOT_NULL: "skipped"})
    if history.recorder == "elementary":
        for table in ("dbt_run_results", "dbt_invocations"):
            history.execute(f"update {ELEMENTARY}.{table} set created_at = created_at - interval '8 hours'")
    history.reader.execute(f"set timezone = '{zone}'")

    assert history.column("select started_at from ops_transform_runs") == [start]
    assert history.column("select min(started_at) from ops_transform_nodes") == [start]
    assert history.column("select detected_at from ops_transform_tests") == [start + timedelta(seconds=1)]
    assert history.column("select hours_since_last_run from ops_pipeline_health") == [
        pytest.approx(2, abs=0.01)
    ]


@pytest.mark.parametrize("loses_invocation", [False, True])
def test_rows_that_elementary_holds_twice_count_once(elementary_history, loses_invocation):
    history = elementary_history
    history.catalog(Node(ORDERS), Node(NOT_NULL, [ORDERS], test_type="not_null"))
    history.invoke(
        ago(hours=1), {ORDERS: "error", NOT_NULL: "fail"}, loses_invocation=loses_invocation, **COSMOS
    )
    for table in ("dbt_run_results", "dbt_invocations", "dbt_models", "dbt_tests"):
        history.execute(f"insert into {ELEMENTARY}.{table} table {ELEMENTARY}.{table}")

    assert history.read("select invocations, failed_models, failed_tests from ops_transform_runs") == [
        (1, 1, 1)
    ]
    assert history.column("select is_final_attempt from ops_transform_nodes") == [True, True]
    assert history.column("select model_name from ops_transform_tests") == ["orders"]
    assert history.column("select occurrences from ops_issues") == [1, 1]
    assert history.column("select count(*) from ops_resources") == [2]


def test_what_both_recorders_hold_counts_once(elementary_history):
    history, start = elementary_history, ago(hours=1)
    invocation = history.invoke(start, {ORDERS: "error"})
    results = [{"node_id": ORDERS, "status": "error", "started_at": start}]
    recorded = {"project_name": "shop", "started_at": start, "completed_at": start, "results": results}
    reports = [recorded | {"invocation_id": id} for id in (invocation, "only ours")]
    assert history.call("import", {"invocations": reports}) == [False, True]

    assert sorted(history.column("select run_id from ops_transform_nodes")) == [invocation, "only ours"]


def test_one_odd_row_breaks_no_view(elementary_history):
    history = elementary_history
    history.catalog(Node(ORDERS), Node(SPEND, warn_after_hours=1))
    history.invoke(ago(hours=1), {ORDERS: "error"})
    times = [
        None,
        "",
        "soon",
        "2020-02-30T25:61:00Z",
        "2020-02-31 00:00:00",
        "0000-00-00 00:00:00",
        "infinity",
    ]
    for n, time in enumerate(times):
        odd = dict.fromkeys(
            [
                "execute_started_at",
                "execute_completed_at",
                "generated_at",
                "run_started_at",
                "run_completed_at",
            ],
            time,
        ) | {"invocation_id": f"odd{n}", "max_loaded_at": time, "status": "success"}
        history.insert("dbt_run_results", unique_id=CUSTOMERS, execution_time="NaN", **odd)
        history.insert("dbt_source_freshness_results", unique_id=f"{SPEND}{n}", **odd)
        history.insert(
            "dbt_sources", unique_id=f"{SPEND}{n}", freshness_warn_after='{"count": 1, "period": "day"}'
        )
        history.insert("dbt_invocations", **odd)
    for node_id in (None, "", "nonsense", "model."):
        history.insert("dbt_run_results", unique_id=node_id, invocation_id="odd0", status="error")
    for n, text in enumerate([None, "", "[", "{}", "null", "7", '[null, ["a"]]', '["\\u0000"]']):
        fields = dict.fromkeys(["tags", "owner", "meta", "depends_on_nodes", "freshness_warn_after"], text)
        history.insert("dbt_models", unique_id=f"model.shop.odd{n}", **fields)
        history.insert("dbt_sources", unique_id=f"source.shop.odd.odd{n}", **fields)
    huge = '{"count": 999999999999, "period": "day"}'
    history.insert("dbt_sources", unique_id="source.shop.odd.patient", freshness_warn_after=huge)
    for table in history.column("select tablename from pg_tables where schemaname = %s", [ELEMENTARY]):
        history.insert(table)

    views = history.column("select viewname from pg_views where starts_with(viewname, 'ops_')")
    assert len(views) >= 16
    for view in views:
        history.read(f"select * from {view}")
    assert history.read(HEALTH) == [(1, 0, 0, "failed")]
    assert history.column("select count(*) from ops_transform_nodes where started_at is null") == [0]
    assert history.column("select count(*) from ops_transform_nodes where node_name = 'customers'") == [7]
