"""The cards, their filters and their layout as the files of a Superset import bundle."""

import json
import uuid
from collections.abc import Mapping
from dataclasses import replace

from warehouse_ops.dashboards.cards import (
    RED,
    TITLE,
    Card,
    Json,
    Kind,
    Views,
    label,
    load_cards,
    load_filters,
    load_layout,
)

SLUG = "warehouse-ops-pipeline-health"
NAMESPACE = uuid.uuid5(uuid.NAMESPACE_URL, SLUG)
NUMBERS = {"number": ",~f", "bytes": "MEMORY_BINARY"}
TIMES = {"date": "%Y-%m-%d", "month": "%Y-%m", "time": "%Y-%m-%d %H:%M"}
TYPES = dict.fromkeys(NUMBERS, "NUMERIC") | dict.fromkeys(TIMES, "TIMESTAMP") | {"boolean": "BOOLEAN"}
# A long name wraps anywhere, so it would squeeze the other columns down to a letter.
MIN_WIDTHS = {"word": 68, "text": 100, "id": 156, "bytes": 68, "date": 76, "time": 76}
TABLE_ROWS, CHART_ROWS = 1000, 50000
NO_CACHE = -1
REFRESH_SECONDS = 300
UNITS_PER_HEIGHT = 5
HEADLINE = """
.dashboard [data-test-chart-name="{0}"] td {{ vertical-align: middle; }}
.dashboard [data-test-chart-name="{0}"] td:first-child {{ font-size: 28px; font-weight: 600; }}
"""
CSS = """
.dashboard .dt-is-null { color: transparent !important; }
.dashboard .header-line { font-weight: 600; }
.dashboard td { overflow-wrap: anywhere; white-space: normal !important; }
"""


def bundle(connection_name: str, uri: str, views: Views) -> dict[str, Json]:
    """Each file's content by its path."""
    database = _identified(
        {"database_name": connection_name, "sqlalchemy_uri": uri, "allow_csv_upload": False, "extra": {}}
    )
    files = {"metadata.yaml": {"version": "1.0.0", "type": "Dashboard"}, "databases/reader.yaml": database}

    def add_dataset(key: str, sql: str, columns: Mapping[str, Kind]) -> str:
        dataset = _identified(_dataset(sql, columns) | {"database_uuid": database["uuid"]})
        # Superset on SQLite refuses a name that another dataset has, even in another schema.
        dataset["table_name"] = f"pipeline_health_{key}_{dataset['uuid'][:8]}"
        files[f"datasets/reader/{key}.yaml"] = dataset
        return str(dataset["uuid"])

    charts = {}
    for card in load_cards():
        hidden: dict[str, Kind] = {f"{name}_filter": "text" for name in card.filters}
        dataset = add_dataset(card.key, _rows(card, views), card.columns | hidden | {"place": "number"})
        chart = _identified(_chart(card) | {"dataset_uuid": dataset})
        charts[card.key] = files[f"charts/{card.key}.yaml"] = chart
    filters = []
    for name, query in load_filters(views).items():
        sql = f"select {name} as {name}_filter from ({query}) as choices"
        filters.append(_filter(name, add_dataset(f"{name}_filter", sql, {f"{name}_filter": "text"})))
    return files | {"dashboards/pipeline_health.yaml": _dashboard(charts, filters)}


def _identified(content: Json) -> Json:
    # An import skips a connection, dataset or chart whose UUID it knows, so a change needs a new one.
    return content | {"version": "1.0.0", "uuid": str(uuid.uuid5(NAMESPACE, json.dumps(content)))}


def _rows(card: Card, views: Views) -> str:
    """The card's rows, numbered in their order, with a column for each filter.

    Superset can only compare a column of the result with a value. So the limit is left to the chart, and a
    row comes once with a null for its owner, and once more for each of its owners.
    """
    values = {f"{name}_filter": value for name, value in card.found_under.items()}
    if owners := values.pop("owner_filter", None):
        values["owners"] = owners
    rows = replace(
        card,
        select=", ".join([card.select, *(f"{value} as {name}" for name, value in values.items())]),
        group_by=card.group_by and ", ".join([card.group_by, *values]),
        limit=None,
    )
    each_owner = ", unnest(array_append(owners, null)) as owner_filter" if owners else ""
    numbered = f"select *, row_number() over () as place from (\n{rows.sql(views)}\n) as card"
    return f"select *{each_owner} from ({numbered}) as numbered"


def _dataset(sql: str, columns: Mapping[str, Kind]) -> Json:
    return {
        # No "schema": Superset would put it into a statement unescaped, and the query names it already.
        "sql": sql,
        "cache_timeout": NO_CACHE,
        "columns": [
            {
                "column_name": name,
                "verbose_name": label(name),
                "type": TYPES.get(kind, "TEXT"),
                "is_dttm": kind in TIMES,
            }
            for name, kind in columns.items()
        ],
        "metrics": [],
    }


