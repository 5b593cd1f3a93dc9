"""A user writes the Superset bundle. `make superset` imports it into a real Superset."""

import zipfile

import pytest
import yaml
from click.testing import CliRunner
from psycopg import sql

from integration_tests.superset_check.month import Month
from warehouse_ops.cli import main
from warehouse_ops.dashboards.cards import load_cards

pytest_plugins = ["integration_tests.tests.histories"]

CONNECTION = "postgresql://reader@db.example.com:5432/warehouse?sslmode=require"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def tool(**options):
        options = {"connection": CONNECTION, "schema": "analytics_ops"} | options
        arguments = [f"--{name}={value}" for name, value in options.items()]
        return CliRunner().invoke(main, ["dashboard", "superset", *arguments], catch_exceptions=False)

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
    assert 'from "Team ""A"": ops".ops_pipeline_health' in files["datasets/reader/late_accounts.yaml"]["sql"]


def test_with_a_database_url_the_cards_follow_renamed_views(bundle, builtin_history):
    history, project = builtin_history, builtin_history.project
    names = {"ops_resources": 'My "nodes"', "ops_transform_nodes": "results"}

    def rename(model, old, new):
        history.execute(sql.SQL("alter view {} rename to {}").format(*map(sql.Identifier, (old, new))))
        moved = "update ops__views set place = jsonb_set(place, '{-1}', to_jsonb(%s::text))"
        history.execute(f"{moved} where model_name = %s", [new, model])

    try:
        for model, alias in names.items():
            rename(model, model, alias)
        files = bundle(schema=project.ops_schema, **{"db-url": project.database.url(project.reader_role)})
        for path, dataset in files.items():
            if path.startswith("datasets/"):
                history.read(dataset["sql"])
    finally:
        for model, alias in names.items():
            rename(model, alias, model)
    assert project.reader_role not in str(files)


def test_the_dashboard_shows_every_chart_and_each_chart_has_its_dataset(bundle):
    files = bundle()
    position = files["dashboards/pipeline_health.yaml"]["position"]

    shown = [item["meta"]["uuid"] for name, item in position.items() if name.startswith("CHART-")]
    assert len(shown) == len(load_cards())
    assert set(shown) == uuids(files, "charts/")
    assert {files[path]["dataset_uuid"] for path in files if "charts/" in path} < uuids(files, "datasets/")


def test_a_filter_reaches_the_charts_whose_dataset_has_its_column(bundle):
    files = bundle()
    dashboard = files["dashboards/pipeline_health.yaml"]
    ids = {
        name[6:]: item["meta"]["chartId"] for name, item in dashboard["position"].items() if "CHART-" in name
    }
    filters = dashboard["metadata"]["native_filter_configuration"]

    assert [each["name"] for each in filters] == ["Job", "Owner", "Model"]
    for each in filters:
        (target,) = each["targets"]
        assert target["datasetUuid"] in uuids(files, "datasets/")
        assert ids["status"] in each["scope"]["excluded"]
        for key, chart_id in ids.items():
            columns = [column["column_name"] for column in files[f"datasets/reader/{key}.yaml"]["columns"]]
            assert (target["column"]["name"] in columns) == (chart_id not in each["scope"]["excluded"])


def test_a_model_of_two_owners_counts_once_in_a_sum_and_is_found_under_each(bundle, builtin_history):
    Month(builtin_history.writer).good_nights(3)
    files = bundle()
    (metric,) = files["charts/rows_written.yaml"]["params"]["metrics"]

    def total(condition):
        dataset = files["datasets/reader/rows_written.yaml"]["sql"]
        return builtin_history.column(
            f"select {metric['sqlExpression']} from ({dataset}) as d where {condition}"
        )

    assert total("model_filter = 'ad_spend'") == total("owner_filter = 'data-platform'") == [1800]
    assert total("owner_filter = 'marketing'") == [1800 + 2400]
    assert total("owner_filter = 'no owner'") == [9000]
    for path, dataset in files.items():
        if path.startswith("datasets/"):
            columns = ", ".join(column["column_name"] for column in dataset["columns"])
            builtin_history.read(f"select {columns} from ({dataset['sql']}) as d")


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
        ({"schema": ""}, "--schema takes the exact name"),
        ({"schema": "{{ ops }}"}, "no braces or brackets"),
        ({"output": "missing/bundle.zip"}, "Cannot write missing/bundle.zip: No such file"),
    ],
)
def test_a_refusal_names_its_cause_and_repeats_no_password(run, tmp_path, options, cause):
    done = run(**options)

    assert done.exit_code == 2
    assert len(done.stderr.splitlines()) == 1
    assert cause in done.stderr
    assert "hunter2" not in done.stderr
    assert list(tmp_path.iterdir()) == []
