"""Runs warehouse-ops in this process, and writes artifacts as dbt would."""

import sys
import uuid
from datetime import timedelta
from pathlib import Path

from click.testing import CliRunner

from warehouse_ops.cli import main

EXECUTABLE = Path(sys.executable).with_name("warehouse-ops")


def url_of(project, role=None):
    url = project.database.url(role or project.dbt_role)
    return {"WAREHOUSE_OPS_DB_URL": url, "WAREHOUSE_OPS_SCHEMA": project.ops_schema}


def warehouse_ops(project, *args, exits=0, role=None, env=None):
    """Connects by URL."""
    variables = {"WAREHOUSE_OPS_NOTIFY": None, "no_proxy": "127.0.0.1"} | url_of(project, role) | (env or {})
    result = CliRunner().invoke(main, list(map(str, args)), env=variables, catch_exceptions=False)
    assert result.exit_code == exits, result.output
    return result


def metadata(kind, at, **changes):
    return {
        "dbt_schema_version": f"https://schemas.getdbt.com/dbt/{kind}.json",
        "generated_at": at.isoformat(),
        "invocation_id": str(uuid.uuid4()),
    } | changes


def run_results(at, statuses, which="build", **changes):
    """`statuses` maps a node's ID to its status, or to the fields of its result."""
    times = {"started_at": at.isoformat(), "completed_at": (at + timedelta(seconds=1)).isoformat()}
    return {
        "metadata": metadata("run-results/v6", at + timedelta(seconds=2), **changes),
        "results": [
            {"unique_id": node_id, "timing": [{"name": "execute", **times}], "execution_time": 1}
            | (given if isinstance(given, dict) else {"status": given})
            for node_id, given in statuses.items()
        ],
        "elapsed_time": 2,
        "args": {"which": which},
    }


def sources(at, statuses, **changes):
    loaded = {"max_loaded_at": (at - timedelta(hours=5)).isoformat()}
    results = run_results(at, {node_id: {"status": status} | loaded for node_id, status in statuses.items()})
    return {"metadata": metadata("sources/v3", at, **changes), "results": results["results"]}


def manifest(at, nodes, **changes):
    """`nodes` maps a node's ID to the fields that matter."""
    sections = {"nodes": {}, "sources": {}, "exposures": {}}
    for node_id, fields in nodes.items():
        kind, _, name = node_id.split(".")[:3]
        section = f"{kind}s" if f"{kind}s" in sections else "nodes"
        sections[section][node_id] = {"resource_type": kind, "name": name} | fields
    return {"metadata": metadata("manifest/v12", at, **{"project_name": "shop"} | changes), **sections}
