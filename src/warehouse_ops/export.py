"""Issues as a CSV file or a workbook, streamed from a cursor on the server."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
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
TEST = "case when resource_type in ('test', 'unit_test') then node_id end"
# As text, so that no digit passes through a float.
OWN_VALUES = "array(select value::text from json_each(content))"

EXCEL_ROWS, EXCEL_CHARACTERS, EXCEL_DIGITS, EXCEL_TITLE = 1_048_576, 32_767, 15, 31
# Excel splits a CSV at semicolons in some countries, so a cell can start after one.
FORMULA = re.compile(r"(?:^|(?<=;))(?=\s*[=+\-@])")
LOSES_DIGITS = re.compile(r"\s*(0\d+|[\d.]{12,}|[\d.]+e[+-]?\d+)\s*", re.IGNORECASE)

Line = Sequence[Any]
Sheet = tuple[str, list[str], Iterable[Line]]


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
        self.lines = 0
        self.notes: list[str] = []

    def write(self, path: Path) -> None:
        """The file appears whole, or not at all."""
        with (
            TemporaryDirectory(dir=path.parent, prefix=".warehouse-ops-") as folder,
            self.warehouse.connect() as connection,
        ):
            draft = Path(folder, "draft")
            if path.suffix.lower() == ".csv":
                query = f"select {', '.join(self.columns)} from {self.queue.source} order by "
                _write_csv(draft, self.columns, self._stream(connection, query + self.queue.order))
                if self.lines >= EXCEL_ROWS:
                    self.notes.append(f"Excel opens only the first {EXCEL_ROWS:,} lines of a file.")
            else:
                sheets = self._issue_sheets if self.queue.kind == "issues" else self._row_issue_sheets
                _write_workbook(draft, sheets(connection), self.columns)
            draft.replace(path)

    def _issue_sheets(self, connection: Connection) -> Iterator[Sheet]:
        query = f"""
            select {TEST}, {", ".join(self.columns)} from {self.queue.source}
            order by 1 nulls first, {self.queue.order}
        """
        for test, lines in groupby(self._stream(connection, query), lambda line: line[0]):
            yield name_of(test) if test else "Other issues", self.columns, (line[1:] for line in lines)

    def _row_issue_sheets(self, connection: Connection) -> Iterator[Sheet]:
        tests = f"select distinct node_id, {MAY_INSPECT} as may from {self.queue.source} order by node_id"
        listed = ", ".join(self.columns)
        issues = f"select {listed} from {self.queue.source} and node_id = %(sheet)s"
        for row in self.warehouse.query(connection, tests, vars(self.queue)):
            test = row["node_id"]
            # The rollback frees the table of stored failures, which dbt drops whenever the test runs.
            with connection.transaction(force_rollback=True):
                own = self._own_columns(connection, test) if row["may"] and self.failing_rows else []
                query = f"""
                    select {", ".join(f"i.{column}" for column in self.columns)}, {OWN_VALUES}
                    from ({issues}) as i
                    left join ops__failing_rows_of(%(sheet)s) as f
                        on f.row_key = i.row_key and i.state = 'active'
                """
                lines = self._stream(
                    connection, f"{query if own else issues} order by {self.queue.order}", test
                )
                if own:
                    lines = ([*line[:-1], *map(_from_json, line[-1])] for line in lines)
                yield name_of(test), [*self.columns, *(f"row.{name}" for name in own)], lines

    def _own_columns(self, connection: Connection, test: str) -> list[str]:
        first = "select json_object_keys((select content from ops__failing_rows_of(%s) limit 1)) as name"
        try:
            with connection.transaction():
                return [row["name"] for row in connection.execute(first, [test])]
        except (psycopg.errors.InsufficientPrivilege, psycopg.errors.UndefinedTable) as error:
            self.notes.append(f"The failing rows of {test} are left out: {error.diag.message_primary}.")
            return []

    def _stream(self, connection: Connection, query: str, sheet: str | None = None) -> Iterator[Line]:
        with connection.cursor("export", row_factory=tuple_row) as cursor:
            cursor.execute(self.warehouse.sql(query), vars(self.queue) | {"sheet": sheet})
            while batch := cursor.fetchmany(1000):
                yield from batch
                self.lines += len(batch)
                self.progress(len(batch))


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


def _write_workbook(path: Path, sheets: Iterable[Sheet], columns_if_empty: list[str]) -> None:
    options = {"constant_memory": True, "tmpdir": path.parent, "remove_timezone": True, "use_zip64": True}
    book = xlsxwriter.Workbook(path, options)
    bold = book.add_format({"bold": True, "bg_color": "#E8ECF4"})
    utc = book.add_format({"num_format": 'yyyy-mm-dd hh:mm:ss "UTC"'})
    titles = {"history"}  # Excel keeps that one for itself.

    def add(name: str, columns: list[str], lines: Iterable[Line]) -> None:
        sheet = book.add_worksheet(_title(name, titles))
        sheet.freeze_panes(1, 1)
        for place, column in enumerate(columns):
            sheet.set_column(place, place, 26 if column.endswith(("_at", "_until", "_id", "_name")) else 18)
            sheet.write_string(0, place, column, bold)
        number = 0
        for number, line in enumerate(lines, 1):
            if number >= EXCEL_ROWS:
                raise Failure(f"{name} has more than Excel's {EXCEL_ROWS:,} rows. Filter it, or write CSV.")
            for place, value in enumerate(line):
                if isinstance(value, str):
                    if len(value) > EXCEL_CHARACTERS // 2 and _excel_length(value) > EXCEL_CHARACTERS:
                        raise Failure(
                            f"{columns[place]} of {line[0]} is longer than Excel's "
                            f"{EXCEL_CHARACTERS:,} characters. Filter it out, or write CSV."
                        )
                    sheet.write_string(number, place, value)
                elif value is not None:
                    sheet.write(number, place, value, utc if isinstance(value, datetime) else None)
        sheet.autofilter(0, 0, number, len(columns) - 1)
        sheet._opt_close()  # Or each sheet keeps a file open, and a bad day has thousands.

    for sheet in sheets:
        add(*sheet)
    if not book.worksheets():
        add("No issues", columns_if_empty, [])
    try:
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None


def _title(name: str, taken: set[str]) -> str:
    """A name that Excel takes for a sheet, and that no other sheet has."""
    plain = re.sub(r"[^\w .-]|[^\x00-\uffff]", "_", name)
    endings = chain([""], (f" ({number})" for number in count(2)))
    titles = (plain[: EXCEL_TITLE - len(ending)] + ending for ending in endings)
    title = next(title for title in titles if title.lower() not in taken)
    taken.add(title.lower())
    return title


def _excel_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def _from_json(text: str) -> object:
    """A number stays one only if Excel would keep all of it. Arrays and objects stay JSON."""
    if text[0] in "[{":
        return text
    value = json.loads(text, parse_int=Decimal, parse_float=Decimal)
    if isinstance(value, Decimal):
        return value if len(text.lstrip("-").replace(".", "")) <= EXCEL_DIGITS and "e" not in text else text
    return value
