"""A wrong setting gets one message that names it and what it accepts, and changes nothing."""

import re

import psycopg
import pytest

from integration_tests.tests.operating import call, context_of, operate
from integration_tests.tests.watching import ddl_of

FILES = {
    "models/orders.sql": "select 1 as id",
    "models/sources.yml": "sources: [{name: raw, tables: [{name: ads}]}]",
}
ADS = {"source": "raw", "table": "ads"}

# A warehouse that speaks PostgreSQL's protocol under another name, as Redshift does.
OTHER_ADAPTER = """
from dbt.adapters import postgres
from dbt.adapters.base import AdapterPlugin
from pathlib import Path

class Credentials(postgres.PostgresCredentials):
    type = property(lambda self: "other")

class Connections(postgres.PostgresConnectionManager):
    TYPE = "other"

class Adapter(postgres.PostgresAdapter):
    ConnectionManager = Connections

Plugin = AdapterPlugin(Adapter, Credentials, str(Path(__file__).parent), dependencies=["postgres"])
"""


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project(FILES)
    project.query("""
        create schema raw;
        create table raw.ads (account_id text, window_start date, window_end date, loaded_at timestamptz)
    """)
    project.dbt("run", "--select", "ops_loads").expect(0)
    return project


def the_message(result):
    assert result.code != 0
    messages = {line.split("warehouse_ops: ", 1)[1] for line in result.ops_lines}
    assert len(messages) == 1, result.output
    return messages.pop()


@pytest.mark.parametrize(
    ("operation", "arguments", "message"),
    [
        ("grant_reader", {}, "role cannot be null. It accepts a PostgreSQL name"),
        ("grant_reader", {"role": "é" * 32, "create": True}, "a PostgreSQL name: text of 1 to 63 bytes"),
        ("grant_reviewer", {"role": "no'one"}, 'role cannot be "no\'one". It accepts a role that exists'),
        ("grant_writer", {"role": "public"}, "It accepts a role other than PUBLIC and the one that runs dbt"),
        (
            "grant_reader",
            {"role": "bi", "create": "maybe"},
            'create cannot be "maybe". It accepts true, false',
        ),
        ("revoke_reader", {"role": ["bi"]}, 'role cannot be ["bi"]. It accepts a PostgreSQL name'),
        ("check", {"all": True}, 'an argument of check cannot be "all". It accepts no arguments'),
        ("uninstall", {}, "confirm cannot be false. It accepts true"),
    ],
)
def test_a_wrong_argument_is_refused(project, operation, arguments, message):
    with pytest.raises(psycopg.Error, match=re.escape(message)):
        operate(project, operation, **arguments)


def test_a_refusal_is_one_message_that_does_not_repeat_a_password(project):
    result = project.operation("grant_reader", role="bi", password="hunter2")

    assert the_message(result) == 'an argument of grant_reader cannot be "password". It accepts role, create.'
    assert "hunter2" not in result.output


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ops_recorder": "both"}, 'cannot be "both". It accepts auto, elementary, builtin, none.'),
        (
            {"ops_recorder": "elementary"},
            "until elementary is installed and enabled or ops_elementary_schema",
        ),
        (
            {"ops_ignore_checks": "samples"},
            'ops_ignore_checks cannot be "samples". It accepts not_recorded, ',
        ),
        ({"ops_late_after_hours": "0"}, 'ops_late_after_hours cannot be "0". It accepts a number above 0'),
        ({"ops_retention_days": True}, "ops_retention_days cannot be true. It accepts a number above 0"),
        ({"ops_reader_roles": {"bi": True}}, 'cannot be {"bi": true}. It accepts a PostgreSQL name'),
        ({"ops_reloads": ADS}, 'ops_reloads cannot be {"table": "ads", "source": "raw"}. It accepts a list'),
        ({"ops_reloads": "[{source: raw}]"}, 'ops_reloads cannot be "[{source: raw}]". It accepts a list'),
        ({"ops_reloads": [ADS | {"table": "adds"}]}, 'cannot be "raw.adds". It accepts a table that'),
        (
            {"ops_reloads": [ADS | {"columns": {"account": "id"}}]},
            'columns in ops_reloads cannot be {"account"',
        ),
    ],
)
def test_a_wrong_var_is_refused(project, settings, message):
    with pytest.raises(psycopg.Error, match=re.escape(message)):
        call(project, "read_settings", context_of(project, settings))


