"""Import dbt's run_results.json, sources.json and manifest.json into the history of warehouse_ops."""

import argparse
import gc
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tools.importer import files
from tools.importer.archive import Import
from tools.importer.report import Report, say
from tools.importer.warehouse import Stopped, connect

DBT_OPTIONS = ("project-dir", "profiles-dir", "profile", "target", "vars")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="Exits with 1 if a file was refused or none was found, 2 if dbt or the database failed.",
    )
    parser.add_argument(
        "paths", metavar="PATH", nargs="+", type=Path, help="a file, or a folder of .json and .json.gz files"
    )
    parser.add_argument("--job-id", help="the job that ran these invocations")
    parser.add_argument("--job-run-id", help="make all these invocations one run of that job")
    for option in DBT_OPTIONS:
        parser.add_argument(
            f"--{option}", dest=option, metavar=option.split("-")[-1].upper(), help="as in dbt"
        )
    return parser.parse_intermixed_args()


def main() -> int:
    arguments = parse_arguments()
    given = {name: value for name, value in vars(arguments).items() if value}
    job = {name: given[name] for name in ("job_id", "job_run_id") if name in given}
    dbt_options = [f"--{name}={given[name]}" for name in DBT_OPTIONS if name in given]

    report = Report()
    paths = []
    for path, is_candidate in files.find(arguments.paths, report.refuse):
        if is_candidate:
            paths.append(path.absolute())
        else:
            report.count("Ignored", "other files")

    try:
        if paths:
            say(f"Starting dbt, to read {len(paths):,} files")
            with connect(dbt_options) as warehouse:
                gc.freeze()  # Or each large file would set off a walk through all of dbt's objects.
                Import(warehouse, job, report).run(paths, {path.absolute() for path in arguments.paths})
    except (Stopped, KeyboardInterrupt) as error:
        say(f"Stopped: {' '.join(str(error).split()) or 'interrupted'}")
        if report.counts["Imported"]:
            say("What was imported is whole, and the same command will carry on from there.")
        return 2
    finally:
        report.summarize()

    if not any(kind != "other files" for kinds in report.counts.values() for kind in kinds):
        say("Found no run_results.json, sources.json or manifest.json.")
        return 1
    return 1 if report.counts["Refused"] else 0


if __name__ == "__main__":
    sys.exit(main())
