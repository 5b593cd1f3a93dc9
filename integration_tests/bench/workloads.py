"""Generated projects, and generated histories for them."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import yaml
from psycopg import sql

from integration_tests.harness import REPOSITORY, Project, Server, load_recording
from integration_tests.harness.releases import FORMAT_1, unpack_release

HERE = Path(__file__).parent
NOW = datetime.now(UTC)
LAYER = 15
TESTS = [
    ("id", "unique"),
    ("id", "not_null"),
    ("amount", "not_null"),
    ("code", "not_null"),
    ("code", "unique"),
]
BUILD = ("run", "--select", "package:warehouse_ops")
# What the plain views read: elementary's tables, or else a plain table of the same facts.
PLAIN_TABLES = {
    "builtin": """
        create table plain.invocations as table ops__invocations;
        create table plain.stored as table ops__results;
        create view plain.results as select *, split_part(node_id, '.', 1) as resource_type from plain.stored
    """,
    "elementary": """
        create view plain.invocations as
        select invocation_id, job_id, job_run_id,
            run_started_at::timestamptz as started_at, run_completed_at::timestamptz as completed_at
        from elementary.dbt_invocations;
        create view plain.results as
        select invocation_id, unique_id as node_id, resource_type, status, rows_affected, failures,
            execution_time as execution_seconds, execute_completed_at::timestamptz as completed_at,
            coalesce(execute_started_at, generated_at)::timestamptz as started_at,
            case when message like '%division by zero%' then 'division_by_zero' end as error_kind,
            case when message like '%division by zero%' then 'The query divided by zero.' end as message
        from elementary.dbt_run_results
    """,
}


@dataclass(frozen=True)
class History:
    recorder: str
    per_model: bool
    days: int
    models: int = 45

    @property
    def label(self) -> str:
        return f"{self.recorder}, one invocation per {'model' if self.per_model else 'run'}"


def model_name(number: int) -> str:
    return f"fct_orders_{number:04}"


def project_files(models: int) -> dict[str, str]:
    """Tables in layers, each with five tests and built on two of the layer above, and one exposure."""
    files = {}
    for number in range(models):
        above = number - LAYER
        parents = [above, above - above % LAYER + (above + 1) % LAYER] if above >= 0 else []
        refs = "".join(f"-- depends_on: {{{{ ref('{model_name(parent)}') }}}}\n" for parent in parents)
        files[f"models/{model_name(number)}.sql"] = (
            f"{{{{ config(materialized='table') }}}}\n{refs}select 1 as id, 2 as amount, 3 as code"
        )
    columns = [
        {"name": name, "data_tests": [test for column, test in TESTS if column == name]}
        for name in dict(TESTS)
    ]
    last = f"ref('{model_name(models - 1)}')"
    files["models/schema.yml"] = yaml.safe_dump(
        {
            "models": [{"name": model_name(number), "columns": columns} for number in range(models)],
            "exposures": [
                {"name": "sales", "type": "dashboard", "owner": {"name": "bi"}, "depends_on": [last]}
            ],
        }
    )
    return files


def before_the_store(server: Server, history: History) -> Project:
    """A project whose history is in elementary's tables or in format 1, for the next build to take in.

    The baseline's views are in schema `plain`.
    """
    project = Project(server, project_files(history.models))
    if history.recorder == "elementary":
        load_recording(project, "elementary", rows=False)
        project.configure(vars={"ops_elementary_schema": "elementary"})
        project.dbt("parse").expect(0)
    else:
        project.install(unpack_release(FORMAT_1, project.path / "released"))
        project.dbt(*BUILD).expect(0)
        project.install(REPOSITORY)
    nodes = [
        node | {"test_type": node.get("test_metadata", {}).get("name")}
        for node in json.loads((project.path / "target/manifest.json").read_text())["nodes"].values()
        if node["package_name"] == "shop"
    ]

    workload = sql.SQL(
        "create temporary table workload as select {} as ends_at, {} as run_count, 1 as hours_apart, "
        "{} as per_model, {} as spacing; analyze workload"
    ).format(NOW, history.days * 24, history.per_model, 900 / history.models)
    with project.connect(server.admin) as connection:
        connection.execute("set jit = off; set synchronous_commit = off; set work_mem = '256MB'")
        connection.execute("create schema plain; create schema plain_latest")
        connection.execute(
            """create table plain.nodes as select * from jsonb_to_recordset(%s) as nodes (
                unique_id text, attached_node text, test_type text, column_name text, name text)""",
            [json.dumps(nodes)],
        )
        connection.execute(workload)
        connection.execute((HERE / "events.sql").read_text())
        filling = "elementary.sql" if history.recorder == "elementary" else "format_1.sql"
        connection.execute((HERE / filling).read_text())
        connection.execute(PLAIN_TABLES[history.recorder])
        connection.execute((HERE / "plain.sql").read_text())
        connection.execute("vacuum analyze")
        connection.execute("checkpoint")
    return project
