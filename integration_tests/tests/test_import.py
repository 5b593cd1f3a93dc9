"""A team imports the artifacts that real dbt wrote for the example project."""

import contextlib
import gzip
import json
import shutil
from datetime import UTC, datetime

import pytest

from integration_tests.harness import load_recording
from integration_tests.tests.command import EXECUTABLE, run_results, warehouse_ops
from integration_tests.tests.history import LASTING

MARKER = "hunter2_marker"
BUILD_VIEWS = ("run", "--select", "package:warehouse_ops")
# The hook takes some times from its own clock, a moment before dbt writes the file. They are compared apart.
SAME_AS_THE_HOOK = [
    "select to_jsonb(v) - 'started_at', case when completed_at is not null then started_at end "
    "from ops_transform_nodes as v",
    "select to_jsonb(v) - 'detected_at' from ops_transform_tests as v",
    "select to_jsonb(v) - '{started_at,completed_at,duration_seconds}'::text[] from ops_transform_runs as v",
    "select to_jsonb(v) - 'hours_since_load' from ops_source_freshness as v",
    "select to_jsonb(v) from ops_resources as v",
    "select issue_id, node_id, state, occurrences, owner from ops_issues "
    "where alert_kind in ('model_failed', 'test_failed', 'test_warned', 'source_stale')",
    "select * from ops_lineage",
]
EXACT = [*SAME_AS_THE_HOOK, "select * from ops_transform_nodes", "select * from ops_transform_runs"]


def run_importer(project, *args, exits=0):
    with contextlib.chdir(project.path):
        return warehouse_ops(project, "import", *args, exits=exits).output


def rows(project, queries):
    return [sorted(map(repr, project.reader(query))) for query in queries]


def forget(project):
    with project.connect(project.dbt_role) as writer:
        tables = "select tablename from pg_tables where schemaname = current_schema and tablename <> all(%s)"
        for (table,) in writer.execute(tables, [[*LASTING, "ops__projects"]]).fetchall():
            writer.execute(f"delete from {table}")
        writer.execute("delete from ops__nodes where not is_own")
        writer.execute("update ops__projects set catalog_at = null, fingerprint = null")  # Journals stay.


@pytest.fixture(scope="module")
def shop(new_project):
    """Recorded by the hook, with `target/` archived after each command."""
    project = new_project(config={"on-run-end": "select 1"}, vars={"token": MARKER})
    project.write("models/retired.sql", f"select '{MARKER}' as token")
    project.dbt(*BUILD_VIEWS).expect(0)
    project.query("update raw_ads.spend set amount = '1.204,50' where spent_on = current_date - 1")

    def archive(name, *command, exits):
        job = {"JOB_ID": "nightly", "JOB_RUN_ID": name}
        for file in ("run_results.json", "sources.json"):
            (project.path / "target" / file).unlink(missing_ok=True)
        project.dbt(*command, env=job | {f"DBT_ENV_CUSTOM_ENV_{k}": v for k, v in job.items()}).expect(exits)
        shutil.copytree(project.path / "target", project.path / "archive" / name)

    archive("build", "build", "--select", "package:shop", exits=1)
    archive("docs", "docs", "generate", "--select", "ad_spend", exits=0)
    (project.path / "models/retired.sql").unlink()
    archive("freshness", "source", "freshness", exits=1)
    project.recorded = rows(project, SAME_AS_THE_HOOK)
    project.times = project.reader("select started_at, completed_at from ops_transform_runs order by 1")
    return project


def artifact(shop, path, invocation_id=None):
    content = json.loads((shop.path / "archive" / path).read_text())
    content["metadata"] |= {"invocation_id": invocation_id, "env": {}} if invocation_id else {}
    return content


def test_what_the_hook_recorded_is_already_there(shop):
    before = rows(shop, EXACT)
    manifest = (shop.path / "target/manifest.json").read_bytes()

    output = run_importer(shop, "archive")

    assert "Already there: 4 (older catalogs: 2, results: 2)\n" in output
    assert "results of commands that build nothing: 1" in output
    assert rows(shop, EXACT) == before
    assert (shop.path / "target/manifest.json").read_bytes() == manifest


