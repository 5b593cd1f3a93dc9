"""error_kind and message: an error picks one of the package's sentences, and shows no text of its own."""

# ruff: noqa: E501 - the tables read best with one error to a line.

import re

import psycopg
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from integration_tests.tests.history import Result, ago, database_error

pytest_plugins = ["integration_tests.tests.histories"]

SECRET = "kim@private.test"
MODEL, SEED, TEST = "model.shop.orders", "seed.shop.rates", "test.shop.totals"
UNIT, SOURCE, HOOK = (
    "unit_test.shop.orders.adds_tax",
    "source.shop.ads.spend",
    "operation.shop.shop-on-run-end-0",
)
COMPILATION = "Compilation Error in model orders (models/orders.sql)\n  "

# What dbt reports, with @@ for a private value: node, status, message, and the kind that it is.
REPORTS = [
    (MODEL, "error", database_error('invalid input syntax for type numeric: "@@"'), "invalid_value"),
    (MODEL, "error", database_error('duplicate key value violates unique constraint "orders_key"\n  DETAIL:  Key (email)=(@@) already exists.'), "unique_violation"),
    (MODEL, "error", database_error('new row for relation "orders" violates check constraint "positive"\n  DETAIL:  Failing row contains (8, @@).'), "check_violation"),
    (MODEL, "error", database_error("syntax error at or near \"@@\"\n  LINE 4: select, '@@'\n          ^"), "syntax_error"),
    (MODEL, "error", database_error("column \"totl\" does not exist\n  LINE 4: select totl, '@@'\n  HINT:  Perhaps you meant \"@@\"."), "missing_column"),
    (MODEL, "error", database_error("permission denied for table salaries"), "permission_denied"),
    (MODEL, "error", database_error("canceling statement due to statement timeout"), "statement_timeout"),
    (MODEL, "error", database_error("@@ owes 71.20\n  CONTEXT:  PL/pgSQL function audit() line 3 at RAISE"), "function_error"),
    (MODEL, "error", database_error("division by zero"), "division_by_zero"),
    (MODEL, "error", database_error("server closed the connection unexpectedly"), "connection_lost"),
    (MODEL, "error", database_error('connection to server at "@@", port 5432 failed: timeout expired'), "connection_lost"),
    (MODEL, "error", database_error("terminating connection due to administrator command"), "connection_lost"),
    (MODEL, "error", database_error("an extension's own words about @@"), "database_error"),
    (MODEL, "error", COMPILATION + "'@@' is undefined. This can happen when calling a macro that does not exist.", "undefined_macro"),
    (MODEL, "error", COMPILATION + "This model has an enforced contract that failed.\n  | @@ | TEXT | INTEGER |", "contract_mismatch"),
    (MODEL, "error", COMPILATION + "\n  The source and target schemas on this incremental model are out of sync!\n  @@", "schema_changed"),
    (MODEL, "error", COMPILATION + "@@ broke", "compilation_error"),
    (MODEL, "error", "Runtime Error in model orders (models/orders.sql)\n  @@", "runtime_error"),
    (MODEL, "error", "ERROR", "batches_failed"),
    (MODEL, "partial success", "PARTIAL SUCCESS (4/5)", "batches_failed"),
    (MODEL, "error", "list index out of range: @@", "unknown"),
    (MODEL, "error", None, "unknown"),
    (MODEL, "skipped", "Compilation Error in model.shop.orders, caused by compilation error in @@", "ephemeral_failed"),
    (MODEL, "skipped", "Skipping due to fail_fast", None),
    (MODEL, "success", "SELECT @@", None),
    (SEED, "error", "Database Error in seed rates (seeds/rates.csv)\n  invalid input syntax for type integer: \"@@\"\n  LINE 3: (1,'@@')", "invalid_value"),
    (TEST, "error", 'Database Error in test totals (tests/totals.sql)\n  invalid input syntax for type date: "@@"', "invalid_value"),
    (TEST, "error", 'Database Error in test totals (tests/totals.sql)\n  invalid input syntax for type date: "*****"', "invalid_value"),
    (TEST, "fail", "Got 4 results, configured to fail if != @@", "test_failed"),
    (TEST, "warn", "Got 4 results, configured to warn if != @@", "test_warned"),
    (UNIT, "fail", "\n\nactual differs from expected:\n\nid,email\r\n→ ,1 ,@@→nobody\r\n\n", "unit_test_failed"),
    (SOURCE, "runtime error", 'Database Error in source spend (models/ads.yml)\n  relation "ads.spend" does not exist\n  LINE 5: from "@@"', "missing_relation"),
    (SOURCE, "error", None, "source_stale"),
    (HOOK, "error", 'shop-on-run-end-0 failed, error:\n invalid input syntax for type integer: "@@"', "invalid_value"),
]  # fmt: skip

