version: 2

models:
  - name: stg_ops__annotations
    description: "Private. One row per annotated issue: its latest version."

  - name: stg_ops__forgotten_tests
    description: Private. One row per row of elementary's test results.

  - name: stg_ops__invocations
    description: Private. One row per invocation, from both histories, with the run that it belongs to.

  - name: stg_ops__loads
    description: Private. One row per platform and account, and one per journal that cannot be read.

  - name: stg_ops__relations
    description: >-
      Private. One row per table, view or materialized view, with partitions summed into their root.

  - name: stg_ops__resources
    description: Private. One row per resource, present or removed.

  - name: stg_ops__results
    description: Private. One row per result, from both histories.

  - name: stg_ops__source_checks
    description: Private. One row per freshness check of a source table, from both histories.
