"""A month for the demo: earlier nights of the shop, and a second project, `product`, that has had a bad day.

Runs and catalogs go through the functions that `warehouse-ops import` calls.
"""

import json
import random
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from integration_tests.harness import Project

Json = dict[str, Any]


@dataclass(frozen=True)
class Model:
    owner: str
    parents: str
    seconds: int
    rows: int
    columns: str


MODELS = {
    "stg_events": Model("data-platform", "app.events", 48, 41_000, "event_id, user_id, event_name"),
    "stg_users": Model("data-platform", "app.users", 9, 18_000, "user_id, account_id, country"),
    "stg_accounts": Model("data-platform", "crm.accounts", 5, 2_100, "account_id, segment"),
    "stg_subscriptions": Model("data-platform", "billing.subscriptions", 7, 2_600, "subscription_id, plan"),
    "stg_invoices": Model("data-platform", "billing.invoices", 14, 24_000, "invoice_id, currency"),
    "sessions": Model("growth", "stg_events", 95, 9_400, "session_id, user_id, channel"),
    "active_users": Model("growth", "sessions stg_users", 41, 5_200, "user_id, last_seen_on"),
    "funnel_steps": Model("growth", "sessions", 63, 7_700, "step_id, step_name"),
    "retention_cohorts": Model("growth", "active_users", 150, 1_300, "cohort_id, retained"),
    "accounts": Model("customer-success", "stg_accounts stg_users", 22, 2_100, "account_id, seats"),
    "invoice_lines": Model("finance", "stg_invoices stg_subscriptions", 74, 52_000, "line_id, tax_rate"),
    "recurring_revenue": Model("finance", "invoice_lines accounts", 118, 31_000, "revenue_id, amount"),
    "churn": Model("finance", "recurring_revenue", 37, 900, "account_id, churned_on"),
    "revenue_forecast": Model("finance", "recurring_revenue churn", 86, 360, "month_id, amount"),
    "account_health": Model("customer-success", "accounts active_users", 58, 2_100, "account_id, score"),
    "weekly_kpis_2024": Model("growth", "active_users", 44, 12_000, "week_id, value"),
}
EXPOSURES = {
    "board_report": ("finance", "revenue_forecast churn"),
    "growth_dashboard": ("growth", "retention_cohorts funnel_steps"),
    "account_reviews": ("customer-success", "account_health"),
}
INTRADAY = ["stg_events", "sessions", "funnel_steps"]
# By days ago: the revision that was deployed, and the model whose code it changed.
DEPLOYS = {31: ("9be41d07", ""), 19: ("c27a90f3", "sessions"), 3: ("5d08e6b1", "retention_cohorts")}
DEPLOYS[0] = ("3f2a1c9e", "invoice_lines")
TROUBLE = {
    23: ("churn", "deadlock detected"),
    12: ("stg_invoices", "canceling statement due to statement timeout"),
    11: ("stg_invoices", "canceling statement due to statement timeout"),
    0: ("invoice_lines", 'column "tax_rate" does not exist'),
}
RETRIED = 23


def fill(project: Project) -> None:
    """Call it after the example project's own nights."""
    month = Month(project)
    month.create_tables()
    for days_ago in range(31, -1, -1):
        month.product_day(days_ago)
    month.earlier_nights_of_the_shop()
    month.review_duplicate_accounts()
    month.backdate_sizes_and_reads()
    month.call("analyze", {})


