"""The entry point. A subcommand is imported only when it is run, so that --help is quick."""

import sys
from importlib import import_module
from io import TextIOWrapper
from typing import Any

import click

from warehouse_ops import __version__
from warehouse_ops.terminal import Failure, without_credentials

COMMANDS = {
    "status": "Print the pipeline's health, and exit 1 if it is broken.",
    "notify": "Send what is new to Slack, Teams, email or a webhook.",
    "watch": "Run dbt, and record what no hook can.",
    "import": "Import dbt's artifacts from files, archives or a bucket.",
    "harvest": "Import the history of a dbt Cloud environment.",
    "export": "Write issues to a CSV file or a workbook.",
    "ui": "Serve the app, and print its link.",
    "dashboard": "Write the Superset bundle, or sync a Metabase collection.",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"warehouse_ops.commands.{cmd_name}").command if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:  # Click quotes a misplaced argument, which can be a URL.
            raise click.UsageError(without_credentials(error.format_message()), error.ctx) from None
        except KeyboardInterrupt:  # Click would exit with 1, which says that the pipeline is broken.
            raise Failure("Interrupted.") from None
        except BrokenPipeError:  # Click ends quietly.
            raise
        except (OSError, UnicodeError) as error:  # Such as a full disk. Python would exit with 1 too.
            raise Failure(without_credentials(str(error))) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="warehouse-ops")
def main() -> None:
    """Can I trust the warehouse now, and if not, what broke, why and whose is it?

    Connects by WAREHOUSE_OPS_DB_URL and WAREHOUSE_OPS_SCHEMA, or else by the dbt project around it.
    """
    if isinstance(sys.stdout, TextIOWrapper):  # A console's encoding may lack a letter of an owner's name.
        sys.stdout.reconfigure(errors="backslashreplace")
