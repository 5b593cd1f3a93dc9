# A small web shop that advertises. raw_data.sql stands in for its loaders.
name: shop
profile: shop

test-paths: [data_tests]  # tests/ is the pytest suite

flags:
  send_anonymous_usage_stats: false
  source_freshness_run_project_hooks: true

vars:
  ops_reader_roles: [metabase_reader]
  ops_reloads:
    - {source: raw_ads, table: _reloads}
    - {source: raw_shop, table: _dlt_loads}
  test_sample_row_count: 0

models:
  elementary:
    +schema: elementary
  shop:
    +materialized: table
    staging:
      +materialized: view
      +meta: {owner: data-platform}