# Statements that PostgreSQL refuses, with the kind, and the name that the message may show.
STATEMENTS = [
    ("select email::int from people", "invalid_value", None),
    ("select email::uuid from people", "invalid_value", None),
    ("select email::json from people", "invalid_value", None),
    ("select email::int[] from people", "invalid_value", None),
    ("select to_date(email, 'YYYY') from people", "invalid_value", None),
    ("select '2024-13-45'::date", "value_out_of_range", None),
    ("select '98765432109'::int", "value_out_of_range", None),
    ("select 1000::numeric(2)", "value_out_of_range", None),
    ("update people set code = email", "value_out_of_range", None),
    ("select 1 / (id - id) from people", "division_by_zero", None),
    ("select emial from people", "missing_column", "emial"),
    ("select people.emial from people", "missing_column", "people.emial"),
    ("update people set emial = 1", "missing_column", "emial"),
    (f'select from people where email = "{SECRET}"', "missing_column", None),
    ("select from raw.gone", "missing_relation", "raw.gone"),
    ("select email::regclass from people", "missing_relation", None),
    ("create table nowhere.t ()", "missing_relation", None),
    ("select other.id from people", "missing_relation", None),
    ("select nonesuch(email) from people", "missing_function", None),
    ("select id = email from people", "type_mismatch", None),
    ("select id from people union select email from people", "type_mismatch", None),
    ("update people set id = email", "type_mismatch", "id"),
    ("select now()::int", "type_mismatch", None),
    ("select id from people, people as again", "ambiguous_column", "id"),
    ("create table t as select id, id from people", "ambiguous_column", "id"),
    ("select email, count(*) from people", "syntax_error", None),
    (f"select '{SECRET}", "syntax_error", None),
    (f"select 1 '{SECRET}'", "syntax_error", None),
    ("select (select email from people)", "too_many_rows", None),
    ("update people set id = 1", "unique_violation", "people_pkey"),
    ("create unique index one_email on people (email)", "unique_violation", "one_email"),
    ("update people set id = null", "not_null_violation", "id"),
    ("update people set id = -id", "check_violation", "people_id_check"),
    ("update people set boss = 9", "foreign_key_violation", "people_boss_fkey"),
    ("select from pg_authid", "permission_denied", "pg_authid"),
    ("create table people ()", "relation_conflict", "people"),
    ("create view v as table people; drop table people", "relation_conflict", None),
    ("set local statement_timeout = 10; select pg_sleep(5)", "statement_timeout", None),
    ("do $$ begin raise '%', (select min(email) from people); end $$", "function_error", None),
    ("do $$ begin raise 'no connection for this customer'; end $$", "function_error", None),
    (
        "do $$ begin execute 'select ' || (select left(min(email), 3) from people); end $$",
        "missing_column",
        None,
    ),
    ("select null::connection_kind", "database_error", None),
]


def shown(history, reports):
    """What the reader gets for each (node, status, message)."""
    results = {
        f"{node}{n}": Result(status, message=message) for n, (node, status, message) in enumerate(reports)
    }
    # A skip beside another failure is taken for that one's.
    skips = {node: result for node, result in results.items() if result.status == "skipped"}
    others = {node: result for node, result in results.items() if node not in skips}
    invocations = [history.invoke(ago(hours=1), part) for part in (skips, others) if part]
    rows = history.read(
        "select node_id, error_kind, message from ops_transform_nodes where invocation_id = any(%s)",
        [invocations],
    )
    by_node = {row.node_id: (row.error_kind, row.message) for row in rows}
    return [by_node[node] for node in results]


def catalog_of(words):
    """The nodes that `shown` reports on, each with these words in its source."""
    resources = [{"node_id": f"{MODEL}{n}", "words": each} for n, each in enumerate(words)]
    return {"project_name": "shop", "generated_at": ago(hours=2), "fingerprint": "", "resources": resources}


def holding(value):
    return [(node, status, message and message.replace("@@", value)) for node, status, message, _ in REPORTS]


def test_what_dbt_reports_has_a_kind_and_no_view_shows_its_values(history):
    errors = shown(history, holding(SECRET))

    assert [kind for kind, _ in errors] == [kind for *_, kind in REPORTS]
    assert all((kind is None) == (message is None) for kind, message in errors)
    for view in history.column("select viewname from pg_views where starts_with(viewname, 'ops_')"):
        text = str(history.read(f"select * from {view}"))
        assert not [private for private in (SECRET, "71.20", "LINE", "select", "nobody") if private in text]


def test_postgresqls_own_errors_have_a_kind_and_show_only_plain_names(history):
    history.execute(
        f"""create schema raw;
        create table raw.people (id int primary key check (id > 0), email text, code varchar(2),
            boss int references raw.people);
        insert into raw.people values (1, '{SECRET}'), (2, '{SECRET}')"""
    )
    words = [tuple(re.findall(r"\w+", statement)) for statement, *_ in STATEMENTS]
    history.call("import_catalog", catalog_of(words))
    reports = []
    for statement, *_ in STATEMENTS:
        with pytest.raises(psycopg.Error) as refused, history.writer.transaction():
            history.execute("set local search_path = raw")
            history.execute(statement)
        reports.append((MODEL, "error", database_error(str(refused.value).replace("\n", "\n  "))))

    assert [
        (statement, kind, message.partition(": ")[2].removesuffix(".") or None)
        for (statement, *_), (kind, message) in zip(STATEMENTS, shown(history, reports), strict=True)
    ] == STATEMENTS


# Values that try to end their quotes, start a line of their own, or pass for an error that may show a name.
PIECES = ['"', "\n", "\r\n", "\n  ", " ", "%", "\\", "$$", "column ", "relation ", " does not exist", "CONTEXT:",
    'column "leak" does not exist', "permission denied for table leak", "Database Error", "leak", "x" * 2000]  # fmt: skip
TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=12)
VALUES = st.lists(st.sampled_from(PIECES) | TEXT, max_size=6).map("".join)


def test_no_value_in_any_error_reaches_a_message(history):
    allowed = {message for _, message in shown(history, holding("value"))}

    @settings(max_examples=30, suppress_health_check=list(HealthCheck))
    @given(VALUES)
    def check(value):
        for _, message in shown(history, holding(value)):
            # A value can make an error look like another, but only an untouched line can give a name.
            assert message in allowed or (": " not in message and "leak" not in message)

    check()
