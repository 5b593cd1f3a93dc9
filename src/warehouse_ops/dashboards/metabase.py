"""The cards, their filters and their layout in the shapes of Metabase's API."""

import json
from dataclasses import replace

from warehouse_ops.dashboards.cards import (
    RED,
    Card,
    Json,
    Kind,
    Views,
    label,
    load_cards,
    load_filters,
    load_layout,
)

# Only an item whose description carries this is ours to change.
MARK = "Managed by warehouse_ops"
GRID_COLUMNS = 24
DISPLAYS = {"size": "scalar", "problem": "scalar", "line": "line", "bar": "bar"}
FORMATS: dict[Kind, Json] = {
    "text": {"text_wrapping": True},
    "bytes": {"scale": 2**-20, "decimals": 1, "suffix": " MiB"},
    "date": {"date_style": "YYYY/M/D", "date_separator": "-"},
    "month": {"date_style": "YYYY/M/D", "date_separator": "-"},
    "time": {"date_style": "YYYY/M/D", "date_separator": "-", "time_style": "HH:mm"},
}


def mark(key: str) -> str:
    return f"{MARK} ({key})."


def questions(database_id: int, views: Views) -> dict[str, Json]:
    """By key, a question for each card, and one for the values of each filter."""
    found = {}
    for card in load_cards():
        tags = {
            name: {"id": _parameter_id(name), "name": name, "display-name": label(name), "type": "text"}
            for name in card.filters
        }
        found[card.key] = {
            "name": card.title,
            "description": f"{card.description}\n\n{mark(card.key)}",
            "dataset_query": _native(database_id, _filtered(card).sql(views), tags),
            "display": DISPLAYS.get(card.display, "table"),
            "visualization_settings": _visualization(card),
        }
    for name, query in load_filters(views).items():
        found[f"{name}_filter"] = {
            "name": f"Values of the filter {label(name)}",
            "description": mark(f"{name}_filter"),
            "dataset_query": _native(database_id, query, {}),
            "display": "table",
            "visualization_settings": {},
        }
    return found


def parameter(name: str, card_ids: dict[str, int]) -> Json:
    """One of the dashboard's filters."""
    return {
        "id": _parameter_id(name),
        "name": label(name),
        "slug": name,
        "type": "string/=",
        "sectionId": "string",
        "isMultiSelect": False,
        "values_query_type": "list",
        "values_source_type": "card",
        "values_source_config": {
            "card_id": card_ids[f"{name}_filter"],
            "value_field": ["field", name, {"base-type": "type/Text"}],
        },
    }


def mappings(card: Card, card_id: int) -> list[Json]:
    """What ties a tile to the dashboard's filters."""
    return [
        {
            "parameter_id": _parameter_id(name),
            "card_id": card_id,
            "target": ["variable", ["template-tag", name]],
        }
        for name in card.filters
    ]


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


def _parameter_id(name: str) -> str:
    return f"warehouse_ops_{name}"


def _native(database_id: int, sql: str, tags: Json) -> Json:
    return {"database": database_id, "type": "native", "native": {"query": sql, "template-tags": tags}}


def _filtered(card: Card) -> Card:
    """Metabase drops what is in [[ ]] while its filter is empty, and binds the value as a parameter."""
    conditions = [
        "[[and {{" + name + "}} = " + (f"any({value})" if name == "owner" else value) + "]]"
        for name, value in card.found_under.items()
    ]
    return replace(card, where="\n".join([f"({card.where or 'true'})", *conditions])) if conditions else card


def _visualization(card: Card) -> Json:
    columns = list(card.columns)
    settings: Json = {}
    match card.display:
        case "problem":
            settings["scalar.segments"] = [{"min": 1, "max": 10**9, "color": RED, "label": "Needs a look"}]
        case "line" | "bar":
            settings = {"graph.dimensions": [columns[0], *columns[2:]], "graph.metrics": [columns[1]]}
            settings |= {"stackable.stack_type": "stacked"} if card.display == "bar" else {}
        case "headline" | "table" | "ranking":
            # Metabase would turn some results of three columns into a pivot table.
            settings["table.pivot"] = False
            settings["table.column_formatting"] = [
                {
                    "type": "single",
                    "columns": [column],
                    "operator": operator.replace(" ", "-"),
                    "value": value,
                    "color": colour,
                    "highlight_row": False,
                }
                for column, operator, value, colour in card.highlights
            ]
    settings["column_settings"] = {
        json.dumps(["name", column], separators=(",", ":")): {"column_title": label(column)}
        | FORMATS.get(kind, {})
        | ({"show_mini_bar": True} if card.display == "ranking" and kind == "number" else {})
        for column, kind in card.columns.items()
    }
    return settings
