"""The names that dashboards rely on. A view may gain columns, and never loses one of these."""

import yaml

from integration_tests.harness import REPOSITORY

pytest_plugins = ["integration_tests.tests.histories"]

ISSUE = """issue_id node_id resource_type state opened_at last_seen_at closed_at occurrences is_recurring
    is_flaky owner workflow_status assignee note ticket_url version"""
ATTEMPT = "run_id job_id job_run_id invocation_id status outcome failures is_final_attempt is_latest_run"
COLUMNS = {
    "ops_pipeline_health": """late_accounts failed_models failed_tests warned_tests warehouse_bytes
        last_run_id last_run_outcome hours_since_last_run status
        error_alerts warn_alerts snoozed_alerts""",
    "ops_loads": """platform account_id last_day_loaded last_loaded_at hours_since_load is_late loads
        failed_loads missing_days""",
    "ops_transform_runs": """run_id project_name job_id job_run_id started_at completed_at duration_seconds
        invocations outcome failed_models failed_tests warned_tests skipped_nodes is_latest_run""",
    "ops_transform_nodes": f"""{ATTEMPT} node_id node_name resource_type execution_seconds started_at
        completed_at rows_affected error_kind message""",
    "ops_transform_tests": f"""{ATTEMPT} test_id test_name test_type schema_name model_name column_name
        severity detected_at""",
    "ops_warehouse_tables": """schema_name table_name table_kind estimated_rows dead_rows table_bytes
        index_bytes total_bytes is_estimate last_vacuumed_at last_analyzed_at""",
    "ops_alerts": """alert_kind severity subject owner since summary affected_exposures issue_id title
        assignee workflow_status ticket_url""",
    "ops_issues": ISSUE,
    "ops_row_issues": f"{ISSUE} row_key test_key",
    "ops_tracked_tests": "test_key node_id node_name owner tags priority has_row_owners",
    "ops_model_performance": """node_id last_seconds median_seconds p95_seconds is_slower last_rows
        median_rows failure_rate""",
    "ops_critical_path": "run_id step node_id execution_seconds",
    "ops_source_freshness": "source_id status checked_at max_loaded_at hours_since_load is_late",
    "ops_stale_tables": "schema_name table_name reason last_built_at days_stale total_bytes",
    "ops_resources": """node_id node_name resource_type package_name path schema_name table_name
        materialization description owner tags last_outcome last_built_at tests status is_flaky""",
    "ops_lineage": "parent_id child_id",
    "ops_column_lineage": "view_schema view_name view_column source_schema source_table source_column",
    "ops_exposures": "node_id node_name owner url status reason oldest_upstream_built_at",
    "ops_exposure_alerts": "node_id issue_id",
    "ops_jobs": "job_id status last_run_id last_outcome last_started_at next_due_at on_time_rate",
    "ops_issue_events": "issue_id event happened_at actor",
    "ops_owners": "owner active new opened recurred archived",
    "ops_skips": "run_id cause_id node_id",
    "ops_changes": "node_id changed_at change_kind detail revision",
    "ops_columns": "node_id column_name data_type description tests",
    "ops_daily_nodes": "day node_id owner builds failures total_seconds rows_affected",
    "ops_monthly_nodes": "month node_id owner builds failures total_seconds rows_affected",
    "ops_daily_jobs": "day job_id builds failures total_seconds rows_affected",
    "ops_table_growth": "day schema_name table_name total_bytes estimated_rows",
    "ops_unused": "schema_name table_name index_name unread_since total_bytes build_seconds_30d",
}


def test_the_reader_sees_every_promised_column(history):
    promised = {(view, column) for view, columns in COLUMNS.items() for column in columns.split()}

    seen = history.read(
        "select table_name, column_name from information_schema.columns where table_schema = current_schema"
    )

    assert promised - set(seen) == set()
    assert {view for view, _ in seen} == set(COLUMNS)


def test_the_yaml_has_each_views_columns_and_types(builtin_history):
    """A project's top-level contract needs them, and the manual is made from them."""
    models = [
        m for path in REPOSITORY.glob("models/*/_*.yml") for m in yaml.safe_load(path.read_text())["models"]
    ]

    assert builtin_history.read(
        """select table_name, column_name, replace(data_type, 'timestamp with time zone', 'timestamptz')
        from information_schema.columns where table_schema = current_schema order by 1, ordinal_position"""
    ) == [
        (model["name"], column["name"], column["data_type"])
        for model in sorted(models, key=lambda model: model["name"])
        for column in model["columns"]
        if model["name"] in COLUMNS
    ]
