"""The package's operations, called in the database as its macros would, so that a test starts no dbt."""

import shlex

import yaml

from integration_tests.harness import Result
from integration_tests.tests.history import History

SOURCES = ("ads", "crm", "shop", "journal")
GRANTS = {f"grant_{kind}": kind for kind in ("reader", "reviewer", "inspector", "writer")}


def call(project, function, context, *, by=None):
    with project.connect(by or project.dbt_role) as connection:
        return History(project, "builtin", connection, None).call(function, context)


def context_of(project, vars=None):
    """What the macro ops_context carries, for a built project that declares SOURCES in `raw`."""
    vars = {"ops_reader_roles": [project.reader_role]} | (vars or {})
    return {
        "project_name": "shop",
        "target": [project.schema, "dev"],
        "models": dict(project.admin("select model_name, place from ops__views")),
        "elementary": {},
        "sources": [{"source": "raw", "table": t, "place": ["raw", t]} for t in SOURCES],
        "vars": vars,
        "var_names": list(vars),
    }


def operate(project, operation, *, vars=None, by=None, **arguments):
    """What `dbt run-operation` would print, and its exit code. A refusal raises the database's error."""
    context = context_of(project, vars) | {"arguments": arguments, "capability": GRANTS.get(operation)}
    answer = call(project, "grant_role" if operation in GRANTS else operation, context, by=by)
    lines = [f"warehouse_ops: {line}" for line in answer.get("lines") or []]
    left = [f"{statement};" for statement in answer.get("left") or []]
    return Result(int(bool(left or answer.get("failure"))), "\n".join(lines + left))


def operation_in(command):
    """The name and arguments of a printed `dbt run-operation`."""
    _, _, name, *options = shlex.split(command)
    return name.removeprefix("warehouse_ops."), yaml.safe_load(options[1]) if options else {}


def printed_sql(result):
    return [line.strip() for line in result.output.splitlines() if line.endswith(";")]


def new_role(project, suffix):
    name = f"{project.database.name}_{suffix}"
    project.admin(f"create role {name} login")
    return name


def readable(project, role):
    """Every relation outside the catalogs that the role may read or write."""
    rows = project.admin(
        """
        select format('%%s.%%I', relnamespace::regnamespace, relname) from pg_class
        where relnamespace::regnamespace::text !~ '^(pg_|information_schema)' and relkind in ('r', 'v', 'm')
            and (has_any_column_privilege(%(role)s, oid, 'select, insert, update')
                or has_table_privilege(%(role)s, oid, 'delete, truncate'))
        order by 1
        """,
        {"role": role},
    )
    return [name for (name,) in rows]


def add_target(project, name, **changes):
    """Another target in the profile: the first one, with these changes."""
    profiles = yaml.safe_load((project.path / "profiles.yml").read_text())
    outputs = profiles["shop"]["outputs"]
    outputs[name] = outputs["dev"] | changes
    project.write("profiles.yml", yaml.safe_dump(profiles))
    return "--target", name
