"""Generated projects, and generated histories for them."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import yaml
from psycopg import sql

from integration_tests.harness import Project, Server, load_recording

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
PLAIN_TABLES = {
    "builtin": """
        create view plain.invocations as select * from ops__invocations;
        create view plain.results as
        select *, split_part(node_id, '.', 1) as resource_type, split_part(node_id, '.', 3) as node_name
        from ops__results
    """,
    "elementary": """
        create view plain.invocations as
        select invocation_id, job_id, job_run_id,
            run_started_at::timestamptz as started_at, run_completed_at::timestamptz as completed_at
        from elementary.dbt_invocations;
        create view plain.results as
        select invocation_id, unique_id as node_id, name as node_name, resource_type, status,
            execution_time as execution_seconds, execute_completed_at::timestamptz as completed_at,
            coalesce(execute_started_at, generated_at)::timestamptz as started_at,
            (ops__error(resource_type, status, message))[1] as error_kind,
            (ops__error(resource_type, status, message))[2] as message
        from elementary.dbt_run_results
    """,
}


@dataclass(frozen=True)
class History:
    recorder: str
    per_model: bool
    days: int
    models: int = 45
    hours_apart: int = 1

    @property
    def label(self) -> str:
        return f"{self.recorder}, one invocation per {'model' if self.per_model else 'run'}"


def model_name(number: int) -> str:
    return f"fct_orders_{number:04}"


def project_files(models: int, *, tests: bool = True) -> dict[str, str]:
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
            "models": [{"name": model_name(number), "columns": columns} for number in range(models) if tests],
            "exposures": [
                {"name": "sales", "type": "dashboard", "owner": {"name": "bi"}, "depends_on": [last]}
            ],
        }
    )
    return files


def with_history(server: Server, history: History) -> Project:
    """A project with the package built, a history in place, and the baseline's views in schema `plain`."""
    is_elementary = history.recorder == "elementary"
    project = Project(
        server,
        project_files(history.models, tests=history.models < 1000),
        vars={"ops_elementary_schema": "elementary"} if is_elementary else {},
    )
    build = ("run", "--select", "package:warehouse_ops")
    if is_elementary:
        load_recording(project, "elementary", rows=False)
    project.dbt(*build).expect(0)

    workload = sql.SQL(
        "create temporary table workload as select {} as ends_at, {} as run_count, {} as hours_apart, "
        "{} as per_model, {} as spacing; analyze workload"
    ).format(
        NOW,
        history.days * 24 // history.hours_apart,
        history.hours_apart,
        history.per_model,
        900 / history.models,
    )
    # The indexes are in place while the rows arrive, so they are as large as they would be after a real year.
    with project.connect(server.admin) as connection:
        connection.execute("set jit = off; set synchronous_commit = off; set work_mem = '256MB'")
        connection.execute("delete from ops__invocations")
        connection.execute(workload)
        connection.execute((HERE / "events.sql").read_text())
        connection.execute((HERE / f"{history.recorder}.sql").read_text())
        connection.execute("create schema plain; create schema plain_latest")
        connection.execute(PLAIN_TABLES[history.recorder])
        connection.execute((HERE / "plain.sql").read_text())
        connection.execute("vacuum analyze")
        connection.execute("checkpoint")
    return project
