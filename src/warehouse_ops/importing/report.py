"""What became of each file."""

import json
from collections import Counter

import click

from warehouse_ops.terminal import say

OUTCOMES = ("Imported", "Already there", "Ignored")


class Report:
    def __init__(self) -> None:
        self.counts: dict[str, Counter[str]] = {outcome: Counter() for outcome in OUTCOMES}
        self.refused: list[dict[str, str]] = []

    def count(self, outcome: str, kind: str) -> None:
        self.counts[outcome][kind] += 1

    def refuse(self, name: str, reason: object) -> None:
        self.refused.append({"name": name, "reason": str(reason)})
        say(f"Refused: {name} {reason}")

    def summarize(self, as_json: bool) -> None:
        if as_json:
            counts = {outcome.lower().replace(" ", "_"): kinds for outcome, kinds in self.counts.items()}
            click.echo(json.dumps({**counts, "refused": self.refused}))
            return
        for outcome, kinds in self.counts.items():
            details = ", ".join(f"{kind}: {count:,}" for kind, count in sorted(kinds.items()))
            click.echo(f"{outcome}: {kinds.total():,}" + (f" ({details})" if details else ""))
        click.echo(f"Refused: {len(self.refused):,}")
