"""`warehouse-ops export`."""

import signal
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from warehouse_ops.export import Export
from warehouse_ops.issues import CHOICES, UNSET, VIEWS, Queue
from warehouse_ops.progress import progress
from warehouse_ops.terminal import say
from warehouse_ops.warehouse import Failure, Warehouse, connection_options

OPTIONS = {
    "state": "Which issues.",
    "owner": "Only this owner's.",
    "assignee": "Only this assignee's.",
    "test": "Only of the test, or other node, with this name or ID.",
    "tag": "Only of nodes with this tag.",
    "priority": "Only with this priority.",
    "status": "Only with this workflow status.",
    "verdict": "Only with this verdict.",
    "search": "Only with this text in a name, ID, note or ticket.",
    "sort": "Their order.",
}


def filter_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for name, text in reversed(OPTIONS.items()):
        kind = click.Choice(CHOICES[name]) if name in CHOICES else None
        option = click.option(
            f"--{name}", type=kind, default=getattr(Queue, name), show_default=True, help=text
        )
        command = option(command)
    return command


@click.command("export", epilog=f"The value '{UNSET}' finds the issues in which a field is not set.")
@click.argument("kind", type=click.Choice(list(VIEWS)))
@click.option(
    "--output", "-o", required=True, type=click.Path(dir_okay=False, path_type=Path), help="F.csv or F.xlsx"
)
@filter_options
@connection_options
def command(warehouse: Warehouse, kind: str, output: Path, **filters: Any) -> None:
    """Write issues to a CSV file or a workbook."""
    if output.suffix.lower() not in (".csv", ".xlsx"):
        raise Failure(f"--output must end in .csv or .xlsx, and {output.name} does not.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the draft is deleted.
    with progress("Exporting", None) as advance:
        export = Export(warehouse, Queue(kind, **filters), progress=advance)
        try:
            export.write(output)
        except OSError as error:
            raise Failure(f"Could not write {output}: {error.strerror}.") from None
    for note in export.notes:
        say(note)
    say(f"Wrote {export.lines:,} {'line' if export.lines == 1 else 'lines'} to {output}.")
