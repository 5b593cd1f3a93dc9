"""ops_model_performance."""

import pytest

from integration_tests.tests.history import Node, Result, ago

pytest_plugins = ["integration_tests.tests.histories"]

ORDERS = "model.shop.orders"


def builds(history, *results):
    for night, result in enumerate(results):
        history.invoke(ago(days=len(results) - night), {ORDERS: result})


def test_the_baseline_is_the_successful_builds_of_thirty_days(history):
    history.invoke(ago(days=31), {ORDERS: Result(seconds=900, rows=9)})
    history.invoke(ago(days=32), {ORDERS: "error"})
    built = [Result(seconds=seconds, rows=10 * seconds) for seconds in (10, 50, 20, 30, 40)]
    builds(history, *built, Result("error", seconds=500), "skipped", Result("no-op", seconds=0))

    assert history.read(
        """select last_seconds, median_seconds, p95_seconds, last_rows, median_rows, failure_rate, is_slower
        from ops_model_performance"""
    ) == [(40, 30, pytest.approx(48), 400, 300, pytest.approx(1 / 6), False)]


def test_only_models_seeds_and_snapshots_of_the_project_are_listed(history):
    listed = [ORDERS, "seed.shop.countries", "snapshot.shop.changes"]
    others = ["test.shop.totals", "source.shop.ads.spend", "model.elementary.dbt_models"]
    history.invoke(ago(hours=1), dict.fromkeys(listed + others, "error"))

    assert history.read(
        "select node_id, last_seconds, is_slower, failure_rate from ops_model_performance order by 1"
    ) == [(node_id, None, False, 1) for node_id in listed]


@pytest.mark.parametrize(
    ("seconds", "is_slower"),
    [
        ([10, 11, 9, 10, 30], True),
        ([10, 11, 9, 10, 15], False),
        ([0.05, 0.04, 0.05, 0.06, 0.9], False),
        ([0.05, 0.04, 0.05, 0.06, 60], True),
        ([10, 11, 9, 30, 10], False),
        ([10, 300], False),
    ],
)
def test_slower_means_much_slower_than_an_established_median(history, seconds, is_slower):
    builds(history, *(Result(seconds=each) for each in seconds))

    assert history.column("select is_slower from ops_model_performance") == [is_slower]


@pytest.mark.parametrize(
    ("materialization", "rows", "is_emptier"),
    [
        ("table", [1000, 1010, 990, 1000, 400], True),
        ("table", [1000, 1010, 990, 1000, 600], False),
        ("table", [3, 3, 3, 3, 1], False),
        ("view", [-1, -1, -1, -1, -1], False),
        ("incremental", [1000, 1010, 990, 1000, 0], True),
        ("incremental", [1000, 0, 990, 0, 1010, 1000, 0], False),
    ],
)
def test_emptier_means_far_fewer_rows_than_is_usual(history, materialization, rows, is_emptier):
    history.catalog(Node(ORDERS, materialization=materialization))
    builds(history, *(Result(rows=each) for each in rows))

    assert history.column("select is_emptier from ops_model_performance") == [is_emptier]


@pytest.mark.parametrize(
    ("materialization", "expected"), [("incremental", (4, 10, False)), ("table", (5, 600, True))]
)
def test_a_full_refresh_is_left_out_only_for_an_incremental_model(history, materialization, expected):
    history.catalog(Node(ORDERS, materialization=materialization))
    builds(history, *[Result(seconds=10)] * 4)
    history.invoke(ago(hours=1), {ORDERS: Result(seconds=600)}, full_refresh=True)

    assert history.read("select builds, last_seconds, is_slower from ops_model_performance") == [expected]


def test_a_build_that_elementary_holds_twice_counts_once(elementary_history):
    history, start = elementary_history, ago(days=3)
    for _ in range(2):
        history.invoke(start, {ORDERS: Result(seconds=90)}, id="uploaded twice")
    builds(history, Result(seconds=10), Result(seconds=20))

    assert history.read("select builds, median_seconds from ops_model_performance") == [(3, 20)]
