"""The cards of Pipeline health, read as the reader: first with no history, then after the example's story."""

import pytest

from dashboards import generate
from dashboards.cards import load_cards, load_layout
from integration_tests.scenario import play

CARDS = {card.key: card for card in load_cards()}
KINDS = {
    "text": "text",
    "bool": "boolean",
    "date": "date",
    "timestamptz": "time",
    **dict.fromkeys(["int4", "int8", "numeric", "float8"], "number"),
}


def read(project):
    return {key: project.reader(card.sql(project.ops_schema)) for key, card in CARDS.items()}


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project()
    project.dbt("run", "--select", "package:warehouse_ops").expect(0)
    return project


@pytest.fixture(scope="module")
def at_first(project):
    return read(project)


@pytest.fixture(scope="module")
def morning(project, at_first):
    play(project)
    return read(project)


def test_the_docs_list_the_current_queries():
    page = generate.PAGE.read_text()
    assert page == generate.render(page), "run `make dashboards`"


def test_the_layout_has_every_card_once_in_full_rows():
    assert sorted(key for row in load_layout() for key in row.widths) == sorted(CARDS)
    assert {sum(row.widths.values()) for row in load_layout()} == {12}


@pytest.mark.parametrize("card", CARDS.values(), ids=CARDS)
def test_a_card_reads_one_view_and_returns_the_columns_it_declares(project, card):
    assert card.sql("x").count(" from ") == card.sql("x").count(' from "x".ops_') == 1
    assert " join " not in card.sql("x")
    with project.connect(project.reader_role) as connection:
        columns = connection.execute(card.sql(project.ops_schema)).description
    assert [(column.name, KINDS[column.type_display]) for column in columns] == list(card.columns.items())


def test_with_no_history_the_latest_run_is_unknown_and_not_clean(at_first):
    assert at_first["failed_models"] == at_first["failed_tests"] == [(None,)]
    for key in ("run_durations", "slowest_models", "model_failures", "test_failures", "active_issues"):
        assert at_first[key] == []


def test_the_headline_counts_are_last_nights(morning):
    assert morning["late_accounts"] == morning["failed_models"] == morning["failed_tests"] == [(1,)]


def test_the_late_account_comes_first(morning):
    assert [(row.account_id, row.is_late) for row in morning["last_loads"]] == [
        ("brand-us", True),
        ("brand-eu", False),
        ("retargeting", False),
        ("shop", False),
    ]


def test_a_night_with_a_retry_is_one_run(morning):
    assert [row.job for row in morning["run_durations"]] == ["nightly"] * 3


def test_the_slowest_models_leave_out_tests_and_what_was_skipped(morning):
    names = [row.node_name for row in morning["slowest_models"]]
    seconds = [row.execution_seconds for row in morning["slowest_models"]]

    assert {"orders", "customers", "daily_revenue"} <= set(names)
    assert not {"return_on_ads", "unique_orders_order_id"} & set(names)
    assert seconds == sorted(seconds, reverse=True)


def test_failures_of_the_month_include_the_one_that_a_retry_fixed(morning):
    assert [row.node_name for row in morning["model_failures"]] == ["ad_spend", "orders"]
    assert [row[:5] for row in morning["test_failures"]] == [("customers", "email", "not_null", "warn", 2)]


def test_what_needs_a_person(morning):
    assert [row.severity for row in morning["alerts"]] == ["error", "error", "warn", "warn"]
    assert [(row.owner, row.outcome) for row in morning["active_issues"]] == [
        ("crm", "warn"),
        ("marketing", "warn"),
        ("marketing, data-platform", "failed"),
    ]
    assert [(row.table_name, row.reason) for row in morning["stale_tables"]] == [
        ("monthly_revenue", "orphaned")
    ]
