"""The connection to the package's schema.

@click.command("owners")
@connection_options
def command(warehouse: Warehouse) -> None:
    with warehouse.connect() as connection:
        rows = warehouse.query(connection, "select owner from {ops_owners} where active > %s", [0])
"""

import functools
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import click
import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.rows import dict_row
from psycopg.sql import Identifier

from warehouse_ops import __version__
from warehouse_ops.dbt_project import DBT_OPTIONS, DbtProject
from warehouse_ops.terminal import Failure

__all__ = ["CONNECTION_ARGUMENTS", "Connection", "Failure", "Row", "Warehouse", "connection_options"]

Row = dict[str, Any]
Connection = psycopg.Connection[Row]

# PgBouncer in transaction mode keeps no prepared statement and no setting from one transaction to the next.
CONNECTION_ARGUMENTS: dict[str, Any] = {
    "autocommit": True,
    "prepare_threshold": None,
    "row_factory": dict_row,
    "client_encoding": "UTF8",
    "fallback_application_name": "warehouse-ops",
}
SETTINGS = """
    select set_config('search_path', 'pg_catalog, ' || quote_ident(%s), true),
        set_config('timezone', 'UTC', true), set_config('datestyle', 'ISO', true),
        set_config('jit', 'off', true)
"""
STORES = """
    select n.nspname::text as name, bool_or(p.proname = 'ops__about') as has_about
    from pg_catalog.pg_proc as p
    join pg_catalog.pg_namespace as n on n.oid = p.pronamespace
    where p.proname in ('ops__about', 'ops__record')
    group by n.nspname
    order by n.nspname
"""
BUILD = "`dbt run --select package:warehouse_ops`"
GRANTS = (
    "A role reads through ops_reader_roles, notifies after grant_reviewer and records after grant_writer."
)


class StoreMissing(Failure):
    """The schema does not hold this version's store, which dbt would create or upgrade."""


