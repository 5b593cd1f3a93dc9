"""An administrator runs `warehouse-ops dashboard metabase`.

These run against a stand-in. With THROWAWAY_METABASE_URL set to a Metabase that has just been started, on
this machine and never set up, they run against that.
"""

import os
import secrets

import httpx
import pytest
from click.testing import CliRunner

from integration_tests.superset_check.month import ODD_OWNER, Month
from integration_tests.tests.metabase_stand_in import ADMINISTRATORS, ALL_USERS, serve, stand_in
from warehouse_ops.cli import main
from warehouse_ops.dashboards.cards import load_cards

pytest_plugins = ["integration_tests.tests.histories"]


class Admin:
    def __init__(self, url, key):
        self.url, self.key = url, key
        self.client = httpx.Client(base_url=f"{url}/api/", headers={"X-API-Key": key}, timeout=60)

    def __call__(self, method, path, **body):
        response = self.client.request(method, path, json=body or None)
        assert response.is_success, response.text
        return response.json()

    def collection(self, name):
        return next((each["id"] for each in self("GET", "collection") if each["name"] == name), None)

    def items(self, collection, model):
        items = self("GET", f"collection/{self.collection(collection)}/items?models={model}")["data"]
        return [self("GET", f"{model}/{item['id']}?legacy-mbql=true") for item in items]

    def card(self, collection, name):
        (card,) = (card for card in self.items(collection, "card") if card["name"] == name)
        return card

    def dashboard(self, collection):
        (dashboard,) = self.items(collection, "dashboard")
        return dashboard

    def access(self, collection):
        groups, key = self("GET", "collection/graph")["groups"], str(self.collection(collection))
        return {group: levels[key] for group, levels in groups.items() if levels.get(key, "none") != "none"}

    def allow(self, group, collection, level):
        revision = self("GET", "collection/graph")["revision"]
        self(
            "PUT", "collection/graph", revision=revision, groups={group: {self.collection(collection): level}}
        )


def set_up(url):
    """Do the first-start steps of a real Metabase, and return an administrator's key."""
    with httpx.Client(timeout=60) as session:
        token = session.get(f"{url}/api/session/properties").json()["setup-token"]
        user = {"email": "admin@example.com", "password": f"A1-{secrets.token_urlsafe()}"}
        setup = {"token": token, "user": user, "prefs": {"site_name": "Test"}}
        session.post(f"{url}/api/setup", json=setup).raise_for_status()
        key = {"name": "sync", "group_id": int(ADMINISTRATORS)}
        return session.post(f"{url}/api/api-key", json=key).json()["unmasked_key"]


@pytest.fixture(scope="module")
def admin():
    if url := os.environ.get("THROWAWAY_METABASE_URL"):
        yield Admin(url, set_up(url))
    else:
        with stand_in() as (url, key):
            yield Admin(url, key)


@pytest.fixture
def warehouse(admin, builtin_history):
    """The ID in Metabase of the reader's connection."""
    for known in admin("GET", "database")["data"]:
        if known["name"] == "Warehouse":
            return known["id"]
    project = builtin_history.project
    server = project.server
    details = {
        "host": server.host,
        "port": server.port,
        "dbname": project.database.name,
        "user": project.reader_role,
    }
    return admin("POST", "database", name="Warehouse", engine="postgres", details=details)["id"]


@pytest.fixture
def ops():
    """A collection name of this test's own."""
    return f"Ops {secrets.token_hex(3)}"


@pytest.fixture
def sync(admin, warehouse, ops):
    def run(key=admin.key, code=0, **options):
        defaults = {"url": admin.url, "database": "Warehouse", "schema": "analytics_ops", "collection": ops}
        arguments = [f"--{name}={value}" for name, value in (defaults | options).items() if value]
        done = CliRunner().invoke(
            main, ["dashboard", "metabase", *arguments], env={"METABASE_API_KEY": key}, catch_exceptions=False
        )
        assert done.exit_code == code, done.output
        assert len(done.stderr.splitlines()) == bool(code)
        assert admin.key not in done.output
        assert "hunter2" not in done.output
        return done.stderr if code else done.stdout.splitlines()

    return run


def places(dashboard):
    fields = ("row", "col", "size_x", "size_y")
    return {tile["card"].get("name"): tuple(tile[name] for name in fields) for tile in dashboard["dashcards"]}


def query(database, sql):
    return {"database": database, "type": "native", "native": {"query": sql}}


def test_the_first_run_makes_a_view_only_collection_whose_cards_all_answer(admin, sync):
    output = sync(collection=None)

    dashboard = admin.dashboard("Ops")
    assert output[-1] == f"Done: {admin.url}/dashboard/{dashboard['id']}"
    assert dashboard["name"] == "Pipeline health"
    assert places(dashboard).keys() == {card.title for card in load_cards()}
    assert places(dashboard)["Status of the whole pipeline"] == (0, 0, 24, 4)
    assert places(dashboard)["Alerts"][:3] == (4, 0, 24)
    assert places(dashboard)["Last load of each account"][1:3] == (4, 20)
    assert admin.access("Ops")[ALL_USERS] == "read"
    assert [group for group, level in admin.access("Ops").items() if level == "write"] == [ADMINISTRATORS]

    results = {card["name"]: admin("POST", f"card/{card['id']}/query") for card in admin.items("Ops", "card")}
    assert {result["status"] for result in results.values()} == {"completed"}
    assert results["Status of the whole pipeline"]["data"]["rows"][0][0] == "unknown"


