import json
from pathlib import Path

import click

from warehouse_ops.notifications.delivery import Notifier, describe
from warehouse_ops.notifications.routes import Routes
from warehouse_ops.warehouse import Warehouse, connection_options


@click.command("notify")
@click.option("--config", type=click.Path(path_type=Path), help="A YAML file of routes.")
@click.option("--digest", is_flag=True, help="Send the daily summary, also when all is well.")
@click.option("--dry-run", is_flag=True, help="Print the messages. Send and remember nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print each destination's outcome as JSON.")
@connection_options
def command(warehouse: Warehouse, config: Path | None, digest: bool, dry_run: bool, as_json: bool) -> None:
    """Send what opened, got worse or recovered since the last message.

    It goes to the apprise URLs in WAREHOUSE_OPS_NOTIFY, or by the routes in --config.

    Exits 1 if a delivery failed, and 2 when it could not look.
    """
    outcomes = []
    for outcome in Notifier(warehouse, is_digest=digest, is_dry_run=dry_run).notify(Routes(config)):
        outcomes.append(outcome)
        if not as_json:
            click.echo(describe(outcome), err=outcome["outcome"] == "failed")
            if dry_run and "body" in outcome:
                click.echo(f"\n{outcome['body']}\n")
    if as_json:
        click.echo(json.dumps(outcomes))
    raise SystemExit(1 if any(outcome["outcome"] == "failed" for outcome in outcomes) else 0)