class Warehouse:
    def __init__(self, conninfo: str, schema: str | None, project: DbtProject | None = None) -> None:
        self.conninfo = conninfo  # Holds the password.
        self.project = project
        self._schema = schema
        self._about: Row = {}

    @property
    def about(self) -> Row:
        """What ops__about() said on the first connection."""
        if not self._about:
            self.open().close()
        return self._about

    @property
    def schema(self) -> str:
        """The one that was given, or else the database's only store."""
        if not self._schema:
            self.open().close()
        return str(self._schema)

    def open(self) -> Connection:
        """A connection in autocommit, for several `transaction`s. A pool takes CONNECTION_ARGUMENTS."""
        try:
            connection: Connection = psycopg.connect(self.conninfo, **CONNECTION_ARGUMENTS)
        except psycopg.Error as error:
            raise Failure(self._why_not_connected(error)) from None
        # Whatever the role's default: what is read after waiting for a lock must show the other's work.
        connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
        try:
            self._about = self._about or self._introduce(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    @contextmanager
    def transaction(self, connection: Connection) -> Iterator[Connection]:
        """With the package's schema on the search path, in UTC."""
        with connection.transaction():
            if role := self.project and self.project.role():
                connection.execute(f"set local role {role}")  # Unquoted, as dbt has it.
            connection.execute(SETTINGS, [self.schema])
            yield connection

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """A new connection, in one `transaction`."""
        with self.open() as connection, self.transaction(connection):
            yield connection

    def sql(self, text: str) -> str:
        """Give each {ops_view} its real name. Execute the result with parameters, if only an empty list."""
        return re.sub(r"\{(ops_\w+)\}", lambda name: self.view(name[1]).replace("%", "%%"), text)

    def view(self, name: str) -> str:
        """A view's qualified and quoted name. A project can alias the views, or move them."""
        if name not in self.about["views"]:
            raise Failure(f"The view {name} is not built. Enable it, and run {BUILD}.")
        return str(self.about["views"][name])

    def query(
        self, connection: Connection, text: str, parameters: Sequence[Any] | Mapping[str, Any] = ()
    ) -> list[Row]:
        return connection.execute(self.sql(text), parameters).fetchall()

    def call(self, connection: Connection, function: str, payload: Any) -> Any:
        """Call one of the package's functions, as in `call(connection, "annotate", {...})`. Text is JSON."""
        text = payload if isinstance(payload, str) else json.dumps(payload)
        name, parse = (self._function(f).replace("%", "%%") for f in (function, "json"))
        rows = connection.execute(f"select {name}({parse}(%s)) as answer", [text]).fetchall()
        return rows[0]["answer"]

    def _function(self, name: str) -> str:
        return Identifier(self.schema, f"ops__{name.removeprefix('ops__')}").as_string()

    def _introduce(self, connection: Connection) -> Row:
        stores = {row["name"]: row["has_about"] for row in connection.execute(STORES)}
        if not self._schema and len(stores) > 1:
            raise Failure(f"Set WAREHOUSE_OPS_SCHEMA or --schema to one of: {', '.join(stores)}.")
        schema = self._schema or next(iter(stores), None)
        if schema not in stores:
            place = f'The schema "{schema}"' if schema else f'The database "{connection.info.dbname}"'
            other = f", or set WAREHOUSE_OPS_SCHEMA to one of: {', '.join(stores)}" if stores else ""
            raise StoreMissing(f"{place} does not hold warehouse_ops. Run {BUILD}{other}.")
        self._schema = schema
        about: Row = {"version": "0.1.0"}
        if stores[schema]:
            with self.transaction(connection):
                about = connection.execute(f"select {self._function('about')}() as it").fetchall()[0]["it"]
        if about["version"].split(".")[:2] != __version__.split(".")[:2]:
            raise StoreMissing(
                f'The schema "{schema}" holds warehouse_ops {about["version"]}, and this command is '
                f"{__version__}. Run `dbt deps`, {BUILD} and `pip install ./dbt_packages/warehouse_ops`."
            )
        return about

    def _why_not_connected(self, error: psycopg.Error) -> str:
        cause = str(error).partition("\n")[0].removeprefix("connection failed: ").rstrip(".")
        source = "the dbt profile" if self.project else "WAREHOUSE_OPS_DB_URL or --db-url"
        return f"Could not connect: {cause}. Check {source}."


def locate(
    db_url: str | None,
    schema: str | None,
    dbt_options: Mapping[str, str | None],
    *,
    may_be_broken: bool = False,
) -> Warehouse:
    """By the URL, or else by the dbt project."""
    if db_url:
        return Warehouse(_with_timeout(_parse(db_url)), schema)
    project = DbtProject(dbt_options)
    schema = schema or (project.likely_schema() if may_be_broken else project.schema())
    return Warehouse(_with_timeout(project.connection()), schema, project)


def explain(error: psycopg.Error) -> Failure:
    """The database's own first line, which holds none of the statement, and the fix if there is one."""
    cause = (error.diag.message_primary or str(error).partition("\n")[0]).rstrip(".")
    fixes = {"42501": GRANTS, "42P01": f"Run {BUILD}.", "42703": f"Run {BUILD}."}
    return Failure(f"The database said: {cause}. {fixes.get(error.sqlstate or '', '')}")


def url_options(command: Callable[..., Any]) -> Callable[..., Any]:
    url = "A PostgreSQL URL. Without one, the dbt project's profile is used."
    schema = "The package's schema, such as analytics_ops."
    for name, text in {"schema": schema, "db-url": url}.items():
        variable = f"WAREHOUSE_OPS_{name.upper().replace('-', '_')}"
        command = click.option(f"--{name}", envvar=variable, show_envvar=True, help=text)(command)
    return command


def connection_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options that say where to connect, and passes the command a `warehouse` in their place."""

    @functools.wraps(command)
    def connected(*args: Any, db_url: str | None, schema: str | None, **options: Any) -> Any:
        dbt_options = {name: options.pop(name) for name in DBT_OPTIONS}
        if db_url and (dbt_options["target"] or dbt_options["profile"]):
            raise Failure("--target and --profile choose a database, and so does the URL. Give only one.")
        try:
            return command(*args, warehouse=locate(db_url, schema, dbt_options), **options)
        except psycopg.Error as error:
            raise explain(error) from None

    for name in reversed(DBT_OPTIONS):
        click.option(f"--{name.replace('_', '-')}", help="As in dbt.")(connected)
    return url_options(connected)


def _parse(url: str) -> dict[str, Any]:
    """libpq quotes what it cannot parse, and takes part of a password with @ or / in it for the host."""
    try:
        parts = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        parts = {}
    place = f"{parts.get('host')}{parts.get('dbname')}{parts.get('port')}"
    if not parts or "@" in place or not re.fullmatch(r"[\d,]*", str(parts.get("port", ""))):
        raise Failure(
            "The database URL is not valid. Write postgresql://user:password@host:5432/database, "
            "with %40 for @, %2F for / and %25 for % in the password."
        )
    return parts


def _with_timeout(parts: Mapping[str, Any]) -> str:
    return make_conninfo(**{"connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", "10"), **parts})
