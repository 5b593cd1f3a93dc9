"""What the importer makes of one file, before the database sees it."""

import gzip
import hashlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from warehouse_ops.importing import content
from warehouse_ops.importing.artifacts import Reader
from warehouse_ops.importing.fields import Ignored, Refused

read = Reader({"shop": {"shop", "dbt_utils", "ads_package"}}, ["DBT_CLOUD_JOB_ID"]).read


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
    invocation = read(run_results({}, env={"DBT_CLOUD_JOB_ID": 7, "PASSWORD": "secret"}))
    assert invocation["started_at"] == "2026-03-01T10:00:00+00:00"
    assert invocation["env"] == {"DBT_CLOUD_JOB_ID": "7"}


def test_a_skip_keeps_the_message_that_tells_of_a_broken_ephemeral_model():
    message = "Compilation Error in model.shop.a, caused by compilation error in referenced ephemeral model"
    (row,) = read(run_results({"status": "skipped", "message": message}))["results"]
    assert row["message"] == message


@pytest.mark.parametrize("which", ["compile", "generate", "show", "run-operation", "clone"])
def test_commands_that_build_nothing_are_ignored(which):
    with pytest.raises(Ignored):
        read(run_results({}, which=which))


def test_without_args_a_compiled_test_gives_the_command_away():
    assert read(run_results({"unique_id": "test.shop.t", "status": "pass"}, which=None))
    with pytest.raises(Ignored):
        read(run_results({"unique_id": "test.shop.t"}, which=None))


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
    assert read(results)["project_name"] == project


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
    (row,) = read(run_results({"status": status, "message": message}))["results"]
    assert row.get("message") == sent


@pytest.mark.parametrize("given", [{"key": "secret", "day": 1}, "{key: 'secret, a: b', day: 1}"])
def test_of_vars_only_the_names_are_sent(given):
    invocation = read(run_results({}) | {"args": {"which": "run", "vars": given}})
    assert invocation["var_names"] == ["day", "key"]
    assert "secret" not in json.dumps(invocation)


def test_a_manifest_of_dbt_1_3_names_its_project_by_a_hash():
    ids = ["model.acme.orders", "model.big.a", "model.big.b"]
    manifest = {
        "metadata": metadata("manifest/v7", project_id=hashlib.md5(b"acme").hexdigest()),
        "nodes": {node_id: {"resource_type": "model"} for node_id in ids},
    }
    assert read(manifest).header["project_name"] == "acme"


@pytest.mark.parametrize(
    ("artifact", "cause"),
    [
        (run_results({}, invocation_id=None), "no invocation_id"),
        (run_results({}, generated_at=None), "no generated_at and no timing"),
        (run_results({}, generated_at="01/02/2026 10:00"), "not an ISO 8601 time"),
        (run_results({"execution_time": "1,5"}), "'1,5' for execution_time"),
        (run_results({"unique_id": 5}), "has a number for unique_id, where dbt writes text"),
        (
            run_results({"unique_id": "orders"}),
            "'orders' for a unique_id, where dbt writes type.package.name",
        ),
        (run_results({"timing": ["execute"]}), "has text for a timing, where dbt writes an object"),
        (run_results({}) | {"results": {}}, "has an object for results, where dbt writes a list"),
        (
            {"metadata": metadata("manifest/v12"), "nodes": {"model.shop.a": {"config": {}}}},
            "lacks the field 'resource_type', in model.shop.a",
        ),
        ({"metadata": metadata("sources/v3")}, "lacks the field 'results'"),
        ({"metadata": metadata("sources/v2")}, "sources v2, and the importer reads v3"),
        ({"metadata": metadata("manifest/v6")}, "manifest v6, and the importer reads v7 to v12"),
    ],
)
def test_a_refusal_names_its_cause(artifact, cause):
    with pytest.raises(Refused, match=cause):
        read(artifact)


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
        invocation = read(run_results(result))
    except Refused as refusal:
        assert str(refusal).startswith("has ")
    else:
        assert len(json.loads(json.dumps(invocation, allow_nan=False))["results"]) == 1


NODE_FIELDS = [
    "config",
    "meta",
    "depends_on",
    "test_metadata",
    "columns",
    "checksum",
    "raw_code",
    "freshness",
]


@given(
    st.dictionaries(st.sampled_from(NODE_FIELDS), VALUES, max_size=2), st.sampled_from(["nodes", "sources"])
)
def test_any_node_is_read_or_refused_by_name(node, section):
    nodes = {"nodes": {}, section: {"model.shop.a": {"resource_type": "model"} | node}}
    try:
        manifest = read({"metadata": metadata("manifest/v12"), **nodes})
    except Refused as refusal:
        assert str(refusal).endswith(", in model.shop.a")
    else:
        assert [resource["node_id"] for resource in manifest.body["resources"]] == ["model.shop.a"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_cut_anywhere_is_called_truncated(pack):
    artifact = run_results({"message": "é\x01", "compiled": False, "n": -1.5e-7})
    whole = pack(json.dumps(artifact, ensure_ascii=False).encode())
    for length in range(2, len(whole)):
        with pytest.raises(Refused, match="is truncated"):
            content.parse(whole[:length])
