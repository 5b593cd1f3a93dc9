"""`make dashboards`: rewrite the list of card queries at the end of docs/dashboards.md."""

from integration_tests.harness.paths import REPOSITORY
from warehouse_ops.dashboards.cards import Card, load_cards

PAGE = REPOSITORY / "docs" / "dashboards.md"
MARKER = "<!-- `make dashboards` writes the rest of this page from cards.yml. -->\n"


def section(card: Card) -> str:
    filters = f" Filters: {', '.join(card.filters)}." if card.filters else ""
    query = f"```sql\n{card.sql('analytics_ops')}\n```"
    return f"\n### {card.number}. {card.title}\n\n{card.description}{filters}\n\n{query}\n"


def render(page: str) -> str:
    return page[: page.index(MARKER)] + MARKER + "".join(map(section, load_cards()))


if __name__ == "__main__":
    PAGE.write_text(render(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
