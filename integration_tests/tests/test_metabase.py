"""An administrator runs tools/metabase_sync.py.

These run against a stand-in. With THROWAWAY_METABASE_URL set to a Metabase that has just been started, on
this machine and never set up, they run against that.
"""

import os
import secrets
import subprocess
import sys

import pytest
import requests

from dashboards.cards import load_cards
from integration_tests.harness import REPOSITORY
from integration_tests.tests.metabase_stand_in import ADMINISTRATORS, ALL_USERS, serve, stand_in


class Admin:
    def __init__(self, url, key):
        self.url, self.key = url, key

    def __call__(self, method, path, **body):
        headers = {"X-API-Key": self.key}
        response = requests.request(method, f"{self.url}/api/{path}", json=body or None, headers=headers)
        assert response.ok, response.text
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
    with requests.Session() as session:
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


@pytest.fixture(scope="module")
def warehouse(admin, new_project):
    """The ID in Metabase of the reader's connection to a project that has built one model."""
    project = new_project({"models/orders.sql": "select 1 as id"})
    project.dbt("build").expect(0)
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
        done = subprocess.run(
            [sys.executable, REPOSITORY / "tools/metabase_sync.py", *arguments],
            env=os.environ | {"METABASE_API_KEY": key},
            capture_output=True,
            text=True,
        )
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        assert admin.key not in done.stdout + done.stderr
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
    assert places(dashboard)["Late accounts"] == (0, 0, 6, 4)
    assert places(dashboard)["Size of the warehouse"] == (0, 18, 6, 4)
    assert places(dashboard)["Alerts"][:3] == (4, 0, 24)
    assert admin.access("Ops")[ALL_USERS] == "read"
    assert [group for group, level in admin.access("Ops").items() if level == "write"] == [ADMINISTRATORS]

    results = {card["name"]: admin("POST", f"card/{card['id']}/query") for card in admin.items("Ops", "card")}
    assert [result["status"] for result in results.values()] == ["completed"] * 14
    assert results["Failed models, latest run"]["data"]["rows"] == [[0]]
    assert [row[0] for row in results["Ten slowest models, latest run"]["data"]["rows"]] == ["orders"]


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
    assert sorted(shown) == sorted(card["id"] for card in admin.items(ops, "card"))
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

    assert "this tool did not create it. Choose another name with --collection" in sync(code=1)
    assert admin.items(ops, "card") == []
    assert admin.access(ops)[ALL_USERS] == "write"


@pytest.mark.parametrize(
    ("options", "code", "cause"),
    [
        ({"key": ""}, 2, "Set METABASE_API_KEY"),
        ({"key": "mb_one\nmb_two"}, 2, "Set METABASE_API_KEY"),
        ({"key": "mb_expired_long_ago"}, 1, "does not accept the key in METABASE_API_KEY"),
        ({"database": "warehouse"}, 1, "'Warehouse' (ID "),
        ({"schema": "analytics"}, 1, "permission denied for schema analytics"),
        ({"schema": "ops"}, 1, 'relation "ops.ops_pipeline_health" does not exist'),
        ({"schema": "{{schema}}"}, 2, "no braces or brackets"),
        ({"url": "metabase"}, 1, "No scheme supplied"),
        ({"collection": " "}, 1, "POST /api/collection got 400"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(admin, sync, ops, options, code, cause):
    assert cause in sync(code=code, **options)
    assert admin.collection(ops) is None


def test_a_key_that_is_not_an_administrators_is_refused(admin, sync, ops):
    key = admin("POST", "api-key", name="viewer", group_id=int(ALL_USERS))["unmasked_key"]

    assert "must be a key of the Administrators group" in sync(key=key, code=1)
    assert admin.collection(ops) is None


def test_the_key_does_not_follow_a_redirect(sync):
    seen = []
    with (
        serve(lambda request: seen.append(request.path) or (200, {}, "{}")) as elsewhere,
        serve(lambda _: (302, {"Location": elsewhere}, "")) as url,
    ):
        assert f"--url redirects to {elsewhere}" in sync(url=url, code=1)
    assert seen == []


def test_an_address_that_serves_a_web_page_is_refused(sync):
    with serve(lambda _: (200, {}, "<html>Sign in</html>")) as url:
        assert "Is --url Metabase's address?" in sync(url=url, code=1)
