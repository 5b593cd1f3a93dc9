"""ops_resources, ops_lineage and ops_column_lineage, and what other views take from a real graph."""

import pytest

from integration_tests.tests.history import ELEMENTARY, Node

pytest_plugins = ["integration_tests.tests.histories", "integration_tests.tests.troubled_shop"]

READS = """select view_column, source_table, source_column from ops_column_lineage
    where view_schema = 'marts' and view_name = 'report' order by 2, 3, 1"""


def test_a_partial_invocation_that_failed_leaves_the_whole_catalog(troubled):
    assert troubled.reader("select resource_type, count(*) from ops_resources group by 1 order by 1") == [
        ("exposure", 1),
        ("model", 16),
        ("seed", 1),
        ("snapshot", 1),
        ("source", 3),
        ("test", 2),
        ("unit_test", 1),
    ]


def test_a_model_is_described(troubled):
    assert troubled.reader(
        """select node_name, package_name, path, description, tags, last_built_at < now()
        from ops_resources where node_id = 'model.shop.people'"""
    ) == [
        (
            "people",
            "shop",
            "models/people.sql",
            'Everyone who\'s "signed" up, for $$ or not.',
            "core, daily",
            True,
        )
    ]


@pytest.mark.parametrize(
    ("node_id", "expected"),
    [
        ("model.shop.people", ("analytics", "persons", "table", "ok", 2)),
        ("model.shop.items.v1", ("analytics", "items_v1", "table", "ok", 0)),
        ("model.shop.bad_cast", ("analytics", "bad_cast", "table", "failed", 0)),
        ("model.shop.greetings", ("analytics", "greetings", "table", "skipped", 1)),
        ("model.shop.inlined", (None, None, "ephemeral", "ok", 0)),
        ("seed.shop.countries", ("analytics", "countries", "seed", "ok", 0)),
        ("snapshot.shop.changes", ("analytics", "changes", "snapshot", "ok", 0)),
        ("source.shop.raw.people", ("raw", "people", None, "warn", 0)),
    ],
)
def test_each_kind_of_node_has_its_place_and_last_outcome(troubled, node_id, expected):
    assert troubled.reader(
        """select schema_name, table_name, materialization, last_outcome, tests
        from ops_resources where node_id = %s""",
        [node_id],
    ) == [expected]


def test_a_broken_ephemeral_model_fails_what_is_built_on_it_with_one_alert(troubled):
    assert troubled.reader(
        """select node_name, status, outcome, error_kind from ops_transform_nodes
        where node_name in ('inlines_bad', 'below_bad') order by 1"""
    ) == [("below_bad", "skipped", "skipped", None), ("inlines_bad", "skipped", "failed", "ephemeral_failed")]
    assert troubled.reader("select alert_kind, subject from ops_alerts where summary like '%ephemeral%'") == [
        ("model_failed", "model.shop.inlines_bad")
    ]


def test_an_owner_comes_from_meta_the_group_or_the_model_under_test(troubled):
    assert dict(troubled.reader("select node_name, owner from ops_issues where owner is not null")) == {
        "bad_cast": "finance",
        "raises": "reach@example.test",
        "unique_people_email": "crm, support",
        "email_is_known": "quality",
        "people": "ingestion",
        "broken": "ingestion",
    }
    assert troubled.reader("select owner from ops_resources where node_name = 'board'") == [("leadership",)]
    assert troubled.reader("select state, owner from ops_row_issues") == [("active", "crm, support")]


def test_another_projects_nodes_take_their_owners_from_elementary(elementary_history):
    history, orders = elementary_history, "model.shop.orders"
    history.catalog(Node(orders), Node("test.shop.own", owner="crm"), Node("test.shop.plain", owner="crm"))
    history.execute(
        f"""update {ELEMENTARY}.dbt_models set owner = '["crm", "support"]';
        update {ELEMENTARY}.dbt_tests set meta = '{{"a": {{"b": 1}}, "owner": ["quality"]}}'
        where name = 'own'"""
    )

    assert dict(history.read("select node_name, owner from ops_resources")) == {
        "orders": "crm, support",
        "own": "quality",
        "plain": "crm",
    }


def test_lineage_runs_from_the_source_through_an_ephemeral_model_to_the_exposure(troubled):
    assert troubled.reader(
        """with recursive above (node_id, depth) as (
            select 'exposure.shop.board', 0
            union all
            select parent_id, depth + 1 from ops_lineage inner join above on child_id = node_id
        )
        select node_id from above order by depth desc"""
    ) == [
        ("source.shop.raw.people",),
        ("model.shop.inlined",),
        ("model.shop.bad_cast",),
        ("model.shop.report",),
        ("exposure.shop.board",),
    ]
    assert (
        troubled.reader(
            """select unnest(array[parent_id, child_id]) from ops_lineage
            except select node_id from ops_resources"""
        )
        == []
    )
    assert troubled.reader(
        "select skipped_nodes, affected_exposures from ops_alerts where subject = 'model.shop.bad_cast'"
    ) == [(2, "board")]  # dbt skips the exposure too.


def test_only_the_deleted_and_the_ephemeral_model_left_orphans(troubled):
    assert troubled.reader("select table_name, reason, days_stale < 1 from ops_stale_tables order by 1") == [
        ("deleted", "orphaned", True),
        ("inlined", "orphaned", True),
    ]


def test_a_real_freshness_check(troubled):
    assert troubled.reader(
        """select source_id, status, round(hours_since_load), warn_after_hours, error_after_hours, is_late
        from ops_source_freshness order by 1"""
    ) == [
        ("source.shop.raw._reloads", "no threshold", None, None, None, False),
        ("source.shop.raw.broken", "runtime error", None, None, 48, True),
        ("source.shop.raw.people", "warn", 20, 12, None, True),
    ]


def test_column_lineage_leaves_out_the_views_of_the_package_and_of_elementary(troubled):
    assert troubled.reader("select distinct view_name from ops_column_lineage") == []


@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        (
            """view marts.report as select id, id as again, amount * 2 as twice
            from marts.orders where note is null""",
            [
                (None, "orders", "amount"),
                ("again", "orders", "id"),
                ("id", "orders", "id"),
                (None, "orders", "note"),
            ],
        ),
        (
            'materialized view marts.report as select note as "a {QUERY :resno 9 \\" from marts.orders',
            [("a {QUERY :resno 9 \\", "orders", "note")],
        ),
        (
            """view marts.report as with inner_query as (select amount, id from marts.orders)
            select id as order_id from inner_query""",
            [(None, "orders", "amount"), ("order_id", "orders", "id")],
        ),
        (
            """view marts.report as select (select name from marts.people limit 1) as anyone, amount
            from (select note, amount from marts.orders) as nested order by note""",
            [("amount", "orders", "amount"), (None, "orders", "note"), (None, "people", "name")],
        ),
        (
            "view marts.report as select note from marts.orders union all select name from marts.people",
            [(None, "orders", "note"), (None, "people", "name")],
        ),
        ("view marts.report as select name as who from marts.staged", [("who", "staged", "name")]),
        ("view marts.report as select count(*) from marts.orders", []),
        ("table marts.report as select id from marts.orders", []),
    ],
)
def test_column_lineage_is_what_postgresql_records(builtin_history, definition, expected):
    builtin_history.execute(
        f"""create schema marts;
        create table marts.orders (id int, amount numeric, note text);
        create table marts.people (name text);
        create view marts.staged as select name from marts.people;
        create {definition}"""
    )

    assert builtin_history.read(READS) == expected
