version: 2

models:
  - name: int_ops__attempts
    description: Private. One row per node and invocation, with its place in the run.

  - name: int_ops__closed_spells
    description: Private. One row per spell of failures that a later run's pass ended.

  - name: int_ops__edges
    description: Private. One row per dependency.

  - name: int_ops__exposed
    description: Private. One row per node that an exposure is built on, and per test of such a node.

  - name: int_ops__failures
    description: Private. One row per failure or warning, with the pass that ended it.

  - name: int_ops__freshness
    description: Private. One row per source table, with its latest freshness check.

  - name: int_ops__impacts
    description: Private. One row per active issue, with the nodes that it made skip.

  - name: int_ops__job_rhythms
    description: >-
      Private. One row per job that has run at least four times, with the longest wait that is normal for it.

  - name: int_ops__latest_run
    description: >-
      Private. One row, or none: the run that started last, of those with a model, seed, snapshot, function or test.

  - name: int_ops__nodes
    description: Private. One row per node in the history, with its latest results.

  - name: int_ops__open_spells
    description: Private. One row per node that has failed or warned since it last passed.

  - name: int_ops__orphans
    description: Private. One row per result of the project's own nodes whose invocation was never recorded.

  - name: int_ops__performance
    description: >-
      Private. One row per model, seed or snapshot that is still in the project: its last build against its
      last 30 days.

  - name: int_ops__results
    description: Private. One row per result of the project's own nodes, for reading by node.

  - name: int_ops__run_results
    description: Private. One row per result of the project's own nodes, for reading by run.

  - name: int_ops__run_starts
    description: "Private. One row per run that has an invocation: its first."

  - name: int_ops__run_totals
    description: Private. One row per run, from its final attempts.

  - name: int_ops__runs
    description: Private. One row per run, with its start.
