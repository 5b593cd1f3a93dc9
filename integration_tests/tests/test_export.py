"""`warehouse-ops export`, and the filters that it shares with the app."""

import csv
import resource
import subprocess
from datetime import UTC

import openpyxl
import pytest

from integration_tests.tests.command import EXECUTABLE, url_of, warehouse_ops
from integration_tests.tests.history import Node, ago
from integration_tests.tests.reviewing import EMAILS, ORDERS, annotate, issue_of, store_failures
from warehouse_ops import export as exporting

pytest_plugins = ["integration_tests.tests.reviewing"]


@pytest.fixture
def export(roles, tmp_path):
    def run(kind, name, *options, role=None, exits=0):
        arguments = ["export", kind, "--output", tmp_path / name, *options]
        run.output = warehouse_ops(roles.project, *arguments, role=role or roles.reader, exits=exits).output
        return tmp_path / name

    return run


def lines(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def records(sheet):
    head, *rows = sheet.values
    return [dict(zip(head, row, strict=True)) for row in rows]


def test_each_filter_and_order(builtin_history, export):
    history = builtin_history
    a, b, c, d = (f"model.shop.{name}" for name in "abcd")
    history.catalog(
        Node(a, owner=["crm", "finance"], tags=["pii", "daily"]), Node(b, owner="fin"), Node(c), Node(d)
    )
    for hours, results in [
        (5, {d: "error"}),
        (4, {a: "error", d: "success"}),
        (3, {c: "error"}),
        (2, {b: "error"}),
    ]:
        history.invoke(ago(hours=hours), results)
    history.invoke(ago(hours=1), {a: "error"})
    annotate(history, issue_of(history, a), assignee="o'call", priority="low", note="50% of_rows")
    annotate(
        history, issue_of(history, c), workflow_status="fixing", priority="high", verdict="true_positive"
    )
    annotate(history, issue_of(history, b), snoozed_until=str(ago(days=-1)))

    for options, names in [
        ([], "bca"),
        (["--state", "archived"], "d"),
        (["--state", "snoozed"], "b"),
        (["--state", "all", "--sort", "oldest"], "dacb"),
        (["--sort", "priority"], "cab"),
        (["--sort", "last_seen"], "abc"),
        (["--sort", "occurrences"], "acb"),
        (["--sort", "name"], "abc"),
        (["--owner", "finance"], "a"),
        (["--owner", "fin"], "b"),
        (["--owner", "(none)"], "c"),
        (["--assignee", "o'call"], "a"),
        (["--assignee", "(none)"], "bc"),
        (["--test", "c"], "c"),
        (["--test", b], "b"),
        (["--tag", "daily"], "a"),
        (["--priority", "high"], "c"),
        (["--status", "fixing"], "c"),
        (["--verdict", "true_positive", "--owner", "crm"], ""),
        (["--verdict", "true_positive"], "c"),
        (["--search", "% OF_"], "a"),
        (["--search", "5_%"], ""),
    ]:
        assert "".join(line["node_name"] for line in lines(export("issues", "a.csv", *options))) == names, (
            options
        )


def test_a_search_finds_a_row_issue_once_by_its_test_its_id_or_its_note(shop, export):
    store_failures(shop, "select generate_series(1, 3) as id")
    ids = sorted(shop.column("select issue_id from ops_row_issues"))
    annotate(shop, ids[0], note=f"Not_Null again, like {ids[0]} and {ids[1]}")
    for text, found in [
        ("NOT_NULL", ids),
        ("again", ids[:1]),
        (ids[0], ids[:1]),
        (ids[1], ids[:2]),
        ("\\", []),
    ]:
        assert (
            sorted(line["issue_id"] for line in lines(export("row-issues", "a.csv", "--search", text)))
            == found
        )


def test_excel_reads_the_csv_as_it_was_written(shop, export):
    note = 'Größe, "so"\nnext;=1+1\n=2+2;"=3"'
    annotate(shop, issue_of(shop, ORDERS), assignee="=cmd|' /c calc'!A0", workflow_status="1" * 20, note=note)
    (opened,) = shop.column("select opened_at from ops_issues where node_id = %s", [ORDERS])

    path = export("issues", "issues.CSV", "--owner", "finance")
    (line,) = lines(path)
    assert path.read_bytes().startswith(b"\xef\xbb\xbfissue_id,")
    assert line["assignee"] == "'=cmd|' /c calc'!A0"
    assert line["workflow_status"] == "'" + "1" * 20
    assert line["note"] == 'Größe, "so"\nnext;\'=1+1\n\'=2+2;\'"=3"'
    assert line["opened_at"] == f"{opened.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def test_the_workbook_has_a_sheet_for_each_test_and_no_formula(shop, export):
    tests = [f"test.shop.{'long_' * 8}{ending}" for ending in ("a", "b")] + [
        "test.shop.History",
        "test.shop.a:b/c",
    ]
    shop.invoke(ago(minutes=5), dict.fromkeys(tests, "fail"))
    annotate(shop, issue_of(shop, ORDERS), assignee="=1+1", workflow_status="{=A1}", note="<r>x</r>")

    book = openpyxl.load_workbook(export("issues", "issues.xlsx"))
    assert book.sheetnames == [
        "Other issues",
        "History (2)",
        "a_b_c",
        "long_long_long_long_long_long_l",
        "long_long_long_long_long_lo (2)",
        "not_null_customers_email",
    ]
    sheet = book["Other issues"]
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("B2", sheet.dimensions)
    cells = {head.value: cell for head, cell in zip(*sheet.rows, strict=True)}
    typed = [(cells[name].value, cells[name].data_type) for name in ("assignee", "workflow_status", "note")]
    assert typed == [("=1+1", "s"), ("{=A1}", "s"), ("<r>x</r>", "s")]
    assert abs(cells["opened_at"].value.replace(tzinfo=UTC) - ago(hours=1)).total_seconds() < 60
    assert "UTC" in cells["opened_at"].number_format
    assert openpyxl.load_workbook(export("issues", "none.xlsx", "--owner", "nobody")).active.max_row == 1


def test_failing_rows_come_with_every_digit_and_only_to_who_may_read_them(shop, export, roles):
    store_failures(shop, "select 9007199254740993 as id union all select 5")
    store_failures(shop, "select 5::bigint as id")
    store_failures(
        shop,
        """
        select 9007199254740993 as id, 0.12345678901234567890 as rate, 12.5 as amount, '007' as code,
            '=A1' as state, array[12345678901234567890] as list, null as nothing, true as flag
        """,
    )
    book = openpyxl.load_workbook(export("row-issues", "rows.xlsx", "--state", "all", role=roles.inspector))
    own = [
        (row["state"], [v for name, v in row.items() if name.startswith("row.")])
        for row in records(book.active)
    ]
    assert sorted(own, key=lambda row: row[0]) == [
        (
            "active",
            [
                "9007199254740993",
                "0.12345678901234567890",
                12.5,
                "007",
                "=A1",
                "[12345678901234567890]",
                None,
                True,
            ],
        ),
        *[("archived", [None] * 8)] * 2,
    ]

    assert "row.id" not in records(openpyxl.load_workbook(export("row-issues", "rows.xlsx")).active)[0]
    assert "=A1" not in export("row-issues", "rows.csv", role=roles.inspector).read_text()
    shop.execute("drop table audit.not_null_customers_email")
    assert (
        len(records(openpyxl.load_workbook(export("row-issues", "rows.xlsx", role=roles.inspector)).active))
        == 1
    )
    assert f"The failing rows of {EMAILS} are left out" in export.output


def test_a_limit_or_a_failure_leaves_the_earlier_file(shop, export, roles, tmp_path, monkeypatch):
    (tmp_path / "rows.xlsx").write_text("earlier")
    store_failures(shop, "select generate_series(1, 3) as id, repeat('😀', 16384) as body")
    export("row-issues", "rows.xlsx", role=roles.inspector, exits=2)
    assert "row.body of row-" in export.output and "32,767 characters" in export.output

    monkeypatch.setattr(exporting, "EXCEL_ROWS", 3)
    export("row-issues", "rows.xlsx", exits=2)
    assert "not_null_customers_email has more than Excel's 3 rows" in export.output
    export("issues", "rows.txt", exits=2)
    assert "must end in .csv or .xlsx" in export.output
    export("issues", "nowhere/rows.csv", exits=2)
    assert "No such file or directory" in export.output
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("rows.xlsx", "earlier")]


def test_more_sheets_than_the_system_has_open_files(builtin_history, tmp_path):
    builtin_history.invoke(ago(hours=1), {f"test.shop.check_{n}": "fail" for n in range(80)})
    subprocess.run(
        [EXECUTABLE, "export", "issues", "--output", tmp_path / "all.xlsx"],
        env=url_of(builtin_history.project),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40)),
        check=True,
    )
    assert len(openpyxl.load_workbook(tmp_path / "all.xlsx", read_only=True).sheetnames) == 80
