"""Writes the same hand-made history as either recorder would have, so that a test starts no dbt.

    history.catalog(Node(ORDERS, owner="finance"))
    history.invoke(ago(hours=2), {ORDERS: "error"})
    history.invoke(ago(hours=1), {ORDERS: Result("success", seconds=30, rows=500)})
    history.read("select state, owner from ops_issues")

A module gets the `history` fixture with `pytest_plugins = ["integration_tests.tests.histories"]`.
"""

import json
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from psycopg import sql

from integration_tests.harness import Project, load_recording

ELEMENTARY = "their_elementary"
LASTING = [f"ops__{name}" for name in ("state", "secret", "settings", "roles", "views", "feeds", "nodes")]
CATALOG_TABLES = {
    kind: f"dbt_{kind}s" for kind in ("model", "seed", "snapshot", "source", "test", "exposure")
}


def ago(**age):
    """A time in whole seconds, which is all that elementary keeps of an invocation's."""
    return datetime.now(UTC).replace(microsecond=0) - timedelta(**age)


def database_error(line):
    return (
        f"Database Error in model orders (models/orders.sql)\n  {line}\n  compiled code at target/run/x.sql"
    )


@dataclass
class Result:
    status: str | None = "success"
    seconds: float = 1
    rows: int | None = None
    failures: int | None = None
    message: str | None = None
    max_loaded_at: datetime | None = None
    code: str = "select 1"


@dataclass
class Node:
    id: str
    parents: tuple[str, ...] | list[str] = ()
    owner: str | None = None
    materialization: str = "table"
    schema: str = "marts"
    alias: str | None = None
    test_type: str | None = None
    column: str | None = None
    severity: str = "ERROR"
    warn_after_hours: int | None = None
    error_after_hours: int | None = None
    tags: tuple[str, ...] = ()
    checksum: str | None = None
    words: tuple[str, ...] = ()
    hard_deletes: str | None = None


@contextmanager
def built_history(server, recorder):
    """A project named `monitor` that has built the package, and has no node of its own."""
    with Project(server, {}, config={"name": "monitor"}) as project:
        if recorder == "elementary":
            load_recording(project, ELEMENTARY, rows=False)
            project.configure(vars={"ops_elementary_schema": ELEMENTARY})
        project.dbt("run", "--select", "package:warehouse_ops").expect(0)
        with project.connect(project.dbt_role) as writer, project.connect(project.reader_role) as reader:
            yield History(project, recorder, writer, reader)


