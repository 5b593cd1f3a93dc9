"""The app's pages, in Chromium, as a reader."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from integration_tests.tests.browsing import assert_accessible, assert_fits, card, cells
from integration_tests.tests.history import Node, Result, ago
from integration_tests.tests.reviewing import (
    BROKEN,
    CUSTOMERS,
    EMAILS,
    NODES,
    ORDERS,
    PASSING,
    REVENUE,
    annotate,
    issue_of,
    store_failures,
)

pytest_plugins = ["integration_tests.tests.browsing"]

LISTS = ["/", "/runs", "/issues", "/row-issues", "/nodes", "/changes", "/loads", "/storage/unused", "/cost"]
MARKUP = "<img src=x onerror=alert(1)>\"'{{7*7}}%s/?#"


@pytest.fixture
def read(open_as, roles):
    return lambda path="/": open_as(roles.reader, path)


def title(page):
    return page.get_by_role("heading", level=1)


def test_the_way_from_now_to_the_cause_its_run_and_the_exposure(shop, read):
    page = read()
    expect(title(page)).to_have_text("1 error open")
    cause, warning = page.locator(".causes > li").all()
    expect(cause).to_contain_text(
        re.compile("orders.*divided by zero.*Nodes skipped: 1.*finance.*Reaches board", re.S)
    )
    expect(warning.get_by_role("img", name="warn")).to_be_visible()
    assert [run.get_attribute("title").split(",")[0] for run in page.locator(".strip a").all()] == [
        "ok",
        "failed",
    ]

    card(page, "Exposures").get_by_role("link", name="board").click()
    expect(page.locator(".hero")).to_contain_text("Do not trust it now.")
    expect(card(page, "What is to blame").get_by_role("heading", level=3)).to_have_text(
        [re.compile("orders")]
    )

    card(page, "What is to blame").get_by_role("heading", level=3).get_by_role("link").click()
    page.get_by_role("link", name="The run that last saw it").click()
    expect(title(page)).to_have_text("nightly failed")
    expect(card(page, "Failures")).to_contain_text(re.compile(r"orders.*Skipped 1 node:\s*revenue", re.S))

    card(page, "Failures").get_by_role("link", name="revenue").click()
    expect(title(page)).to_have_text("revenue")
    expect(page.locator(".hero")).to_contain_text(re.compile("model · error.*orders", re.S))
    assert page.locator("#graph title").all_text_contents()[1:] == [
        "orders: error",
        "revenue: error",
        "board: error",
    ]


def test_now_leads_with_the_urgent_links_each_owner_and_owns_up_to_snoozes(builtin_history, read):
    history = builtin_history
    history.catalog(Node(ORDERS, owner=["crm", "finance"]), Node(CUSTOMERS, owner="crm"))
    history.invoke(ago(hours=1), {ORDERS: "error", CUSTOMERS: "error"})
    annotate(history, issue_of(history, ORDERS), priority="critical")
    page = read()
    expect(page.locator(".causes h3")).to_have_text([re.compile("^orders"), re.compile("^customers")])
    page.locator(".causes > li").first.get_by_role("link", name="crm", exact=True).click()
    assert sorted(row[1] for row in cells(page)) == ["crm", "crm, finance"]

    annotate(history, history.column("select issue_id from ops_issues"), snoozed_until=str(ago(days=-1)))
    page.goto("/")
    expect(card(page, "Alerts")).to_contain_text("Every open alert is snoozed.")


def test_all_is_well_says_as_of_when_and_turns_by_itself(builtin_history, read):
    builtin_history.catalog(*NODES)
    builtin_history.invoke(ago(hours=2), PASSING)
    page = read()
    expect(title(page)).to_have_text("All is well")
    as_of = re.search(r"As of (.{16}) UTC", page.locator(".hero").inner_text())[1]
    assert ago(minutes=2) < datetime.fromisoformat(as_of).replace(tzinfo=UTC) <= ago()

    page.get_by_role("link", name="All runs").focus()
    builtin_history.invoke(ago(hours=1), BROKEN)
    page.clock.fast_forward(30_000)
    expect(title(page)).to_have_text("1 error open")
    expect(page).to_have_title(re.compile("^1 error open"))
    expect(page.get_by_role("link", name="All runs")).to_be_focused()


def test_old_health_is_never_shown_while_the_database_is_away(builtin_history, roles, open_as, console):
    builtin_history.invoke(ago(hours=2), PASSING)
    page, other = open_as(roles.reviewer), open_as(roles.reviewer)
    expect(title(page)).to_have_text("All is well")
    try:
        roles.project.admin(f"alter role {roles.reviewer} nologin")
        roles.project.admin(
            "select pg_terminate_backend(pid) from pg_stat_activity where usename = %s", [roles.reviewer]
        )
        page.clock.fast_forward(30_000)
        assert other.reload().status == 503
        expect(title(other)).to_have_text("The database is away")
        expect(page.get_by_role("alert")).to_contain_text("The database does not answer")
        expect(page.get_by_text("All is well")).to_be_hidden()
        expect(page).to_have_title(re.compile("^Not current"))
    finally:
        roles.project.admin(f"alter role {roles.reviewer} login")

    for tab in (page, other):
        tab.clock.fast_forward(30_000)
        expect(title(tab)).to_have_text("All is well")
    expect(page.get_by_role("alert")).to_be_hidden()
    console[:] = [error for error in console if "503" not in error]


def test_a_run_shows_its_retry_and_critical_path_in_time(builtin_history, read):
    builtin_history.catalog(*NODES)
    run = {"job_id": "nightly", "job_run_id": "monday"}
    start = ago(hours=1)
    builtin_history.invoke(
        start, {ORDERS: Result("error", 10), REVENUE: "skipped", CUSTOMERS: Result(seconds=10)}, **run
    )
    later = start + timedelta(seconds=50)
    builtin_history.invoke(later, {ORDERS: PASSING[ORDERS], REVENUE: PASSING[REVENUE]}, **run)
    builtin_history.invoke(ago(minutes=5), {CUSTOMERS: "error"}, job_id="hourly")

    page = read("/runs")
    assert [row[1:3] for row in cells(page)] == [["failed", "hourly"], ["ok", "nightly"]]
    card(page, "Jobs").get_by_role("link", name="nightly").click()
    assert [row[1:4] for row in cells(page)] == [["ok", "nightly", "1.7 min"]]
    page.locator("tbody").get_by_role("link", name="UTC").click()

    assert [row[0] for row in cells(page)] == [
        "orders",
        "customers",
        "orders critical path retry",
        "revenue critical path retry",
        "revenue",
    ]
    spans = [(bar.get_attribute("x"), bar.get_attribute("width")) for bar in page.locator(".span rect").all()]
    assert spans == [("0.0%", "10.0%"), ("10.0%", "10.0%"), ("50.0%", "30.0%"), ("80.0%", "20.0%")]
    expect(page.locator(".facts")).to_contain_text("50 s in 2 steps")
    page.get_by_role("link", name="Critical path").click()
    assert len(cells(page)) == 2


def test_a_run_that_has_not_reported_is_running_and_later_an_error(builtin_history, read):
    builtin_history.catalog(*NODES)
    run = {"job_id": "nightly", "job_run_id": "monday"}
    builtin_history.invoke(ago(minutes=5), {ORDERS: PASSING[ORDERS], CUSTOMERS: PASSING[CUSTOMERS]}, **run)
    builtin_history.start(ago(minutes=1), [REVENUE], **run)
    page = read()
    expect(title(page)).to_have_text("dbt is running")
    page.get_by_role("link", name="Last run").click()
    expect(title(page)).to_have_text("nightly is running")
    assert [bar.get_attribute("width") for bar in page.locator(".span rect").all()] == ["75.0%", "25.0%"]

    builtin_history.execute("update ops__running set overdue_at = now()")
    page.goto("/")
    expect(title(page)).to_have_text("1 error open")
    page.locator(".causes h3 a").click()
    page.locator("main").get_by_role("link", name="Runs").click()
    assert len(cells(page)) == 1


def test_a_model_shows_its_days_tests_columns_and_changes(builtin_history, read):
    builtin_history.execute("create schema marts; create table marts.customers (id int, email text)")
    builtin_history.catalog(Node(CUSTOMERS, checksum="old"), *NODES[:3], NODES[4], at=ago(days=61))
    builtin_history.invoke(ago(days=60), {CUSTOMERS: Result(seconds=9, rows=70)})
    noon = ago(days=1).replace(hour=12)
    builtin_history.invoke(noon.replace(hour=11), {CUSTOMERS: Result("error", seconds=8)})
    builtin_history.invoke(noon, {CUSTOMERS: Result(seconds=12, rows=80), EMAILS: Result("warn", failures=7)})
    builtin_history.catalog(Node(CUSTOMERS, checksum="new"), *NODES[:3], *NODES[4:], revision="3f2a1c9e")

    page = read(f"/nodes/{CUSTOMERS}")
    days = [f"{ago(days=days):%Y-%m-%d}" for days in (60, 1)]
    bars = [text.replace("\xa0", " ") for text in page.locator(".chart title").all_text_contents()]
    assert bars == [
        f"{days[0]}: 9 s",
        f"{days[1]}: 10 s",
        f"{days[0]}: 70",
        f"{days[1]}: 80",
        f"{days[1]}: 1",
    ]
    assert [row[:3] for row in cells(card(page, "Columns"))] == [
        ["id", "integer", ""],
        ["email", "text", "not_null"],
    ]
    expect(card(page, "Tests")).to_contain_text("not_null_customers_email warn")
    page.get_by_role("link", name="30 days").click()
    expect(page.locator(".chart title")).to_have_count(3)
    card(page, "Tests").get_by_role("link").click()
    expect(page.get_by_role("figure", name="Failing rows").locator("title")).to_have_text([f"{days[1]}: 7"])
    page.go_back()

    card(page, "Changes").get_by_role("link", name="3f2a1c9").click()
    assert [row[:2] for row in cells(page)] == [["board", "added"], ["customers", "code"]]
    page.goto("/changes?kind=code")
    assert [row[2] for row in cells(page)] == ["Code changed"]


def test_the_lineage_of_a_hub_stays_small_and_keeps_what_is_broken(builtin_history, read):
    children = [Node(f"model.shop.child_{n:03}", [ORDERS]) for n in range(400)]
    builtin_history.catalog(Node(ORDERS), *children, Node(REVENUE, [ORDERS, children[399].id]))
    builtin_history.invoke(ago(hours=1), {ORDERS: "success", children[399].id: "error"})

    page = read(f"/nodes/{ORDERS}")
    drawn = page.locator("#graph title").all_text_contents()
    assert len(drawn) == 7 and {"orders: ok", "child_399: error", "revenue: error"} < set(drawn)
    expect(page.locator("#graph [aria-current]")).to_contain_text("+395 below")
    corners = [
        (box["x"], box["y"]) for box in (node.bounding_box() for node in page.locator("#graph rect").all())
    ]
    assert all(
        abs(a[0] - b[0]) > 196 or abs(a[1] - b[1]) > 46 for a in corners for b in corners if a is not b
    )

    page.get_by_role("link", name="Everything directly below").click()
    page.get_by_role("link", name="Next").click()
    assert cells(page)[0][0] == "child_048"


def test_a_circle_in_the_lineage_is_drawn(builtin_history, read):
    """The catalogs of two branches can make one."""
    builtin_history.catalog(Node(ORDERS, [REVENUE]), Node(REVENUE, [CUSTOMERS]), Node(CUSTOMERS, [ORDERS]))
    expect(read(f"/nodes/{ORDERS}").locator("#graph a")).to_have_count(3)


def test_the_search_finds_a_node_from_the_keyboard(shop, read):
    page = read()
    page.keyboard.press("/")
    page.keyboard.type("CUSTOM")
    page.keyboard.press("Enter")
    expect(title(page)).to_have_text("customers")

    page.wait_for_load_state()
    page.keyboard.press("/")
    page.keyboard.insert_text("email null")
    expect(page.locator("#found a")).to_have_text(["not_null_customers_email test", "All matches"])
    assert_accessible(page)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(title(page)).to_have_text("not_null_customers_email")

    page.goto("/nodes?q=%25")
    expect(page.get_by_text("No node matches.")).to_be_visible()


def test_a_failed_load_does_not_look_healthy(builtin_history, read):
    builtin_history.execute(
        """
        create schema raw;
        create table raw._reloads as
        select account_id, current_date as window_start, current_date as window_end, loaded_at, status
        from (values ('a-fine', now(), 'loaded'), ('failing', now(), 'loaded'), ('failing', null, 'failed'),
            ('late', now() - interval '3 days', 'loaded')) as loads (account_id, loaded_at, status)
        union all
        select 'gappy', current_date - ago, current_date - ago, now(), 'loaded'
        from unnest(array[0, 3]) as ago
        """
    )
    builtin_history.register_journals(
        {"platform": "ads", "place": ["raw", "_reloads"], "late_after_hours": 36}
    )
    builtin_history.catalog(Node("source.shop.raw.events", warn_after_hours=6))
    builtin_history.invoke(
        ago(hours=40), {"source.shop.raw.events": Result("pass", max_loaded_at=ago(hours=41))}
    )

    page = read("/loads")
    assert [row[:2] for row in cells(page)] == [
        ["ads / failing", "last load failed"],
        ["ads / late", "late"],
        ["ads / gappy", "days missing"],
        ["ads / a-fine", "on time"],
        ["raw.events", "check overdue"],
    ]
    page.get_by_role("link", name="ads / late").click()
    page.locator("tbody a").first.click()
    expect(page.locator(".facts").first).to_contain_text("ads/late")


def test_storage_shows_sizes_growth_and_what_could_go(shop, read):
    shop.execute(
        "create schema marts; create table marts.customers as select generate_series(1, 100000) as id"
    )
    shop.execute("create table marts.forgotten as select 1 as id")
    shop.execute(
        """
        select ops__note_sizes(current_date);
        insert into ops__sizes select table_key, day - ago, total_bytes - ago * 1048576, 0
        from ops__sizes, generate_series(1, 3) as ago where total_bytes > 3 * 1048576;
        select ops__judge_growth(current_date);
        select ops__note_reads(array(select node_key from ops__nodes), 'between');
        update ops__reads set unread_since = now() - interval '31 days'
        """
    )
    page = read("/storage?q=marts.")
    assert [(row[0], row[1], row[3]) for row in cells(page)] == [
        ("marts.customers", "3.5 MB", "1 MB"),
        ("marts.forgotten", "8 kB", ""),
    ]
    page.get_by_role("link", name="marts.customers").click()
    expect(page.locator(".chart").first.locator("title")).to_have_count(4)
    page.goto("/storage/unused")
    assert [row[0] for row in cells(card(page, "Read by nothing but dbt"))] == ["marts.customers"]
    assert [row[:3] for row in cells(card(page, "No longer kept"))] == [
        ["marts.forgotten", "table", "orphaned"]
    ]


def test_cost_sets_a_month_against_the_one_before_and_the_year_before(builtin_history, read):
    builtin_history.catalog(*NODES)
    for day, seconds in [("2024-03-01", 31), ("2025-02-28", 56), ("2025-03-01", 4), ("2025-03-10", 11)]:
        results = {ORDERS: Result(seconds=seconds), REVENUE: Result(seconds=0)}
        builtin_history.invoke(datetime.fromisoformat(f"{day}T03:00Z"), results, job_id="nightly")

    # A day took 1.5 s in the ten days of this month, 2 s in February, and 1 s a year ago.
    figures = ["15 s", "", "56 s -25%", "31 s +50%"]
    page = read("/cost?month=2025-03")
    assert cells(page) == [["orders", *figures, "2", ""], ["revenue", "0 s", "", "0 s", "0 s", "2", ""]]
    for by, name in [("Owner", "finance"), ("Job", "nightly"), ("Tag", "no tag")]:
        page.get_by_role("link", name=by, exact=True).click()
        assert cells(page) == [[name, *figures, "4", ""]]


def test_with_nothing_recorded_each_page_says_what_would_fill_it(builtin_history, read):
    page = read()
    expect(title(page)).to_have_text("Nothing is recorded yet")
    for path in LISTS:
        assert page.goto(path).ok
        assert len(page.locator("main .empty").first.inner_text()) > 15, path


def test_each_page_is_accessible_and_fits_with_long_names_and_markup(builtin_history, open_as, roles):
    history, long = builtin_history, "x" * 200
    model, test, exposure = (f"{kind}.shop.{long}" for kind in ("model", "test", "exposure"))
    nodes = [
        Node(model, [CUSTOMERS], MARKUP + long, checksum="a"),
        Node(test, [model]),
        Node(exposure, [model], MARKUP),
    ]
    history.catalog(Node(model, checksum="b"))
    history.catalog(*NODES, *nodes)
    history.invoke(ago(hours=25), PASSING | {model: Result(rows=5)}, job_id=MARKUP + long)
    history.invoke(ago(hours=1), BROKEN | {model: "error", test: "fail"}, job_id=MARKUP + long)
    store_failures(history, f'select 1 as id, $${MARKUP}{long}$$ as "<b>{long[:50]}"', test=test, limit=1)
    (row_issue,) = history.column("select issue_id from ops_row_issues")
    for issue in (issue_of(history, model), row_issue):
        text = MARKUP + long
        annotate(
            history, issue, text, assignee=text, workflow_status=text, note=text, ticket_url=f"https://{text}"
        )
    (run,) = history.column("select last_run_id from ops_pipeline_health")

    page = open_as(roles.inspector)
    expect(page.locator(".causes")).to_contain_text(MARKUP)
    card(page, "Jobs").get_by_role("link", name=MARKUP).click()
    assert len(cells(page)) == 2
    details = [f"/nodes/{model}", f"/nodes/{exposure}", f"/issues/{issue_of(history, model)}", f"/runs/{run}"]
    table = f"/storage/table?schema={history.project.ops_schema}&table=ops__runs"
    for number, path in enumerate([*LISTS, *details, f"/row-issues/{row_issue}", "/storage", table]):
        page.emulate_media(color_scheme=["light", "dark"][number % 2])
        assert page.goto(path).ok, path
        expect(page.get_by_text("Reading the row")).to_have_count(0)
        assert page.locator("main img, main b").count() == 0
        assert_fits(page)
        assert_accessible(page)
