"""A project with unquoted mixed-case names, a semantic layer, and a start hook that can stop dbt."""

import pytest

PROPERTIES = """
sources:
  - name: raw
    tables:
      - name: customers
        config: {meta: {owner: crm}}
      - name: payments
        config: {meta: {owner: [{name: billing, phone: private}, {email: pay@example.test}]}}
        columns:
          - name: customer_id
            data_tests:
              - relationships: {arguments: {to: "source('raw', 'customers')", field: id}}
models:
  - name: Orders
    columns:
      - name: note
        data_tests:
          - not_null: {config: {store_failures: true, severity: warn, meta: {ops: {key: [id]}}}}
  - name: days
    time_spine: {standard_granularity_column: day}
    columns: [{name: day, granularity: day}]
semantic_models:
  - name: sales
    model: ref('Orders')
    defaults: {agg_time_dimension: ordered_on}
    entities: [{name: sale, type: primary, expr: id}]
    dimensions: [{name: ordered_on, type: time, type_params: {time_granularity: day}}]
    measures: [{name: sold, agg: count, expr: id}]
metrics:
  - {name: order_count, label: Orders, type: simple, type_params: {measure: sold}}
exposures:
  - {name: board, type: dashboard, owner: {name: leadership}, depends_on: ["metric('order_count')"]}
"""
FILES = {
    "models/properties.yml": PROPERTIES,
    "models/Orders.sql": "{{ config(materialized='table') }} select 1 as id, null::text as note",
    "models/days.sql": "select current_date as day",
}
SETTINGS = {
    "quoting": {"schema": False, "identifier": False},
    "flags": {"skip_nodes_if_on_run_start_fails": True},
    "on-run-start": "select 1 / min(id) from raw.customers",
}


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project(FILES, schema="Analytics", config=SETTINGS)
    project.ops_schema = "analytics_ops"
    project.query("""
        create schema raw;
        create table raw.customers as select 1 as id;
        create table raw.payments as select 2 as customer_id
    """)
    assert project.dbt("build").expect(1).ops_lines == []
    return project


def test_unquoted_names_are_found_in_lower_case(project):
    assert project.reader("select schema_name, table_name from ops_resources where node_name = 'Orders'") == [
        ("analytics", "orders")
    ]
    assert project.reader("select table_name from ops_stale_tables") == []
    assert project.reader("select state from ops_row_issues") == [("active",)]
    assert project.admin("select from pg_namespace where nspname like 'Analytics%'") == []


def test_a_test_between_two_sources_belongs_to_the_one_that_declares_it(project):
    assert project.reader("select model_name from ops_transform_tests where status = 'fail'") == [
        ("payments",)
    ]
    assert project.reader("select owner from ops_alerts where alert_kind = 'test_failed'") == [
        ("billing, pay@example.test",)
    ]


def test_an_exposure_is_reached_through_its_metric(project):
    assert project.reader("select affected_exposures from ops_alerts where alert_kind = 'test_warned'") == [
        ("board",)
    ]


def test_a_start_hook_that_stops_dbt_makes_a_failed_run(project):
    project.query("update raw.customers set id = 0")
    project.dbt("run", "--select", "Orders", "days").expect(1)

    assert project.reader("select last_run_outcome, skipped_nodes from ops_pipeline_health") == [
        ("failed", 2)
    ]
    assert project.reader("select subject from ops_alerts where alert_kind = 'hook_failed'") == [
        ("operation.shop.on-run-start",)
    ]
