"""What takes the disk, what grows, and what could go?"""

from markupsafe import Markup

from warehouse_ops.app import charts
from warehouse_ops.app.formats import BYTES, COUNTS
from warehouse_ops.app.rendering import Context
from warehouse_ops.app.visit import Visit

SORTS = {"size": "total_bytes", "growth": "bytes_per_day", "dead_rows": "dead_rows"}
TABLE = "schema_name = %(schema)s and table_name = %(table)s"
GROWTH = f"select * from {{ops_table_growth}} where {TABLE} and day > current_date - %(days)s"


def storage(visit: Visit) -> Context:
    where, given = visit.where({"q": "strpos(lower(schema_name || '.' || table_name), lower(%(q)s)) > 0"})
    order = SORTS[visit.choice("sort", SORTS, "size")]
    query = f"""
        select *, count(*) over () as tables, sum(total_bytes) over () as all_bytes,
            max(total_bytes) over () as most_bytes, sum(bytes_per_day) over () as all_per_day,
            sum(coalesce(bytes_in_90_days, total_bytes)) over () as all_in_90_days
        from {{ops_warehouse_tables}}
        where {where}
        order by {order} desc nulls last, schema_name, table_name
    """
    return {"tables": visit.page(query, **given)}


def table(visit: Visit) -> Context:
    name = {"schema": visit.text("schema"), "table": visit.text("table")}
    found = visit.one(
        f"select * from {{ops_warehouse_tables}} where {TABLE}", "There is no such table.", **name
    )
    days = visit.all(GROWTH, days=365, **name)
    plots = (
        charts.daily(title, {day["day"]: day[column] for day in days}, visit.now.date(), units)
        for title, column, units in [("Size", "total_bytes", BYTES), ("Rows", "estimated_rows", COUNTS)]
    )
    return {
        "table": found,
        "charts": [plot for plot in plots if plot],
        "nodes": visit.all(
            f"select node_id from {{ops_resources}} where {TABLE} and resource_type <> 'test'", **name
        ),
    }


def unused(visit: Visit) -> Context:
    by_size = "order by total_bytes desc nulls last, schema_name, table_name"
    return {
        "unused": visit.page(f"select * from {{ops_unused}} {by_size}, index_name"),
        "stale": visit.page(f"select * from {{ops_stale_tables}} {by_size}"),
    }


def size_chart(visit: Visit, schema: str, table: str, days: int) -> Markup:
    sizes = {
        row["day"]: row["total_bytes"] for row in visit.all(GROWTH, schema=schema, table=table, days=days)
    }
    return charts.daily("Size", sizes, visit.now.date(), BYTES)
