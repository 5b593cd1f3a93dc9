"""What the importer makes of one file, before the database sees it."""

import gzip
import hashlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tools.importer import artifacts, files
from tools.importer.artifacts import Ignored, Project
from tools.importer.files import Refused

SHOP = Project("shop", frozenset({"shop", "dbt_utils", "ads_package"}))


def metadata(kind, **changes):
    schema = f"https://schemas.getdbt.com/dbt/{kind}.json"
    return {
        "dbt_schema_version": schema,
        "generated_at": "2026-03-01T10:00:30Z",
        "invocation_id": "i",
    } | changes


def run_results(*results, which="build", **changes):
    return {
        "metadata": metadata("run-results/v4", **changes),
        "results": [{"unique_id": "model.shop.a", "status": "success"} | result for result in results],
        "elapsed_time": 30.0,
        "args": {"which": which},
    }


def test_an_old_file_starts_its_elapsed_time_before_it_was_written():
    invocation = artifacts.read(run_results({}, env={"DBT_CLOUD_JOB_ID": 7, "DBT_CLOUD_RUN_ID": "8"}), SHOP)
    assert invocation["started_at"] == "2026-03-01T10:00:00+00:00"
    assert (invocation["job_id"], invocation["job_run_id"]) == ("7", "8")


def test_a_skip_keeps_the_message_that_tells_of_a_broken_ephemeral_model():
    message = "Compilation Error in model.shop.a, caused by compilation error in referenced ephemeral model"
    (row,) = artifacts.read(run_results({"status": "skipped", "message": message}), SHOP)["results"]
    assert row["message"] == message


@pytest.mark.parametrize("which", ["compile", "generate", "show", "run-operation", "clone"])
def test_commands_that_build_nothing_are_ignored(which):
    with pytest.raises(Ignored):
        artifacts.read(run_results({}, which=which), SHOP)


def test_without_args_a_compiled_test_gives_the_command_away():
    assert artifacts.read(run_results({"unique_id": "test.shop.t", "status": "pass"}, which=None), SHOP)
    with pytest.raises(Ignored):
        artifacts.read(run_results({"unique_id": "test.shop.t"}, which=None), SHOP)


@pytest.mark.parametrize(
    ("packages", "project"),
    [
        (["ads_package"], "shop"),
        (["shop", "removed", "removed"], "shop"),
        (["acme", "acme", "other", "elementary", "elementary", "elementary"], "acme"),
    ],
)
def test_results_without_a_manifest_get_a_project(packages, project):
    results = run_results(*({"unique_id": f"model.{package}.a"} for package in packages))
    assert artifacts.read(results, SHOP)["project_name"] == project


@pytest.mark.parametrize(
    ("status", "message", "sent"),
    [
        (
            "error",
            "Database Error in model a\n  syntax error\n  LINE 1: secret",
            "Database Error in model a\nsyntax error",
        ),
        (
            "error",
            "Compilation Error in a\r\n \r\n  The source\r\n secret",
            "Compilation Error in a\nThe source",
        ),
        ("error", "Database Error\n  no\n  CONTEXT: secret", "Database Error\nno\n\nCONTEXT:"),
        ("error", "syntax error\nLINE 1: secret", "syntax error"),
        ("error", "\n\nactual differs from expected:\n\n+++,secret", "actual differs from expected:"),
        ("fail", "\n\nactual differs from expected:\n\n+++,secret", None),
    ],
)
def test_only_the_head_of_an_error_is_sent(status, message, sent):
    (row,) = artifacts.read(run_results({"status": status, "message": message}), SHOP)["results"]
    assert row.get("message") == sent


def test_a_manifest_of_dbt_1_3_names_its_project_and_its_tested_models():
    test = {"resource_type": "test", "file_key_name": "models.orders"}
    test["depends_on"] = {"nodes": ["model.big.customers", "model.acme.orders"]}
    manifest = {
        "metadata": metadata("manifest/v7", project_id=hashlib.md5(b"acme").hexdigest()),
        "nodes": {"test.acme.t": test} | {f"model.big.{name}": {"resource_type": "model"} for name in "ab"},
    }
    assert artifacts.read(manifest, SHOP).project_name == "acme"
    assert (
        artifacts.with_attached_nodes(manifest)["nodes"]["test.acme.t"]["attached_node"]
        == "model.acme.orders"
    )


@pytest.mark.parametrize(
    ("artifact", "cause"),
    [
        (run_results({}, invocation_id=None), "no invocation_id"),
        (run_results({}, generated_at=None), "no generated_at and no timing"),
        (run_results({}, generated_at="01/02/2026 10:00"), "not an ISO 8601 time"),
        (run_results({"execution_time": "1,5"}), "'1,5' for execution_time"),
        (run_results({"unique_id": 5}), "does not have the shape of run-results v4"),
        ({"metadata": metadata("sources/v3")}, "lacks the field 'results'"),
        ({"metadata": metadata("sources/v2")}, "sources v2, and the importer reads v3"),
        ({"metadata": metadata("manifest/v6")}, "manifest v6, and the importer reads v7 to v12"),
    ],
)
def test_a_refusal_names_its_cause(artifact, cause):
    with pytest.raises(Refused, match=cause):
        artifacts.read(artifact, SHOP)


FIELDS = ["unique_id", "status", "timing", "execution_time", "adapter_response", "failures", "message"]
INNER = st.sampled_from(["name", "started_at", "rows_affected"])
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.floats()
    | st.integers()
    | st.text()
    | st.sampled_from(["execute", "error"]),
    lambda inner: st.lists(inner) | st.dictionaries(INNER, inner),
    max_leaves=5,
)


@given(st.dictionaries(st.sampled_from(FIELDS), VALUES, max_size=2))
def test_any_result_is_valid_json_or_refused(result):
    try:
        invocation = artifacts.read(run_results(result), SHOP)
    except Refused as refusal:
        assert str(refusal).startswith(("has ", "does not have "))
    else:
        assert len(json.loads(json.dumps(invocation, allow_nan=False))["results"]) == 1


@pytest.mark.parametrize("name", ["a.json", "a.json.gz"])
def test_a_file_cut_anywhere_is_called_truncated(tmp_path, name):
    whole = json.dumps(
        run_results({"message": "é\x01", "compiled": False, "n": -1.5e-7}), ensure_ascii=False
    ).encode()
    whole = gzip.compress(whole) if name.endswith(".gz") else whole
    for length in range(2, len(whole)):
        (tmp_path / name).write_bytes(whole[:length])
        with pytest.raises(Refused, match="is truncated"):
            files.load(tmp_path / name)


def test_a_file_beyond_the_limit_is_refused_compressed_or_not(tmp_path):
    with (tmp_path / "a.json").open("wb") as sparse:
        sparse.truncate(2**30 + 1)
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(b" " * 2**20) * 20_000)
    for path in tmp_path.iterdir():
        with pytest.raises(Refused, match="more than the limit of 1 GiB"):
            files.load(path)