class History:
    def __init__(self, project, recorder, writer, reader):
        self.project = project
        self.recorder = recorder
        self.writer = writer
        self.reader = reader

    def read(self, query, params=None):
        """Query as the BI tool's role."""
        return self.reader.execute(query, params, prepare=False).fetchall()

    def column(self, query, params=None):
        return [row[0] for row in self.read(query, params)]

    def execute(self, query, params=None):
        """Run SQL as dbt's role."""
        return self.writer.execute(query, params, prepare=False)

    def call(self, function, payload):
        """Call one of the package's functions, as its macros do."""
        query = f"select ops__{function}(ops__json(%s))"
        return self.execute(query, [json.dumps(payload, default=str)]).fetchone()[0]

    def register_journals(self, *journals, project="monitor"):
        self.execute("select ops__register_journals(%s, %s)", [project, json.dumps(journals)])

    def operate(self, function, **arguments):
        """What an operation does, step by step, without starting dbt. Returns the lines that it prints."""
        context = {"project_name": "monitor", "target": [self.project.schema, "dev"], "arguments": arguments}
        lines, answer = [], {"next": function}
        while answer.get("next"):
            progress = {"progress": answer["progress"]} if "progress" in answer else {}
            answer = self.call(answer["next"], context | progress)
            assert not answer.get("failure"), answer
            lines += answer.get("lines") or []
        return lines

    def annotate(self, issue_id, version=None, **changes):
        return self.call("annotate", {"issue_id": issue_id, "version": version, "changes": changes})

    def reset(self):
        """Forget all history, annotations, journals and catalogs, and drop the schemas that tests made."""
        self.reader.execute("reset all")
        tables = """select format('%%I.%%I', schemaname, tablename) from pg_tables
            where schemaname in (current_schema, %s) and tablename <> all(%s)"""
        emptied = "".join(f"delete from {table};" for table in self.column(tables, [ELEMENTARY, LASTING]))
        self.execute(
            f"""{emptied}
            delete from ops__nodes where not is_own;
            update ops__settings set latest_run_key = 0, pruned_at = null, pruned_before = null,
                measured_on = null;
            update ops__feeds set missed_inserts = ops__missed_inserts();
            select setval('ops__lost_command', 0)"""
        )
        others = """select oid::regnamespace::text from pg_namespace
            where nspowner = %s::regrole and nspname <> all(%s)"""
        for schema in self.column(others, [self.project.dbt_role, [ELEMENTARY, self.project.ops_schema]]):
            self.execute(f"drop schema {schema} cascade")

    def invoke(
        self,
        at,
        results,
        *,
        id=None,
        job_id=None,
        job_run_id=None,
        project="shop",
        full_refresh=False,
        loses_invocation=False,
        **report,
    ):
        """One dbt command that starts `at`, and runs its nodes one after another. Returns its ID.

        `results` maps a node's ID to a status or a Result. A skipped node takes no time, and has no times.
        `report` is what only a hook or an import can tell, such as `is_empty`.
        """
        id = id or str(uuid.uuid4())
        timed, clock = [], at
        for node_id, given in results.items():
            result = given if isinstance(given, Result) else Result(given)
            if result.status == "skipped":
                timed.append((node_id, Result("skipped", 0, message=result.message), None, None))
            else:
                timed.append((node_id, result, clock, clock := clock + timedelta(seconds=result.seconds)))
        invocation = {
            "invocation_id": id,
            "project_name": project,
            "job_id": job_id,
            "job_run_id": job_run_id,
        }
        if self.recorder == "elementary" and not report:
            self._as_elementary(invocation, at, clock, timed, full_refresh, loses_invocation)
        else:
            self._as_builtin(invocation | report, at, clock, timed, full_refresh)
        return id

    def start(self, at, nodes, *, id=None, project="shop", **report):
        """What the start hook notes of a command that selected these nodes. Returns its ID."""
        id = id or str(uuid.uuid4())
        started = {"invocation_id": id, "project_name": project, "started_at": at, "command": "build"}
        self.call("import", {"invocations": [started | {"selected": list(nodes)} | report]})
        return id

    def tables(self, *nodes):
        """Create the relations of these nodes."""
        for node in nodes:
            if _kind(node.id) in ("model", "seed", "snapshot") and node.materialization != "ephemeral":
                name = f"{node.schema}.{node.alias or _name(node.id)}"
                self.execute(
                    f"create schema if not exists {node.schema}; create table if not exists {name} ()"
                )

    def catalog(self, *nodes, at=None, **report):
        """The nodes of the project `shop`, as of now. Under elementary, only its tables hold them."""
        if self.recorder == "elementary" and not (at or report):
            self.execute("".join(f"delete from {ELEMENTARY}.{table};" for table in CATALOG_TABLES.values()))
            for kind, table in CATALOG_TABLES.items():  # It lists no unit test.
                self.insert_all(table, [self._elementary_row(n) for n in nodes if _kind(n.id) == kind])
        else:
            resources = [_resource(node) for node in nodes]
            catalog = {"project_name": "shop", "fingerprint": str(uuid.uuid4()), "resources": resources}
            self.call("import_catalog", catalog | {"generated_at": at or datetime.now(UTC)} | report)

    def insert(self, table, **values):
        """Add a row to one of elementary's tables. Columns that it does not have are left out."""
        self.insert_all(table, [values])

    def insert_all(self, table, rows):
        self.execute(
            sql.SQL("insert into {0} select * from jsonb_populate_recordset(null::{0}, %s::jsonb)").format(
                sql.Identifier(ELEMENTARY, table)
            ),
            [json.dumps(rows, default=str)],
        )

    def _as_builtin(self, invocation, started, completed, timed, full_refresh):
        results = [
            {
                "node_id": node_id,
                "status": result.status,
                "started_at": start,
                "completed_at": end,
                "execution_seconds": result.seconds,
                "rows_affected": result.rows,
                "failures": result.failures,
                "max_loaded_at": result.max_loaded_at,
                "message": result.message,
            }
            for node_id, result, start, end in timed
        ]
        times = {"started_at": started, "completed_at": completed}
        report = invocation | times | {"is_full_refresh": full_refresh, "results": results}
        self.call("import", {"invocations": [report]})

    def _as_elementary(self, invocation, started, completed, timed, full_refresh, loses_invocation):
        uploaded = f"{completed:%Y-%m-%d %H:%M:%S}"
        common = invocation | {"generated_at": uploaded, "created_at": uploaded, "full_refresh": full_refresh}
        results, checks = [], []
        for node_id, result, start, end in timed:
            row = common | {
                "unique_id": node_id,
                "status": result.status,
                "execute_started_at": start and f"{start:%Y-%m-%dT%H:%M:%S.%fZ}",
                "execute_completed_at": end and f"{end:%Y-%m-%dT%H:%M:%S.%fZ}",
            }
            results.append(
                row
                | {
                    "model_execution_id": f"{invocation['invocation_id']}.{node_id}",
                    "name": _name(node_id),
                    "resource_type": _kind(node_id),
                    "execution_time": result.seconds,
                    "rows_affected": result.rows,
                    "failures": result.failures,
                    "message": result.message,
                    "compiled_code": result.code,
                }
            )
            if _kind(node_id) == "source":
                loaded = result.max_loaded_at and result.max_loaded_at.isoformat()
                checks.append(row | {"max_loaded_at": loaded, "error": result.message})
        self.insert_all("dbt_run_results", results)
        self.insert_all("dbt_source_freshness_results", checks)
        if not loses_invocation:
            self.insert(
                "dbt_invocations",
                command="freshness" if checks else "build",
                run_started_at=f"{started:%Y-%m-%d %H:%M:%S}",
                run_completed_at=uploaded,
                **common,
            )

    def _elementary_row(self, node):
        resource = _resource(node)
        owners = json.dumps([node.owner] if node.owner else [])
        return {
            "unique_id": node.id,
            "name": _name(node.id),
            "package_name": node.id.split(".")[1],
            "original_path": resource["path"],
            "database_name": self.project.database.name,
            "schema_name": node.schema,
            "alias": resource["identifier"],
            "identifier": resource["identifier"],
            "materialization": node.materialization,
            "checksum": node.checksum,
            "owner": owners,
            "model_owners": owners,
            "owner_name": node.owner,
            "tags": json.dumps(list(node.tags)),
            "meta": "{}",
            "depends_on_nodes": json.dumps(list(node.parents)),
            "parent_model_unique_id": resource["attached_node"],
            "test_original_name": node.test_type,
            "test_column_name": node.column,
            "severity": node.severity,
            "freshness_warn_after": json.dumps(resource["freshness"]["warn_after"]),
            "freshness_error_after": json.dumps(resource["freshness"]["error_after"]),
            "generated_at": f"{ago():%Y-%m-%d %H:%M:%S}",
        }


def _kind(node_id):
    return node_id.split(".")[0]


def _name(node_id):
    return node_id.split(".")[-1 if _kind(node_id) in ("source", "unit_test") else 2]


def _resource(node):
    def threshold(hours):
        return {"count": hours, "period": hours and "hour"}

    return {
        "node_id": node.id,
        "path": f"models/{_name(node.id)}.sql",
        "schema": node.schema,
        "identifier": node.alias or _name(node.id),
        "materialized": node.materialization,
        "owner": node.owner,
        "tags": list(node.tags),
        "depends_on": list(node.parents),
        "attached_node": node.parents[0] if node.test_type and node.parents else None,
        "test_name": node.test_type,
        "column_name": node.column,
        "severity": node.severity,
        "checksum": node.checksum,
        "hard_deletes": node.hard_deletes,
        "words": list(node.words),
        "freshness": {
            "warn_after": threshold(node.warn_after_hours),
            "error_after": threshold(node.error_after_hours),
        },
    }