def test_a_manifest_has_the_hashes_that_the_hook_gave_it(shop):
    newer = artifact(shop, "freshness/manifest.json")
    newer["metadata"]["generated_at"] = datetime.now(UTC).isoformat()
    shop.write("newer/manifest.json", json.dumps(newer))
    changes = rows(shop, ["select * from ops_changes"])

    assert "Imported: 1 (catalogs: 1)" in run_importer(shop, "newer")

    assert rows(shop, ["select * from ops_changes"]) == changes
    assert rows(shop, SAME_AS_THE_HOOK) == shop.recorded


def test_import_gives_the_rows_of_the_hook_and_sends_no_sql(shop):
    forget(shop)
    shop.admin(f"alter database {shop.database.name} set log_statement = 'all'")
    logged = shop.server.log.stat().st_size

    output = run_importer(shop, "archive")

    shop.admin(f"alter database {shop.database.name} reset log_statement")
    assert "Imported: 7 (catalogs: 3, column types: 2, results: 2)\nAlready there: 0\n" in output
    assert all(shop.recorded)
    assert rows(shop, SAME_AS_THE_HOOK) == shop.recorded
    assert shop.reader(
        "select error_kind from ops_transform_nodes where status = 'error' and node_name = 'ad_spend'"
    ) == [("invalid_value",)]
    times = shop.reader("select started_at, completed_at from ops_transform_runs order by 1")
    for imported, recorded in zip(times, shop.times, strict=True):
        assert abs(imported.started_at - recorded.started_at).total_seconds() < 1
        assert 0 < (imported.completed_at - recorded.completed_at).total_seconds() < 30

    sent = shop.server.log.read_bytes()[logged:].decode()
    assert MARKER in (shop.path / "archive/build/run_results.json").read_text()
    assert "model.shop.retired" in sent
    assert MARKER not in sent


def test_the_order_of_imports_makes_no_difference(shop):
    # Only its manifest can tell that this invocation of a package's model was the project acme's.
    results, manifest = (
        artifact(shop, f"build/{name}.json", "acme-1") for name in ("run_results", "manifest")
    )
    results["metadata"] |= dict.fromkeys(["invocation_started_at", "generated_at"], "2026-01-01T00:00:00Z")
    results["results"] = [results["results"][1] | {"unique_id": "model.ads_package.clicks", "timing": []}]
    manifest["metadata"]["project_name"] = "acme"
    shop.write("acme/run_results.json", json.dumps(results))
    shop.write("acme/manifest.json", json.dumps(manifest | {"nodes": {}, "sources": {}, "exposures": {}}))
    old, new = ["archive/build", "acme/run_results.json"], ["archive/freshness", "acme/manifest.json"]

    views = []
    for order in ([old, new], [new, old]):
        forget(shop)
        for paths in order:
            run_importer(shop, *paths)
        views.append(rows(shop, EXACT))

    assert views[0] == views[1]
    assert shop.reader("select project_name from ops_transform_runs order by 1") == [
        ("acme",),
        ("shop",),
        ("shop",),
    ]
    assert shop.reader("select node_id from ops_resources where node_name = 'retired'") == []


