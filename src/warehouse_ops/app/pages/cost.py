"""Where does the build time go, and how does that compare with earlier months?"""

import re
from datetime import date, timedelta

from starlette.exceptions import HTTPException

from warehouse_ops.app import charts
from warehouse_ops.app.formats import SECONDS
from warehouse_ops.app.rendering import Context
from warehouse_ops.app.visit import Visit

# The view, what its rows are summed by, and the names that one such sum counts under.
GROUPS = {
    "model": ("{ops_daily_nodes}", "node_id", "array[key]"),
    "owner": ("{ops_daily_nodes}", "owner", "string_to_array(key, ', ')"),
    "tag": ("{ops_daily_nodes}", "tags", "string_to_array(key, ', ')"),
    "job": ("{ops_daily_jobs}", "job_id", "array[key]"),
}
# A month under way is set against the same days of the other two.
COMPARED = """
    with sums as (
        select p.back, d.*
        from (values (0), (1), (12)) as p (back)
        cross join lateral (
            select {key} as key, sum(total_seconds) as seconds, sum(builds) as builds,
                sum(failures) as failures
            from {view}
            where day >= (%(month)s - p.back * interval '1 month')::date
                and day < least(
                    %(month)s - (p.back - 1) * interval '1 month',
                    %(month)s - p.back * interval '1 month' + %(days)s * interval '1 day'
                )::date
            group by 1
        ) as d
    )
    select name, sum(seconds) filter (where back = 0) as seconds,
        sum(builds) filter (where back = 0) as builds, sum(failures) filter (where back = 0) as failures,
        sum(seconds) filter (where back = 1) as month_before,
        sum(seconds) filter (where back = 12) as year_before,
        max(sum(seconds) filter (where back = 0)) over () as most
    from sums
    left join lateral unnest({names}) as name on true
    group by name
    order by seconds desc nulls last, name
"""


def cost(visit: Visit) -> Context:
    today = visit.now.date()
    by = visit.choice("by", GROUPS, "model")
    month = visit.text("month") or f"{today:%Y-%m}"
    if not re.fullmatch(r"2[0-9]{3}-(0[1-9]|1[0-2])", month):
        raise HTTPException(400, f'month must look like {today:%Y-%m}, not "{month}".')
    first = date.fromisoformat(f"{month}-01")
    days = today.day if first == today.replace(day=1) else 31
    view, key, names = GROUPS[by]
    query = COMPARED.replace("{view}", view).replace("{key}", key).replace("{names}", names)

    totals = visit.all(
        "select day, sum(total_seconds) as seconds from {ops_daily_jobs} group by day order by 1"
    )
    spent = {row["day"]: float(row["seconds"] or 0) for row in totals}
    start = min(spent, default=today)
    months = {f"{start + timedelta(n):%Y-%m}": 0.0 for n in range((today - start).days + 1)}
    for day, seconds in spent.items():
        months[f"{day:%Y-%m}"] = months.get(f"{day:%Y-%m}", 0) + seconds
    recent = {day: seconds for day, seconds in spent.items() if (today - day).days < 90}
    plots = [
        charts.columns("Build time per month", months if spent else {}, SECONDS),
        charts.daily("Build time per day", recent, today, SECONDS),
    ]
    return {
        "by": by,
        "month": month,
        "months": sorted({*months, month}, reverse=True),
        "days": days,
        "charts": [plot for plot in plots if plot],
        "costs": visit.page(query, month=first, days=days),
    }