def _filter(name: str, dataset: str) -> Json:
    return {
        "id": f"NATIVE_FILTER-{name}",
        "type": "NATIVE_FILTER",
        "filterType": "filter_select",
        "name": label(name),
        "targets": [{"datasetUuid": dataset, "column": {"name": f"{name}_filter"}}],
        # One value, or a sum would count a node once for each of its chosen owners.
        "controlValues": {"multiSelect": False, "searchAllOptions": True},
        "defaultDataMask": {"extraFormData": {}, "filterState": {}, "ownState": {}},
        "cascadeParentIds": [],
        "scope": {
            "rootPath": ["ROOT_ID"],
            "excluded": [card.number for card in load_cards() if name not in card.filters],
        },
    }


def _chart(card: Card) -> Json:
    displays = {"size": _size, "problem": _problem, "line": _line, "bar": _bar}
    params = displays.get(card.display, _table)(card)
    return {
        "slice_name": card.title,
        "description": card.description,
        "viz_type": params["viz_type"],
        "params": params,
    }


def _metric(column: str, sql: str = "max({})") -> Json:
    # Superset's charts must aggregate. Unlike a count, max leaves a null as "No data".
    return {"expressionType": "SQL", "sqlExpression": sql.format(column), "label": label(column)}


def _big_number(column: str, kind: Kind) -> Json:
    return {
        "viz_type": "big_number_total",
        "metric": _metric(column),
        "header_font_size": 0.4,
        "y_axis_format": NUMBERS[kind],
    }


def _size(card: Card) -> Json:
    _, in_bytes = card.columns
    return _big_number(in_bytes, "bytes")


def _problem(card: Card) -> Json:
    (column,) = card.columns
    red = {"column": label(column), "operator": ">", "targetValue": 0, "colorScheme": RED}
    return _big_number(column, "number") | {"conditional_formatting": [red]}


def _table(card: Card) -> Json:
    # Only a metric can have a bar.
    bars = [name for name, kind in card.columns.items() if kind == "number" and card.display == "ranking"]
    return {
        "viz_type": "table",
        # Grouping by its place makes a row that came under several owners one again.
        "query_mode": "aggregate",
        "groupby": [*(name for name in card.columns if name not in bars), "place"],
        "metrics": [_metric(name) for name in bars],
        "timeseries_limit_metric": _metric("place") | {"label": "order"},
        "order_desc": False,
        "row_limit": card.limit or TABLE_ROWS,
        "show_cell_bars": bool(bars),
        "color_pn": False,
        # Names and messages are text, whatever they look like.
        "allow_render_html": False,
        "column_config": {
            "place": {"visible": False},
            **{label(name) if name in bars else name: _format(kind) for name, kind in card.columns.items()},
        },
        "conditional_formatting": [
            {"column": column, "operator": operator, "targetValue": value}
            | {"colorScheme": f"{colour}40", "useGradient": False}
            for column, operator, value, colour in card.highlights
        ],
    }


def _format(kind: Kind) -> Json:
    settings: Json = {"columnWidth": MIN_WIDTHS.get(kind, 40)}
    if kind in NUMBERS:
        settings |= {"d3NumberFormat": NUMBERS[kind], "d3SmallNumberFormat": NUMBERS[kind]}
    return settings | ({"d3TimeFormat": TIMES[kind]} if kind in TIMES else {})


def _over_time(card: Card, metric: str) -> Json:
    time, value, *series = card.columns
    return {
        "x_axis": time,
        "time_grain_sqla": None,
        "metrics": [_metric(value, metric)],
        "groupby": series,
        "row_limit": CHART_ROWS,
        "show_legend": bool(series),
        "x_axis_time_format": TIMES["month" if card.columns[time] == "month" else "date"],
        "tooltipTimeFormat": f"{TIMES[card.columns[time]]} UTC",
        "y_axis_format": NUMBERS["bytes"] if card.columns[value] == "bytes" else "SMART_NUMBER",
    }


def _line(card: Card) -> Json:
    # Superset would break one series' line at every point of another.
    return _over_time(card, "max({})") | {"viz_type": "echarts_timeseries_scatter", "markerSize": 6}


def _bar(card: Card) -> Json:
    # With no owner chosen, only the copies with a null count. With one, only that owner's copies are left.
    once = "coalesce(sum({0}) filter (where owner_filter is null), sum({0}))"
    metric = once if "owner" in card.filters else "sum({})"
    return _over_time(card, metric) | {"viz_type": "echarts_timeseries_bar", "stack": "Stack"}


def _dashboard(charts: dict[str, Json], filters: list[Json]) -> Json:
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
        "css": CSS
        + "".join(HEADLINE.format(card.title) for card in load_cards() if card.display == "headline"),
        "position": position,
        "metadata": {
            "refresh_frequency": REFRESH_SECONDS,
            "cross_filters_enabled": False,
            "filter_bar_orientation": "HORIZONTAL",
            "native_filter_configuration": filters,
        },
    }