def test_odd_files_land_and_broken_ones_are_named(shop):
    forget(shop)
    odd = artifact(shop, "build/run_results.json", "Job 7 $$ 'x' {{ y }}")
    odd["results"] = [
        {
            "unique_id": "model.shop.a",
            "status": "success",
            "timing": [],
            "adapter_response": {"rows_affected": "-1"},
        },
        {"unique_id": "model.shop.b", "status": "error", "timing": [{"name": "execute", "started_at": {}}]},
        {
            "unique_id": "model.shop.c",
            "status": "success",
            "adapter_response": {"rows_affected": "3000000000"},
        },
    ]
    sources = artifact(shop, "freshness/sources.json", odd["metadata"]["invocation_id"])
    for result in sources["results"]:
        result |= {"status": "Error", "max_loaded_at": "0001-01-01T00:00:00+00:00"}
        result |= {"max_loaded_at_time_ago_in_s": -5}
    half = artifact(shop, "build/run_results.json", "half")
    half["results"][-3]["failures"] = 2**70
    future = artifact(shop, "build/run_results.json", "future")
    future["metadata"]["dbt_schema_version"] = future["metadata"]["dbt_schema_version"].replace("v6", "v7")

    shop.write("mixed/a/run_results.json", "\ufeff" + json.dumps(odd, indent=1).replace("\n", "\r\n"))
    (shop.path / "mixed/renamed.json.gz").write_bytes(gzip.compress(json.dumps(sources).encode()))
    shop.write("mixed/b/run_results.json", json.dumps(half))
    shop.write("mixed/c/run_results.json", json.dumps(future))
    shop.write("mixed/c/manifest.json", json.dumps(half)[:900])
    shop.write("mixed/c/sources.json", "<Error>AccessDenied</Error>")
    shop.write("mixed/c/graph_summary.json", "{")

    output = run_importer(shop, "mixed", "--job-id", "it's", "--job-run-id", "$$7", "typo", exits=1)

    for line in [
        "b/run_results.json holds a value that the database refuses",
        "c/run_results.json has schema version run-results v7, and the importer reads v4 to v6",
        "c/manifest.json is truncated",
        "c/sources.json is not JSON",
        "typo cannot be read: No such file",
        "Imported: 2 (results: 2)\nAlready there: 0\nIgnored: 1 (other files: 1)\nRefused: 5\n",
    ]:
        assert line in output
    assert shop.reader("select project_name, job_id, job_run_id, invocations from ops_transform_runs") == [
        ("shop", "it's", "$$7", 1)
    ]
    assert shop.reader("select node_name, outcome, rows_affected from ops_transform_nodes order by 1") == [
        ("a", "ok", None),
        ("b", "failed", None),
        ("c", "ok", 3_000_000_000),
        ("orders", "failed", None),
        ("spend", "failed", None),
    ]


def test_before_any_build_it_skips_what_elementary_holds(shop, new_project):
    fresh = new_project({})
    load_recording(fresh, "theirs")
    held = """select invocation_id, execute_started_at::timestamptz from theirs.dbt_run_results
        where name = 'ad_spend' order by 2"""
    invocation_id, at = fresh.query(held)[0]
    theirs = run_results(at, {"model.shop.ad_spend": "success"}, invocation_id=invocation_id)
    fresh.write("old/held.json", json.dumps(theirs))
    for number in range(150):  # Each invocation twice.
        copy = artifact(shop, "build/run_results.json", f"copy-{number % 75}")
        fresh.write(f"old/{number:03}.json", json.dumps(copy))
    settings = json.dumps({"ops_recorder": "none", "ops_elementary_schema": "theirs"})
    elsewhere = ["--project-dir", fresh.path, "--profiles-dir", fresh.path, "--target", "dev"]

    output = (
        shop.execute(EXECUTABLE, "import", fresh.path / "old", *elsewhere, "--vars", settings)
        .expect(0)
        .output
    )

    assert "Imported: 75 (results: 75)\nAlready there: 76 (results: 76)\n" in output
    nodes = 18 if "dbt_utils" in shop.packages else 16
    counts = """select count(*) from ops__node_results inner join ops__run_invocations using (invocation_key)
        where invocation_id like 'copy-%' group by invocation_id"""
    assert fresh.query(counts) == [(nodes,)] * 75


def test_a_role_that_may_not_write_stops_the_import(shop):
    result = warehouse_ops(shop, "import", shop.path / "archive", exits=2, role=shop.reader_role)

    assert "permission denied" in result.stderr
    assert "grant_writer" in result.stderr
    assert result.stdout.startswith("Imported: 0\n")
    assert result.stdout.endswith("Refused: 0\n")


def test_a_folder_with_no_artifact_is_an_error(shop):
    assert "Found no run_results.json" in run_importer(shop, "models", exits=1)
    assert "A PATH is empty" in run_importer(shop, "", exits=2)
