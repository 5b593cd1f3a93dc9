"""One request, and its one transaction."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from psycopg import IsolationLevel
from starlette.exceptions import HTTPException
from starlette.requests import Request

from warehouse_ops.export import MAY_INSPECT
from warehouse_ops.warehouse import Connection, Row, Warehouse

PAGE_SIZE = 50
ROLE = f"""
    select now(), current_user::text as name, {MAY_INSPECT} as may_inspect,
        has_function_privilege('ops__annotate(jsonb)', 'execute') and not pg_is_in_recovery() as may_review,
        set_config('statement_timeout', '15s', true)
"""


@dataclass
class Page:
    rows: list[Row]
    number: int
    has_more: bool


class Visit:
    """Query parameters that a query names, as in %(owner)s, are keywords or else the path's."""

    def __init__(self, request: Request, connection: Connection) -> None:
        self.request = request
        self.connection = connection
        self.warehouse: Warehouse = request.state.warehouse
        role = self.one(ROLE)
        self.now: datetime = role["now"]
        self.role: str = role["name"]
        self.may_review: bool = role["may_review"]
        self.may_inspect: bool = role["may_inspect"] and request.state.shows_rows

    def all(self, query: str, /, **parameters: Any) -> list[Row]:
        return self.warehouse.query(self.connection, query, {**self.request.path_params, **parameters})

    def first(self, query: str, /, **parameters: Any) -> Row | None:
        return next(iter(self.all(query, **parameters)), None)

    def one(self, query: str, missing: str = "", /, **parameters: Any) -> Row:
        if row := self.first(query, **parameters):
            return row
        raise HTTPException(404, missing)

    @property
    def page_number(self) -> int:
        number = self.text("page") or "1"
        if not (number.isdecimal() and len(number) < 9 and int(number)):
            raise HTTPException(400, f'page must be a number from 1, not "{number}".')
        return int(number)

    def page(self, query: str, /, **parameters: Any) -> Page:
        skipped = (self.page_number - 1) * PAGE_SIZE
        rows = self.all(f"{query} limit {PAGE_SIZE + 1} offset {skipped}", **parameters)
        return Page(rows[:PAGE_SIZE], self.page_number, len(rows) > PAGE_SIZE)

    def text(self, name: str) -> str | None:
        return self.request.query_params.get(name, "").strip() or None

    def choice(self, name: str, choices: Collection[str], default: str = "") -> str:
        value = self.text(name)
        if value and value not in choices:
            raise HTTPException(400, f'{name} must be one of {", ".join(choices)}, not "{value}".')
        return value or default

    def where(self, conditions: Mapping[str, str]) -> tuple[str, dict[str, str | None]]:
        """The conditions whose names have a value in the URL, and those values."""
        given = {name: self.text(name) for name in conditions if self.text(name)}
        return " and ".join(["true", *(conditions[name] for name in given)]), given


@contextmanager
def visiting(request: Request, *, writes: bool = False) -> Iterator[Visit]:
    """A page is read from one snapshot, so that its parts agree."""
    with request.state.pool.connection() as connection:
        connection.isolation_level = (
            IsolationLevel.READ_COMMITTED if writes else IsolationLevel.REPEATABLE_READ
        )
        connection.read_only = not writes
        with request.state.warehouse.transaction(connection):
            yield Visit(request, connection)
