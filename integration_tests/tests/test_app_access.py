"""Who the app lets in, and what it says to a request that it cannot serve."""

import io
import socket
import sys
import time

import httpx
import openpyxl
import pytest

from integration_tests.serving import serving
from integration_tests.tests.command import warehouse_ops
from integration_tests.tests.reviewing import ORDERS, issue_of, store_failures

pytest_plugins = ["integration_tests.tests.browsing"]

PUBLIC = "https://ops.example.com"
PROXY = ["--proxy-url", PUBLIC, "--user-header", "X-Forwarded-User"]
SECRET = {"WAREHOUSE_OPS_PROXY_SECRET": "a-secret-of-some-length"}
THROUGH_PROXY = {"Host": "ops.example.com", "X-Warehouse-Ops-Secret": "a-secret-of-some-length"}


def client_of(app):
    return httpx.Client(base_url=app.url, trust_env=False, timeout=30)


def signed_in(app):
    client = client_of(app)
    client.get(app.link)
    return client


def assign(client, history, origin):
    edit = {"versions": {issue_of(history, ORDERS): 0}, "changes": {"assignee": "finance"}}
    return client.post("/review", json=edit, headers={"Origin": origin} if origin else {})


def test_only_the_link_gets_in_and_only_by_the_apps_own_name(shop, app_of, roles):
    app = app_of(roles.reviewer)
    client = client_of(app)
    assert app.url.startswith("http://127.0.0.1:")
    for path in ["/", "/?token=", "/?token=wrông", "/review/issues/export.csv", "/static/app.css"]:
        assert client.get(path).status_code == 403
    assert client.get(app.link, headers={"Host": "other.example.com"}).status_code == 400

    entry = client.get(f"{app.url}//issues?owner=crm&{app.link.partition('?')[2]}")
    assert entry.headers["location"] == "/issues?owner=crm"
    assert "HttpOnly" in entry.headers["set-cookie"]
    page = client.get("/")
    assert "1 error open" in page.text
    assert page.headers["cache-control"] == "no-store"
    assert "default-src 'self'" in page.headers["content-security-policy"]


def test_an_edit_needs_the_apps_own_origin_and_the_roles_right(shop, app_of, roles):
    reviewer, reader = app_of(roles.reviewer), app_of(roles.reader)
    for origin in [None, "null", "https://other.example.com", reader.url]:
        assert assign(signed_in(reviewer), shop, origin).status_code == 403
    refused = assign(signed_in(reader), shop, reader.url)
    assert refused.status_code == 403 and "grant_reviewer" in refused.text
    assert signed_in(reviewer).get("/review/row-issues/rows?id=any").status_code == 403
    assert shop.column("select max(version) from ops_issues") == [0]

    assert assign(signed_in(reviewer), shop, reviewer.url).status_code == 200
    assert shop.column("select annotated_by from ops_issues where version = 1") == [roles.reviewer]


def test_the_browser_is_opened_with_a_link_that_works_once(shop, roles, tmp_path):
    opened, script = tmp_path / "opened", tmp_path / "browser.py"
    script.write_text(f"import sys, pathlib; pathlib.Path({str(opened)!r}).write_text(sys.argv[1])")
    with serving(roles.project, roles.reader, env={"BROWSER": f"{sys.executable} {script} %s"}) as app:
        deadline = time.monotonic() + 20
        while not (opened.exists() and opened.read_text()) and time.monotonic() < deadline:
            time.sleep(0.05)
        assert [client_of(app).get(opened.read_text()).status_code for _ in range(2)] == [303, 403]


@pytest.mark.parametrize("options", [[], ["--share-rows"]])
def test_a_proxy_names_the_user_and_shares_rows_only_on_request(shop, roles, options):
    store_failures(shop, "select 1 as id, 'private' as email")
    (row_issue,) = shop.column("select issue_id from ops_row_issues")
    with serving(roles.project, roles.inspector, *PROXY, *options, env=SECRET) as app:
        client = client_of(app)
        assert client.get("/", headers={"X-Forwarded-User": "finance"}).status_code == 403
        assert client.get("/", headers=THROUGH_PROXY).status_code == 403
        client.headers.update({**THROUGH_PROXY, "X-Forwarded-User": "équipe".encode()})
        assert assign(client, shop, app.url).status_code == 403
        assert assign(client, shop, PUBLIC).status_code == 200
        row = client.get(f"/review/row-issues/rows?id={row_issue}").text
        workbook = openpyxl.load_workbook(io.BytesIO(client.get("/review/row-issues/export.xlsx").content))

    assert shop.column("select actor from ops_issue_events where version = 1") == [
        f"équipe ({roles.inspector})"
    ]
    assert ("private" in row) == ("private" in list(workbook.active.values)[1]) == bool(options)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--host", "127.1"], "put a proxy in front"),
        (PROXY[:2], "go together"),
        (PROXY, "Set WAREHOUSE_OPS_PROXY_SECRET"),
        (["--proxy-url", f"{PUBLIC}/ops", *PROXY[2:]], "no path"),
        ([], "Try --port 0"),
    ],
)
def test_it_does_not_start_where_it_should_not(roles, options, cause):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert cause in warehouse_ops(roles.project, "ui", "--port", port, *options, exits=2).output


def test_a_bad_address_is_told_what_is_wrong_with_it(shop, app_of, roles):
    app = app_of(roles.reviewer)
    client = signed_in(app)
    for path, status, cause in [
        ("/issues?state=open", 400, "state must be one of active, snoozed, archived, all"),
        ("/issues?sort=1;drop", 400, "sort must be one of"),
        ("/runs?page=0", 400, "page must be a number"),
        ("/runs?page=99999999999999999999", 400, "page must be a number"),
        ("/cost?month=2025-13", 400, "month must look like"),
        ("/nodes?q=%00", 400, "NUL"),
        (f"/nodes/{ORDERS}?depth=99", 400, "depth must be one of"),
        ("/nodes/model.shop.nope", 404, "Nothing is known of"),
        ("/runs/nope", 404, "No run has this ID"),
        ("/issues/nope", 404, "No issue has this ID"),
        ("/storage/table", 404, "no such table"),
        ("/nope", 404, "no such page"),
        ("/review/issues/export.pdf", 404, "csv or xlsx"),
    ]:
        answer = client.get(path, headers={"Accept": "text/html"})
        assert answer.status_code == status and cause in answer.text, path
    for body in ["{", "[]", '{"versions": [], "changes": {}}', '{"versions": {"a": 0}, "changes": 5}']:
        assert client.post("/review", content=body, headers={"Origin": app.url}).status_code == 400, body
