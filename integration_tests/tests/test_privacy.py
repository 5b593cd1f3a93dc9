"""Nothing that the reader can select holds a failing row, a value from an error, SQL or a run's settings."""

import re

import psycopg
import pytest
from psycopg import sql

from integration_tests.tests.history import ELEMENTARY, Node, Result, ago
from integration_tests.tests.troubled_shop import MARKER

pytest_plugins = ["integration_tests.tests.histories", "integration_tests.tests.troubled_shop"]

PUBLIC_VIEWS = {
    *(
        "ops_pipeline_health",
        "ops_loads",
        "ops_warehouse_tables",
        "ops_alerts",
        "ops_issues",
        "ops_row_issues",
    ),
    *("ops_transform_runs", "ops_transform_nodes", "ops_transform_tests", "ops_model_performance"),
    *("ops_critical_path", "ops_source_freshness", "ops_stale_tables"),
    *("ops_resources", "ops_lineage", "ops_column_lineage"),
}
SELECTABLE = """
    select nspname, relname, array_agg(attname::text order by attnum) as columns
    from pg_class as class
    inner join pg_namespace as space on space.oid = relnamespace
    inner join pg_attribute on attrelid = class.oid and attnum > 0 and not attisdropped
    where relkind in ('r', 'p', 'v', 'm', 'f') and has_column_privilege(class.oid, attnum, 'select')
    group by 1, 2
"""
IS_PUBLIC = "relkind = 'v' and starts_with(relname, 'ops_')"


def contents(troubled, role):
    """The text of every relation that a role may select from, PostgreSQL's own included."""
    found = {}
    with troubled.connect(role) as connection:
        connection.execute("set jit = off")  # It takes seconds over information_schema.
        for schema, name, columns in connection.execute(SELECTABLE).fetchall():
            query = sql.SQL("select string_agg(row({})::text, ' ') from {}").format(
                sql.SQL(", ").join(map(sql.Identifier, columns)), sql.Identifier(schema, name)
            )
            found[schema, name] = connection.execute(query).fetchone()[0] or ""
    return found


def markers(*texts):
    return {kind for text in texts for kind in re.findall(f"{MARKER}_([a-z]*)", text.lower())}


def test_no_marker_is_in_anything_that_the_reader_can_select(troubled):
    seen = contents(troubled, troubled.reader_role)

    assert {name: markers(text) for name, text in seen.items() if markers(text)} == {}
    filled = {name for (schema, name), text in seen.items() if schema == troubled.ops_schema and text}
    assert filled >= PUBLIC_VIEWS - {"ops_column_lineage"}


def test_the_markers_were_planted_and_the_packages_tables_keep_none(troubled):
    seen = contents(troubled, troubled.dbt_role)

    assert markers(*seen.values()) >= {"row", "sql", "var", "seed", "journal"}
    assert markers(troubled.output) >= {"row", "syntax", "raise", "jinja", "expected"}
    if troubled.recorder == "elementary":
        assert markers(seen[troubled.schema, "dbt_invocations"]) >= {"var", "selector", "url"}
        assert markers(seen[troubled.schema, "dbt_run_results"]) >= {"row", "sql", "where", "argument"}
    assert markers(*(text for (schema, _), text in seen.items() if schema == troubled.ops_schema)) == set()


def test_no_view_shows_a_private_column_of_another_projects_elementary(elementary_history):
    history = elementary_history
    model, test, source = "model.shop.orders", "test.shop.totals", "source.shop.ads.spend"
    history.catalog(Node(model), Node(test, [model]), Node(source), Node("exposure.shop.board", [model]))
    history.invoke(
        ago(hours=1),
        {model: "error", test: "fail", "test.shop.gone": "warn", source: Result("runtime error")},
    )
    history.insert("elementary_test_results", test_unique_id="test.shop.gone")
    private = history.execute(
        """select table_name, column_name from information_schema.columns
        where table_schema = %s and data_type ~ 'text|char' and column_name ~ %s""",
        [
            ELEMENTARY,
            "message|_description|^error$|row|code|quer|params|filter|_field|vars|meta$|select|target_|url",
        ],
    ).fetchall()
    for table, column in private:
        value = f'{{"login": {{"owner": "{MARKER}_nested"}}, "key": "{MARKER}_value"}}'
        history.execute(f"update {ELEMENTARY}.{table} set {column} = %s", [value])

    assert len(private) > 25
    assert markers(*contents(history.project, history.project.reader_role).values()) == set()


