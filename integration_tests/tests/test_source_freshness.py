"""ops_source_freshness."""

from datetime import UTC, datetime

import pytest

from integration_tests.tests.history import Node, Result, ago

pytest_plugins = ["integration_tests.tests.histories"]

SPEND = "source.shop.ads.spend"
STATE = "select status, hours_since_load, is_late from ops_source_freshness"


@pytest.mark.parametrize("hours", [11, 13, -3])
def test_the_age_is_that_of_now_and_lateness_that_of_the_check(history, hours):
    history.catalog(Node(SPEND, warn_after_hours=12, error_after_hours=36))
    history.invoke(ago(days=2), {SPEND: Result("error", max_loaded_at=ago(days=9))})
    history.invoke(
        checked := ago(hours=10), {SPEND: Result("pass", max_loaded_at=(loaded := ago(hours=hours)))}
    )
    history.reader.execute("set timezone = 'Asia/Kathmandu'")

    assert history.read(STATE) == [("pass", pytest.approx(hours, abs=0.01), False)]
    assert history.read(
        """select source_id, checked_at, max_loaded_at, warn_after_hours, error_after_hours
        from ops_source_freshness"""
    ) == [(SPEND, checked, loaded, 12, 36)]


def test_a_source_that_was_never_checked_says_so(history):
    history.catalog(Node(SPEND, error_after_hours=36), Node("source.shop.ads.targets"))

    assert history.read(f"{STATE} order by source_id") == [
        ("never checked", None, True),
        ("no threshold", None, False),
    ]


@pytest.mark.parametrize(
    "check", [Result("error", max_loaded_at=datetime(1, 1, 1, tzinfo=UTC)), Result("runtime error")]
)
def test_an_empty_source_and_a_check_that_broke_are_late_with_no_age(history, check):
    history.catalog(Node(SPEND, error_after_hours=36))
    history.invoke(ago(hours=2), {SPEND: Result("pass", max_loaded_at=ago(hours=3))})
    history.invoke(ago(hours=1), {SPEND: check})

    assert history.read(STATE) == [(check.status, None, True)]


def test_a_check_of_a_source_that_no_catalog_lists_goes_by_its_status(history):
    loaded = ago(hours=5)
    checks = {SPEND: Result("warn", max_loaded_at=loaded), f"{SPEND}2": Result("pass", max_loaded_at=loaded)}
    history.invoke(ago(hours=1), checks)

    assert history.column("select is_late from ops_source_freshness order by source_id") == [True, False]


def test_a_removed_source_is_neither_listed_nor_an_alert(history):
    history.catalog(Node(SPEND, warn_after_hours=1), Node("model.shop.orders"))
    history.invoke(ago(days=2), {SPEND: Result("warn", max_loaded_at=ago(days=3))})
    history.catalog(Node("model.shop.orders"))

    assert history.read(STATE) == []
    assert history.read("select * from ops_alerts") == []


def test_a_source_whose_threshold_was_taken_away_is_no_longer_late(history):
    history.invoke(ago(days=2), {SPEND: Result("warn", max_loaded_at=ago(days=3))})
    history.catalog(Node(SPEND))

    assert history.read(STATE) == [("warn", pytest.approx(72, abs=0.01), False)]
