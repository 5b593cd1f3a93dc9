"""Tells each destination its news, and remembers it only once the service has taken it."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta

from warehouse_ops.notifications import message
from warehouse_ops.notifications.destinations import Destination, NotDelivered
from warehouse_ops.notifications.message import Message
from warehouse_ops.notifications.news import News, gather
from warehouse_ops.notifications.routes import VARIABLE, Routes
from warehouse_ops.status import health
from warehouse_ops.terminal import Failure
from warehouse_ops.warehouse import Connection, Row, Warehouse

# Two schedulers that fire together can be far enough apart that neither waits for the other.
AT_ONCE = timedelta(minutes=5)


class Notifier:
    def __init__(self, warehouse: Warehouse, *, is_digest: bool = False, is_dry_run: bool = False) -> None:
        self._warehouse = warehouse
        self._is_digest = is_digest
        self._is_dry_run = is_dry_run

    def notify(self, routes: Routes) -> Iterator[Row]:
        """For each destination: its name, the outcome, and any message and error."""
        if not routes.destinations and not self._is_dry_run:
            raise Failure(f"There is nowhere to send. Set {VARIABLE} to an apprise URL, or give --config.")
        with self._warehouse.open() as connection:
            for destination in routes.destinations:
                with self._warehouse.transaction(connection):
                    outcome = self._tell(connection, destination, routes)
                yield outcome
            if not routes.destinations:
                with self._warehouse.transaction(connection):
                    news = gather(self._warehouse, connection, {}, lambda _: True)
                    worded = self._word(connection, news, self._is_digest)
                yield self._outcome("A new destination", worded, lambda _: True)

    def _tell(self, connection: Connection, destination: Destination, routes: Routes) -> Row:
        # This waits for another sender, so the views are read after it.
        told = self._warehouse.call(connection, "sent", {"destination": destination.key})
        news = gather(self._warehouse, connection, told, lambda alert: destination in routes.of(alert))
        is_digest = self._is_digest or "owes_digest" in told
        worded = self._word(connection, news, is_digest)
        outcome = self._outcome(destination.name, worded, destination.fits)
        if self._is_dry_run:
            return outcome
        last_digest = told.get("digest")
        digest = {"title": outcome["title"], "at": news.told["at"]} if is_digest else last_digest
        if is_digest and not news and _is_repeat(last_digest, digest):
            return {"destination": destination.name, "outcome": "just sent"}
        try:
            if worded:
                destination.send(worded.title, outcome["body"], worded.severity)
            told = news.told | {"digest": digest}
        except NotDelivered as error:
            outcome |= {"outcome": "failed", "error": str(error)}
            told |= {"owes_digest": True} if is_digest else {}
        self._warehouse.call(connection, "mark_sent", told | {"destination": destination.key})
        return outcome

    def _word(self, connection: Connection, news: News, is_digest: bool) -> Message | None:
        if not is_digest:
            return message.of_news(news) if news else None
        queries = (health.HEALTH, health.JOBS, health.OWNERS)
        (overall,), jobs, owners = (self._warehouse.query(connection, query) for query in queries)
        return message.of_digest(news, overall, jobs, owners)

    def _outcome(self, name: str, worded: Message | None, fits: Callable[[str], bool]) -> Row:
        if not worded:
            return {"destination": name, "outcome": "nothing new"}
        outcome = "would send" if self._is_dry_run else "sent"
        return {"destination": name, "outcome": outcome, "title": worded.title, "body": worded.body(fits)}


def _is_repeat(last: Row | None, digest: Row) -> bool:
    if not last:
        return False
    apart = datetime.fromisoformat(digest["at"]) - datetime.fromisoformat(last["at"])
    return last["title"] == digest["title"] and apart < AT_ONCE


def describe(outcome: Row) -> str:
    if outcome["outcome"] == "failed":
        return f"{outcome['destination']}: failed, {outcome['error']}. The next notify will send it."
    return f"{outcome['destination']}: {outcome['outcome']}. {outcome.get('title', '')}".rstrip()