class Month:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.random = random.Random(1)
        self.now = datetime.now(UTC)
        self.revision = ""
        self.checksums = dict.fromkeys(MODELS, "first")

    def call(self, function: str, payload: Json) -> None:
        self.project.query(f"select ops__{function}(%s::jsonb)", [json.dumps(payload, default=str)])

    def create_tables(self) -> None:
        self.project.query("create schema product")
        for name, model in MODELS.items():
            key, *others = model.columns.split(", ")
            columns = ", ".join([f"n as {key}", *(f"md5(n::text) as {column}" for column in others)])
            rows = f"select {columns} from generate_series(1, {model.rows}) as n"
            self.project.query(f"create table product.{name} as {rows}; analyze product.{name}")

    def product_day(self, days_ago: int) -> None:
        start = self.now - timedelta(days=days_ago, hours=3)
        if days_ago in DEPLOYS:
            self.revision, changed = DEPLOYS[days_ago]
            self.checksums[changed] = self.revision
            catalog = {"project_name": "product", "job_id": "product_daily", "revision": self.revision}
            catalog |= {"fingerprint": self.revision, "generated_at": str(start - timedelta(minutes=10))}
            self.call("import_catalog", catalog | {"resources": list(self._resources())})
        runs = [
            self._build("product_intraday", start - timedelta(hours=hours), INTRADAY, days_ago)
            for hours in (16, 10, 4, -2)
        ]
        runs.append(self._build("product_daily", start, list(MODELS), days_ago, TROUBLE.get(days_ago)))
        if days_ago == RETRIED:
            retry = self._build(
                "product_daily", start + timedelta(minutes=9), ["churn", "revenue_forecast"], 23
            )
            runs.append(retry | {"job_run_id": runs[-1]["job_run_id"]})
        self.call("import", {"invocations": runs})

    def earlier_nights_of_the_shop(self) -> None:
        """The first real night, played again with other timings."""
        results = self.project.query(
            """
            select node_id, status, execution_seconds::float8, last_rows,
                started_at - min(started_at) over () as after
            from ops_transform_nodes left join ops_model_performance using (node_id)
            where job_run_id = 'night-1' and node_id in (select node_id from ops_resources)
            """
        )
        nights = []
        for days_ago in range(27, 0, -1):
            start, pace = self.now - timedelta(days=days_ago), self.random.uniform(0.8, 1.3)
            played = [
                _result(r.node_id, r.status, start + r.after * pace, r.execution_seconds * pace, r.last_rows)
                for r in results
            ]
            nights.append(_invocation("shop", "nightly", start, played))
        self.call("import", {"invocations": nights})

    def review_duplicate_accounts(self) -> None:
        self.project.query(
            """
            create schema product_audit;
            create table product_audit.unique_account_health as
            select 1000 + n * 37 as account_id, 2 + n / 12 as copies,
                (array['enterprise', 'mid-market', 'self-serve'])[n % 3 + 1] as segment,
                (array['success-emea', 'success-americas'])[n % 2 + 1] as team
            from generate_series(1, 14) as n
            """
        )
        test = {"test_id": _test_id("account_health"), "place": ["product_audit", "unique_account_health"]}
        stored = {"is_stored": True, "ops": {"key": ["account_id"], "owner_column": "team"}}
        invocation = {"invocation_id": uuid.uuid4(), "completed_at": self.now - timedelta(days=1, hours=3)}
        self.call("capture_rows", {"invocation": invocation, "tests": [test | stored]})
        taken = self.project.query("select issue_id from ops_row_issues where owner = 'success-emea' limit 3")
        changes = {"assignee": "success-emea", "workflow_status": "fixing", "verdict": "true_positive"}
        self.call("annotate", {"issue_id": [row.issue_id for row in taken], "changes": changes})

    def backdate_sizes_and_reads(self) -> None:
        """No import holds these, and the hook would take a month to note them."""
        self.project.query(
            """
            select ops__note_sizes(current_date);
            insert into ops__sizes (table_key, day, total_bytes, estimated_rows)
            select table_key, day - ago, total_bytes * (1 - ago / 120.0), estimated_rows * (1 - ago / 120.0)
            from ops__sizes inner join ops__tables using (table_key), generate_series(1, 31) as ago
            where day = current_date and schema_name = 'product';
            select ops__judge_growth(current_date);
            select ops__note_reads(array_agg(node_key), 'between')
            from ops__nodes where node_name = 'weekly_kpis_2024';
            update ops__reads set unread_since = now() - interval '31 days'
            where node_key in (select node_key from ops__nodes where node_name = 'weekly_kpis_2024')
            """
        )

    def _build(
        self,
        job: str,
        start: datetime,
        names: list[str],
        days_ago: int,
        trouble: tuple[str, str] | None = None,
    ) -> Json:
        """Each model starts when its parents and their tests have ended."""
        ends: dict[str, datetime] = {}
        broken, results = set[str](), list[Json]()
        for name in names:
            model = MODELS[name]
            at = max([start, *(ends[parent] for parent in model.parents.split() if parent in ends)])
            seconds = model.seconds * self.random.uniform(0.85, 1.15) * (1 - days_ago / 150)
            seconds *= 2.8 if name == "retention_cohorts" and days_ago <= 3 else 1
            rows = int(model.rows * self.random.uniform(0.96, 1.04) * (1 - days_ago / 120))
            ends[name] = at + timedelta(seconds=seconds + 4)
            if broken & set(model.parents.split()):
                broken.add(name)
                results += [{"node_id": id, "status": "skipped"} for id in (_id(name), _test_id(name))]
            elif trouble and trouble[0] == name:
                broken.add(name)
                failure = {"message": f"Database Error in model {name}\n  {trouble[1]}"}
                results.append(_result(_id(name), "error", at, seconds / 3) | failure)
                results.append({"node_id": _test_id(name), "status": "skipped"})
            else:
                results.append(_result(_id(name), "success", at, seconds, rows))
                duplicates = 14 if name == "account_health" and days_ago in (0, 1, 8, 16) else 0
                test = _result(
                    _test_id(name), "warn" if duplicates else "pass", at + timedelta(0, seconds), 3
                )
                results.append(test | {"failures": duplicates})
        return _invocation("product", job, start, results) | {"revision": self.revision}

    def _resources(self) -> Iterator[Json]:
        for source in {p for model in MODELS.values() for p in model.parents.split() if p not in MODELS}:
            yield {"node_id": _id(source), "name": source.partition(".")[2], "owner": "data-platform"}
        for name, model in MODELS.items():
            key = model.columns.partition(",")[0]
            yield {
                "node_id": _id(name),
                "name": name,
                "path": f"models/{name}.sql",
                "database": self.project.database.name,
                "schema": "product",
                "identifier": name,
                "materialized": "table",
                "description": f"One row per {key.removesuffix('_id')}.",
                "owner": model.owner,
                "tags": ["staging" if name.startswith("stg_") else "marts"],
                "depends_on": [_id(parent) for parent in model.parents.split()],
                "checksum": self.checksums[name],
                "columns": {key: "The key."},
            }
            yield {
                "node_id": _test_id(name),
                "name": _test_id(name).split(".")[2],
                "test_name": "unique",
                "column_name": key,
                "attached_node": _id(name),
                "depends_on": [_id(name)],
                "severity": "warn",
            }
        for name, (owner, parents) in EXPOSURES.items():
            yield {
                "node_id": f"exposure.product.{name}",
                "name": name,
                "owner": {"name": owner},
                "url": f"https://bi.example.com/{name}",
                "depends_on": [_id(parent) for parent in parents.split()],
            }


def _id(name: str) -> str:
    return f"{'model' if name in MODELS else 'source'}.product.{name}"


def _test_id(model: str) -> str:
    return f"test.product.unique_{model}_{MODELS[model].columns.partition(',')[0]}.5c1f0e9a7b"


def _result(node_id: str, status: str, at: datetime, seconds: float, rows: int | None = None) -> Json:
    times = {"started_at": at, "completed_at": at + timedelta(seconds=seconds), "execution_seconds": seconds}
    return {"node_id": node_id, "status": status, "rows_affected": rows} | times


def _invocation(project: str, job: str, start: datetime, results: list[Json]) -> Json:
    return {
        "invocation_id": str(uuid.uuid4()),
        "project_name": project,
        "command": "build",
        "job_id": job,
        "job_run_id": f"scheduled_{start:%Y-%m-%dT%H:%M}",
        "started_at": start,
        "completed_at": max(result.get("completed_at", start) for result in results),
        "results": results,
    }
