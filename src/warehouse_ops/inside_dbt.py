"""The only module that imports dbt. It runs as a script, and prints its answer as one line of JSON."""

# mypy: disable-error-code="no-untyped-call, untyped-decorator"

import json
import re
import sys
import tempfile
from typing import Any

import click
from dbt.adapters.factory import get_adapter, register_adapter
from dbt.cli import requires
from dbt.cli.main import cli, dbtRunner
from dbt.context.providers import generate_runtime_macro_context
from dbt.mp_context import get_mp_context
from dbt.parser.manifest import ManifestLoader
from dbt.parser.models import ModelParser
from dbt.parser.read_files import ReadFilesFromFileSystem
from dbt_common.events.functions import env_scrubber

PACKAGE = "warehouse_ops"
SILENT = ["--log-level=none", "--log-level-file=none", "--no-write-json", "--no-send-anonymous-usage-stats"]
SILENT.append(f"--log-path={tempfile.gettempdir()}")  # dbt makes the folder even to log nothing.
LIBPQ = ("host", "port", "user", "password", "connect_timeout", "sslmode", "sslcert", "sslkey", "sslrootcert")
HARMLESS = re.compile(
    r"Env var required but not provided: '\w+'"
    r"|^(Could not find profile|The profile '\S+' does not have a target|the target's).*"
)

answer: dict[str, Any] = {}  # Filled step by step, so that a broken project still yields its profile.


@click.pass_context
@requires.preflight
@requires.profile
def describe(context: click.Context, /, **_: Any) -> None:
    """Takes the place of `dbt parse`, with its options and variables."""
    target = context.obj["profile"].credentials
    if target.type != "postgres":
        raise ValueError(f"the target's type is {target.type}, not postgres")
    answer["connection"] = {"dbname": target.database} | {k: v for k in LIBPQ if (v := getattr(target, k))}
    answer["role"] = target.role
    answer["target_schema"] = target.schema
    find_schema(context)


@requires.project
@requires.runtime_config
def find_schema(context: click.Context) -> None:
    """Parses the macros and this package's models alone: no other model can slow it down or break it."""
    config = context.obj["runtime_config"]
    register_adapter(config, get_mp_context())
    projects = config.load_dependencies()
    answer["packages"] = {config.project_name: list(projects)}
    if PACKAGE not in projects:
        raise ValueError(f"it does not have the package {PACKAGE}. Add it to packages.yml and run `dbt deps`")
    loader = ManifestLoader(config, projects)
    reader = ReadFilesFromFileSystem(all_projects=projects, files=loader.manifest.files)
    reader.read_files()
    loader.load_and_parse_macros(reader.project_parser_files)
    loader.parse_project(projects[PACKAGE], reader.project_parser_files[PACKAGE], [ModelParser])
    loader.manifest.build_flat_graph()
    adapter: Any = get_adapter(config)
    adapter.set_macro_context_generator(generate_runtime_macro_context)
    schema = adapter.execute_macro("ops_schema", loader.manifest, PACKAGE, kwargs={"is_quoted": False})
    if not schema:
        raise ValueError(f"the models of {PACKAGE} are disabled for this target")
    answer["schema"] = schema


def _about_profile(error: str) -> str:
    """dbt quotes the lines and values of a profile that it cannot read."""
    if harmless := HARMLESS.search(error):
        return harmless[0]
    place = "".join(re.findall(r" near line \d+", error)[:1])
    return f"profiles.yml is missing, or it or dbt_project.yml is not valid{place}. `dbt debug` says why"


def main(question: str, *options: str) -> None:
    if question == "describe":
        cli.commands["parse"].callback = describe
        outcome: Any = dbtRunner().invoke(["parse", "--no-partial-parse", *SILENT, *options])
        error = outcome.exception
    else:
        outcome = dbtRunner().invoke(["run-operation", f"{PACKAGE}.sync", *SILENT, *options])
        error = outcome.exception or (None if outcome.success else outcome.result.results[0].message)
    if error:
        text = " ".join(str(error).split()).removeprefix("Runtime Error ")
        is_loaded = "connection" in answer or question != "describe"
        answer["error"] = env_scrubber(text if is_loaded else _about_profile(text))
    print("\n" + json.dumps(answer))


if __name__ == "__main__":
    main(*sys.argv[1:])
