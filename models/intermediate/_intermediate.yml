version: 2

models:
  - name: int_ops__upstream
    description: >-
      Private. One row per exposure: whether all that it is built on has a recorded build, and the oldest of those.
    columns:
      - {name: exposure_key, data_type: integer}
      - {name: oldest_built_at, data_type: timestamptz}
      - {name: is_known, data_type: boolean}
