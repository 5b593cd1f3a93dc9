version: 2

models:
  - name: ops_resources
    description: One row per model, seed, snapshot, source, test, exposure or analysis in the project now.
    columns:
      - name: node_id
        data_type: text
        description: '{{ doc("ops_node_id") }}'
      - name: node_name
        data_type: text
        description: '{{ doc("ops_node_name") }}'
      - name: resource_type
        data_type: text
        description: '{{ doc("ops_resource_type") }}'
      - name: package_name
        data_type: text
        description: The project or package that defines it.
      - name: path
        data_type: text
        description: Its file.
      - name: schema_name
        data_type: text
        description: '{{ doc("ops_schema_name") }}'
      - name: table_name
        data_type: text
        description: '{{ doc("ops_table_name") }}'
      - name: materialization
        data_type: text
        description: How it is built.
      - name: description
        data_type: text
        description: Its description.
      - name: owner
        data_type: text
        description: '{{ doc("ops_owner") }}'
      - name: tags
        data_type: text
        description: Its tags, joined by commas.
      - name: last_outcome
        data_type: text
        description: The outcome of its latest result.
      - name: last_built_at
        data_type: timestamptz
        description: '{{ doc("ops_last_built_at") }}'
      - name: tests
        data_type: bigint
        description: Data and unit tests on it.
      - name: status
        data_type: text
        description: '{{ doc("ops_health") }}'
      - name: is_flaky
        data_type: boolean
        description: '{{ doc("ops_is_flaky") }}'
      - name: reason
        data_type: text
        description: '{{ doc("ops_reason") }}'
      - name: reason_issue_id
        data_type: text
        description: '{{ doc("ops_reason_issue_id") }}'
      - name: project_name
        data_type: text
        description: '{{ doc("ops_project_name") }}'
      - name: project_version
        data_type: text
        description: The `version` in the project's `dbt_project.yml`.
      - name: tested_node_id
        data_type: text
        description: For a test, the node under test.

  - name: ops_lineage
    description: >-
      One row per edge of the project's graph. Functions, semantic models, metrics and saved queries are here,
      though not in `ops_resources`.
    columns:
      - name: parent_id
        data_type: text
        description: The node that is depended on.
      - name: child_id
        data_type: text
        description: The node that depends on it.

  - name: ops_column_lineage
    description: One row per column that a database view or materialized view reads, from PostgreSQL's own records.
    columns:
      - name: view_schema
        data_type: text
        description: The view's schema.
      - name: view_name
        data_type: text
        description: The view's name.
      - name: view_column
        data_type: text
        description: >-
          The view's column, where it is a plain copy. Null for a column used in an expression, filter, join or
          union.
      - name: source_schema
        data_type: text
        description: The schema of the relation that it reads.
      - name: source_table
        data_type: text
        description: That relation.
      - name: source_column
        data_type: text
        description: The column that it reads.

  - name: ops_changes
    description: One row per change to a node's code, macros, config or columns.
    columns:
      - name: node_id
        data_type: text
        description: '{{ doc("ops_node_id") }}'
      - name: changed_at
        data_type: timestamptz
        description: When a command first saw it.
      - name: change_kind
        data_type: text
        description: '`added`, `removed`, `code`, `config`, `column_added`, `column_removed` or `column_retyped`.'
      - name: detail
        data_type: text
        description: What changed, in the package's own words.
      - name: revision
        data_type: text
        description: '{{ doc("ops_revision") }}'
      - name: node_name
        data_type: text
        description: '{{ doc("ops_node_name") }}'
      - name: job_id
        data_type: text
        description: '{{ doc("ops_job_id") }}'

  - name: ops_columns
    description: One row per column of a model, seed, snapshot or source.
    columns:
      - name: node_id
        data_type: text
        description: '{{ doc("ops_node_id") }}'
      - name: column_name
        data_type: text
        description: The column's name.
      - name: data_type
        data_type: text
        description: Its type in the database now. Null when only the YAML names it.
      - name: description
        data_type: text
        description: Its description in dbt.
      - name: tests
        data_type: text
        description: The generic tests on it, joined by commas.
      - name: position
        data_type: integer
        description: Its place in the relation.
