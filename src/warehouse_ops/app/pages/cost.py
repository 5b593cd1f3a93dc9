"""Where does the build time go, and how does that compare with earlier months?"""

import re
from collections import Counter, defaultdict
from datetime import date, timedelta

from starlette.exceptions import HTTPException

from warehouse_ops.app import charts
from warehouse_ops.app.formats import SECONDS
from warehouse_ops.app.rendering import Context
from warehouse_ops.app.visit import Visit

# The rows to sum, and the names that each counts under.
GROUPS = {
    "node": "(select *, node_id as name from {ops_monthly_nodes}) as nodes",
    "owner": "{ops_monthly_nodes} left join string_to_table(owner, ', ') as name on true",
    "tag": "{ops_monthly_nodes} left join string_to_table(tags, ', ') as name on true",
    "job": "(select *, date_trunc('month', day)::date as month, job_id as name from {ops_daily_jobs}) as j",
}
SUMS = """
    name, sum(total_seconds) filter (where month = %(month)s) as seconds,
    sum(builds) filter (where month = %(month)s) as builds,
    sum(failures) filter (where month = %(month)s) as failures,
    sum(total_seconds) filter (where month = %(month_before)s) as month_before,
    sum(total_seconds) filter (where month = %(year_before)s) as year_before,
    max(sum(total_seconds) filter (where month = %(month)s)) over () as most
"""


def cost(visit: Visit) -> Context:
    today = visit.now.date()
    by = visit.choice("by", GROUPS, "node")
    given = visit.text("month") or f"{today:%Y-%m}"
    if not re.fullmatch(r"2[0-9]{3}-(0[1-9]|1[0-2])", given):
        raise HTTPException(400, f'month must look like {today:%Y-%m}, not "{given}".')
    month = date.fromisoformat(f"{given}-01")
    compared = {
        "month": month,
        "month_before": (month - timedelta(1)).replace(day=1),
        "year_before": month.replace(year=month.year - 1),
    }
    query = f"""
        select {SUMS} from {GROUPS[by]}
        where month in (%(month)s, %(month_before)s, %(year_before)s)
        group by name
        order by seconds desc nulls last, name
    """

    totals = visit.all("select day, sum(total_seconds) as seconds from {ops_daily_jobs} group by day")
    spent = {row["day"]: float(row["seconds"]) for row in totals}
    months, days = _by_month(spent)
    recent = {day: seconds for day, seconds in spent.items() if (today - day).days < 90}
    last_year = {f"{today - timedelta(ago):%Y-%m}" for ago in range(366)}
    shown = {name: months.get(name) for name in sorted({*last_year, *months})}
    plots = [
        charts.columns("Build time per month", shown, SECONDS),
        charts.daily("Build time per day", recent, today, SECONDS),
    ]
    return {
        "by": by,
        "month": given,
        "months": sorted({*months, given, f"{today:%Y-%m}"}, reverse=True),
        "days": {name: days[f"{first:%Y-%m}"] for name, first in compared.items()},
        "charts": [plot for plot in plots if plot],
        "costs": visit.page(query, **compared),
    }


def _by_month(spent: dict[date, float]) -> tuple[dict[str, float], Counter[str]]:
    """Each month's seconds, and how many of its days the history spans."""
    seconds, days = defaultdict[str, float](float), Counter[str]()
    for number in range(min(spent).toordinal(), max(spent).toordinal() + 1) if spent else ():
        day = date.fromordinal(number)
        seconds[f"{day:%Y-%m}"] += spent.get(day, 0)
        days[f"{day:%Y-%m}"] += 1
    return seconds, days
