"""The cards and their layout in the shapes of Metabase's API."""

import json
from typing import Any

from dashboards.cards import RED, Card, label, load_layout

Json = dict[str, Any]

# Only an item whose description carries this is ours to change.
MARK = "Managed by warehouse_ops"
GRID_COLUMNS = 24


def mark(key: str) -> str:
    return f"{MARK} ({key})."


def question(card: Card, database_id: int, schema: str) -> Json:
    return {
        "name": card.title,
        "description": f"{card.description}\n\n{mark(card.key)}",
        "dataset_query": {"database": database_id, "type": "native", "native": {"query": card.sql(schema)}},
        **_visualization(card),
    }


def positions() -> dict[str, Json]:
    """Each card's place on the dashboard's grid, by its key."""
    places, top = {}, 0
    for row in load_layout():
        left = 0
        for key, twelfths in row.widths.items():
            width = twelfths * GRID_COLUMNS // 12
            places[key] = {"row": top, "col": left, "size_x": width, "size_y": row.height}
            left += width
        top += row.height
    return places


def _visualization(card: Card) -> Json:
    columns = list(card.columns)
    display: str = card.display
    settings: Json = {}
    match card.display:
        case "size":
            display = "scalar"
        case "problem":
            display = "scalar"
            settings["scalar.segments"] = [{"min": 1, "max": 10**9, "color": RED, "label": "Needs a look"}]
        case "line" | "bar":
            display = "line" if card.display == "line" else "row"
            settings = {"graph.dimensions": [columns[0], *columns[2:]], "graph.metrics": [columns[1]]}
        case "table":
            # Metabase would turn some results of three columns into a pivot table.
            settings["table.pivot"] = False
            settings["table.column_formatting"] = [
                {
                    "type": "single",
                    "columns": [column],
                    "operator": "is-true" if value is True else "=",
                    "value": "" if value is True else value,
                    "color": colour,
                    "highlight_row": False,
                }
                for column, value, colour in card.highlights
            ]
    settings["column_settings"] = {
        json.dumps(["name", column], separators=(",", ":")): {"column_title": label(column)}
        for column in columns
    }
    return {"display": display, "visualization_settings": settings}
