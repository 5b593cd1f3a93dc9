"""How the command finds the warehouse, and what it says when it cannot."""

import json
import subprocess
import sys

import pytest
import yaml

from integration_tests.harness import REPOSITORY
from integration_tests.tests.command import EXECUTABLE, url_of, warehouse_ops
from integration_tests.tests.history import ago
from warehouse_ops import __version__
from warehouse_ops.cli import COMMANDS
from warehouse_ops.warehouse import Warehouse

pytest_plugins = ["integration_tests.tests.histories"]


def one_line(project, *args, **options):
    result = warehouse_ops(project, "status", *args, exits=2, **options)
    assert result.stdout == ""
    assert result.stderr.count("\n") == 1
    return result.stderr


def test_the_command_has_the_version_of_the_dbt_package():
    assert yaml.safe_load((REPOSITORY / "dbt_project.yml").read_text())["version"] == __version__


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(builtin_history, name):
    assert "Usage:" in warehouse_ops(builtin_history.project, name, "--help").stdout


def test_status_by_url_loads_nothing_slow_and_finds_the_only_schema(builtin_history):
    builtin_history.invoke(ago(hours=1), {"model.shop.a": "success"})
    env = url_of(builtin_history.project) | {"WAREHOUSE_OPS_SCHEMA": ""}

    done = subprocess.run(
        [sys.executable, "-Ximporttime", EXECUTABLE, "status"], env=env, capture_output=True, text=True
    )

    assert done.stdout.startswith("OK ")
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert imported & {"psycopg", "dbt", "apprise", "httpx", "starlette", "yaml"} == {"psycopg"}


@pytest.mark.parametrize(
    ("password", "cause"),
    [
        ("hunter2", 'password authentication failed for user "postgres". Check WAREHOUSE_OPS_DB_URL'),
        ("hun@ter2", "%40 for @"),
        ("hun/ter2", "%2F for /"),
        ("hun%ter2", "%25 for %"),
    ],
)
def test_a_wrong_password_is_named_and_not_printed(builtin_history, password, cause):
    line = one_line(builtin_history.project, role=f"postgres:{password}")
    assert cause in line
    assert "hun" not in line
    assert "ter2" not in line


def test_text_that_is_not_unicode_is_not_taken_for_a_broken_pipeline(builtin_history):
    assert "can't encode" in one_line(builtin_history.project, "--model", "caf\udce9")


@pytest.mark.parametrize("url", ["postgresql://me:hunter2@127.0.0.1:1/x", "port=1 password=hunter2"])
def test_a_url_in_the_wrong_place_is_not_printed(builtin_history, url):
    result = warehouse_ops(builtin_history.project, "status", url, exits=2)
    assert "unexpected extra argument" in result.stderr
    assert "hunter2" not in result.output


def test_a_missing_schema_another_version_and_missing_rights_name_the_fix(builtin_history):
    project = builtin_history.project
    builtin_history.execute("""
        create schema old; create function old.ops__record(jsonb) returns jsonb return null::jsonb;
        create schema new; create function new.ops__about() returns jsonb return '{"version": "0.9.0"}'::jsonb
    """)
    project.admin(f"create role {project.database.name}_stranger login")

    typo = one_line(project, "--schema", "it's %s")
    assert 'The schema "it\'s %s" does not hold warehouse_ops. Run `dbt run --select package:' in typo
    assert "analytics_ops" in typo
    assert f"holds warehouse_ops 0.1.0, and this command is {__version__}" in one_line(
        project, "--schema=old"
    )
    assert "pip install ./dbt_packages/warehouse_ops" in one_line(project, "--schema=new")
    assert "one of: analytics_ops, new, old" in one_line(project, env={"WAREHOUSE_OPS_SCHEMA": None})
    assert "ops_reader_roles" in one_line(project, role=f"{project.database.name}_stranger")
    assert "Give only one" in one_line(project, "--target", "prod")


def test_nothing_outlives_a_transaction_as_a_pooler_needs(builtin_history):
    project = builtin_history.project
    warehouse = Warehouse(project.database.url(project.reader_role), project.ops_schema)
    with warehouse.open() as connection:
        for _ in range(10):
            with warehouse.transaction(connection):
                warehouse.query(connection, "select job_id from {ops_jobs}")
        left = """select name from pg_settings where source = 'session'
            union select name from pg_prepared_statements"""
        assert connection.execute(left).fetchall() == []


def test_in_a_project_it_finds_target_role_schema_and_aliases_as_dbt_does(new_project):
    naming = "{% macro generate_schema_name(custom, node) %}{{ var('area') }} 100%{% endmacro %}"
    config = {"models": {"warehouse_ops": {"health": {"ops_alerts": {"+alias": "Alarms"}}}}}
    project = new_project({"macros/naming.sql": naming}, config=config, vars={"area": "Ops"})
    login = f"{project.database.name}_login"
    project.admin(f"create role {login} login noinherit in role {project.dbt_role}")
    profiles = yaml.safe_load((project.path / "profiles.yml").read_text())
    outputs = profiles["shop"]["outputs"]
    outputs["prod"] = outputs["dev"] | {
        "user": "{{ env_var('DBT_ENV_SECRET_USER') }}",
        "role": project.dbt_role,
    }
    project.write("profiles.yml", yaml.safe_dump(profiles))
    project.dbt("run", "--select", "package:warehouse_ops").expect(0)
    project.write("models/broken.sql", "{{ ref('nothing') ")
    outputs["dev"]["dbname"] = "not_this_one"
    project.write("profiles.yml", yaml.safe_dump(profiles))

    found = project.execute(
        EXECUTABLE, "status", "--json", "--target", "prod", env={"DBT_ENV_SECRET_USER": login}
    )
    unset = project.execute(EXECUTABLE, "status", env={"DBT_TARGET": "prod"})

    assert json.loads(found.expect(1).output)["status"] == "unknown"
    assert "DBT_ENV_SECRET_USER" in unset.expect(2).output
    assert unset.output.count("\n") == 1


def test_a_profile_that_is_not_valid_is_not_quoted(new_project):
    project = new_project({})
    project.write(
        "profiles.yml", "shop:\n  outputs:\n    dev:\n      password: hunter2\n     type: postgres\n"
    )

    output = project.execute(EXECUTABLE, "status").expect(2).output

    assert "profiles.yml" in output
    assert "hunter2" not in output
