"""`make demo`: run the example project on a throwaway PostgreSQL, and print Pipeline health as the reader."""

import argparse
import signal
import sys
import textwrap
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from itertools import zip_longest

from integration_tests.demo_month import fill
from integration_tests.harness import Database, PackageUnavailable, Project, Row, cached_package, postgres
from integration_tests.scenario import play
from integration_tests.serving import serving
from warehouse_ops.dashboards.cards import load_cards

CELL_WIDTH = 44
ON_CALL = "on_call"


def main() -> None:
    parser = argparse.ArgumentParser(prog="make demo ARGS=", description=__doc__)
    parser.add_argument("--keep", action="store_true", help="open the app on a month, until Ctrl-C")
    parser.add_argument("--port", type=int, help="PostgreSQL's port (default: a free one)")
    parser.add_argument("--builtin", action="store_true", help="use the built-in recorder, not elementary")
    parser.add_argument("--no-browser", action="store_true", help="only print the app's link")
    args = parser.parse_args()
    started = time.monotonic()

    def say(step: str) -> None:
        print(f"[{time.monotonic() - started:3.0f} s] {step}", flush=True)

    elementary = not args.builtin
    try:
        if elementary:
            say("Look for elementary")
            cached_package("elementary")
            cached_package("dbt_utils")
    except PackageUnavailable as reason:
        say(f"Using the built-in recorder, because {reason}")
        elementary = False

    say("Start PostgreSQL")
    with (
        postgres(port=args.port) as server,
        Project(server, elementary=elementary, database=Database(server, "shop")) as project,
    ):
        play(project, say)
        say(f"Pipeline health, read as {project.reader_role}")
        for card in load_cards():
            rows = project.reader(card.sql(project.ops_schema))
            print(f"\n{card.title}\n{textwrap.indent(table(rows), '  ')}")

        if args.keep:
            keep(project, say, ["--no-browser"] if args.no_browser else [])
        else:
            print("\nTo explore it in the app, psql or a BI tool: make demo ARGS=--keep")


def keep(project: Project, say: Callable[[str], None], options: list[str]) -> None:
    say("Add a month of history, and a role for whoever is on call")
    fill(project)
    project.admin(f"create role {ON_CALL} login")
    for grant in ("grant_reviewer", "grant_inspector"):
        project.operation(grant, role=ON_CALL).expect(0)
    with serving(project, ON_CALL, *options) as app, suppress(KeyboardInterrupt):
        print(f"\nThe app is at {app.link}")
        print(f"A BI tool connects to {project.database.url(project.reader_role)}")
        print(f"The views are in {project.ops_schema}, and the dbt project is in {project.path}.")
        print("Ctrl-C stops the servers and deletes it all.", flush=True)
        app.process.wait()


def table(rows: Sequence[Row]) -> str:
    """Rows in aligned columns, with long text wrapped. A single value stands alone."""
    if not rows:
        return "(none)"
    if len(rows) == len(rows[0]) == 1:
        return _text(rows[0][0])
    lines = [
        line
        for row in [rows[0]._fields, *rows]
        for line in zip_longest(*(textwrap.wrap(_text(cell), CELL_WIDTH) for cell in row), fillvalue="")
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, tuple("-" * width for width in widths))
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def _text(value: object) -> str:
    match value:
        case None:
            return "-"
        case bool():
            return "yes" if value else "no"
        case datetime():
            return f"{value:%Y-%m-%d %H:%M}"
        case float() | Decimal():
            return f"{round(float(value), 2):.12g}"
        case _:
            return str(value)


if __name__ == "__main__":
    # The server is in a session of its own, so it would outlive a demo that ended without cleaning up.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    main()
