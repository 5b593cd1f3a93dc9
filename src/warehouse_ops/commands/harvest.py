import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import click

from warehouse_ops.cloud.api import Api, Unavailable
from warehouse_ops.cloud.harvest import Harvest
from warehouse_ops.importing.fields import Refused
from warehouse_ops.importing.loader import loading
from warehouse_ops.importing.report import Report
from warehouse_ops.warehouse import Failure, Warehouse, connection_options

THREADS = 8
ID = click.IntRange(1)


@click.command("harvest")
@click.option("--url", required=True, help="Your account's address, such as https://ab123.us1.dbt.com.")
@click.option("--account-id", type=ID, metavar="ID", required=True)
@click.option("--environment-id", type=ID, metavar="ID", required=True)
@click.option("--job-id", "job_ids", type=ID, metavar="ID", multiple=True, help="Only this job. Repeatable.")
@click.option("--project-name", help="The dbt project's name, if no run has left a manifest.")
@click.option(
    "--requests-per-minute",
    type=click.IntRange(1, 4_000),
    default=900,
    show_default=True,
    help="The whole account is allowed 5,000.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
@connection_options
def command(
    warehouse: Warehouse,
    url: str,
    account_id: int,
    environment_id: int,
    job_ids: tuple[int, ...],
    project_name: str | None,
    requests_per_minute: int,
    as_json: bool,
) -> None:
    """Import the runs of a dbt Cloud environment, with the token in DBT_CLOUD_API_TOKEN.

    It carries on from where it last stopped. Exits 1 if something was refused, and 2 if it had to stop.
    """
    api = Api(url, account_id, os.environ.get("DBT_CLOUD_API_TOKEN", "").strip(), requests_per_minute)
    jobs = sorted(set(job_ids))
    name = "/".join(map(str, ["dbt Cloud", api.origin.netloc.decode(), account_id, environment_id, *jobs]))
    report = Report()
    # The API closes before the pool, so that no thread is waited for.
    with loading(warehouse, report) as loader, ThreadPoolExecutor(THREADS) as pool, closing(api):
        try:
            Harvest(api, loader, pool, name, project_name).run(environment_id, jobs)
        except (Refused, Unavailable) as reason:
            raise Failure(f"Could not list the runs at {api.origin.host}: {reason}.") from None
    report.summarize(as_json)
    raise SystemExit(1 if report.refused else 0)
