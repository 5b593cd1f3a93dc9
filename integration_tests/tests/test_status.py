"""`warehouse-ops status`, as the reader's role sees it."""

import json

import pytest

from integration_tests.tests.command import warehouse_ops
from integration_tests.tests.history import Node, ago

pytest_plugins = ["integration_tests.tests.histories"]

ORDERS, REVENUE, ADS = "model.shop.orders", "model.shop.revenue", "model.shop.ads"
TEST = "test.shop.not_null_ads_id.0123456789"


@pytest.fixture
def shop(builtin_history):
    builtin_history.catalog(
        Node(ORDERS, owner="finance"),
        Node(REVENUE, [ORDERS], owner="finance"),
        Node(ADS, owner="[red]ads\x1b[2J\nteam"),
        Node("model.other.ads"),
        Node("source.shop.raw.revenue", schema="raw"),
        Node(TEST, [ADS], test_type="not_null", column="id", severity="WARN"),
        Node("exposure.shop.board", [REVENUE]),
        Node("exposure.shop.campaigns", [ADS]),
    )
    for name in ("orders", "revenue", "ads"):
        builtin_history.execute(f"create schema if not exists marts; create table marts.{name} ()")
    return builtin_history


def status(history, *args, exits=0):
    return warehouse_ops(history.project, "status", *args, exits=exits, role=history.project.reader_role)


def test_the_exit_code_follows_health(shop):
    assert status(shop, exits=1).stdout.startswith("UNKNOWN  Nothing has been recorded yet")
    shop.invoke(ago(hours=3), {ORDERS: "success", REVENUE: "success", ADS: "success", TEST: "pass"})
    assert status(shop).stdout.startswith("OK  Errors: 0, warnings: 0, snoozed: 0")
    shop.invoke(ago(hours=2), {TEST: "warn"})
    assert status(shop).stdout.startswith("WARN  Errors: 0, warnings: 1")
    shop.invoke(ago(hours=1), {ORDERS: "error", REVENUE: "skipped"})
    assert status(shop, exits=1).stdout.startswith("ERROR  Errors: 1, warnings: 1")


def test_the_screen_and_the_json_hold_jobs_alerts_and_owners(shop):
    shop.invoke(
        ago(hours=3), {ORDERS: "error", REVENUE: "skipped", ADS: "success", TEST: "warn"}, job_id="nightly"
    )

    answer = json.loads(status(shop, "--json", exits=1).stdout)
    lines = [" ".join(line.split()) for line in status(shop, exits=1).stdout.split("\n")]

    assert [(job["job_id"], job["last_outcome"]) for job in answer["jobs"]] == [("nightly", "failed")]
    assert [(alert["node_id"], alert["severity"]) for alert in answer["alerts"]] == [
        (ORDERS, "error"),
        (TEST, "warn"),
    ]
    assert {"owner": "finance", "active": 1, "new": 1, "opened": 1, "recurred": 0, "archived": 0} in answer[
        "owners"
    ]
    assert "shop/nightly error failed 3 h ago" in lines
    assert any(line.startswith("error ") and "finance" in line and "orders" in line for line in lines)
    assert "finance 1 1 1 0 0" in lines
    assert "[red]ads\\x1b[2J team 1 1 1 0 0" in lines


def test_a_bad_day_fits_one_screen(shop):
    shop.invoke(ago(hours=1), {f"model.shop.m{number}": "error" for number in range(300)})

    assert "and 290 more alerts" in (screen := status(shop, exits=1).stdout)
    assert screen.count("\n") < 25
    assert status(shop, "--all", exits=1).stdout.count("\nerror ") == 300


def test_a_task_gates_on_one_exposure_or_model(shop):
    shop.invoke(ago(hours=2), {ORDERS: "success", REVENUE: "success", ADS: "success"})
    shop.invoke(ago(hours=1), {ORDERS: "error", REVENUE: "skipped", ADS: "success"})

    board = json.loads(status(shop, "--exposure", "board", "--json", exits=1).stdout)

    assert [alert["node_id"] for alert in board["alerts"]] == [ORDERS]
    assert status(shop, "--exposure", "campaigns").stdout.startswith("OK  exposure.shop.campaigns")
    assert "orders" in status(shop, "--model", "revenue", exits=1).stdout
    assert status(shop, "--model", ADS).stdout.startswith(f"OK  {ADS}")
    assert "Give one of: model.other.ads, model.shop.ads." in status(shop, "--model", "ads", exits=2).stderr
    assert 'no exposure "it\'s %s"' in status(shop, "--exposure", "it's %s", exits=2).stderr
    assert 'no model ""' in status(shop, "--model", "", exits=2).stderr
