"""What every command prints through. Names, notes and paths can hold line breaks and terminal codes."""

import re
import sys
from typing import IO, Any

import click


class Failure(click.ClickException):
    """The command could not do its work. The text is one line that names the cause and the fix."""

    exit_code = 2

    def show(self, file: IO[Any] | None = None) -> None:
        say(f"Error: {' '.join(self.message.split())}")


def say(text: str) -> None:
    """Print a line on standard error."""
    print(printable(text), file=sys.stderr, flush=True)  # A progress bar replaces sys.stderr.


def printable(text: str) -> str:
    """One line, in which control characters are spelled out."""
    return "".join(c if c.isprintable() else " " if c.isspace() else repr(c)[1:-1] for c in text)


def without_credentials(text: str) -> str:
    """For text that may quote a URL, any part of which can be the secret. A Path drops one slash."""
    return re.sub(r"(\w\w://?|password=)\S+", r"\1...", text)
