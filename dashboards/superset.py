"""The cards and their layout as the files of a Superset import bundle."""

import json
import uuid
from typing import Any

from dashboards.cards import RED, TITLE, Card, label, load_cards, load_layout

Json = dict[str, Any]

SLUG = "warehouse-ops-pipeline-health"
NAMESPACE = uuid.uuid5(uuid.NAMESPACE_URL, SLUG)
TYPES = {"text": "TEXT", "number": "NUMERIC", "boolean": "BOOLEAN", "date": "DATE", "time": "TIMESTAMP"}
FORMATS = {
    "number": {"d3NumberFormat": ",~f", "d3SmallNumberFormat": ",~f"},
    "date": {"d3TimeFormat": "%b %d"},
    "time": {"d3TimeFormat": "%b %d %H:%M"},
}
NO_CACHE = -1
REFRESH_SECONDS = 300
UNITS_PER_HEIGHT = 5
CSS = """
.dashboard .dt-is-null { color: transparent !important; }
.dashboard .header-line { font-weight: 600; }
"""


def bundle(connection_name: str, uri: str, schema: str) -> dict[str, Json]:
    """Each file's content by its path."""
    database = _identified(
        {"database_name": connection_name, "sqlalchemy_uri": uri, "allow_csv_upload": False, "extra": {}}
    )
    files = {"metadata.yaml": {"version": "1.0.0", "type": "Dashboard"}, "databases/reader.yaml": database}
    charts = {}
    for card in load_cards():
        dataset = _identified(_dataset(card, schema) | {"database_uuid": database["uuid"]})
        # Superset on SQLite refuses a name that another dataset has, even in another schema.
        dataset["table_name"] = f"pipeline_health_{card.key}_{dataset['uuid'][:8]}"
        charts[card.key] = _identified(_chart(card) | {"dataset_uuid": dataset["uuid"]})
        files[f"datasets/reader/{card.key}.yaml"] = dataset
        files[f"charts/{card.key}.yaml"] = charts[card.key]
    return files | {"dashboards/pipeline_health.yaml": _dashboard(charts)}


def _identified(content: Json) -> Json:
    # An import skips a connection, dataset or chart whose UUID it knows, so a change needs a new one.
    return content | {"version": "1.0.0", "uuid": str(uuid.uuid5(NAMESPACE, json.dumps(content)))}


def _dataset(card: Card, schema: str) -> Json:
    return {
        # No "schema": Superset would put it into a statement unescaped, and the query names it already.
        "sql": card.sql(schema),
        "cache_timeout": NO_CACHE,
        "columns": [
            {
                "column_name": name,
                "verbose_name": label(name),
                "type": TYPES[kind],
                "is_dttm": kind in ("date", "time"),
            }
            for name, kind in card.columns.items()
        ],
        "metrics": [],
    }


def _chart(card: Card) -> Json:
    displays = {"size": _size, "problem": _problem, "table": _table, "line": _line, "bar": _bar}
    params = displays[card.display](card)
    return {
        "slice_name": card.title,
        "description": card.description,
        "viz_type": params["viz_type"],
        "params": params,
    }


def _metric(column: str) -> Json:
    # Superset's charts must aggregate. Unlike a count, max leaves a null as "No data".
    return {"expressionType": "SQL", "sqlExpression": f"max({column})", "label": label(column)}


def _big_number(column: str, number_format: str) -> Json:
    return {
        "viz_type": "big_number_total",
        "metric": _metric(column),
        "header_font_size": 0.6,
        "y_axis_format": number_format,
    }


def _size(card: Card) -> Json:
    _, in_bytes = card.columns
    return _big_number(in_bytes, "MEMORY_BINARY")


def _problem(card: Card) -> Json:
    (column,) = card.columns
    red = {"column": label(column), "operator": ">", "targetValue": 0, "colorScheme": RED}
    return _big_number(column, ",d") | {"conditional_formatting": [red]}


def _table(card: Card) -> Json:
    return {
        "viz_type": "table",
        "query_mode": "raw",
        "all_columns": list(card.columns),
        "row_limit": 1000,
        "show_cell_bars": False,
        # Names and messages are text, whatever they look like.
        "allow_render_html": False,
        "column_config": {name: FORMATS[kind] for name, kind in card.columns.items() if kind in FORMATS},
        "conditional_formatting": [
            {"column": column, "colorScheme": f"{colour}40", "useGradient": False, "targetValue": value}
            | {"operator": "is true" if value is True else "="}
            for column, value, colour in card.highlights
        ],
    }


def _line(card: Card) -> Json:
    time, value, series = card.columns
    return {
        # Superset would break one series' line at every point of another.
        "viz_type": "echarts_timeseries_scatter",
        "x_axis": time,
        "time_grain_sqla": None,
        "metrics": [_metric(value)],
        "groupby": [series],
        "row_limit": 50000,
        "markerSize": 7,
        "x_axis_time_format": "%b %d",
        "tooltipTimeFormat": "%b %d %H:%M",
        "y_axis_format": ",~f",
        "y_axis_title": label(value),
        "y_axis_title_margin": 45,
        "y_axis_title_position": "Left",
    }


def _bar(card: Card) -> Json:
    name, value = card.columns
    return {
        "viz_type": "echarts_timeseries_bar",
        "orientation": "horizontal",
        "x_axis": name,
        "x_axis_sort": label(value),
        "x_axis_sort_asc": True,
        "metrics": [_metric(value)],
        "show_legend": False,
        "show_value": True,
        "y_axis_format": ",.1f",
    }


def _dashboard(charts: dict[str, Json]) -> Json:
    rows = {f"ROW-{number}": row for number, row in enumerate(load_layout())}
    position: Json = {
        "DASHBOARD_VERSION_KEY": "v2",
        "ROOT_ID": {"type": "ROOT", "id": "ROOT_ID", "children": ["GRID_ID"]},
        "GRID_ID": {"type": "GRID", "id": "GRID_ID", "children": list(rows), "parents": ["ROOT_ID"]},
    }
    for row_id, row in rows.items():
        position[row_id] = {
            "type": "ROW",
            "id": row_id,
            "children": [f"CHART-{key}" for key in row.widths],
            "parents": ["ROOT_ID", "GRID_ID"],
            "meta": {"background": "BACKGROUND_TRANSPARENT"},
        }
        for key, width in row.widths.items():
            position[f"CHART-{key}"] = {
                "type": "CHART",
                "id": f"CHART-{key}",
                "children": [],
                "parents": ["ROOT_ID", "GRID_ID", row_id],
                "meta": {
                    "chartId": list(charts).index(key) + 1,
                    "uuid": charts[key]["uuid"],
                    "sliceName": charts[key]["slice_name"],
                    "width": width,
                    "height": row.height * UNITS_PER_HEIGHT,
                },
            }
    return {
        "version": "1.0.0",
        "uuid": str(NAMESPACE),
        "dashboard_title": TITLE,
        "slug": SLUG,
        "published": True,
        "css": CSS,
        "position": position,
        "metadata": {"refresh_frequency": REFRESH_SECONDS, "cross_filters_enabled": False},
    }
