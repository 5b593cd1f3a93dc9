"""What is wrong with a chart, given the rows that the reader gets from its card's query."""

import math
import re
from collections.abc import Sequence
from typing import Any

from integration_tests.superset_check.browser import Chart
from warehouse_ops.dashboards.cards import Card, Kind

UNITS = ["B", "KiB", "MiB", "GiB"]
# The clock and PostgreSQL's statistics move between Superset's query and ours.
MOVING = {"checked_utc", "hours_since_last_run", "hours_ago", "estimated_rows"}


def fault(card: Card, rows: Sequence[Sequence[Any]], chart: Chart) -> str | None:
    if chart.has_error:
        return f"shows an error: {chart.text}"
    if not rows:
        return (
            None
            if chart.text.startswith(("No data", "No results"))
            else f"has no data, but shows {chart.text!r}"
        )
    match card.display:
        case "problem" | "size":
            kind, value = list(card.columns.values())[-1], rows[0][-1]
            return None if shows(chart.text, value, kind) else f"shows {chart.text!r}, not {value}"
        case "line" | "bar":
            time = next(iter(card.columns))
            drawn = [value for point in chart.data for name, value in point.items() if name != time and value]
            wanted = [float(row[1]) for row in rows if row[1]]
            is_same = len(drawn) == len(wanted) and all(map(math.isclose, sorted(drawn), sorted(wanted)))
            return None if chart.is_drawn and is_same else f"draws {drawn}, not {wanted}"
    if chart.is_cut_off:
        return "has a column or its first row out of view"
    if len(chart.rows) != len(rows):
        return f"has {len(chart.rows)} rows, not {len(rows)}"
    for cells, row in zip(chart.rows, rows, strict=True):
        for (name, kind), cell, value in zip(card.columns.items(), cells, row, strict=True):
            if name not in MOVING and not shows(cell, value, kind):
                return f"shows {cell!r} under {name}, not {value!r}"
    return None


def shows(text: str, value: Any, kind: Kind) -> bool:
    if value is None:
        return text == ""
    match kind:
        case "bytes":
            return math.isclose(in_bytes(text), value, rel_tol=0.01)
        case "number":
            return math.isclose(float(text.replace(",", "")), value)
        case "time":
            return text == f"{value:%Y-%m-%d %H:%M}"
        case "boolean":
            return text == str(value).lower()
    return text == str(value)


def in_bytes(text: str) -> float:
    size = re.fullmatch(r"([\d.]+)(\w+)", text)
    return float(size[1]) * 1024.0 ** UNITS.index(size[2]) if size else math.nan
