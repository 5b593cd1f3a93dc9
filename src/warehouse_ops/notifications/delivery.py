"""Tells each destination its news, in a transaction that commits only once the service has taken it."""

from collections.abc import Callable, Iterator

import psycopg

from warehouse_ops.notifications import message
from warehouse_ops.notifications.destinations import Destination, NotDelivered
from warehouse_ops.notifications.message import Message
from warehouse_ops.notifications.news import News, gather
from warehouse_ops.notifications.routes import VARIABLE, Routes
from warehouse_ops.status import health
from warehouse_ops.terminal import Failure
from warehouse_ops.warehouse import Connection, Row, Warehouse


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
                    if self._is_dry_run:
                        raise psycopg.Rollback
                yield outcome
            if not routes.destinations:
                with self._warehouse.transaction(connection):
                    news = gather(self._warehouse, connection, [], lambda _: True)
                    outcome = self._outcome("A new destination", self._word(connection, news), lambda _: True)
                yield outcome

    def _tell(self, connection: Connection, destination: Destination, routes: Routes) -> Row:
        # This waits for another sender, so the views are read after it.
        sent = self._warehouse.call(connection, "sent", {"destination": destination.key})
        news = gather(self._warehouse, connection, sent, lambda alert: destination in routes.of(alert))
        worded = self._word(connection, news)
        outcome = self._outcome(destination.name, worded, destination.fits)
        if self._is_dry_run:
            return outcome
        if worded:
            try:
                destination.send(worded.title, outcome["body"], worded.severity)
            except NotDelivered as error:
                return outcome | {"outcome": "failed", "error": str(error)}
        self._warehouse.call(connection, "mark_sent", {"destination": destination.key, "alerts": news.told})
        return outcome

    def _word(self, connection: Connection, news: News) -> Message | None:
        if not self._is_digest:
            return message.of_news(news) if news else None
        queries = (health.HEALTH, health.JOBS, health.OWNERS)
        (overall,), jobs, owners = (self._warehouse.query(connection, query) for query in queries)
        return message.of_digest(news, overall, jobs, owners)

    def _outcome(self, name: str, worded: Message | None, fits: Callable[[str], bool]) -> Row:
        if not worded:
            return {"destination": name, "outcome": "nothing new"}
        outcome = "would send" if self._is_dry_run else "sent"
        return {"destination": name, "outcome": outcome, "title": worded.title, "body": worded.body(fits)}


def describe(outcome: Row) -> str:
    if outcome["outcome"] == "failed":
        return f"{outcome['destination']}: failed, {outcome['error']}. The next notify will send it."
    return f"{outcome['destination']}: {outcome['outcome']}. {outcome.get('title', '')}".rstrip()
