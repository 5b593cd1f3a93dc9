"""ops_stale_tables, on hand-made history. test_catalog.py has it on a real project."""

import pytest

from integration_tests.tests.history import Node, ago

pytest_plugins = ["integration_tests.tests.histories"]

ORDERS = "model.shop.orders"
STALE = "select table_name, reason from ops_stale_tables order by 1"


def tables(history, *names, schema="marts"):
    history.execute(f"create schema if not exists {schema}")
    for name in names:
        history.execute(f"create table {schema}.{name} as select 1 as id")


def test_a_model_that_was_renamed_deleted_or_made_ephemeral_leaves_an_orphan(history):
    deleted, inlined = "model.shop.deleted", "model.shop.inlined"
    tables(history, "orders", "deleted", "inlined", "sales")
    history.catalog(Node(ORDERS), Node(deleted), Node(inlined))
    history.invoke(ago(days=3), dict.fromkeys([ORDERS, deleted, inlined], "success"))
    assert history.read(STALE) == [("sales", "orphaned")]

    history.catalog(Node(ORDERS, alias="sales"), Node(inlined, materialization="ephemeral"))
    assert history.read(
        "select table_name, reason, days_stale, total_bytes from ops_stale_tables order by 1"
    ) == [
        ("deleted", "orphaned", pytest.approx(3, abs=0.01), 8192),
        ("inlined", "orphaned", pytest.approx(3, abs=0.01), 8192),
        ("orders", "orphaned", None, 8192),  # Its node's builds may have been those of `sales`.
    ]


def test_a_model_is_not_rebuilt_when_its_last_success_is_a_week_old(history):
    nodes = {name: f"model.shop.{name}" for name in ("fresh", "forgotten", "failing", "unrecorded")}
    tables(history, *nodes)
    history.catalog(*map(Node, nodes.values()))
    history.invoke(ago(days=8), {nodes[name]: "success" for name in ("fresh", "forgotten", "failing")})
    history.invoke(
        ago(days=6), {nodes["fresh"]: "success", nodes["failing"]: "error", nodes["forgotten"]: "skipped"}
    )

    assert history.read("select table_name, reason, round(days_stale) from ops_stale_tables order by 1") == [
        ("failing", "not_rebuilt", 8),
        ("forgotten", "not_rebuilt", 8),
        ("unrecorded", "not_rebuilt", None),
    ]


def test_what_an_interrupted_build_left_is_a_leftover(history):
    tables(history, "orders", "orders__dbt_backup", "orders__dbt_tmp")
    history.execute("create view marts.old_view as select 1 as id")
    history.catalog(Node(ORDERS))

    assert history.read(STALE) == [
        ("old_view", "orphaned"),
        ("orders__dbt_backup", "leftover"),
        ("orders__dbt_tmp", "leftover"),
    ]


def test_nothing_that_has_a_keeper_is_an_orphan(history):
    tables(
        history,
        "sales",
        "items_v1",
        "items_v2",
        "countries",
        "changes",
        "spend",
        "totals",
        "invoices",
        "stray",
    )
    tables(history, "by_hand", schema="elsewhere")
    history.execute(
        """create table marts.events (id int) partition by list (id);
        create table marts.events_1 partition of marts.events default"""
    )
    history.catalog(
        Node(ORDERS, alias="sales"),
        Node("model.shop.items.v1", alias="items_v1"),
        Node("model.shop.items.v2", alias="items_v2"),
        Node("model.shop.events"),
        Node("seed.shop.countries"),
        Node("snapshot.shop.changes"),
        Node("source.shop.ads.spend"),
        Node("test.shop.totals"),
    )
    history.invoke(ago(hours=1), {"model.billing.invoices": "success"}, project="billing")

    assert history.read(STALE) == [("stray", "orphaned")]


def test_a_table_of_the_same_name_in_another_schema_is_an_orphan(history):
    tables(history, "orders")
    tables(history, "orders", schema="finance")
    history.catalog(Node(ORDERS, schema="finance"), Node("model.shop.customers"))
    history.invoke(ago(hours=1), {ORDERS: "success"})

    assert history.read("select schema_name, table_name, reason from ops_stale_tables") == [
        ("marts", "orders", "orphaned")
    ]
    # Yesterday's copy must not borrow the date of the table that replaced it.
    assert history.column("select last_built_at from ops_stale_tables") == [None]
