"""The cards of "Pipeline health", their filters and their layout, read from cards.yml."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal

import yaml

Json = dict[str, Any]
Kind = Literal["word", "text", "id", "number", "bytes", "boolean", "date", "month", "time"]
# The exact name of the schema that holds them all, or the quoted name of each.
Views = str | Mapping[str, str]
Highlight = tuple[str, Literal["=", ">", "is true"], str | int, str]

TITLE = "Pipeline health"
RED, AMBER, GREEN, BLUE = "#d1242f", "#e09b00", "#1a9f47", "#0969da"
# In any table, a cell of this column gets this colour when the comparison holds.
HIGHLIGHTS: list[Highlight] = [
    *((column, "=", "error", RED) for column in ("status", "severity")),
    *((column, "=", "failed", RED) for column in ("outcome", "last_outcome")),
    *((column, "=", "warn", AMBER) for column in ("status", "severity", "outcome", "last_outcome")),
    *((column, "=", "unknown", AMBER) for column in ("status", "last_outcome")),
    ("status", "=", "running", BLUE),
    ("status", "=", "ok", GREEN),
    *((column, "is true", "", RED) for column in ("is_late", "last_load_failed")),
    *((column, ">", 0, RED) for column in ("errors", "failed_models", "failed_or_warned_tests")),
    *((column, ">", 0, AMBER) for column in ("warnings", "missing_days")),
]
# The values of each filter under which a row is found. A node can have several owners.
FOUND_UNDER = {
    "job": "coalesce({}, 'no job')",
    "owner": "string_to_array(coalesce({}, 'no owner'), ', ')",
    "model": "{}",
}


@dataclass(frozen=True)
class Card:
    number: int
    key: str
    title: str
    description: str
    display: Literal["headline", "problem", "size", "table", "ranking", "line", "bar"]
    columns: dict[str, Kind]
    select: str
    view: str
    where: str = ""
    group_by: str = ""
    order_by: str = ""
    limit: int | None = None
    filters: dict[str, str] = field(default_factory=dict)

    def sql(self, views: Views) -> str:
        """The card's unfiltered query."""
        clauses = {
            "select": self.select,
            "from": f"ops.{self.view}",
            "where": self.where,
            "group by": self.group_by,
            "order by": self.order_by,
            "limit": self.limit,
        }
        return located("\n".join(f"{word} {text}" for word, text in clauses.items() if text), views)

    @property
    def found_under(self) -> dict[str, str]:
        """For each of its filters, a row's value as SQL. That of `owner` is an array."""
        return {name: FOUND_UNDER[name].format(value) for name, value in self.filters.items()}

    @property
    def highlights(self) -> list[Highlight]:
        return [rule for rule in HIGHLIGHTS if rule[0] in self.columns]


@dataclass(frozen=True)
class Row:
    height: int
    widths: dict[str, int]


def load_cards() -> list[Card]:
    return [Card(number, **card) for number, card in enumerate(_definition()["cards"], start=1)]


def load_layout() -> list[Row]:
    return [Row(**row) for row in _definition()["layout"]]


def load_filters(views: Views) -> dict[str, str]:
    """By each filter's name, the query of its values. The query's one column has that name too."""
    return {name: located(query, views) for name, query in _definition()["filters"].items()}


def located(query: str, views: Views) -> str:
    if isinstance(views, str):
        quoted = '"' + views.replace('"', '""') + '"'
        return query.replace(" ops.ops_", f" {quoted}.ops_")
    return re.sub(r" ops\.(ops_\w+)( as\b)?", lambda m: f" {views[m[1]]}{m[2] or f' as {m[1]}'}", query)


def views_read() -> set[str]:
    queries = [*load_filters("ops").values(), *(card.sql("ops") for card in load_cards())]
    return {*re.findall(r"\.(ops_\w+)", " ".join(queries))}


def label(column: str) -> str:
    """A column's heading: `last_seen_utc` is "Last seen (UTC)"."""
    words = column.removeprefix("is_").removesuffix("_name").capitalize().split("_")
    return " ".join({"utc": "(UTC)", "id": "ID", "Url": "URL"}.get(word, word) for word in words)


@cache
def _definition() -> Any:
    return yaml.safe_load(Path(__file__).with_name("cards.yml").read_bytes())