def test_the_filters_offer_what_there_is_and_narrow_the_cards(admin, sync, ops, builtin_history):
    month = Month(builtin_history.writer)
    month.good_nights(10)
    month.bad_morning()
    sync()
    dashboard = admin.dashboard(ops)
    path = f"dashboard/{dashboard['id']}"
    filters = {each["slug"]: each["id"] for each in dashboard["parameters"]}

    def offered(name):
        return {value for (value,) in admin("GET", f"{path}/params/{filters[name]}/values")["values"]}

    def shown(tile, **chosen):
        mapped = [mapping["parameter_id"] for mapping in tile["parameter_mappings"]]
        values = [
            {"id": filters[name], "value": [chosen[name]]} for name in chosen if filters[name] in mapped
        ]
        result = admin(
            "POST", f"{path}/dashcard/{tile['id']}/card/{tile['card_id']}/query", parameters=values
        )
        assert result["status"] == "completed", result
        return result["data"]["rows"]

    tiles = {tile["card"]["name"]: tile for tile in dashboard["dashcards"]}
    assert offered("job") >= {"nightly", "intraday"}
    assert offered("owner") == {"crm", "data-platform", "finance", "marketing", "no owner", ODD_OWNER}
    assert offered("model") >= {"orders", "customers"}
    assert [row[3] for row in shown(tiles["Alerts"], owner="marketing")] == ["marketing, data-platform"]
    assert [row[3] for row in shown(tiles["Alerts"], model="customers")] == ["crm", "crm"]
    assert [row[1] for row in shown(tiles["Status of each model"], owner=ODD_OWNER)] == ["web_sessions"]
    assert {row[2] for row in shown(tiles["Duration of each run, 30 days"], job="nightly")} == {"nightly"}
    assert (
        sum(float(row[1]) for row in shown(tiles["Rows written a day, 30 days"], model="customers"))
        == 11 * 6000
    )
    for title, tile in tiles.items():
        rows = shown(tile, job="x' or ''='", owner="x' or ''='", model="x' or ''='")
        assert rows == [] or not tile["parameter_mappings"], title
    assert shown(tiles["Status of the whole pipeline"], job="intraday")[0][0] == "error"


def test_a_removed_filter_comes_back_and_the_users_own_stays(admin, sync, ops):
    sync()
    before = admin.dashboard(ops)
    region = {"id": "c0ffee", "name": "Region", "slug": "region", "type": "string/="}
    admin("PUT", f"dashboard/{before['id']}", parameters=[region])

    assert sync()[:-1] == ["Laid out the dashboard Pipeline health"]
    assert admin.dashboard(ops)["parameters"] == [*before["parameters"], region]


def test_a_second_run_changes_nothing(admin, sync, ops, warehouse):
    def state():
        items = [*admin.items(ops, "card"), admin.dashboard(ops)]
        return [(item["id"], item["updated_at"]) for item in items], admin("GET", "collection/graph")

    sync()
    before = state()

    assert sync(database=warehouse) == [
        f"Nothing to change: {admin.url}/dashboard/{admin.dashboard(ops)['id']}"
    ]
    assert state() == before


@pytest.mark.parametrize("field", ["name", "display", "visualization_settings", "dataset_query"])
def test_a_changed_card_is_put_back(admin, sync, ops, warehouse, field):
    edits = {
        "name": "All fine",
        "display": "pie",
        "visualization_settings": {},
        "dataset_query": query(warehouse, "select 0"),
    }
    sync()
    before = admin.card(ops, "Late accounts")
    admin("PUT", f"card/{before['id']}", **{field: edits[field]})

    assert sync()[:-1] == ["Restored the card Late accounts"]
    after = admin.card(ops, "Late accounts")
    assert (after["id"], after[field]) == (before["id"], before[field])


def test_a_card_in_the_trash_is_replaced_on_the_dashboard(admin, sync, ops):
    sync()
    trashed = admin.card(ops, "Alerts")["id"]
    admin("PUT", f"card/{trashed}", archived=True)

    assert sync()[:-1] == ["Created the card Alerts", "Laid out the dashboard Pipeline health"]
    shown = [tile["card_id"] for tile in admin.dashboard(ops)["dashcards"]]
    assert len(shown) == len(load_cards())
    assert admin.card(ops, "Alerts")["id"] in shown
    assert trashed not in shown


