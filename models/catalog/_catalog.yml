version: 2

models:
  - name: ops_resources
    description: One row per model, seed, snapshot, source, test or exposure in the project now.
    columns:
      - name: node_id
        description: '{{ doc("ops_node_id") }}'
      - name: node_name
        description: '{{ doc("ops_node_name") }}'
      - name: resource_type
        description: '{{ doc("ops_resource_type") }}'
      - name: package_name
        description: The project or package that defines it.
      - name: path
        description: Its file.
      - name: schema_name
        description: '{{ doc("ops_schema_name") }}'
      - name: table_name
        description: '{{ doc("ops_table_name") }}'
      - name: materialization
        description: How it is built.
      - name: description
        description: Its description.
      - name: owner
        description: '{{ doc("ops_owner") }}'
      - name: tags
        description: Its tags, joined by commas.
      - name: last_outcome
        description: The outcome of its latest result.
      - name: last_built_at
        description: '{{ doc("ops_last_built_at") }}'
      - name: tests
        description: Data and unit tests on it.

  - name: ops_lineage
    description: >-
      One row per edge of the project's graph. Functions, semantic models, metrics and saved queries are here, though
      not in `ops_resources`.
    columns:
      - name: parent_id
        description: The node that is depended on.
      - name: child_id
        description: The node that depends on it.

  - name: ops_column_lineage
    description: >-
      One row per column that a database view or materialized view reads, from PostgreSQL's own records.
    columns:
      - name: view_schema
        description: The view's schema.
      - name: view_name
        description: The view's name.
      - name: view_column
        description: >-
          The view's column, where it is a plain copy. Null for a column used in an expression, filter, join
          or union.
      - name: source_schema
        description: The schema of the relation that it reads.
      - name: source_table
        description: That relation.
      - name: source_column
        description: The column that it reads.
