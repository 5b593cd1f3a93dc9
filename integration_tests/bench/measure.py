"""Timing, plans and tables, for every part of the benchmark."""

import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import psycopg

from integration_tests.harness import Row

Connection = psycopg.Connection[Row]


def table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in [headings, ["---"] * len(headings), *rows]:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def verdict(is_met: bool) -> str:
    return "met" if is_met else "**missed**"


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.0f} ms" if seconds >= 0.01 else f"{seconds * 1000:.1f} ms"


def timed(connection: Connection, query: str) -> float:
    """Seconds to plan, run and fetch. BI tools do not prepare statements, so neither does this."""
    started = time.perf_counter()
    connection.execute(query, prepare=False).fetchall()
    return time.perf_counter() - started


def interleaved(contenders: Sequence[Callable[[], float]], rounds: int) -> list[float]:
    """Each contender's median, over rounds in which they take turns."""
    samples = [[contender() for contender in contenders] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def warm(connection: Connection, query: str) -> float:
    """The time of a query that has just run once: the baseline's turn has emptied the buffer cache."""
    timed(connection, query)
    return timed(connection, query)


def plan_nodes(connection: Connection, query: str) -> list[dict[str, Any]]:
    """The steps that ran, the topmost first."""
    ((explained,),) = connection.execute(
        f"explain (analyze, buffers, timing off, format json) {query}"
    ).fetchall()
    nodes = [explained[0]["Plan"]]
    for node in nodes:
        nodes.extend(child for child in node.get("Plans", []) if child["Actual Loops"])
    return nodes


def scanned(nodes: Iterable[dict[str, Any]]) -> int:
    """The most rows that one step read without an index."""
    scans = (node for node in nodes if node["Node Type"] == "Seq Scan")
    return max(
        (
            (scan["Actual Rows"] + scan.get("Rows Removed by Filter", 0)) * scan["Actual Loops"]
            for scan in scans
        ),
        default=0,
    )
