"""A month of a shop's pipeline, with the names and the mornings that are hard on a dashboard.

`nightly` builds the marts, and `intraday` builds web_sessions three times a day. Last night ad_spend failed
after a change to its code, customers was slow and a test warned. Then `intraday` passed.
"""

import json
from datetime import UTC, datetime, timedelta
from typing import Any

import psycopg

Connection = psycopg.Connection[Any]
Json = dict[str, Any]

LONG_MODEL = "int_customer_lifetime_value_by_acquisition_channel_and_cohort"
LONG_TEST = (
    "assert_every_customer_is_in_one_segment_of_enterprise_mid_market_small_business_self_serve_education"
    "_government_reseller_former_partner_inactive"
)
ODD_OWNER = "<b>Web</b> & o'marketing 100%"
NOTE = "The export switched to decimal commas."
TICKET = "https://tickets.example.com/projects/data-platform/issues/DATA-142"
AD_SPEND, TEST = "model.shop.ad_spend", f"test.shop.{LONG_TEST}"
# Each model's owner, parents and usual seconds.
MODELS: dict[str, tuple[str | list[str] | None, list[str], int]] = {
    "orders.v1": ("finance", [], 120),
    "orders.v2": ("finance", [], 150),
    "daily_revenue": ("finance", ["orders.v2"], 30),
    "customers": ("crm", [], 60),
    LONG_MODEL: (None, ["orders.v2"], 90),
    "ad_spend": (["marketing", "data-platform"], [], 18),
    "return_on_ads": ("marketing", ["ad_spend", "daily_revenue"], 24),
    "web_sessions": (ODD_OWNER, [], 42),
}
EXPOSURES = {
    "marketing_dashboard": ("marketing", "return_on_ads"),
    "board_report": ("finance", "daily_revenue"),
}
LAST_NIGHT: dict[str, Json] = {
    AD_SPEND: {
        "status": "error",
        "message": 'Database Error\n  invalid input syntax for type numeric: "1,5"',
    },
    "model.shop.return_on_ads": {"status": "skipped", "execution_seconds": 0, "rows_affected": None},
    "model.shop.customers": {"execution_seconds": 210},
    TEST: {"status": "warn", "failures": 3},
}
DEADLOCK = {"model.shop.orders.v1": {"status": "error", "message": "Database Error\n  deadlock detected"}}
LOADS = """
    create schema ads;
    create table ads._reloads as
    select account_id, current_date - 1 as window_start, current_date - 1 as window_end,
        now() - hours * interval '1 hour' as loaded_at, 'loaded' as status
    from (values ('brand-eu', 4), ('brand-us', 3)) as loads (account_id, hours)
"""
FAILED_LOAD = "insert into ads._reloads values ('brand-us', null, null, now() - interval '2 hours', 'failed')"


class Month:
    """Writes through the functions that `warehouse-ops import` calls, on a connection of dbt's role."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.now = datetime.now(UTC).replace(microsecond=0)

    def good_nights(self, nights: int) -> None:
        """From so many nights ago until three days ago, when everything stops."""
        self.connection.execute("create schema marts")
        for rows, name in enumerate([*MODELS, "monthly_revenue"], start=1):
            table = f"marts.{name.replace('.', '_')}"
            self.connection.execute(
                f"create table {table} as select generate_series(1, {4**rows // 4}) as id"
            )
        self._catalog(hours_ago=24 * nights + 24, ad_spend_code="first")
        self._runs(range(nights, 2, -1))

    def bad_morning(self) -> None:
        self._catalog(hours_ago=6.2, ad_spend_code="second")
        self._runs(range(2, -1, -1))
        query = "select issue_id from ops_issues where node_id = %s and state = 'active'"
        ((issue_id,),) = self.connection.execute(query, [AD_SPEND])
        changes = {
            "workflow_status": "investigating",
            "assignee": "on-call",
            "note": NOTE,
            "ticket_url": TICKET,
        }
        self._call("annotate", {"issue_id": issue_id, "changes": changes})

    def grow(self, days: int) -> None:
        """web_sessions gains 5,000 rows a day, and sizes are noted as the hook would have."""
        for days_ago in range(days, -1, -1):
            self.connection.execute("insert into marts.web_sessions select generate_series(1, 5000)")
            self.connection.execute(
                "select ops__note_sizes(%s)", [self.now.date() - timedelta(days=days_ago)]
            )

    def _call(self, function: str, payload: Json) -> None:
        self.connection.execute(f"select ops__{function}(ops__json(%s))", [json.dumps(payload, default=str)])

    def _catalog(self, hours_ago: float, ad_spend_code: str) -> None:
        models = [
            {
                "node_id": f"model.shop.{name}",
                "name": name.partition(".")[0],
                "database": self.connection.info.dbname,
                "schema": "marts",
                "identifier": name.replace(".", "_"),
                "materialized": "table",
                "owner": owner,
                "depends_on": [f"model.shop.{parent}" for parent in parents],
                "checksum": ad_spend_code if name == "ad_spend" else name,
            }
            for name, (owner, parents, _) in MODELS.items()
        ]
        exposures = [
            {
                "node_id": f"exposure.shop.{name}",
                "name": name,
                "owner": {"name": owner},
                "url": f"https://bi.example.com/dashboards/{name}",
                "depends_on": [f"model.shop.{parent}"],
            }
            for name, (owner, parent) in EXPOSURES.items()
        ]
        test = {
            "node_id": TEST,
            "name": LONG_TEST,
            "severity": "warn",
            "depends_on": ["model.shop.customers"],
        }
        catalog = {
            "project_name": "shop",
            "generated_at": self.now - timedelta(hours=hours_ago),
            "fingerprint": ad_spend_code,
            "job_id": "nightly",
            "revision": {"first": "9d41b07", "second": "3f2a1c9"}[ad_spend_code],
            "resources": [*models, *exposures, test],
        }
        self._call("import_catalog", catalog)

    def _runs(self, days: range) -> None:
        marts = [f"model.shop.{name}" for name in MODELS if name != "web_sessions"]
        runs = []
        for day in days:
            troubles = {0: LAST_NIGHT, 9: DEADLOCK}.get(day, {})
            runs.append(self._run("nightly", 24 * day + 6, [*marts, TEST], troubles))
            runs += [
                self._run("intraday", 24 * day + hour, ["model.shop.web_sessions"], {}) for hour in (17, 9, 1)
            ]
        self._call("import", {"invocations": runs, "manifests": []})

    def _run(self, job: str, hours_ago: int, nodes: list[str], troubles: dict[str, Json]) -> Json:
        started = clock = self.now - timedelta(hours=hours_ago)
        results = []
        for node in nodes:
            usual = MODELS.get(node.removeprefix("model.shop."), (None, [], 2))[2]
            result: Json = {"node_id": node, "status": "pass", "execution_seconds": usual}
            if node != TEST:
                seconds = usual * (1 + hours_ago // 24 % 7 / 30)
                result |= {"status": "success", "execution_seconds": seconds, "rows_affected": usual * 100}
            result |= troubles.get(node, {}) | {"started_at": clock}
            clock += timedelta(seconds=result["execution_seconds"])
            results.append(result | {"completed_at": clock})
        job_run_id = f"scheduled__{started:%Y-%m-%dT%H:%M:%S}"
        return {
            "invocation_id": f"{job}-{hours_ago}",
            "project_name": "shop",
            "command": "build",
            "job_id": job,
            "job_run_id": job_run_id,
            "started_at": started,
            "completed_at": clock,
            "results": results,
        }
