"""`make record`: play the example under the real elementary, and keep the rows that it wrote."""

from datetime import UTC, datetime

import yaml

from integration_tests.harness import Database, PackageUnavailable, Project, postgres
from integration_tests.harness.recording import RECORDING
from integration_tests.scenario import play

TABLES = (
    "dbt_exposures",
    "dbt_invocations",
    "dbt_models",
    "dbt_run_results",
    "dbt_seeds",
    "dbt_snapshots",
    "dbt_source_freshness_results",
    "dbt_sources",
    "dbt_tests",
    "elementary_test_results",
    "test_result_rows",
)
# SQL and prose that elementary wrote are its own, and stay out of this repository.
BLANKED = {
    "dbt_exposures": "raw_queries = null",
    "dbt_models": "description = case when package_name = 'shop' then description end",
    "dbt_run_results": "compiled_code = null",
    "dbt_sources": "freshness_description = null",
    "dbt_tests": "description = null",
    "elementary_test_results": "test_results_query = null",
}
COLUMNS = """
    select attname, format_type(atttypid, atttypmod) from pg_attribute
    where attrelid = %s::regclass and attnum > 0 and not attisdropped order by attnum
"""
INDEXES = r"""
    select substring(pg_get_indexdef(indexrelid) from '\((.*)\)') from pg_index
    where indrelid = %s::regclass order by 1
"""


def main() -> None:
    with (
        postgres() as server,
        Project(server, elementary=True, warehouse_ops=False, database=Database(server, "shop")) as project,
    ):
        play(project, print)
        recording = {
            "elementary": yaml.safe_load((project.packages["elementary"] / "dbt_project.yml").read_text())[
                "version"
            ],
            "recorded_at": datetime.now(UTC).replace(microsecond=0),
            "tables": {name: _save(project, name) for name in TABLES},
        }
    (RECORDING / "tables.yml").write_text(
        "# Written by `make record`.\n" + yaml.safe_dump(recording, sort_keys=False)
    )
    print(f"Recorded elementary {recording['elementary']} in {RECORDING}")


def _save(project: Project, name: str) -> dict[str, object]:
    """Write a table's rows, and return its shape."""
    table = f"{project.elementary_schema}.{name}"
    if name in BLANKED:
        project.query(f"update {table} set {BLANKED[name]}")
    with (
        project.connect(project.dbt_role) as connection,
        connection.cursor().copy(
            f"copy (select * from {table} order by 1) to stdout (format csv, header)"
        ) as copy,
    ):
        (RECORDING / f"{name}.csv").write_bytes(b"".join(copy))
    return {
        "columns": dict(project.query(COLUMNS, [table])),
        "indexes": [key for (key,) in project.query(INDEXES, [table])],
    }


if __name__ == "__main__":
    try:
        main()
    except PackageUnavailable as reason:
        raise SystemExit(f"Recording needs the real elementary: {reason}") from None