@pytest.mark.parametrize(
    ("name", "given", "meant"),
    [
        ("elementary_schema", "none", None),
        ("retention_days", "None", None),
        ("retention_days", "90", 90),
        ("reader_roles", "none", []),
        ("reader_roles", "[]", []),
        ("reader_roles", "['bi']", ["bi"]),
        ("reader_roles", "bi, bi2", ["bi", "bi2"]),
        ("reader_roles", ["bi", ""], ["bi"]),
        ("reloads", "[]", []),
        ("jobs", "", []),
        ("recorder", "None", "none"),
        ("checks", False, "off"),
        ("checks", "ERROR", "error"),
    ],
)
def test_a_var_as_typed_or_rendered_gives_what_was_meant(project, name, given, meant):
    assert call(project, "read_settings", context_of(project, {f"ops_{name}": given}))[name] == meant


def test_a_wrong_var_stops_dbt_before_it_builds_anything(project):
    with ddl_of(project) as statements:
        result = project.dbt("run", "--select", "ops_jobs", vars={"ops_checks": "loud"})

    assert the_message(result) == 'ops_checks cannot be "loud". It accepts warn, error, off.'
    assert statements == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"ops_reloads": [ADS | {"columns": {"account_id": "acount"}}]},
            'a column in ops_reloads cannot be "acount". '
            "It accepts a column of raw.ads: account_id, window_start, window_end, loaded_at.",
        ),
        (
            {"ops_elementary_schema": "raw"},
            'ops_elementary_schema is "raw", which does not hold elementary\'s tables. '
            "It accepts their exact schema.",
        ),
    ],
)
def test_a_name_that_the_database_lacks_fails_the_view(project, settings, message):
    ((fingerprint,),) = project.query("select ops__fingerprint()")
    view = {"name": "ops_loads", "place": [project.ops_schema, "ops_loads"]}

    with pytest.raises(psycopg.Error, match=re.escape(message)):
        call(
            project, "share_view", context_of(project, settings) | {"fingerprint": fingerprint, "view": view}
        )


def test_another_adapter_is_refused(new_project):
    project = new_project(FILES)
    project.write("plugins/dbt/adapters/other/__init__.py", OTHER_ADAPTER)
    project.write("plugins/dbt/adapters/other/__version__.py", "version = '1.0.0'")
    project.write("plugins/dbt/adapters/other/dbt_project.yml", "name: dbt_other")
    project.write("profiles.yml", (project.path / "profiles.yml").read_text().replace("postgres", "other"))

    result = project.plain_dbt("run", env={"PYTHONPATH": str(project.path / "plugins")})

    assert the_message(result).startswith('the target type cannot be "other". It accepts postgres.')
    assert project.admin("select relname from pg_class where relname ~ 'ops_|orders'") == []


def test_odd_text_stays_text(new_project):
    odd = 'it\'s "$$" $json$ $attempt$ $fn$ \\ \\u0000 \\\\ %s {{ 7 * 7 }} {% if datetime.date(1) 😀'
    project = new_project(
        {
            "models/orders.sql": "select 1 as id",
            "models/broken.sql": "{{ exceptions.raise_compiler_error(env_var('ODD') ~ '\\x00') if execute }}",
            "models/schema.yml": """
                models: [{name: orders, description: "{{ env_var('ODD') }}\\0!"}]
                sources: [{name: raw, schema: "r'a$$w", tables: [{name: ads, identifier: "a\\\\d's %I"}]}]
            """.replace("\n                ", "\n"),
        },
        vars={
            "ops_reloads": [
                ADS | {"platform": "{{ env_var('ODD') }}", "columns": {"account_id": '$$"{ id }'}}
            ]
        },
        schema="Odd$$",
    )
    project.query("""
        create schema "r'a$$w";
        create table "r'a$$w"."a\\d's %I" as
        select 'a' as "$$""{ id }",
            current_date as window_start, current_date as window_end, now() as loaded_at
    """)

    result = project.dbt(
        "run",
        "--select",
        "package:shop",
        "ops_loads",
        "ops_resources",
        "ops_transform_nodes",
        env={"ODD": odd, "JOB_ID": odd},
    ).expect(1)

    def select(columns, view):
        return project.database.query(project.reader_role, f"""select {columns} from "Odd$$_ops".{view}""")

    assert result.ops_lines == []
    assert select("platform, account_id, is_late", "ops_loads") == [(odd, "a", False)]
    assert select("description", "ops_resources where node_name = 'orders'") == [(odd + "!",)]
    assert select("node_name, outcome, job_id", "ops_transform_nodes order by 1") == [
        ("broken", "failed", odd),
        ("orders", "ok", odd),
    ]
