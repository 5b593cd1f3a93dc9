"""`warehouse-ops dashboard`: put "Pipeline health" into a BI tool."""

import io
import os
import re
import zipfile
from pathlib import Path

import click
import httpx
import psycopg
import yaml

from warehouse_ops.dashboards.cards import Views, views_read
from warehouse_ops.dashboards.metabase_sync import Metabase, sync
from warehouse_ops.dashboards.superset import bundle
from warehouse_ops.terminal import Failure, printable
from warehouse_ops.warehouse import explain, locate

EXAMPLE = "postgresql://reader@db.example.com:5432/warehouse"
CONNECTION = re.compile(
    r"postgres(?:ql(?:\+psycopg2)?)?://(?P<role>[^:/@\s]+)@"
    r"(?P<database>(?:[\w.-]+|\[[\w:]+\])(?::\d+)?/[^/?#@]+)(?P<options>(?:\?\S+)?)"
)
PASSWORD = re.compile(r"://[^:/@]*:[^/]*@|[?&]\w*password=", re.IGNORECASE)
# Superset asks for the password of a connection that has this in its place.
PASSWORD_MASK = "X" * 10
TEMPLATE_MARKS = set("{}[]")


def checked_schema(_context: click.Context, _option: click.Parameter, schema: str) -> str:
    if not schema.isprintable() or not 0 < len(schema.encode()) < 64 or set(schema) & TEMPLATE_MARKS:
        raise Failure(
            "--schema takes the exact name of the schema that holds the views, such as analytics_ops: "
            "1 to 63 bytes, with no braces or brackets, which BI tools read as templates."
        )
    return schema


schema_option = click.option(
    "--schema",
    required=True,
    envvar="WAREHOUSE_OPS_SCHEMA",
    show_envvar=True,
    callback=checked_schema,
    help="The schema of the views, such as analytics_ops.",
)
db_url_option = click.option(
    "--db-url",
    envvar="WAREHOUSE_OPS_DB_URL",
    show_envvar=True,
    help="A PostgreSQL URL, at which to look up views that the project renamed or moved.",
)


def find_views(db_url: str | None, schema: str) -> Views:
    if not db_url:
        return schema
    warehouse = locate(db_url, schema, {})
    try:
        views = {name: warehouse.view(name) for name in sorted(views_read())}
    except psycopg.Error as error:
        raise explain(error) from None
    for name in views.values():
        if set(name) & TEMPLATE_MARKS:
            raise Failure(f"BI tools read braces and brackets as templates. Rename the view {name}.")
    return views


@click.group("dashboard")
def command() -> None:
    """Put the dashboard "Pipeline health" into a BI tool."""


@command.command()
@click.option("--connection", required=True, help=f"How Superset reaches the views, as {EXAMPLE}")
@schema_option
@db_url_option
@click.option("--output", type=Path, default="pipeline_health.zip", show_default=True, metavar="FILE")
def superset(connection: str, schema: str, db_url: str | None, output: Path) -> None:
    """Write a ZIP file that Superset imports. It holds no password."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for path, fields in bundle(*parse_connection(connection), find_views(db_url, schema)).items():
            archive.writestr(f"pipeline_health/{path}", yaml.safe_dump(fields, sort_keys=False))
    try:
        output.write_bytes(content.getvalue())
    except OSError as error:
        raise Failure(f"Cannot write {output}: {error.strerror}.") from None
    click.echo(printable(f"Wrote {output}. In Superset, open Dashboards and choose Import dashboards."))


@command.command()
@click.option("--url", required=True, help="Metabase's address, as https://metabase.example.com")
@click.option("--database", required=True, help="The name or ID of the reader's connection in Metabase.")
@schema_option
@db_url_option
@click.option("--collection", default="Ops", show_default=True, help="The collection to keep.")
def metabase(url: str, database: str, schema: str, db_url: str | None, collection: str) -> None:
    """Create the dashboard in Metabase, or put it back as it is defined.

    Reads an API key of the Administrators group from METABASE_API_KEY.
    """
    key = os.environ.get("METABASE_API_KEY", "").strip()
    if not (key and key.isascii() and key.isprintable()):
        raise Failure("Set METABASE_API_KEY to an API key of Metabase's Administrators group.")
    url = parse_address(url)
    views = find_views(db_url, schema)
    api = Metabase(url, key, report=lambda line: click.echo(printable(line)))
    with api.client:
        try:
            dashboard_id = sync(api, database, views, collection)
        except (KeyError, TypeError):
            raise Failure(
                "The answer is not of the form of Metabase's API. Is --url Metabase's address?"
            ) from None
    click.echo(f"{'Done' if api.changes else 'Nothing to change'}: {url}/dashboard/{dashboard_id}")


def parse_connection(connection: str) -> tuple[str, str]:
    """The connection's name in Superset, and its URI. An error never repeats the argument."""
    if PASSWORD.search(connection):
        raise Failure("--connection holds a password. Leave it out: Superset asks for it on import.")
    if not (match := CONNECTION.fullmatch(connection)):
        raise Failure(f"--connection takes the reader's role, host and database, as in {EXAMPLE}.")
    role, database, options = match.groups()
    uri = f"postgresql+psycopg2://{role}:{PASSWORD_MASK}@{database}{options}"
    return f"Pipeline health ({role}@{database})", uri


def parse_address(url: str) -> str:
    """An address that is safe to print."""
    try:
        address = httpx.URL(url)
    except (httpx.InvalidURL, UnicodeError):
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host or set(url) & set("@?#"):
        raise Failure(
            "--url takes Metabase's address with no password or query, as https://metabase.example.com."
        )
    return str(address).rstrip("/")
