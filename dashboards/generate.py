"""Rewrite the list of card queries at the end of docs/dashboards.md."""

from pathlib import Path

from dashboards.cards import load_cards

PAGE = Path(__file__).resolve().parents[1] / "docs" / "dashboards.md"
MARKER = "<!-- `make dashboards` writes the rest of this page from dashboards/cards.yml. -->\n"


def render(page: str) -> str:
    cards = [
        f"\n### {card.number}. {card.title}\n\n{card.description}\n\n"
        f"```sql\n{card.sql('analytics_ops')}\n```\n"
        for card in load_cards()
    ]
    return page[: page.index(MARKER)] + MARKER + "".join(cards)


if __name__ == "__main__":
    PAGE.write_text(render(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
