"""The review queue, in Chromium."""

import csv
import re
from datetime import timedelta

import openpyxl
import pytest
from playwright.sync_api import expect

from integration_tests.tests.browsing import assert_accessible, assert_fits, card, cells
from integration_tests.tests.history import ago
from integration_tests.tests.reviewing import (
    BROKEN,
    EMAILS,
    ORDERS,
    PASSING,
    annotate,
    issue_of,
    store_failures,
)

pytest_plugins = ["integration_tests.tests.browsing"]

FIELDS = "assignee, workflow_status, priority, verdict, note, ticket_url"
NOTE = "First line\n\n<b>second</b> & 100%"
TWO_ROWS = """select * from (values (12345678901234567890, null, 'emea'), (2, 'b@example.com', 'apac'))
    as failures (id, email, team)"""


@pytest.fixture
def many(shop):
    store_failures(shop, "select generate_series(1, 120) as id")
    return shop


def save(page):
    page.get_by_role("button", name="Save").click()


def edit_selection(page):
    page.locator("#selection summary").click()
    return page.locator("#edit")


def test_an_edit_sets_every_field_and_the_next_touches_only_its_own(shop, open_as, roles):
    issue = issue_of(shop, ORDERS)
    page = open_as(roles.reviewer, f"/issues/{issue}")
    for label, text in [
        ("Assignee", "on-call"),
        ("Status", "fixing"),
        ("Note", NOTE),
        ("Ticket", "https://t.example.com/1"),
    ]:
        page.get_by_label(label).fill(text)
    page.get_by_label("Priority").select_option("high")
    page.get_by_label("Verdict").select_option("true positive")
    page.get_by_role("button", name="4 hours").click()
    save(page)
    expect(page.get_by_role("status")).to_have_text("Saved.")
    ((*fields, until),) = shop.read(
        f"select {FIELDS}, snoozed_until from ops_issues where issue_id = %s", [issue]
    )
    assert fields == ["on-call", "fixing", "high", "true_positive", NOTE, "https://t.example.com/1"]
    assert abs(until - ago(hours=-4)) < timedelta(minutes=3)  # The browser is in Tokyo.

    page.get_by_label("Assignee").fill("")
    page.get_by_role("button", name="Wake").click()
    page.get_by_label("Assignee").press("Enter")
    expect(page.locator("#history li").first).to_contain_text(re.compile(r"assignee: \(cleared\)"))
    assert shop.read(f"select {FIELDS}, snoozed_until from ops_issues where issue_id = %s", [issue]) == [
        (None, *fields[1:], None)
    ]


def test_the_history_tells_of_opening_editing_archiving_and_recurring(shop, open_as, roles):
    first = issue_of(shop, ORDERS)
    annotate(shop, first, "on-call", workflow_status="fixing")
    shop.invoke(ago(minutes=-1), PASSING, job_id="nightly")
    shop.invoke(ago(minutes=-5), BROKEN, job_id="nightly")

    page = open_as(roles.reader, f"/issues/{first}")
    expect(page.locator("#history strong")).to_have_text(["Archived", "Edited", "Opened"])
    expect(page.locator("#history")).to_contain_text(f"by on-call ({shop.project.dbt_role})")
    page.goto(f"/issues/{issue_of(shop, ORDERS)}")
    expect(page.locator("#history strong")).to_have_text(["Recurred"])


def test_a_refused_or_undelivered_edit_keeps_what_was_typed(shop, open_as, roles, console):
    page = open_as(roles.reviewer, f"/issues/{issue_of(shop, ORDERS)}")
    page.get_by_label("Note").fill(NOTE)
    page.get_by_label("Ticket").fill("javascript:alert(1)")
    save(page)
    expect(page.get_by_role("alert")).to_contain_text(re.compile("Not saved.*ticket_url.*https://"))

    page.get_by_label("Ticket").fill("")
    page.context.set_offline(True)
    save(page)
    expect(page.get_by_role("alert")).to_have_text("Not saved. The app does not answer.")
    assert shop.column("select max(version) from ops_issues") == [0]

    page.context.set_offline(False)
    with page.expect_response(page.url):
        page.clock.fast_forward(30_000)
    save(page)
    expect(page.get_by_role("status")).to_have_text("Saved.")
    assert shop.column("select note from ops_issues where note is not null") == [NOTE]
    console[:] = [error for error in console if not error.startswith("Failed to load resource")]


