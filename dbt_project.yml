name: warehouse_ops
version: 0.2.0
config-version: 2
require-dbt-version: [">=1.10.0", "<1.13.0"]

model-paths: [models]
macro-paths: [macros]
# What is installed in PostgreSQL. As analyses these are plain SQL, and unlike macros cost a project's nodes nothing.
# Their names have a prefix, so that `--select` of a name in a project never finds one.
analysis-paths: [database]

# dbt's parse cache keeps a package's hooks after the package has gone.
on-run-start: "{{ warehouse_ops.on_run_start() if warehouse_ops is defined }}"
on-run-end: "{{ warehouse_ops.on_run_end(results) if warehouse_ops is defined }}"

models:
  warehouse_ops:
    +schema: ops
    +materialized: ops_view
    # A hook, because a project can replace the materialization but can only add to hooks.
    +post-hook: "{{ warehouse_ops.share_view() }}"
    staging:
      +materialized: ephemeral
    intermediate:
      +materialized: ephemeral
