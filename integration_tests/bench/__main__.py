import argparse
import os
import platform
from importlib import import_module, metadata

from integration_tests.harness import postgres

PARTS = ["reading", "wide", "large", "recording", "importing", "commands", "app"]


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="make bench ARGS=", description="Prints Markdown. Run nothing else meanwhile."
    )
    parser.add_argument("--only", action="append", choices=PARTS, help="run this part alone")
    parser.add_argument("--quick", action="store_true", help="small workloads, to try the benchmark itself")
    arguments = parser.parse_args()
    print(
        f"{os.cpu_count()} cores, Python {platform.python_version()}, dbt-core {metadata.version('dbt-core')}"
    )
    for part in arguments.only or PARTS:
        with postgres(durable=True) as server:
            import_module(f"integration_tests.bench.{part}").run(server, arguments.quick)


if __name__ == "__main__":
    main()