def test_no_function_gives_the_reader_a_marker(troubled):
    """A function that runs with its caller's rights can reach only what the first test has read."""
    definers = troubled.reader(
        """select oid::regprocedure::text as call from pg_proc
        where prosecdef and has_function_privilege(oid, 'execute')"""
    )

    assert len(definers) > 5
    for (call,) in definers:
        if call == "ops__about()":
            assert markers(str(troubled.reader(f"select {call}"))) == set()
            continue
        name, _, arguments = call.partition("(")
        guesses = {"uuid": "gen_random_uuid()", "integer": "1", "boolean": "true"}
        guesses["ops__alert[]"] = "array[null::ops__alert]"
        with pytest.raises(psycopg.errors.InsufficientPrivilege, match="answers only the views"):
            troubled.reader(
                f"select {name}({', '.join(guesses.get(kind, 'null') for kind in arguments[:-1].split(','))})"
            )


def test_the_errors_of_real_dbt_still_help(troubled):
    assert troubled.reader(
        """select node_name, error_kind, message from ops_transform_nodes
        where outcome in ('failed', 'warn') order by node_name"""
    ) == [
        ("bad_cast", "invalid_value", "A value cannot be converted to its type."),
        ("bad_syntax", "syntax_error", "The SQL has a syntax error."),
        ("breaks_contract", "contract_mismatch", "The model's columns do not match its contract."),
        ("broken", "invalid_value", "A value cannot be converted to its type."),
        ("email_is_known", "test_warned", "The test found enough rows to warn."),
        ("greets", "unit_test_failed", "The model's output differs from the expected rows."),
        ("inlines_bad", "ephemeral_failed", "dbt could not compile an ephemeral model above the node."),
        ("new_column", "schema_changed", "The incremental model's columns differ from its table's."),
        ("no_compile", "compilation_error", "dbt could not compile the node."),
        ("people", "source_stale", "The source is older than its freshness threshold."),
        ("raises", "missing_column", "A column does not exist."),
        ("typo", "missing_column", "A column does not exist: emial."),
        ("unique_people_email", "test_warned", "The test found enough rows to warn."),
    ]


def test_every_column_has_a_plain_type_and_a_comment(troubled):
    columns = troubled.reader(
        f"""select relname, attname, format_type(atttypid, null) as type,
            obj_description(attrelid, 'pg_class') as view_comment,
            col_description(attrelid, attnum) as comment
        from pg_class inner join pg_attribute on attrelid = oid where {IS_PUBLIC}"""
    )
    plain = {"text", "boolean", "integer", "bigint", "numeric", "double precision", "date"}

    assert {column.relname for column in columns} >= PUBLIC_VIEWS
    assert [column for column in columns if column.type not in {*plain, "timestamp with time zone"}] == []
    assert [column for column in columns if not (column.comment and column.view_comment)] == []


def test_no_view_selects_from_another_view_or_from_elementary(troubled):
    read = troubled.reader(
        """select distinct source.relnamespace::regnamespace::text as schema, source.relname
        from pg_rewrite as rule
        inner join pg_class as view on view.oid = ev_class
        inner join pg_depend on classid = 'pg_rewrite'::regclass and objid = rule.oid and refobjid <> view.oid
        inner join pg_class as source on refclassid = 'pg_class'::regclass and source.oid = refobjid
        where view.relnamespace = %s::regnamespace
            and (source.relkind = 'v' or source.relnamespace <> view.relnamespace)
            and source.relnamespace <> 'pg_catalog'::regnamespace""",
        [troubled.ops_schema],
    )

    assert read == []
