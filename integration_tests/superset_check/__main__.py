"""Import the bundle into a real Superset, and check what a viewer sees in Chromium, 1280 px wide."""

import argparse
import secrets
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright
from psycopg.sql import Literal

from integration_tests.harness import REPOSITORY, Project, postgres
from integration_tests.superset_check.browser import Administrator, Chart, Viewer
from integration_tests.superset_check.faults import fault, in_bytes
from integration_tests.superset_check.month import FAILED_LOAD, LOADS, ODD_OWNER, Month
from integration_tests.superset_check.server import install, superset
from warehouse_ops.dashboards.cards import Card, load_cards

CARDS = {card.key: card for card in load_cards()}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
FILES = {"models/sources.yml": "sources: [{name: ads, tables: [{name: _reloads}]}]"}
VARS = {"ops_reloads": [{"source": "ads", "table": "_reloads"}]}
FILTERS = [
    {"job": "intraday"},
    {"owner": "marketing"},
    {"owner": ODD_OWNER},
    {"model": "customers"},
    {"job": "nightly", "owner": "finance", "model": "orders"},
]
# Only 30 days of real reads can fill this one.
MAY_BE_EMPTY = {"unused"}


def add_login(project: Project, password: str) -> str:
    """The connection of a reader that needs its password, and whose sessions are not in UTC."""
    role = f"{project.reader_role}_bi"
    project.admin(f"create role {role} login password '{password}' in role {project.reader_role}")
    project.admin(f"alter role {role} set timezone = 'Asia/Tokyo'")
    rules = Path(project.admin("show hba_file")[0][0])
    rules.write_text(f"host all {role} all scram-sha-256\n{rules.read_text()}")
    project.admin("select pg_reload_conf()")
    return project.database.url(role)


def write_bundle(project: Project, connection: str, schema: str) -> Path:
    command = ["warehouse_ops", "dashboard", "superset", f"--connection={connection}", f"--schema={schema}"]
    project.execute(sys.executable, "-m", *command).expect(0)
    return project.path / "pipeline_health.zip"


def narrowed(card: Card, filters: dict[str, str]) -> Card:
    """The card with the filters inside its query, where Superset puts them around it."""
    conditions = [card.where or "true"]
    for name in filters.keys() & card.filters.keys():
        value = card.found_under[name]
        conditions.append(
            f"{Literal(filters[name]).as_string()} = {f'any({value})' if name == 'owner' else value}"
        )
    return replace(card, where=" and ".join(conditions))


def check(project: Project, viewer: Viewer, status: str, filters: dict[str, str]) -> dict[str, Chart]:
    charts = viewer.open(filters)
    expect(charts.keys() == {card.title for card in CARDS.values()}, f"The dashboard has {list(charts)}")
    faults = [
        f"{card.title} {problem}"
        for card in CARDS.values()
        if (
            problem := fault(
                card, project.reader(narrowed(card, filters).sql(project.ops_schema)), charts[card.title]
            )
        )
    ]
    expect(not faults, "\n".join(faults))
    title, top = next(iter(charts.items()))
    expect(
        title == CARDS["status"].title and top.rows[0][0] == status,
        f"It does not lead with {status}: {top.text}",
    )
    expect(top.colours[0] != top.colours[-1], "The status has no colour.")
    print(f"  It says {status}, and all {len(charts)} charts show the reader's rows. Filters: {filters}")
    return charts


def expect_errors(viewer: Viewer, cause: str) -> None:
    silent = [
        title for title, chart in viewer.open({}).items() if not chart.has_error or cause not in chart.text
    ]
    expect(not silent, f"These do not say {cause!r}: {silent}")


def expect(condition: bool, complaint: str) -> None:
    if not condition:
        sys.exit(complaint)


def walk_through(project: Project, browser: Browser, url: str, password: str, screenshot: Path) -> None:
    # A vacuum would change a table's size between Superset's query and ours.
    project.admin("alter system set autovacuum = off")
    connection = add_login(project, password)
    admin = Administrator(browser, url, "admin", password)

    print("Importing a bundle for a schema that does not exist, with a mistyped password")
    admin.import_bundle(write_bundle(project, connection, "missing"), "mistyped")
    admin.let_in("viewer", password)
    viewer = Viewer(browser, url, "viewer", password)
    expect_errors(viewer, "password")
    print("Mending the password")
    admin.mend_password(password)
    expect_errors(viewer, "does not exist")

    print("Importing the right bundle over it, with no history")
    admin.import_bundle(write_bundle(project, connection, project.ops_schema), password)
    project.query(LOADS)
    project.dbt("run", "--select", "package:warehouse_ops").expect(0)
    check(project, viewer, "unknown", {})

    with project.connect(project.dbt_role) as writer:
        month = Month(writer)
        print("A year of good nights, and then nothing for three days")
        month.good_nights(380)
        check(project, viewer, "error", {})
        print("The nightly job has failed, a small job has passed since, and a load has failed")
        month.bad_morning()
        month.grow(30)
    project.query(FAILED_LOAD)
    for filters in FILTERS:
        check(project, viewer, "error", filters)
    charts = check(project, viewer, "error", {})
    empty = {key for key, card in CARDS.items() if not charts[card.title].data}
    expect(empty <= MAY_BE_EMPTY, f"These have no data: {empty}")
    viewer.screenshot(screenshot, down_to=CARDS["active_issues"].title)

    sizes = [in_bytes(row[-1]) for row in viewer.sorted_by(CARDS["largest_tables"].title, "Size")]
    expect(sizes in (sorted(sizes), sorted(sizes, reverse=True)), f"Sizes do not sort as numbers: {sizes}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--screenshot", type=Path, default=REPOSITORY / "docs" / "pipeline-health.png")
    args = parser.parse_args()
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        sys.exit("This check needs chromium, chromium-browser or google-chrome on PATH.")
    install()

    print("Starting PostgreSQL and Superset")
    password = secrets.token_hex()
    with (
        tempfile.TemporaryDirectory(prefix="warehouse_ops_superset_") as folder,
        postgres() as server,
        Project(server, FILES, vars=VARS, config={"name": "monitor"}) as project,
        superset(Path(folder), password) as url,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        walk_through(project, browser, url, password, args.screenshot)
    print(f"Wrote {args.screenshot}")


if __name__ == "__main__":
    main()
