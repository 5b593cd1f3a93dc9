"""Real dbt on a throwaway PostgreSQL, for the tests, the demo and the benchmark.

with postgres() as server, Project(server, {"models/orders.sql": "select 1 as id"}) as project:
    project.dbt("build").expect(0)
    project.reader("select node_name, outcome from ops_transform_nodes")
"""

from integration_tests.harness.database import Database, Row
from integration_tests.harness.dbt import DBT_EXECUTABLE, Result, Running
from integration_tests.harness.packages import PackageUnavailable, cached_package
from integration_tests.harness.paths import EXAMPLE, REPOSITORY
from integration_tests.harness.project import Project
from integration_tests.harness.recording import load_recording
from integration_tests.harness.server import Server, postgres

__all__ = [
    "DBT_EXECUTABLE",
    "EXAMPLE",
    "REPOSITORY",
    "Database",
    "PackageUnavailable",
    "Project",
    "Result",
    "Row",
    "Running",
    "Server",
    "cached_package",
    "load_recording",
    "postgres",
]
