"""A fresh database with the two roles that a team would have: one for dbt, one for the BI tool."""

import secrets
from collections import namedtuple
from collections.abc import Mapping, Sequence
from typing import Any

import psycopg
from psycopg import sql
from psycopg.rows import RowMaker
from pytest_postgresql.janitor import DatabaseJanitor

from integration_tests.harness.server import Server

Row = Any  # A named tuple: `row.status` works, and so does `row == ("orders", "error")`.
Query = str | sql.SQL | sql.Composed
Params = Sequence[Any] | Mapping[str, Any] | None


class Database:
    def __init__(self, server: Server, name: str | None = None) -> None:
        self.server = server
        self.name = name or f"db_{secrets.token_hex(4)}"
        # Roles belong to the whole server, so each database gets its own.
        self.dbt_role = f"{self.name}_dbt"
        self.reader_role = f"{self.name}_reader"
        self._janitor = DatabaseJanitor(
            user=server.admin,
            password=server.admin_password,
            host=server.host,
            port=server.port,
            dbname=self.name,
        )
        self._janitor.init()
        self.query(
            server.admin,
            sql.SQL(
                "create role {dbt} login; create role {reader} login; grant create on database {db} to {dbt}"
            ).format(
                dbt=sql.Identifier(self.dbt_role),
                reader=sql.Identifier(self.reader_role),
                db=sql.Identifier(self.name),
            ),
        )

    def url(self, role: str) -> str:
        """The connection string of a role that needs no password: any but the administrator."""
        return f"postgresql://{role}@{self.server.host}:{self.server.port}/{self.name}"

    def connect(self, role: str, *, search_path: str = "public") -> psycopg.Connection[Row]:
        """A connection in autocommit. `with connection.transaction():` holds locks."""
        return psycopg.connect(
            host=self.server.host,
            port=self.server.port,
            dbname=self.name,
            user=role,
            password=self.server.admin_password if role == self.server.admin else None,
            options=f"-c search_path={search_path}",
            autocommit=True,
            row_factory=_named_tuples,
        )

    def query(
        self, role: str, query: Query, params: Params = None, *, search_path: str = "public"
    ) -> list[Row]:
        """Run SQL on a connection of its own, and return the rows of its last statement."""
        with self.connect(role, search_path=search_path) as connection:
            cursor = connection.execute(query, params)
            while cursor.nextset():
                pass
            return cursor.fetchall() if cursor.description else []

    def drop(self) -> None:
        self._janitor.drop()


def _named_tuples(cursor: psycopg.Cursor[Any]) -> RowMaker[Row]:
    # psycopg's own factory refuses a repeated name, as in `select count(a), count(b)`.
    names = [column.name for column in cursor.description or []]
    row: Any = namedtuple("Row", names, rename=True)  # type: ignore[misc]
    return lambda values: row(*values)
