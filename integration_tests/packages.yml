packages:
  - local: ..
  - package: elementary-data/elementary
    version: 0.26.1
  - package: dbt-labs/dbt_utils
    version: 1.4.1
