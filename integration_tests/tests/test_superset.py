"""A user writes the Superset bundle. `make superset` imports it into a real Superset."""

import subprocess
import sys
import zipfile

import pytest
import yaml

from integration_tests.harness import REPOSITORY

CONNECTION = "postgresql://reader@db.example.com:5432/warehouse?sslmode=require"


@pytest.fixture
def run(tmp_path):
    def tool(**options):
        options = {"connection": CONNECTION, "schema": "analytics_ops"} | options
        command = [sys.executable, REPOSITORY / "tools/superset_bundle.py"]
        command += [f"--{name}={value}" for name, value in options.items()]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return tool


@pytest.fixture
def bundle(run, tmp_path):
    def files(**options):
        assert run(**options).stderr == ""
        with zipfile.ZipFile(tmp_path / "pipeline_health.zip") as archive:
            return {name.split("/", 1)[1]: yaml.safe_load(archive.read(name)) for name in archive.namelist()}

    return files


def uuids(files, folder):
    return {content["uuid"] for path, content in files.items() if path.startswith(folder)}


def test_the_bundle_has_my_connection_and_schema_and_makes_superset_ask_for_the_password(bundle):
    files = bundle(schema='Team "A": ops')

    assert files["databases/reader.yaml"]["sqlalchemy_uri"] == (
        "postgresql+psycopg2://reader:XXXXXXXXXX@db.example.com:5432/warehouse?sslmode=require"
    )
    assert files["datasets/reader/late_accounts.yaml"]["sql"] == (
        'select late_accounts from "Team ""A"": ops".ops_pipeline_health'
    )


def test_the_dashboard_shows_every_chart_and_each_chart_has_its_dataset(bundle):
    files = bundle()
    position = files["dashboards/pipeline_health.yaml"]["position"]

    shown = [item["meta"]["uuid"] for name, item in position.items() if name.startswith("CHART-")]
    assert len(shown) == 14
    assert set(shown) == uuids(files, "charts/")
    assert {files[path]["dataset_uuid"] for path in files if "charts/" in path} == uuids(files, "datasets/")


def test_a_bundle_for_another_schema_replaces_the_dashboard_and_is_not_skipped_as_known(bundle):
    first, moved = bundle(), bundle(schema="prod_ops")

    assert bundle() == first
    assert uuids(moved, "dashboards/") == uuids(first, "dashboards/")
    assert uuids(moved, "databases/") == uuids(first, "databases/")
    assert uuids(moved, "datasets/").isdisjoint(uuids(first, "datasets/"))
    assert uuids(moved, "charts/").isdisjoint(uuids(first, "charts/"))
    assert all(
        moved[path]["table_name"] != first[path]["table_name"] for path in first if "datasets/" in path
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"connection": "postgresql://reader:hunter2@db/warehouse"}, "holds a password"),
        ({"connection": "postgresql://reader@db/warehouse?password=hunter2"}, "holds a password"),
        ({"connection": "postgresql://reader:hunter2/#@db/warehouse"}, "takes the reader's role, host and"),
        ({"connection": "postgresql://reader:[hunter2]@db/warehouse"}, "holds a password"),
        ({"connection": "host=db password=hunter2"}, "takes the reader's role, host and"),
        ({"connection": "mysql://reader@db/warehouse"}, "takes the reader's role, host and"),
        ({"connection": "postgresql://db/warehouse"}, "takes the reader's role, host and"),
        ({"connection": "postgresql://reader@db"}, "takes the reader's role, host and"),
        ({"schema": ""}, "--schema is ''"),
        ({"schema": "{{ ops }}"}, "no braces or brackets"),
        ({"output": "missing/bundle.zip"}, "No such file or directory: 'missing/bundle.zip'"),
    ],
)
def test_a_refusal_names_its_cause_and_repeats_no_password(run, tmp_path, options, cause):
    done = run(**options)

    assert done.returncode == 1
    assert done.stderr.startswith("error: ")
    assert cause in done.stderr
    assert "hunter2" not in done.stderr
    assert list(tmp_path.iterdir()) == []
