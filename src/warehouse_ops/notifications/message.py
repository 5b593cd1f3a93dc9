"""Words the news as plain text, and shortens it to what the service takes."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from warehouse_ops.notifications.news import News
from warehouse_ops.terminal import printable
from warehouse_ops.warehouse import Row

NO_OWNER = "no owner"
NAMED_EFFECTS = 3
CLOSED_BY = {"removed": " (removed from the project)", "accepted": " (accepted)"}
# Some chats ring everyone for these words, even in plain text.
EVERYONE = re.compile(r"@(?=all|channel|everyone|here|room)", re.IGNORECASE)


class Entry(NamedTuple):
    lines: list[str]
    size: int = 1  # How many alerts it stands for.


class Section(NamedTuple):
    heading: str
    entries: list[Entry]


@dataclass(frozen=True)
class Message:
    title: str  # Holds none of the users' text.
    severity: str
    sections: list[Section]
    lead: str = ""

    def body(self, fits: Callable[[str], bool] = lambda _: True) -> str:
        """Gives up each section's later entries, then the details, then the later sections."""
        every = len(self.sections)
        longest = max((len(section.entries) for section in self.sections), default=0)
        for is_detailed in (True, False):
            if entries := _most(longest, lambda n: fits(self._text(every, n, is_detailed))):  # noqa: B023
                return self._text(every, entries, is_detailed)
        return self._text(_most(every, lambda n: fits(self._text(n, 1, False))), 1, False)

    def _text(self, sections: int, entries: int, is_detailed: bool) -> str:
        blocks = [self.lead] if self.lead else []
        for section in self.sections[:sections]:
            lines = [section.heading]
            for entry in section.entries[:entries]:
                lines += entry.lines if is_detailed else entry.lines[:1]
            if left_out := _size(section.entries[entries:]):
                lines.append(f"and {left_out:,} more")
            blocks.append("\n".join(lines))
        if left_out := sum(_size(section.entries) for section in self.sections[sections:]):
            blocks.append(f"And {left_out:,} more. `warehouse-ops status --all` lists what is open.")
        return "\n\n".join(blocks)


def of_news(news: News) -> Message:
    counts = {"opened": news.opened, "got worse": news.worse, "recovered": news.recovered}
    counts["opened and recovered"] = news.passing
    title = ", ".join(f"{len(alerts):,} {word}" for word, alerts in counts.items() if alerts)
    severities = {alert["severity"] for alert in news.opened + news.worse}
    return Message(f"Warehouse: {title}", min(severities, default="ok"), _changes(news))


def of_digest(news: News, health: Row, jobs: Sequence[Row], owners: Sequence[Row]) -> Message:
    lead = "Errors: {error_alerts:,}, warnings: {warn_alerts:,}, snoozed: {snoozed_alerts:,}.".format(
        **health
    )
    lead = {"ok": "All is well.", "unknown": "Nothing has been recorded yet."}.get(health["status"], lead)
    counts = "{active:,} active, {new:,} new; {opened:,} opened, {recurred:,} recurred, {archived:,} archived"
    overview = {
        "Jobs": [f"{_job(job)}: {job['status']}, {_last_run(job)}" for job in jobs],
        "Issues, and the last 24 hours": [f"{_owner(row)}: {counts.format(**row)}" for row in owners],
    }
    sections = _changes(news) + _by_owner("Still open", news.unchanged, news)
    sections += [
        Section(name, [Entry([f"• {x}"]) for x in lines]) for name, lines in overview.items() if lines
    ]
    return Message(f"Warehouse daily summary: {health['status']}", health["status"], sections, lead)


def _changes(news: News) -> list[Section]:
    sections = _by_owner("Opened", news.opened, news) + _by_owner("Got worse", news.worse, news)
    return sections + _closed("Recovered", news.recovered) + _closed("Opened and recovered", news.passing)


def _closed(heading: str, issues: Sequence[Row]) -> list[Section]:
    entries = [
        Entry([f"• {_clean(row['title'])} ({_owner(row)}){CLOSED_BY.get(row['close_reason'], '')}"])
        for row in sorted(issues, key=lambda row: (_owner(row), str(row["title"])))
    ]
    return [Section(f"{heading} ({len(entries):,})", entries)] if entries else []


def _by_owner(word: str, alerts: Sequence[Row], news: News) -> list[Section]:
    """An entry for each root cause, under the owner of that cause."""
    by_root: defaultdict[str, list[Row]] = defaultdict(list)
    for alert in alerts:
        by_root[alert["root_issue_id"] or alert["issue_id"]].append(alert)
    by_owner: defaultdict[str, list[Entry]] = defaultdict(list)
    for root_id, group in by_root.items():
        first = next((alert for alert in group if alert["issue_id"] == root_id), group[0])
        others = [alert for alert in group if alert is not first]
        cause = news.alerts.get(root_id) if first["issue_id"] != root_id else None
        by_owner[_owner(first)].append(Entry(_lines(first, cause, others), len(group)))
    return [Section(f"{word}: {owner} ({_size(entries):,})", entries) for owner, entries in by_owner.items()]


def _lines(alert: Row, cause: Row | None, others: Sequence[Row]) -> list[str]:
    also = f", and {len(others):,} more with the same cause" if others else ""
    effects = [f"{_clean(other['title'])} ({_owner(other)})" for other in others[:NAMED_EFFECTS]]
    details = {
        "": _clean(alert["summary"], 300),
        "Caused by: ": cause and f"{_clean(cause['title'])} ({_owner(cause)})",
        "Same cause: ": "; ".join(effects + ["…"] * (len(others) > NAMED_EFFECTS)),
        "Affects: ": _clean(alert["affected_exposures"]),
        "Assignee: ": _clean(alert["assignee"]),
        "Note: ": _clean(alert["note"]),
        "Ticket: ": _clean(alert["ticket_url"], 300),
    }
    head = f"• {alert['severity'].upper()} {_clean(alert['title'])}{also}"
    return [head, *(f"  {label}{text}" for label, text in details.items() if text)]


def _owner(row: Row) -> str:
    return _clean(row["owner"], 60) or NO_OWNER


def _job(job: Row) -> str:
    return _clean(job["job_name"] or job["job_id"] or job["project_name"], 60)


def _last_run(job: Row) -> str:
    if not job["last_started_at"]:
        return "no run yet"
    return f"last run {job['last_outcome']} at {job['last_started_at']:%Y-%m-%d %H:%M} UTC"


def _clean(text: str | None, limit: int = 160) -> str:
    line = printable(text or "")
    return EVERYONE.sub("@\u200b", line if len(line) <= limit else f"{line[: limit - 1]}…")


def _size(entries: Sequence[Entry]) -> int:
    return sum(entry.size for entry in entries)


def _most(limit: int, fits: Callable[[int], bool]) -> int:
    """The largest number up to the limit that fits, or 0."""
    return bisect_left(range(1, limit + 1), True, key=lambda n: not fits(n))
