"""Issues as a CSV file or a workbook, streamed from a cursor on the server."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from decimal import Decimal
from itertools import chain, count, groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psycopg
import xlsxwriter
from psycopg.rows import tuple_row

from warehouse_ops.issues import Queue, name_of
from warehouse_ops.warehouse import Connection, Failure, Warehouse

REVIEW = "state owner assignee workflow_status priority verdict note ticket_url snoozed_until"
LIFE = "opened_at last_seen_at closed_at close_reason occurrences is_recurring is_flaky is_limit_reached"
TAIL = "annotated_by annotated_at tags node_id"
COLUMNS = {
    "issues": f"issue_id node_name subject severity title message failures {REVIEW} {LIFE} {TAIL}".split(),
    "row-issues": f"issue_id node_name {REVIEW} {LIFE} {TAIL} row_key".split(),
}
MAY_INSPECT = "has_function_privilege('ops__row_source(text)', 'execute')"
# The role has no right to a test's stored failures, or they are gone or have other columns.
UNREADABLE = (psycopg.errors.InsufficientPrivilege, psycopg.errors.RaiseException)
TEST = "case when resource_type in ('test', 'unit_test') then node_id end"
# As text, so that no digit passes through a float.
OWN_VALUES = "array(select value::text from json_each(content))"

EXCEL_ROWS, EXCEL_CHARACTERS, EXCEL_DIGITS, EXCEL_TITLE = 1_048_576, 32_767, 15, 31
# In some countries Excel splits a CSV at semicolons, and so misses its quotes: a cell can start inside one.
FORMULA = re.compile(r'(?:^|(?<=[;\r\n]))(?=(?:[^\S\r\n]|")*[=+\-@])')
LOSES_DIGITS = re.compile(r"\s*(0\d+|[\d.]{12,}|[\d.]+e[+-]?\d+)\s*", re.IGNORECASE)

Line = Sequence[Any]


class Workbook:
    """Written a row at a time. Text is only ever text, and what Excel cannot hold is refused, not cut."""

    def __init__(self, path: Path) -> None:
        options = {"constant_memory": True, "tmpdir": path.parent, "remove_timezone": True, "use_zip64": True}
        self.book = xlsxwriter.Workbook(path, options)
        self.bold = self.book.add_format({"bold": True, "bg_color": "#E8ECF4"})
        self.utc = self.book.add_format({"num_format": 'yyyy-mm-dd hh:mm:ss "UTC"'})
        self.titles = {"history"}  # Excel keeps that one for itself.

    def add(self, name: str, columns: list[str], lines: Iterable[Line]) -> None:
        sheet = self.book.add_worksheet(self._title(name))
        sheet.freeze_panes(1, 1)
        for place, column in enumerate(columns):
            sheet.set_column(place, place, 26 if column.endswith(("_at", "_until", "_id", "_name")) else 18)
            sheet.write_string(0, place, column, self.bold)
        number = 0
        for number, line in enumerate(lines, 1):
            if number >= EXCEL_ROWS:
                raise Failure(f"{name} has more than Excel's {EXCEL_ROWS:,} rows. Filter it, or write CSV.")
            for place, value in enumerate(line):
                if isinstance(value, str):
                    if len(value.encode("utf-16-le")) // 2 > EXCEL_CHARACTERS:
                        raise Failure(
                            f"{columns[place]} of {line[0]} is longer than Excel's "
                            f"{EXCEL_CHARACTERS:,} characters. Filter it out, or write CSV."
                        )
                    sheet.write_string(number, place, value)
                elif value is not None:
                    sheet.write(number, place, value, self.utc if isinstance(value, datetime) else None)
        sheet.autofilter(0, 0, number, len(columns) - 1)
        sheet._opt_close()  # Or each sheet keeps a file open, and a bad day has thousands.

    def close(self) -> None:
        try:
            self.book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None  # The OSError.

    def _title(self, name: str) -> str:
        """A name that Excel takes for a sheet, and that no other sheet has."""
        plain = re.sub(r"[^\w .-]|[^\x00-\uffff]", "_", name)
        endings = chain([""], (f" ({number})" for number in count(2)))
        titles = (plain[: EXCEL_TITLE - len(ending)] + ending for ending in endings)
        title = next(title for title in titles if title.lower() not in self.titles)
        self.titles.add(title.lower())
        return title


class Export:
    """`progress` hears how many more lines are done. `notes` collects what the user should be told."""

    def __init__(
        self,
        warehouse: Warehouse,
        queue: Queue,
        *,
        failing_rows: bool = True,
        progress: Callable[[int], object] = lambda _: None,
    ) -> None:
        self.warehouse = warehouse
        self.queue = queue
        self.failing_rows = failing_rows
        self.progress = progress
        self.columns = COLUMNS[queue.kind]
        self.listed = ", ".join(self.columns)
        self.lines = 0
        self.notes: list[str] = []

    def write(self, path: Path) -> None:
        """The file appears whole, or not at all."""
        with (
            TemporaryDirectory(dir=path.parent, prefix=".warehouse-ops-") as folder,
            self.warehouse.connect() as connection,
        ):
            connection.execute("set local cursor_tuple_fraction = 1")  # Plan for all rows, not the first.
            draft = Path(folder, "draft")
            if path.suffix.lower() == ".csv":
                query = f"select {self.listed} from {self.queue.source} order by {self.queue.order}"
                with self._stream(connection, query) as lines:
                    _write_csv(draft, self.columns, lines)
                if self.lines >= EXCEL_ROWS:
                    self.notes.append(f"Excel opens only the first {EXCEL_ROWS:,} lines of a file.")
            else:
                book = Workbook(draft)
                (self._add_issues if self.queue.kind == "issues" else self._add_row_issues)(connection, book)
                if not self.lines:
                    book.add("No issues", self.columns, [])
                book.close()
            draft.replace(path)

    def _add_issues(self, connection: Connection, book: Workbook) -> None:
        order = f"1 nulls first, {self.queue.order}"
        query = f"select {TEST}, {self.listed} from {self.queue.source} order by {order}"
        with self._stream(connection, query) as lines:
            for test, group in groupby(lines, lambda line: line[0]):
                book.add(
                    name_of(test) if test else "Other issues", self.columns, (line[1:] for line in group)
                )

    def _add_row_issues(self, connection: Connection, book: Workbook) -> None:
        tests = f"select distinct node_id, {MAY_INSPECT} as may from {self.queue.source} order by node_id"
        issues = f"select {self.listed} from {self.queue.source} and node_id = %(sheet)s"
        # A left join, written so that it is never a nested loop: PostgreSQL can guess neither side's size.
        with_rows = f"""
            select i.*, {OWN_VALUES}
            from ({issues}) as i
            full join ops__failing_rows_of(%(sheet)s) as f on f.row_key = i.row_key and i.state = 'active'
            where num_nulls(i.issue_id) = 0
        """
        for row in self.warehouse.query(connection, tests, self.queue.parameters):
            test = row["node_id"]
            # The rollback frees the table of stored failures, which dbt drops whenever the test runs.
            with connection.transaction(force_rollback=True):
                own = self._own_columns(connection, test) if row["may"] and self.failing_rows else []
                query = f"{with_rows if own else issues} order by {self.queue.order}"
                with self._stream(connection, query, test) as lines:
                    whole = ([*line[:-1], *map(_from_json, line[-1])] for line in lines) if own else lines
                    book.add(name_of(test), [*self.columns, *(f"row.{name}" for name in own)], whole)

    def _own_columns(self, connection: Connection, test: str) -> list[str]:
        first = "select json_object_keys((select content from ops__failing_rows_of(%s) limit 1)) as name"
        try:
            with connection.transaction():
                return [row["name"] for row in connection.execute(first, [test])]
        except UNREADABLE as error:
            self.notes.append(f"The failing rows of {test} are left out: {error.diag.message_primary}.")
            return []

    @contextmanager
    def _stream(
        self, connection: Connection, query: str, sheet: str | None = None
    ) -> Iterator[Iterable[Line]]:
        def lines() -> Iterator[Line]:
            while batch := cursor.fetchmany(1000):
                self.lines += len(batch)
                self.progress(len(batch))
                yield from batch

        with connection.cursor("export", row_factory=tuple_row) as cursor:
            cursor.execute(self.warehouse.sql(query), self.queue.parameters | {"sheet": sheet})
            yield lines()


def _write_csv(path: Path, columns: list[str], lines: Iterable[Line]) -> None:
    # Without the byte order mark, Excel reads the file in the computer's old code page.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(map(_csv_cell, line) for line in chain([columns], lines))


def _csv_cell(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if LOSES_DIGITS.fullmatch(value) else FORMULA.sub("'", value)
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
    return value


def _from_json(text: str) -> object:
    """A number stays one only if Excel would keep all of it. Arrays and objects stay JSON."""
    if text[0] in "[{":
        return text
    value = json.loads(text, parse_int=Decimal, parse_float=Decimal)
    if isinstance(value, Decimal):
        return value if len(text.lstrip("-").replace(".", "")) <= EXCEL_DIGITS and "e" not in text else text
    return value
