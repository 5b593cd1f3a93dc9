"""How values read on a page. Each gives an empty text for null."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, SupportsFloat
from urllib.parse import quote, urlencode

from markupsafe import Markup, escape

from warehouse_ops.issues import name_of

Units = list[tuple[int, str]]
SECONDS: Units = [(1, "s"), (60, "min"), (3600, "h")]
BYTES: Units = [(1024**power, name) for power, name in enumerate(["B", "kB", "MB", "GB", "TB"])]
COUNTS: Units = [(1, ""), (10**3, "k"), (10**6, "M"), (10**9, "G")]
TAG, LONG_WORD = re.compile(r"<[^>]*>"), re.compile(r"\S{20}")


def link(path: str, id: str | None = None, /, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
    return path + (f"/{quote(id, safe='')}" if id else "") + (f"?{given}" if given else "")


def unit(value: float, units: Units) -> tuple[int, str]:
    return max((each for each in units if each[0] <= abs(value)), default=units[0])


def amount(value: SupportsFloat | None, units: Units) -> str:
    if value is None:
        return ""
    size, name = unit(float(value), units)
    scaled = float(value) / size
    digits = f"{scaled:,.0f}" if abs(scaled) >= 100 else f"{round(scaled, 1 if abs(scaled) >= 1 else 2):g}"
    return f"{digits}\N{NO-BREAK SPACE}{name}".rstrip()


def moment(value: datetime | None) -> str:
    return f"{value.astimezone(UTC):%Y-%m-%d %H:%M} UTC" if value else ""


def age(value: datetime | None) -> str:
    if value is None:
        return ""
    seconds = (datetime.now(UTC) - value).total_seconds()
    size, name = unit(seconds, [*SECONDS, (48 * 3600, "days")])
    count = int(abs(seconds) / (86400 if name == "days" else size))
    return "just now" if name == "s" else f"{count} {name} ago" if seconds > 0 else f"in {count} {name}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shortened(text: str, length: int) -> str:
    """Generated names differ at their ends, so the middle goes."""
    return text if len(text) <= length else f"{text[: length // 2]}…{text[-((length - 1) // 2) :]}"


def labelled(cells: Markup, headings: list[str]) -> Markup:
    """Each cell carries its heading, which a phone shows, and says whether its words may be broken."""
    parts = []
    for heading, cell in zip(headings, str(cells).split("<td>")[1:], strict=True):
        kind = "number" if heading[0] == "#" else "long" if LONG_WORD.search(TAG.sub("", cell)) else ""
        parts.append(f'<td class="{kind}" data-label="{escape(heading.lstrip("#"))}">{cell.strip()}</td>')
    return Markup("".join(parts))


FILTERS: dict[str, Callable[..., Any]] = {
    "age": age,
    "breakable": lambda text: escape(text).replace("_", Markup("_<wbr>")),
    "bytes": lambda value: amount(value, BYTES),
    "counted": counted,
    "labelled": labelled,
    "moment": moment,
    "name_of": name_of,
    "number": lambda value: "" if value is None else f"{value:,.0f}",
    "owners": lambda text: text.split(", ") if text else [],
    "percent": lambda value: "" if value is None else f"{value:.0%}",
    "seconds": lambda value: amount(value, SECONDS),
    "shortened": shortened,
    "words": lambda value: (value or "").replace("_", " "),
}
