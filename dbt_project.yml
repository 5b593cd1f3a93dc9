name: warehouse_ops
version: 0.1.0
config-version: 2
require-dbt-version: [">=1.10.0", "<3.0.0"]

model-paths: [models]
macro-paths: [macros]

on-run-start: "{{ warehouse_ops.on_run_start() }}"
on-run-end: "{{ warehouse_ops.on_run_end(results) }}"

models:
  warehouse_ops:
    +schema: ops
    +materialized: ops_view
    # A hook, because a project can replace the materialization but can only add to hooks.
    +post-hook: "{{ warehouse_ops.share_view() }}"
