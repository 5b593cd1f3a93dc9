"""The answer on one screen."""

from collections.abc import Callable, Sequence
from datetime import datetime

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from warehouse_ops.terminal import printable
from warehouse_ops.warehouse import Row

COLORS = {"error": "red", "failed": "red", "warn": "yellow", "ok": "green", "running": "blue"}
LOG_WIDTH = 160


def show(answer: Row, show_all: bool) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = LOG_WIDTH
    now = answer["checked_at"]
    word = Text(answer["status"].upper(), f"bold {COLORS.get(answer['status'], '')}")
    console.print(Text.assemble(word, f"  {printable(_headline(answer))}  ({now:%Y-%m-%d %H:%M} UTC)"))

    def section(name: str, limit: int, columns: dict[str, Callable[[Row], object]]) -> None:
        rows = answer.get(name, [])
        shown = rows if show_all else rows[:limit]
        if shown:
            console.line()
            console.print(_table(shown, columns))
        if len(rows) > len(shown):
            more = len(rows) - len(shown)
            console.print(Text(f"and {more:,} more {name[:-1] if more == 1 else name}: see --all", "dim"))

    jobs: dict[str, Callable[[Row], object]] = {
        "Job": lambda job: f"{job['project_name']}/{job['job_name'] or job['job_id'] or '(no job)'}",
        "Status": lambda job: job["status"],
        "Last run": lambda job: job["last_outcome"],
        "Started": lambda job: _relative(job["last_started_at"], now),
        "Due": lambda job: _relative(job["next_due_at"], now),
    }
    alerts: dict[str, Callable[[Row], object]] = {
        "Alert": lambda alert: alert["severity"],
        "Since": lambda alert: _relative(alert["since"], now),
        "Owner": lambda alert: alert["owner"],
        "What": lambda alert: ": ".join(filter(None, [alert["title"], alert["summary"]])),
    }
    owners: dict[str, Callable[[Row], object]] = {
        "Owner": lambda owner: owner["owner"] or "(no owner)",
        "Active": lambda owner: owner["active"],
        "New": lambda owner: owner["new"],
        "Opened 24h": lambda owner: owner["opened"],
        "Recurred 24h": lambda owner: owner["recurred"],
        "Archived 24h": lambda owner: owner["archived"],
    }
    section("jobs", 6, jobs)
    section("alerts", 10, alerts)
    section("owners", 6, owners)


def _headline(answer: Row) -> str:
    if "node_id" in answer:
        return ": ".join(filter(None, [answer["node_id"], answer["reason"]]))
    if answer["status"] == "unknown":
        return "Nothing has been recorded yet"
    return "Errors: {error_alerts:,}, warnings: {warn_alerts:,}, snoozed: {snoozed_alerts:,}".format(**answer)


def _table(rows: Sequence[Row], columns: dict[str, Callable[[Row], object]]) -> Table:
    headings = (Column(name, overflow="fold", no_wrap=name in ("Alert", "Since")) for name in columns)
    table = Table(*headings, box=None, pad_edge=False)
    for row in rows:
        cells = ("" if (value := cell(row)) is None else printable(str(value)) for cell in columns.values())
        table.add_row(*(Text(cell, COLORS.get(cell, "")) for cell in cells))
    return table


def _relative(time: datetime | None, now: datetime) -> str | None:
    if not time:
        return None
    minutes = int(abs((now - time).total_seconds()) // 60)
    span = (
        f"{minutes} min"
        if minutes < 120
        else f"{minutes // 60} h"
        if minutes < 2880
        else f"{minutes // 1440} d"
    )
    return f"{span} ago" if time <= now else f"in {span}"
