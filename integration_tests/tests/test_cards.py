"""The cards of Pipeline health, as the reader sees them on the mornings of superset_check/month.py."""

import pytest

from integration_tests import card_queries
from integration_tests.superset_check.month import (
    FAILED_LOAD,
    LOADS,
    LONG_MODEL,
    LONG_TEST,
    NOTE,
    TICKET,
    Month,
)
from warehouse_ops.dashboards.cards import load_cards, load_layout

pytest_plugins = ["integration_tests.tests.histories"]

CARDS = {card.key: card for card in load_cards()}
NUMBERS = {"int4", "int8", "numeric", "float8"}
TYPES = {
    **dict.fromkeys(["word", "text", "id"], frozenset({"text"})),
    **dict.fromkeys(["date", "month"], frozenset({"date"})),
    **dict.fromkeys(["number", "bytes"], NUMBERS),
    "boolean": {"bool"},
    "time": {"timestamp"},
}


@pytest.fixture
def read(builtin_history):
    return lambda key: builtin_history.read(CARDS[key].sql(builtin_history.project.ops_schema))


@pytest.fixture
def month(builtin_history):
    month = Month(builtin_history.writer)
    month.good_nights(10)
    return month


@pytest.fixture
def morning(month):
    month.bad_morning()
    return month.now


def test_the_docs_list_the_current_queries():
    page = card_queries.PAGE.read_text()
    assert page == card_queries.render(page), "run `make dashboards`"


def test_the_layout_leads_with_what_is_open_and_has_every_card_once_in_full_rows():
    keys = [key for row in load_layout() for key in row.widths]

    assert keys[:3] == ["status", "alerts", "jobs"]
    assert sorted(keys) == sorted(CARDS)
    assert {sum(row.widths.values()) for row in load_layout()} == {12}


def test_each_card_returns_the_columns_it_declares(builtin_history):
    for card in CARDS.values():
        columns = builtin_history.reader.execute(card.sql(builtin_history.project.ops_schema)).description
        assert [column.name for column in columns] == list(card.columns)
        for column, kind in zip(columns, card.columns.values(), strict=True):
            assert column.type_display in TYPES[kind], (card.key, column.name)
            assert column.name.endswith("_utc") == (kind == "time")


def test_with_no_history_nothing_reads_as_clean(read):
    assert read("status")[0].status == "unknown"
    assert read("failed_models") == read("failed_tests") == []


def test_three_silent_days_are_an_error(read, month):
    (top,) = read("status")

    assert (top.status, top.errors, round(top.hours_since_last_run)) == ("error", 2, 73)
    assert [(row.job, row.status, row.last_outcome) for row in read("jobs")] == [
        ("intraday", "error", "ok"),
        ("nightly", "error", "ok"),
    ]


def test_a_small_job_that_passed_does_not_hide_the_broken_night(read, morning):
    assert read("status")[0][:4] == ("error", 1, 2, 0)
    assert [(row.job, row.status, row.last_outcome) for row in read("jobs")] == [
        ("nightly", "error", "failed"),
        ("intraday", "ok", "ok"),
    ]
    assert [(row.exposure, row.status) for row in read("exposures")] == [
        ("marketing_dashboard", "error"),
        ("board_report", "ok"),
    ]
    assert [(row.node_name, row.status) for row in read("models")[:4]] == [
        ("ad_spend", "error"),
        ("return_on_ads", "error"),
        ("customers", "warn"),
        ("daily_revenue", "ok"),
    ]
    assert read("failed_models")[0][:2] == read("failed_tests")[0][:2] == (0, "intraday")
    assert [row.run.partition(",")[0] for row in read("slowest_models")] == ["intraday"]


def test_a_failure_shows_its_id_who_has_it_and_what_changed(builtin_history, read, morning):
    builtin_history.reader.execute("set timezone = 'Asia/Tokyo'")
    alert = read("alerts")[0]
    (issue,) = (row for row in read("active_issues") if row.issue_id == alert.issue_id)

    assert "3f2a1c9" in alert.details
    assert alert.handling == f"investigating, on-call, {TICKET}"
    assert (issue.workflow_status, issue.note, issue.ticket) == ("investigating", NOTE, TICKET)
    assert round((morning.replace(tzinfo=None) - issue.opened_utc).total_seconds() / 3600) == 6
    assert [(row.node_name, row.change_kind, row.revision) for row in read("changes")] == [
        ("ad_spend", "code", "3f2a1c9")
    ]


def test_the_month_has_every_run_and_failure(read, morning):
    assert sorted(row.job for row in read("run_durations")) == ["intraday"] * 33 + ["nightly"] * 11
    assert [(row.node_name, row.error_kind) for row in read("model_failures")] == [
        ("ad_spend", "invalid_value"),
        ("orders.v1", "deadlock"),
    ]
    assert [(row.model_name, row.outcome, row.times, row.test_name) for row in read("test_failures")] == [
        ("customers", "warn", 1, LONG_TEST)
    ]
    assert sum(row.failed_builds for row in read("failed_builds")) == 2
    assert read("slower_models") == [("customers", 210, 65)]


def test_two_versions_of_a_model_are_two_rows_and_tests_are_none(builtin_history, read, month):
    results = {
        "model.shop.orders.v1": "success",
        "model.shop.orders.v2": "success",
        f"model.shop.{LONG_MODEL}": "skipped",
        "test.shop.unique_orders_id.1": "pass",
    }
    builtin_history.invoke(month.now, results, job_id="backfill", job_run_id="7")

    assert read("slowest_models") == [("orders.v1", "backfill, 7", 1), ("orders.v2", "backfill, 7", 1)]


def test_a_table_that_grows_leads_the_growth_cards(read, month):
    month.grow(5)
    fastest = read("growing_tables")[0]
    sizes = [row.size for row in read("table_sizes") if row.table_name == "marts.web_sessions"]

    assert fastest.table_name == "marts.web_sessions"
    assert fastest.growth_a_day == pytest.approx(5000 * 36, rel=0.1)  # A row of one integer takes 36 bytes.
    assert len(sizes) == 6
    assert sizes == sorted(sizes)


def test_a_failed_load_comes_before_a_staler_one_that_is_well(builtin_history, read):
    builtin_history.execute(f"{LOADS}; {FAILED_LOAD}")
    builtin_history.register_journals(
        {"platform": "ads", "place": ["ads", "_reloads"], "columns": {}, "late_after_hours": 36}
    )

    assert [row[1:4] for row in read("last_loads")] == [("brand-us", False, True), ("brand-eu", False, False)]
