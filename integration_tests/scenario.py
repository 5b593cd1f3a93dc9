"""Three nights in the life of the example project, played by the demo, the tests and the recording."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from psycopg import sql

from integration_tests.harness import Project, Result

RETIRED_MODEL = "models/finance/monthly_revenue.sql"
BUILD = ("build", "--select", "package:shop")


def play(project: Project, say: Callable[[str], object] = lambda _: None) -> list[Result]:
    """Run the story on a fresh example project, and return its builds. `say` hears of each step first."""
    results: list[Result] = []

    def dbt(step: str, *args: str, night: int | None = None, exits: int = 0) -> None:
        say(step)
        job = {"JOB_ID": "nightly", "JOB_RUN_ID": f"night-{night}"} if night else {}
        results.append(project.dbt(*args, env=job).expect(exits))

    project.write(RETIRED_MODEL, "select sum(revenue) as revenue from {{ ref('daily_revenue') }}")
    recorders = [name for name in ("elementary", "warehouse_ops") if name in project.packages]
    dbt(f"Build {' and '.join(recorders)}", "run", "--select", *(f"package:{name}" for name in recorders))

    dbt("Night 1: everything passes", *BUILD, night=1)

    (project.path / RETIRED_MODEL).unlink()  # Its table stays behind.
    _load_orders(project, days_ago=2, loaded_hours_ago=26)
    project.query("insert into raw_shop.customers values (501, null, 'NL'), (502, null, 'US')")
    with _orders_unreadable(project):
        dbt("Night 2: a test warns, and orders fails on a missing grant", *BUILD, night=2, exits=1)
    dbt("Night 2: the task is retried, and passes", "build", "--select", "orders+", night=2)

    _load_orders(project, days_ago=1, loaded_hours_ago=2)
    project.query("update raw_shop.customers set email = 'customer501@example.com' where id = 501")
    project.query("update raw_ads.spend set amount = '1.204,50' where spent_on = current_date - 1")
    dbt("Night 3: a source is getting stale", "source", "freshness", night=3)
    dbt("Night 3: ad_spend fails on a bad number, and its children are skipped", *BUILD, night=3, exits=1)

    if "warehouse_ops" in project.packages:
        say("Morning: someone takes the ad_spend issue")
        _take_issue(project, "model.shop.ad_spend")
    return results


def _load_orders(project: Project, *, days_ago: int, loaded_hours_ago: int) -> None:
    project.query(
        """
        insert into raw_shop.orders
        select (select max(id) from raw_shop.orders) + n, n, current_date - %s, 'paid', 2500,
            now() - %s * interval '1 hour'
        from generate_series(1, 300) as n
        """,
        [days_ago, loaded_hours_ago],
    )


@contextmanager
def _orders_unreadable(project: Project) -> Iterator[None]:
    role = sql.Identifier(project.dbt_role)
    project.query(sql.SQL("revoke select on raw_shop.orders from {}").format(role))
    yield
    project.query(sql.SQL("grant select on raw_shop.orders to {}").format(role))


def _take_issue(project: Project, node_id: str) -> None:
    (issue,) = project.reader(
        "select issue_id from ops_issues where node_id = %s and state = 'active'", [node_id]
    )
    project.operation(
        "annotate",
        issue_id=issue.issue_id,
        assignee="data-platform",
        note="The export switched to decimal commas.",
        ticket_url="https://tickets.example.com/DATA-142",
    ).expect(0)