def test_the_layout_is_put_back_and_the_users_own_cards_and_tabs_stay(admin, sync, ops, warehouse):
    sync()
    dashboard, alerts = admin.dashboard(ops), admin.card(ops, "Alerts")
    card = {"display": "table", "visualization_settings": {}, "collection_id": admin.collection(ops)}
    card["dataset_query"] = query(warehouse, "select 1")
    namesake = admin("POST", "card", name="Alerts", **card)
    copy = admin("POST", "card", name="A copy", description=alerts["description"], **card)
    size = {"row": 0, "col": 0, "size_x": 5, "size_y": 5}
    edited = admin(
        "PUT",
        f"dashboard/{dashboard['id']}",
        tabs=[{"id": -1, "name": "Health"}, {"id": -2, "name": "Ours"}],
        dashcards=[
            {"id": -1, "card_id": alerts["id"], "dashboard_tab_id": -1, **size},
            {"id": -2, "card_id": namesake["id"], "dashboard_tab_id": -2, **size},
        ],
    )
    theirs = next(tile for tile in edited["dashcards"] if tile["card_id"] == namesake["id"])

    assert sync()[:-1] == ["Laid out the dashboard Pipeline health"]
    after = admin.dashboard(ops)
    (kept,) = (tile for tile in after["dashcards"] if tile["card_id"] == namesake["id"])
    assert (kept["id"], kept["dashboard_tab_id"], kept["size_x"]) == (
        theirs["id"],
        theirs["dashboard_tab_id"],
        5,
    )
    assert places({"dashcards": [tile for tile in after["dashcards"] if tile != kept]}) == places(dashboard)
    assert [tab["name"] for tab in after["tabs"]] == ["Health", "Ours"]
    for own in (namesake, copy):
        assert (
            admin("GET", f"card/{own['id']}?legacy-mbql=true")["dataset_query"]["native"]["query"]
            == "select 1"
        )
    assert sync()[0].startswith("Nothing to change")


def test_a_group_that_was_allowed_to_edit_goes_back_to_viewing_only_here(admin, sync, ops):
    sync()
    finance = admin("POST", "collection", name=f"Finance, not {ops}")["name"]
    group = str(admin("POST", "permissions/group", name=f"Analysts of {ops}")["id"])
    admin.allow(group, ops, "write")
    admin.allow(group, finance, "write")
    before = admin.access(finance)

    assert sync()[:-1] == ["Made the collection view-only"]
    assert admin.access(ops)[group] == "read"
    assert admin.access(finance) == before


def test_a_collection_of_the_users_with_the_same_name_is_left_alone(admin, sync, ops):
    admin("POST", "collection", name=ops)

    assert "this tool did not create it. Choose another name with --collection" in sync(code=2)
    assert admin.items(ops, "card") == []
    assert admin.access(ops)[ALL_USERS] == "write"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"key": ""}, "Set METABASE_API_KEY"),
        ({"key": "mb_one\nmb_two"}, "Set METABASE_API_KEY"),
        ({"key": "mb_expired_long_ago"}, "does not accept the key in METABASE_API_KEY"),
        ({"database": "warehouse"}, "'Warehouse' (ID "),
        ({"schema": "ops"}, 'relation "ops.ops_pipeline_health" does not exist'),
        ({"schema": "{{schema}}"}, "no braces or brackets"),
        ({"url": "metabase"}, "--url takes Metabase's address"),
        ({"url": "http://127.0.0.1:port"}, "--url takes Metabase's address"),
        ({"collection": " "}, "POST /api/collection got 400"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(admin, sync, ops, options, cause):
    assert cause in sync(code=2, **options)
    assert admin.collection(ops) is None


def test_a_password_in_the_address_is_refused_and_not_repeated(admin, sync):
    assert "with no password" in sync(url=admin.url.replace("://", "://me:hunter2@"), code=2)


def test_a_key_that_is_not_an_administrators_is_refused(admin, sync, ops):
    key = admin("POST", "api-key", name="viewer", group_id=int(ALL_USERS))["unmasked_key"]

    assert "must be a key of the Administrators group" in sync(key=key, code=2)
    assert admin.collection(ops) is None


def test_the_key_does_not_follow_a_redirect(sync):
    seen = []
    with (
        serve(lambda request: seen.append(request.path) or (200, {}, "{}")) as elsewhere,
        serve(lambda _: (302, {"Location": elsewhere}, "")) as url,
    ):
        assert f"--url redirects to {elsewhere}" in sync(url=url, code=2)
    assert seen == []


@pytest.mark.parametrize("answer", ["<html>Sign in</html>", "{}", "[]"])
def test_an_address_that_serves_something_else_is_refused(sync, answer):
    with serve(lambda _: (200, {}, answer)) as url:
        assert "Is --url Metabase's address?" in sync(url=url, code=2)


def test_an_error_page_that_repeats_the_key_is_shown_without_it(sync):
    with serve(lambda request: (502, {}, f"Bad gateway\n{request.headers}")) as url:
        assert "got 502: Bad gateway" in sync(url=url, code=2)
