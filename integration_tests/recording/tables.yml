# Written by `make record`.
elementary: 0.25.1
recorded_at: 2027-01-02 17:34:28+00:00
tables:
  dbt_exposures:
    columns:
      unique_id: character varying(4096)
      name: character varying(4096)
      maturity: character varying(4096)
      type: character varying(4096)
      owner_email: character varying(4096)
      owner_name: character varying(4096)
      url: text
      depends_on_macros: text
      depends_on_nodes: text
      depends_on_columns: text
      description: text
      tags: text
      meta: text
      package_name: character varying(4096)
      original_path: text
      path: character varying(4096)
      generated_at: character varying(4096)
      metadata_hash: character varying(4096)
      label: character varying(4096)
      raw_queries: text
    indexes: []
  dbt_invocations:
    columns:
      invocation_id: text
      job_id: text
      job_name: text
      job_run_id: text
      run_started_at: character varying(4096)
      run_completed_at: character varying(4096)
      generated_at: character varying(4096)
      created_at: timestamp without time zone
      command: character varying(4096)
      dbt_version: character varying(4096)
      elementary_version: character varying(4096)
      full_refresh: boolean
      invocation_vars: text
      vars: text
      target_name: character varying(4096)
      target_database: character varying(4096)
      target_schema: character varying(4096)
      target_profile_name: character varying(4096)
      threads: integer
      selected: text
      yaml_selector: text
      project_id: character varying(4096)
      project_name: character varying(4096)
      env: character varying(4096)
      env_id: character varying(4096)
      cause_category: character varying(4096)
      cause: text
      pull_request_id: character varying(4096)
      git_sha: character varying(4096)
      orchestrator: character varying(4096)
      dbt_user: character varying(4096)
      job_url: character varying(4096)
      job_run_url: character varying(4096)
      account_id: character varying(4096)
      target_adapter_specific_fields: text
    indexes: []
  dbt_models:
    columns:
      unique_id: character varying(4096)
      alias: character varying(4096)
      checksum: character varying(4096)
      materialization: character varying(4096)
      tags: text
      meta: text
      owner: character varying(4096)
      database_name: character varying(4096)
      schema_name: character varying(4096)
      depends_on_macros: text
      depends_on_nodes: text
      description: text
      name: character varying(4096)
      package_name: character varying(4096)
      original_path: text
      path: character varying(4096)
      patch_path: character varying(4096)
      generated_at: character varying(4096)
      metadata_hash: character varying(4096)
      unique_key: character varying(4096)
      incremental_strategy: character varying(4096)
      group_name: character varying(4096)
      access: character varying(4096)
    indexes: []
  dbt_run_results:
    columns:
      model_execution_id: text
      unique_id: text
      invocation_id: character varying(4096)
      generated_at: character varying(4096)
      created_at: timestamp without time zone
      name: text
      message: text
      status: character varying(4096)
      resource_type: character varying(4096)
      execution_time: double precision
      execute_started_at: character varying(4096)
      execute_completed_at: character varying(4096)
      compile_started_at: character varying(4096)
      compile_completed_at: character varying(4096)
      rows_affected: bigint
      full_refresh: boolean
      compiled_code: text
      failures: bigint
      query_id: character varying(4096)
      thread_id: character varying(4096)
      materialization: character varying(4096)
      adapter_response: character varying(4096)
      group_name: character varying(4096)
    indexes:
    - model_execution_id
    - unique_id
    - unique_id, created_at
  dbt_seeds:
    columns:
      unique_id: character varying(4096)
      alias: character varying(4096)
      checksum: character varying(4096)
      tags: text
      meta: text
      owner: character varying(4096)
      database_name: character varying(4096)
      schema_name: character varying(4096)
      description: text
      name: character varying(4096)
      package_name: character varying(4096)
      original_path: text
      path: character varying(4096)
      generated_at: character varying(4096)
      metadata_hash: character varying(4096)
      group_name: character varying(4096)
    indexes: []
  dbt_snapshots:
    columns:
      unique_id: character varying(4096)
      alias: character varying(4096)
      checksum: character varying(4096)
      materialization: character varying(4096)
      tags: text
      meta: text
      owner: character varying(4096)
      database_name: character varying(4096)
      schema_name: character varying(4096)
      depends_on_macros: text
      depends_on_nodes: text
      description: text
      name: character varying(4096)
      package_name: character varying(4096)
      original_path: text
      path: character varying(4096)
      patch_path: character varying(4096)
      generated_at: character varying(4096)
      metadata_hash: character varying(4096)
      unique_key: character varying(4096)
      incremental_strategy: character varying(4096)
      group_name: character varying(4096)
      access: character varying(4096)
    indexes: []
  dbt_source_freshness_results:
    columns:
      source_freshness_execution_id: character varying(4096)
      unique_id: character varying(4096)
      max_loaded_at: character varying(4096)
      snapshotted_at: character varying(4096)
      generated_at: character varying(4096)
      created_at: timestamp without time zone
      max_loaded_at_time_ago_in_s: double precision
      status: character varying(4096)
      error: character varying(4096)
      compile_started_at: character varying(4096)
      compile_completed_at: character varying(4096)
      execute_started_at: character varying(4096)
      execute_completed_at: character varying(4096)
      invocation_id: character varying(4096)
      warn_after: character varying(4096)
      error_after: character varying(4096)
      filter: text
    indexes:
    - source_freshness_execution_id
    - unique_id, created_at
  dbt_sources:
    columns:
      unique_id: character varying(4096)
      database_name: character varying(4096)
      schema_name: character varying(4096)
      source_name: character varying(4096)
      name: character varying(4096)
      identifier: character varying(4096)
      loaded_at_field: character varying(4096)
      freshness_warn_after: character varying(4096)
      freshness_error_after: character varying(4096)
      freshness_filter: text
      freshness_description: text
      relation_name: character varying(4096)
      tags: text
      meta: text
      owner: character varying(4096)
      package_name: character varying(4096)
      original_path: text
      path: character varying(4096)
      source_description: text
      description: text
      generated_at: character varying(4096)
      metadata_hash: character varying(4096)
    indexes: []
  dbt_tests:
    columns:
      unique_id: character varying(4096)
      database_name: character varying(4096)
      schema_name: character varying(4096)
      name: character varying(4096)
      short_name: character varying(4096)
      alias: character varying(4096)
      test_column_name: character varying(4096)
      severity: character varying(4096)
      warn_if: character varying(4096)
      error_if: character varying(4096)
      test_params: text
      test_namespace: character varying(4096)
      test_original_name: character varying(4096)
      tags: text
      model_tags: text
      model_owners: text
      meta: text
      depends_on_macros: text
      depends_on_nodes: text
      parent_model_unique_id: character varying(4096)
      description: text
      package_name: character varying(4096)
      type: character varying(4096)
      original_path: text
      path: character varying(4096)
      generated_at: character varying(4096)
      metadata_hash: character varying(4096)
      quality_dimension: character varying(4096)
      group_name: character varying(4096)
    indexes: []
  elementary_test_results:
    columns:
      id: text
      data_issue_id: character varying(4096)
      test_execution_id: text
      test_unique_id: text
      model_unique_id: text
      invocation_id: character varying(4096)
      detected_at: timestamp without time zone
      created_at: timestamp without time zone
      database_name: character varying(4096)
      schema_name: character varying(4096)
      table_name: character varying(4096)
      column_name: character varying(4096)
      test_type: character varying(4096)
      test_sub_type: character varying(4096)
      test_results_description: text
      owners: character varying(4096)
      tags: character varying(4096)
      test_results_query: text
      other: character varying(4096)
      test_name: text
      test_params: text
      severity: character varying(4096)
      status: character varying(4096)
      failures: bigint
      test_short_name: character varying(4096)
      test_alias: character varying(4096)
      result_rows: text
      failed_row_count: bigint
    indexes:
    - id
    - test_unique_id, detected_at
  test_result_rows:
    columns:
      elementary_test_results_id: text
      result_row: text
      detected_at: timestamp without time zone
      created_at: timestamp without time zone
      row_index: integer
      test_type: character varying(4096)
    indexes:
    - created_at
    - detected_at
    - elementary_test_results_id