def test_what_was_typed_outlives_a_look_at_another_page(many, open_as, roles, console):
    issue = issue_of(many, ORDERS)
    page = open_as(roles.reviewer, f"/issues/{issue}")
    page.get_by_label("Note").fill(NOTE)
    page.get_by_label("Assignee").fill(" on-call ")
    page.get_by_role("link", name="The run that last saw it").click()
    annotate(many, issue, "finance", note="Mine")
    page.go_back()
    expect(page.get_by_label("Note")).to_have_value(NOTE)
    save(page)
    expect(page.get_by_role("alert")).to_contain_text("note: Mine")
    save(page)
    expect(page.get_by_role("status")).to_have_text("Saved.")
    assert many.read("select assignee, note from ops_issues where version = 2") == [("on-call", NOTE)]
    expect(page.get_by_text("not saved yet")).to_be_hidden()

    page.get_by_label("Note").fill("Never mind")
    page.reload()
    page.get_by_role("button", name="Discard").click()
    expect(page.get_by_label("Note")).to_have_value(NOTE)

    page.goto("/row-issues")
    page.get_by_role("button", name="Select this page").click()
    form = edit_selection(page)
    form.get_by_label("Status", exact=True).fill("fixing")
    form.get_by_label("Clear note").check()
    page.get_by_role("link", name="Next").click()
    expect(page.get_by_text("Page 2")).to_be_visible()
    expect(form.get_by_label("Status", exact=True)).to_have_value("fixing")
    expect(form.get_by_label("Clear note")).to_be_checked()
    console[:] = [error for error in console if "409" not in error]


def test_a_conflict_with_a_merge_is_told_and_can_be_saved_over(builtin_history, open_as, roles, console):
    history = builtin_history
    for hours, status in [(5, "error"), (4, "success"), (3, "error")]:
        history.invoke(ago(hours=hours), {ORDERS: status})
    earlier, later = history.project.query("select issue_key, issue_id from ops__issues order by opened_at")
    annotate(history, earlier.issue_id, note="Known")
    page = open_as(roles.reviewer, f"/issues/{later.issue_id}")
    page.get_by_label("Assignee").fill("crm")
    history.execute("select ops__merge_issues(%s, %s)", [later.issue_key, earlier.issue_key])
    save(page)
    expect(page.get_by_role("alert")).to_contain_text(re.compile(f"merged at .* with {earlier.issue_id}"))
    save(page)
    expect(page.get_by_role("status")).to_have_text("Saved.")
    console[:] = [error for error in console if "409" not in error]


def test_a_selection_spans_pages_and_a_conflict_writes_nothing(many, open_as, roles, console):
    page = open_as(roles.reviewer, "/row-issues")
    boxes = page.locator("tbody").get_by_role("checkbox")
    first = boxes.first.get_attribute("id")
    boxes.first.check()
    page.get_by_role("link", name="Next").click()
    page.get_by_role("button", name="Select this page").click()
    boxes.last.uncheck()
    expect(page.locator("#selected")).to_have_text("50 selected, 1 not on this page")

    form = edit_selection(page)
    form.get_by_label("Assignee", exact=True).fill("crm")
    annotate(many, first, "finance", assignee="finance", note="Known since Monday")
    save(page)
    expect(page.get_by_role("alert")).to_contain_text(re.compile(f"{first}, by finance.*Known since Monday"))
    expect(form.get_by_label("Assignee", exact=True)).to_have_value("crm")
    assert many.column("select assignee from ops_row_issues where assignee is not null") == ["finance"]
    assert_accessible(page)
    assert_fits(page)

    save(page)
    expect(page.get_by_role("status")).to_have_text("Saved 50 issues.")
    expect(page.locator("#selection")).to_be_hidden()
    assert many.read("select assignee, note, count(*) from ops_row_issues group by 1, 2 order by 1, 2") == [
        ("crm", "Known since Monday", 1),
        ("crm", None, 49),
        (None, None, 70),
    ]
    console[:] = [error for error in console if "409" not in error]


