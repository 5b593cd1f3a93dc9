import click

from warehouse_ops.importing import files
from warehouse_ops.importing.loader import loading
from warehouse_ops.importing.report import Report
from warehouse_ops.terminal import Failure, say
from warehouse_ops.warehouse import Warehouse, connection_options


@click.command("import")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--job-id", help="The job that ran these invocations.")
@click.option("--job-run-id", help="Make all these invocations one run of that job.")
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
@connection_options
def command(warehouse: Warehouse, paths: tuple[str, ...], as_json: bool, **job: str | None) -> None:
    """Import run_results.json, sources.json and manifest.json.

    PATH is a file, a folder, a .zip or .tar.gz archive, or an s3:// or gs:// URL.

    Exits 1 if a file was refused or none was found, and 2 if it had to stop. Run it again to carry on.
    """
    if "" in paths:  # An unset variable. It would mean this folder, with whatever target/ holds.
        raise Failure("A PATH is empty. Write . for this folder.")
    report = Report()
    with loading(warehouse, report) as loader:
        try:
            loader.load(
                files.read_all(paths), loader.reader({name: value for name, value in job.items() if value})
            )
        finally:
            report.summarize(as_json)
    if report.refused:
        raise SystemExit(1)
    if all(kind == "other files" for kinds in report.counts.values() for kind in kinds):
        say("Found no run_results.json, sources.json or manifest.json.")
        raise SystemExit(1)
