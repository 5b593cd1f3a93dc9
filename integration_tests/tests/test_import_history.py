"""What the views show after an import of small artifacts whose values are known."""

import gzip
import json
import zipfile

from integration_tests.tests.command import manifest, run_results, sources, warehouse_ops
from integration_tests.tests.history import ago
from warehouse_ops.importing import loader

pytest_plugins = ["integration_tests.tests.histories"]

ORDERS, REPORT = "model.shop.orders", "model.shop.report"


def write(folder, artifacts):
    for name, artifact in artifacts.items():
        (folder / name).write_text(json.dumps(artifact))
    return folder


def test_a_folder_of_rotated_files_and_archives_lands_in_order_of_time(builtin_history, tmp_path):
    fails, passes, fails_again = (
        json.dumps(run_results(ago(days=days), {ORDERS: status}))
        for days, status in [(3, "error"), (2, "success"), (1, "error")]
    )
    (tmp_path / "run_results.json.2026-03-02").write_text(fails)
    (tmp_path / "run_results.json.1.gz").write_bytes(gzip.compress(passes.encode()))
    with zipfile.ZipFile(tmp_path / "night.zip", "w") as archive:
        archive.writestr("target/run_results.json", fails_again)
        archive.writestr("target/\x1b[2Jsources.json", "{")

    result = warehouse_ops(builtin_history.project, "import", tmp_path, "--json", exits=1)

    assert json.loads(result.stdout)["imported"] == {"results": 3}
    assert "night.zip/target/\\x1b[2Jsources.json is truncated" in result.stderr
    states = "select state from ops_issues where node_id = %s order by opened_at"
    assert builtin_history.column(states, [ORDERS]) == ["archived", "active"]


def test_batches_that_are_sent_while_it_reads_give_the_same_history(builtin_history, tmp_path, monkeypatch):
    monkeypatch.setattr(loader, "BATCH_RESULTS", 2)
    newest_first = [
        "error",
        "error",
        "success",
        {"status": "fail", "failures": 2**70},
        "error",
        "error",
        "error",
    ]
    for age, status in enumerate(newest_first, 1):
        write(tmp_path, {f"run_results.json.{age}": run_results(ago(days=age), {ORDERS: status})})

    result = warehouse_ops(builtin_history.project, "import", tmp_path, exits=1)

    assert "Imported: 6 (results: 6)" in result.stdout
    assert "run_results.json.4 holds a value that the database refuses" in result.stderr
    issues = "select state, occurrences from ops_issues where node_id = %s order by opened_at"
    assert builtin_history.read(issues, [ORDERS]) == [("archived", 3), ("active", 2)]


def test_the_differences_between_manifests_become_changes(builtin_history, tmp_path):
    def version(days, checksum):
        return manifest(ago(days=days), {ORDERS: {"checksum": {"checksum": checksum}}})

    write(tmp_path, {"a.json": version(1, "new"), "b.json": version(2, "new"), "c.json": version(3, "new")})
    write(tmp_path, {"d.json": version(4, "old")})

    for _ in range(2):
        warehouse_ops(builtin_history.project, "import", tmp_path)
        changes = (
            "select change_kind, extract(day from now() - changed_at) from ops_changes where node_id = %s"
        )
        assert builtin_history.read(changes, [ORDERS]) == [("code", 3)]


def test_the_differences_between_catalogs_become_changes_of_columns(builtin_history, tmp_path):
    def catalog(days, type):
        schema = "https://schemas.getdbt.com/dbt/catalog/v1.json"
        metadata = {"dbt_schema_version": schema, "generated_at": ago(days=days).isoformat()}
        return {"metadata": metadata, "nodes": {ORDERS: {"columns": {"id": {"type": type}}}}}

    files = {"manifest.json": manifest(ago(days=1), {ORDERS: {}})}
    write(tmp_path, files | {"catalog.json": catalog(2, "text"), "catalog.json.1": catalog(3, "integer")})

    for _ in range(2):
        assert "column types: 2" in warehouse_ops(builtin_history.project, "import", tmp_path).stdout
        assert builtin_history.column("select detail from ops_changes") == ["id went from integer to text"]


