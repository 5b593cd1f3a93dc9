import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import click
import psycopg

from warehouse_ops.dbt_project import DBT_OPTIONS
from warehouse_ops.terminal import Failure, say
from warehouse_ops.warehouse import Warehouse, explain, locate, url_options
from warehouse_ops.watching.command_line import CommandLine
from warehouse_ops.watching.process import Child
from warehouse_ops.watching.recording import Watch


@click.command("watch", context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="-- dbt ...", nargs=-1, required=True)
@click.option("--job-id", help="The job that this command belongs to.")
@click.option("--job-run-id", help="The run of that job, which several commands can share.")
@click.option("--notify", is_flag=True, help="Send what is new afterwards.")
@click.option("--config", type=click.Path(path_type=Path, readable=False), help="Notify by these routes.")
@click.option(
    "--timeout",
    type=click.IntRange(1, 86_400),
    default=120,
    show_default=True,
    help="Seconds to spend on recording and sending, once dbt has ended.",
)
@url_options
def command(
    words: tuple[str, ...],
    notify: bool,
    config: Path | None,
    timeout: int,
    db_url: str | None,
    schema: str | None,
    **job: str | None,
) -> None:
    """Run dbt unchanged, and record a project that does not parse, a failed end hook or a killed process.

    Exits as dbt did, whatever happens to the recording.
    """
    line = CommandLine(words)
    watch = Watch(line, {name: value for name, value in job.items() if value})
    child = Child()
    code = child.run(words, watch.environment())
    ended_at = datetime.now(UTC)

    def afterwards() -> None:
        options = {name: line.option(name) for name in DBT_OPTIONS}
        with _reporting("record this run"):
            warehouse = locate(db_url, schema, options, may_be_broken=True)
            with _reporting("record this run"):
                watch.record(warehouse, code, ended_at)
            if notify or config:
                with _reporting("notify"):
                    _notify(warehouse, config)

    try:
        thread = threading.Thread(target=afterwards, daemon=True)
        thread.start()
        thread.join(timeout)
        if thread.is_alive():
            say(f"warehouse-ops: gave up recording and sending after {timeout} s. --timeout allows longer.")
    finally:
        child.exit_as_it_did()


def _notify(warehouse: Warehouse, config: Path | None) -> None:
    from warehouse_ops.notifications.delivery import Notifier, describe  # apprise is slow to import.
    from warehouse_ops.notifications.routes import Routes

    for outcome in Notifier(warehouse).notify(Routes(config)):
        say(f"warehouse-ops: {describe(outcome)}")


@contextmanager
def _reporting(task: str) -> Iterator[None]:
    try:
        yield
    except (Failure, psycopg.Error) as error:
        failure = error if isinstance(error, Failure) else explain(error)
        with suppress(OSError):
            say(f"warehouse-ops: could not {task}. {' '.join(failure.message.split())}")
