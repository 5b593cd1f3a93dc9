"""Import the bundle into a real Superset, as the reader, and check what a visitor sees in Chromium."""

import argparse
import json
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from dashboards.cards import Card, load_cards
from dashboards.superset import SLUG
from integration_tests import scenario
from integration_tests.harness import REPOSITORY, Project, postgres
from integration_tests.superset_check.server import PYTHON, install, superset

HERE = Path(__file__).parent
Charts = dict[str, dict[str, Any]]


def write_bundle(project: Project, schema: str, path: Path) -> None:
    tool = REPOSITORY / "tools" / "superset_bundle.py"
    connection = project.database.url(project.reader_role)
    options = [f"--connection={connection}", f"--schema={schema}", f"--output={path}"]
    project.execute(sys.executable, tool, *options).expect(0)


def visit(settings: dict[str, str], screenshot: Path) -> Charts:
    request = json.dumps(settings | {"screenshot": str(screenshot)})
    done = subprocess.run(
        [PYTHON, "-P", HERE / "browser.py"], input=request, stdout=subprocess.PIPE, text=True
    )
    if done.returncode:
        sys.exit("The dashboard did not open.")
    charts: Charts = json.loads(done.stdout)
    return charts


def fault(card: Card, rows: list[Any], chart: dict[str, Any]) -> str | None:
    """What is wrong with a chart, given the rows that the reader gets from the card's query."""
    text = chart["text"].strip()
    if chart["has_error"]:
        return f"shows an error: {text}"
    if not rows or rows == [(None,)]:
        return None if text.startswith(("No data", "No results")) else f"has no data, but shows {text!r}"
    match card.display:
        case "problem":
            return None if text == str(rows[0][0]) else f"shows {text!r}, not {rows[0][0]}"
        case "size":
            return None if text[:1].isdigit() and text.endswith("B") else f"shows {text!r}, not a size"
        case "line" | "bar":
            return None if chart["is_drawn"] else f"draws nothing: {text}"
        case "table":
            words = [value for row in rows for value in row if isinstance(value, str) and value]
            missing = [word for word in words if word not in text]
            return f"lacks {missing}" if missing else None


def check(project: Project, charts: Charts, *, expect_data: bool) -> None:
    faults = []
    for card in load_cards():
        rows = project.reader(card.sql(project.ops_schema))
        if card.title not in charts:
            faults.append(f"{card.title} is not on the dashboard")
        elif expect_data and not rows:
            faults.append(f"{card.title} has no data")
        elif problem := fault(card, rows, charts[card.title]):
            faults.append(f"{card.title} {problem}")
    if faults:
        sys.exit("\n".join(faults))
    print(f"  All {len(charts)} charts show what the reader's queries return")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--screenshot", type=Path, default=REPOSITORY / "docs" / "pipeline-health.png")
    args = parser.parse_args()
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        sys.exit("This check needs chromium, chromium-browser or google-chrome on PATH.")
    install()

    print("Starting PostgreSQL and Superset")
    password = secrets.token_urlsafe()
    with (
        tempfile.TemporaryDirectory(prefix="warehouse_ops_superset_") as folder,
        postgres() as server,
        Project(server) as project,
        superset(Path(folder), password) as url,
    ):
        bundle = Path(folder) / "pipeline_health.zip"
        settings = {"url": url, "password": password, "chromium": chromium, "bundle": str(bundle)}
        settings["path"] = f"/superset/dashboard/{SLUG}/?standalone=1&show_filters=0"

        print("Importing a bundle for a schema that does not exist")
        write_bundle(project, "missing", bundle)
        if not all(chart["has_error"] for chart in visit(settings, Path(folder) / "missing.png").values()):
            sys.exit("A chart that cannot read its view shows no error.")

        print("Importing the right one over it, with no history")
        write_bundle(project, project.ops_schema, bundle)
        project.dbt("run", "--select", "package:warehouse_ops").expect(0)
        check(project, visit(settings, Path(folder) / "empty.png"), expect_data=False)

        print("Importing it again, with a month of history")
        scenario.play(project)
        project.query((HERE / "month.sql").read_text())
        check(project, visit(settings, args.screenshot), expect_data=True)
    print(f"Wrote {args.screenshot}")


if __name__ == "__main__":
    main()