def test_a_result_keeps_the_materialization_of_its_own_manifest(builtin_history, tmp_path):
    built = {ORDERS: {"status": "success", "adapter_response": {"rows_affected": 5}}}
    artifacts = {
        "a.json": run_results(ago(days=2), built, invocation_id="then"),
        "b.json": manifest(
            ago(days=2), {ORDERS: {"config": {"materialized": "table"}}}, invocation_id="then"
        ),
        "c.json": manifest(ago(days=1), {ORDERS: {"config": {"materialized": "view"}}}),
    }

    warehouse_ops(builtin_history.project, "import", write(tmp_path, artifacts))

    assert builtin_history.read("select materialization, rows_affected from ops_transform_nodes") == [
        ("table", 5)
    ]


def test_an_error_names_a_word_of_the_model_and_never_a_var(builtin_history, tmp_path):
    def missing(name):
        return {"status": "error", "message": f'Database Error in model x\n  column "{name}" does not exist'}

    code = {"raw_code": "select Amout, {{ var('key', env_var('K', 'sk_live_1')) }}"}
    write(
        tmp_path,
        {"a.json": run_results(ago(hours=2), {ORDERS: missing("amout"), REPORT: missing("sk_live_1")})},
    )
    write(tmp_path, {"b.json": manifest(ago(hours=1), {ORDERS: code, REPORT: code})})

    warehouse_ops(builtin_history.project, "import", tmp_path)

    assert builtin_history.column("select message from ops_transform_nodes order by node_id") == [
        "A column does not exist: amout.",
        "A column does not exist.",
    ]


def test_the_artifacts_of_dbt_2_are_read_rightly(builtin_history, tmp_path):
    source, test = "source.shop.raw.orders", "test.shop.source_not_null_raw_orders_id.0123456789"
    nodes = {
        ORDERS: {"config": {"materialized": "table"}},
        REPORT: {"config": {"materialized": "view"}},
        source: {"name": "orders", "meta": {"owner": "loading"}},
        test: {
            "attached_node": "source.shop.orders",
            "depends_on": {"nodes": [source]},
            "test_metadata": {"name": "not_null", "kwargs": {"column_name": "id"}},
        },
    }
    results = {
        ORDERS: {"status": "warn", "adapter_response": {"rows_affected": 5}},
        REPORT: {"status": "success", "adapter_response": {"rows_affected": 0}},
        test: {"status": "fail", "failures": 2},
    }
    artifacts = {
        "manifest.json": manifest(ago(hours=1), nodes),
        "run_results.json": run_results(ago(hours=1), results, dbt_version="2.0.0-beta.2"),
        "sources.json": sources(ago(hours=2), {source: "Pass"}),
    }

    warehouse_ops(builtin_history.project, "import", write(tmp_path, artifacts))

    assert builtin_history.read(
        "select node_id, outcome, rows_affected from ops_transform_nodes order by 1"
    ) == [
        (ORDERS, "ok", 5),
        (REPORT, "ok", None),
        (source, "ok", None),
        (test, "failed", None),
    ]
    assert builtin_history.read(
        "select tested_node_id, owner from ops_resources where node_id = %s", [test]
    ) == [(source, "loading")]


def test_a_writer_imports_with_none_of_the_owners_rights(builtin_history, tmp_path):
    role = f"{builtin_history.project.database.name}_importer"
    builtin_history.project.admin(f"create role {role} login; grant usage on schema analytics_ops to {role}")
    builtin_history.execute(f"insert into ops__roles values ('{role}', 'writer'); select ops__seal()")
    write(
        tmp_path, {"a.json": run_results(ago(), {ORDERS: "error"}), "b.json": manifest(ago(), {ORDERS: {}})}
    )

    result = warehouse_ops(builtin_history.project, "import", tmp_path, role=role)

    assert result.stdout.startswith("Imported: 2 (catalogs: 1, results: 1)")
