"""The views over what the real elementary wrote for the example's three nights. Needs no elementary."""

import pytest

from integration_tests.harness import load_recording


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project({}, config={"name": "monitor"}, vars={"ops_elementary_schema": "recorded"})
    load_recording(project, "recorded")
    project.dbt("run", "--select", "package:warehouse_ops").expect(0)
    return project


def test_six_invocations_are_three_runs(project):
    assert project.reader("""
        select project_name, job_run_id, outcome, failed_models, failed_tests, warned_tests, is_latest_run
        from ops_transform_runs order by started_at
    """) == [
        ("shop", "night-1", "ok", 0, 0, 0, False),
        ("shop", "night-2", "warn", 0, 0, 1, False),
        ("shop", "night-3", "failed", 1, 0, 1, True),
    ]


def test_the_retry_is_the_final_attempt(project):
    assert project.reader("""
        select status, error_kind, rows_affected, is_final_attempt from ops_transform_nodes
        where node_name = 'orders' and resource_type = 'model' and job_run_id = 'night-2' order by started_at
    """) == [("error", "permission_denied", None, False), ("success", None, 300, True)]


def test_last_nights_tests(project):
    assert project.reader("""
        select test_name, model_name, column_name, outcome from ops_transform_tests
        where is_latest_run order by test_name
    """) == [
        ("ad_spend_has_one_row_a_day", "ad_spend", None, "skipped"),
        ("not_null_customers_email", "customers", "email", "warn"),
        ("orders_amount_is_positive", "orders", "amount", "ok"),
        ("revenue_is_summed_per_day", "daily_revenue", None, "ok"),
        ("revenue_matches_orders", None, None, "ok"),
        ("unique_customers_customer_id", "customers", "customer_id", "ok"),
        ("unique_orders_order_id", "orders", "order_id", "ok"),
    ]


def test_issues_have_their_owners(project):
    assert project.reader(
        "select node_name, state, occurrences, owner from ops_issues order by node_name"
    ) == [
        ("ad_spend", "active", 1, "data-platform, marketing"),
        ("not_null_customers_email", "active", 2, "crm"),
        ("orders", "archived", 1, "finance-analytics"),
        ("spend", "active", 1, "marketing"),
    ]


def test_sources_are_as_old_as_their_last_load(project):
    assert project.reader("""
        select source_id, status, round(hours_since_load::numeric) from ops_source_freshness
        where checked_at is not null order by source_id
    """) == [("source.shop.raw_ads.spend", "warn", 14), ("source.shop.raw_shop.orders", "pass", 2)]


def test_elementarys_own_models_are_not_shown(project):
    assert project.query(
        "select count(*) > 0 from recorded.dbt_run_results where unique_id ~ '^model.elementary'"
    ) == [(True,)]
    for view in ("ops_transform_nodes", "ops_resources"):
        assert project.reader(f"select distinct split_part(node_id, '.', 2) from {view}") == [("shop",)]
