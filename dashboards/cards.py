"""The cards of "Pipeline health" and their layout, read from cards.yml."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import yaml

DEFINITION = Path(__file__).with_name("cards.yml")
TITLE = "Pipeline health"
RED, AMBER = "#d1242f", "#e09b00"
# In any table, a cell with this column and value gets this colour.
HIGHLIGHTS: list[tuple[str, str | bool, str]] = [
    ("severity", "error", RED),
    ("severity", "warn", AMBER),
    ("outcome", "failed", RED),
    ("outcome", "warn", AMBER),
    ("is_late", True, RED),
]


@dataclass(frozen=True)
class Card:
    number: int
    key: str
    title: str
    description: str
    display: Literal["size", "problem", "table", "line", "bar"]
    columns: dict[str, Literal["text", "number", "boolean", "date", "time"]]
    query: str

    def sql(self, schema: str) -> str:
        """The card's query on the views in `schema`, which is an exact name, not yet quoted."""
        quoted = '"' + schema.replace('"', '""') + '"'
        return self.query.replace(" from ops.", f" from {quoted}.")

    @property
    def highlights(self) -> list[tuple[str, str | bool, str]]:
        return [rule for rule in HIGHLIGHTS if rule[0] in self.columns]


@dataclass(frozen=True)
class Row:
    height: int
    widths: dict[str, int]


def load_cards() -> list[Card]:
    cards = yaml.safe_load(DEFINITION.read_bytes())["cards"]
    return [Card(number, query=card.pop("sql"), **card) for number, card in enumerate(cards, start=1)]


def load_layout() -> list[Row]:
    return [Row(**row) for row in yaml.safe_load(DEFINITION.read_bytes())["layout"]]


def label(column: str) -> str:
    """A column's heading: `last_seen_at` is "Last seen"."""
    return column.removeprefix("is_").removesuffix("_at").removesuffix("_name").replace("_", " ").capitalize()


def check_schema(schema: str) -> None:
    """Raise ValueError for a name that PostgreSQL cannot have, or that a BI tool would read as a template."""
    if not 0 < len(schema.encode()) < 64 or not schema.isprintable() or set(schema) & set("{}[]"):
        raise ValueError(
            f"--schema is {schema!r}. It takes the exact name of the schema that holds the views, such as "
            "analytics_ops: 1 to 63 bytes, with no braces or brackets, which BI tools read as templates."
        )
