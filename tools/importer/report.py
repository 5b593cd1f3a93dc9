"""What the importer prints."""

import sys
import time
from collections import Counter
from pathlib import Path

OUTCOMES = ("Imported", "Already there", "Ignored", "Refused")
SECONDS_BETWEEN_UPDATES = 2


class Report:
    def __init__(self) -> None:
        self.counts: dict[str, Counter[str]] = {outcome: Counter() for outcome in OUTCOMES}
        self._updated = time.monotonic()

    def count(self, outcome: str, kind: str) -> None:
        self.counts[outcome][kind] += 1

    def refuse(self, path: Path, reason: str) -> None:
        self.count("Refused", "")
        say(f"Refused: {path} {reason}")

    def progress(self, done: int, total: int) -> None:
        if time.monotonic() - self._updated >= SECONDS_BETWEEN_UPDATES:
            self._updated = time.monotonic()
            say(f"Read {done:,} of {total:,} files")

    def summarize(self) -> None:
        for outcome, kinds in self.counts.items():
            details = ", ".join(f"{kind}: {count:,}" for kind, count in sorted(kinds.items()) if kind)
            print(f"{outcome}: {sum(kinds.values()):,}" + (f" ({details})" if details else ""))


def say(text: str) -> None:
    """A file's name can hold line breaks and terminal codes."""
    line = "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
    print(line, file=sys.stderr, flush=True)