def test_select_all_takes_what_the_filters_match_and_clear_empties_a_field(many, open_as, roles):
    ids = many.column("select issue_id from ops_row_issues")
    annotate(many, ids[:70], assignee="crm", note="old", priority="low")
    annotate(many, ids[70:], note="old")

    page = open_as(roles.reviewer, "/row-issues?assignee=crm")
    page.get_by_role("button", name="Select all").click()
    form = edit_selection(page)
    form.get_by_label("Clear note").check()
    form.get_by_label("Verdict", exact=True).select_option("false positive")
    save(page)
    expect(page.get_by_role("status")).to_have_text("Saved 70 issues.")
    assert many.read(
        "select priority, note, verdict, count(*) from ops_row_issues group by 1, 2, 3 order by 1"
    ) == [
        ("low", None, "false_positive", 70),
        (None, "old", None, 50),
    ]


def test_filters_live_in_the_url_and_the_exports_follow_them(many, open_as, roles):
    ids = sorted(many.column("select issue_id from ops_row_issues"))
    annotate(many, ids[:2], priority="critical", note="Räksmörgås & co")
    annotate(many, ids[2:4], priority="critical")

    page = open_as(roles.inspector, "/row-issues")
    expect(page.get_by_role("heading", name="120 issues")).to_be_visible()
    filters = page.get_by_role("form", name="Filters")
    filters.get_by_role("combobox", name="Priority").select_option("critical")
    filters.get_by_label("Search").fill("& CO")
    filters.get_by_label("Search").press("Enter")
    expect(page.get_by_role("heading", name="2 issues")).to_be_visible()
    assert page.url.endswith("/row-issues?search=%26+CO&priority=critical&sort=newest")

    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    lines = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert sorted(line["issue_id"] for line in lines) == ids[:2]
    with page.expect_download() as download:
        page.get_by_role("link", name="Export Excel").click()
    with download.value.path().open("rb") as file:
        head, *lines = openpyxl.load_workbook(file).active.values
    assert (head[-1], len(lines)) == ("row.id", 2)


def test_each_role_gets_only_its_own_controls_and_rows(shop, open_as, roles):
    store_failures(shop, TWO_ROWS, limit=2, owner_column="team")
    (emea,) = shop.column("select issue_id from ops_row_issues where owner = 'emea'")

    page = open_as(roles.reader, "/row-issues?owner=emea")
    assert [row[1] for row in cells(page)] == ["emea"]
    expect(page.get_by_text("Reached its limit")).to_contain_text("not_null_customers_email")
    expect(page.locator("main").locator("[type=checkbox], #edit, #select-page, [data-row]")).to_have_count(0)
    page.locator("tbody a").first.click()
    expect(page.locator("main").locator("input, button")).to_have_count(0)
    expect(card(page, "The failing row")).to_contain_text("grant_inspector")

    page = open_as(roles.inspector, "/row-issues")
    expect(page.locator("tbody")).to_contain_text("b@example.com")
    page.goto(f"/row-issues/{emea}")
    expect(page.locator(".stored dd")).to_have_text(["12345678901234567890", "null", "emea"])
    shop.execute("update audit.not_null_customers_email set email = 'now set'")
    page.reload()
    expect(page.locator(".stored dd").nth(1)).to_have_text("now set")
    shop.execute(f"revoke select on audit.not_null_customers_email from {roles.inspector}")
    page.reload()
    expect(card(page, "The failing row")).to_contain_text("permission denied")

    page.goto(f"/issues/{issue_of(shop, EMAILS)}")
    page.get_by_role("link", name="This test's row issues").click()
    assert len(cells(page)) == 2
