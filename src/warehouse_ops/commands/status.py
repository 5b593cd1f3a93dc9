import json
from datetime import datetime

import click
from psycopg import IsolationLevel

from warehouse_ops.status import health, screen
from warehouse_ops.warehouse import Warehouse, connection_options


@click.command("status")
@click.option("--exposure", metavar="NAME", help="Judge only this exposure, and what feeds it.")
@click.option("--model", metavar="NAME", help="Judge only this model, seed, snapshot or source, likewise.")
@click.option("--all", "show_all", is_flag=True, help="List everything, not only what fits one screen.")
@click.option("--json", "as_json", is_flag=True, help="Print everything as JSON.")
@connection_options
def command(
    warehouse: Warehouse, exposure: str | None, model: str | None, show_all: bool, as_json: bool
) -> None:
    """Print health, each job's last run, the alerts and each owner's issues.

    Exits 0 for ok, running or warn, 1 for error or unknown, and 2 when it could not look.
    """
    if exposure is not None and model is not None:
        raise click.UsageError("Give --exposure or --model, not both.")
    with warehouse.open() as connection:
        connection.isolation_level = IsolationLevel.REPEATABLE_READ  # So that the parts agree.
        with warehouse.transaction(connection):
            if exposure is not None:
                answer = health.of_exposure(warehouse, connection, exposure)
            elif model is not None:
                answer = health.of_model(warehouse, connection, model)
            else:
                answer = health.of_pipeline(warehouse, connection)
    if as_json:
        click.echo(
            json.dumps(answer, default=lambda v: v.isoformat() if isinstance(v, datetime) else float(v))
        )
    else:
        screen.show(answer, show_all)
    raise SystemExit(0 if answer["status"] in ("ok", "running", "warn") else 1)
