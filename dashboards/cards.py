"""The cards of "Pipeline health", read from cards.yml."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import yaml

DEFINITION = Path(__file__).with_name("cards.yml")


@dataclass(frozen=True)
class Card:
    number: int
    key: str
    title: str
    description: str
    display: Literal["number", "problem", "table", "line", "bar"]
    query: str

    def sql(self, schema: str) -> str:
        """The card's query on the views in `schema`, which is an exact name, not yet quoted."""
        quoted = '"' + schema.replace('"', '""') + '"'
        return self.query.replace(" from ops.", f" from {quoted}.")


def load_cards() -> list[Card]:
    cards = yaml.safe_load(DEFINITION.read_text(encoding="utf-8"))["cards"]
    return [Card(number, query=card.pop("sql"), **card) for number, card in enumerate(cards, start=1)]
