"""`make demo`: run the example project on a throwaway PostgreSQL, and print Pipeline health as the reader."""

import argparse
import signal
import sys
import textwrap
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from itertools import zip_longest

from dashboards.cards import load_cards
from integration_tests.harness import Database, PackageUnavailable, Project, Row, cached_package, postgres
from integration_tests.scenario import play

CELL_WIDTH = 44


def main() -> None:
    parser = argparse.ArgumentParser(prog="make demo ARGS=", description=__doc__)
    parser.add_argument("--keep", action="store_true", help="stay up for a BI tool, until Ctrl-C")
    parser.add_argument("--port", type=int, help="PostgreSQL's port (default: a free one)")
    parser.add_argument("--builtin", action="store_true", help="use the built-in recorder, not elementary")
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

        if not args.keep:
            print("\nTo explore it with psql or a BI tool: make demo ARGS=--keep")
            return
        print(f"\nConnect to {project.database.url(project.reader_role)}")
        print(f"The views are in {project.ops_schema}, and the dbt project is in {project.path}.")
        print("Ctrl-C stops the server and deletes both.", flush=True)
        with suppress(KeyboardInterrupt):
            signal.pause()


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
