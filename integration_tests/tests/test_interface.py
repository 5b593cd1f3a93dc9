"""The names that dashboards rely on. A view may gain columns, and never loses one of these."""

pytest_plugins = ["integration_tests.tests.histories"]

ISSUE = """issue_id node_id resource_type state opened_at last_seen_at closed_at occurrences is_recurring
    is_flaky owner workflow_status assignee note ticket_url version"""
ATTEMPT = "run_id job_id job_run_id invocation_id status outcome failures is_final_attempt is_latest_run"
COLUMNS = {
    "ops_pipeline_health": """late_accounts failed_models failed_tests warned_tests warehouse_bytes
        last_run_id last_run_outcome hours_since_last_run""",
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
    "ops_alerts": "alert_kind severity subject owner since summary affected_exposures",
    "ops_issues": ISSUE,
    "ops_row_issues": f"{ISSUE} row_key",
    "ops_model_performance": """node_id last_seconds median_seconds p95_seconds is_slower last_rows
        median_rows failure_rate""",
    "ops_critical_path": "run_id step node_id execution_seconds",
    "ops_source_freshness": "source_id status checked_at max_loaded_at hours_since_load is_late",
    "ops_stale_tables": "schema_name table_name reason last_built_at days_stale total_bytes",
    "ops_resources": """node_id node_name resource_type package_name path schema_name table_name
        materialization description owner tags last_outcome last_built_at tests""",
    "ops_lineage": "parent_id child_id",
    "ops_column_lineage": "view_schema view_name view_column source_schema source_table source_column",
}


def test_the_reader_sees_every_promised_column(history):
    promised = {(view, column) for view, columns in COLUMNS.items() for column in columns.split()}

    seen = history.read(
        "select table_name, column_name from information_schema.columns where table_schema = current_schema"
    )

    assert promised - set(seen) == set()
    assert {view for view, _ in seen} == set(COLUMNS)
