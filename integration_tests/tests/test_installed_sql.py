"""The SQL under database/, as PostgreSQL and plpgsql_check read it once it is installed."""

import pytest

from integration_tests.harness import REPOSITORY

pytest_plugins = ["integration_tests.tests.histories"]

FUNCTIONS = """
    select pg_proc.oid, proname from pg_proc inner join pg_language on pg_language.oid = prolang
    where starts_with(proname, 'ops__') and lanname = %s
"""
# These read format 1's tables, which test_upgrade.py has.
NEED_FORMAT_1 = {"ops__begin_upgrade", "ops__carry_issues", "ops__warn_old_views"}


@pytest.fixture
def admin(builtin_history):
    project = builtin_history.project
    with project.connect(project.server.admin) as connection, connection.transaction(force_rollback=True):
        yield connection


def test_every_sql_function_compiles(admin):
    """The install skips this check, so that the order of the files does not matter."""
    functions = admin.execute(FUNCTIONS, ["sql"]).fetchall()
    assert len(functions) > 50
    for function in functions:
        admin.execute("select fmgr_sql_validator(%s)", [function.oid])


def test_plpgsql_check_finds_nothing(admin):
    if not admin.execute("select from pg_available_extensions where name = 'plpgsql_check'").rowcount:
        pytest.skip("needs plpgsql_check, such as Debian's postgresql-15-plpgsql-check")
    admin.execute("create extension plpgsql_check")
    admin.execute("create function ops__planted() returns int language plpgsql as 'begin return nope; end'")

    problems = admin.execute(
        f"""select proname, lineno, message
        from ({FUNCTIONS} and prorettype <> 'trigger'::regtype) as functions,
            plpgsql_check_function_tb(
                oid, fatal_errors => false, other_warnings => false, extra_warnings => false)
        """,
        ["plpgsql"],
    ).fetchall()

    assert [problem for problem in problems if problem.proname not in NEED_FORMAT_1] == [
        ("ops__planted", 1, 'column "nope" does not exist')
    ]


def test_the_files_are_ascii_and_hold_no_jinja():
    """They must install in any encoding, and dbt renders them as analyses."""
    texts = {path.name: path.read_text() for path in REPOSITORY.glob("database/*/*.sql")}

    assert [name for name, text in texts.items() if not text.isascii()] == []
    assert [name for name, text in texts.items() if any(f"{{{mark}" in text for mark in "{%#")] == []
    assert [name for name in texts if not name.startswith("ops__")] == []
