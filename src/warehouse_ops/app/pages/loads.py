"""Has the raw data arrived?"""

from warehouse_ops.app.rendering import Context
from warehouse_ops.app.visit import Visit


def loads(visit: Visit) -> Context:
    """One page number turns both lists, each of which starts with what is wrong."""
    return {
        "accounts": visit.page(
            """
            select * from {ops_loads}
            order by (is_late or last_load_failed) is true desc, missing_days > 0 is true desc,
                platform, account_id
            """
        ),
        "sources": visit.page(
            """
            select * from {ops_source_freshness}
            order by is_late is true desc, status in ('pass', 'no threshold'), status <> 'pass', source_id
            """
        ),
    }
