"""Rows that the real elementary wrote for the example project, so that its tables exist without it."""

import re
from datetime import UTC, datetime, timedelta

import yaml
from psycopg import sql

from integration_tests.harness.paths import EXAMPLE
from integration_tests.harness.project import Project

RECORDING = EXAMPLE / "recording"
TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d")


def load_recording(project: Project, schema: str, *, rows: bool = True, indexes: bool = True) -> None:
    """Create elementary's tables in `schema`, owned by dbt's role, for `ops_elementary_schema`.

    The recording's times move forward so that it ends now, and its nodes move to this database.
    """
    recording = yaml.safe_load((RECORDING / "tables.yml").read_text())
    age: timedelta = datetime.now(UTC).replace(microsecond=0) - recording["recorded_at"]

    def move(time: re.Match[str]) -> str:
        return (datetime.fromisoformat(time[0]) + age).isoformat(sep=time[1])

    with project.connect(project.dbt_role) as connection:
        connection.execute(sql.SQL("create schema if not exists {}").format(sql.Identifier(schema)))
        for name, shape in recording["tables"].items():
            table = sql.Identifier(schema, name).as_string()
            columns = ", ".join(f'"{column}" {kind}' for column, kind in shape["columns"].items())
            connection.execute(f"create table {table} ({columns})")
            for key in shape["indexes"] if indexes else []:
                connection.execute(f"create index on {table} ({key})")
            if not rows:
                continue
            with connection.cursor().copy(f"copy {table} from stdin (format csv, header)") as copy:
                copy.write(TIMESTAMP.sub(move, (RECORDING / f"{name}.csv").read_text()))
            if "database_name" in shape["columns"]:
                connection.execute(f"update {table} set database_name = current_database()")
