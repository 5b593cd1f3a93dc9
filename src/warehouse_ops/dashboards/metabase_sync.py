"""Create the "Pipeline health" dashboard in Metabase, or put it back as it is defined."""

from collections.abc import Callable
from typing import Any

import httpx

from warehouse_ops.dashboards.cards import FOUND_UNDER, TITLE, Json, Views, load_cards
from warehouse_ops.dashboards.metabase import MARK, mappings, mark, parameter, positions, questions
from warehouse_ops.terminal import Failure

# Every Metabase is created with these two groups.
ALL_USERS, ADMINISTRATORS = "1", "2"
TILE_FIELDS = (
    *("id", "card_id", "action_id", "dashboard_tab_id", "row", "col", "size_x", "size_y"),
    *("visualization_settings", "parameter_mappings", "inline_parameters"),
)


class Metabase:
    """Metabase's HTTP API. httpx follows no redirect, which would carry the key to wherever it points."""

    def __init__(self, url: str, key: str, report: Callable[[str], None]) -> None:
        self.client = httpx.Client(base_url=f"{url}/api/", headers={"X-API-Key": key}, timeout=60)
        self.report = report
        self.changes = 0

    def call(self, method: str, path: str, body: Json | None = None) -> Any:
        try:
            response = self.client.request(method, path, json=body)
        except httpx.HTTPError as error:
            raise Failure(f"Cannot reach Metabase at --url: {error}") from None
        if response.next_request:
            target = response.next_request.url.copy_with(userinfo=b"", query=None, fragment=None)
            raise Failure(f"--url redirects to {target}. Give the final address.")
        if response.status_code == httpx.codes.UNAUTHORIZED:
            raise Failure("Metabase does not accept the key in METABASE_API_KEY.")
        if not response.is_success:
            raise Failure(f"{method} /api/{path} got {response.status_code}: {self.error_in(response)}")
        try:
            return response.json()
        except ValueError:
            raise Failure("The answer is not JSON. Is --url Metabase's address?") from None

    def get(self, path: str) -> Any:
        return self.call("GET", path)

    def change(self, report: str, method: str, path: str, body: Json) -> Any:
        answer = self.call(method, path, body)
        self.changes += 1
        self.report(report)
        return answer

    def error_in(self, response: httpx.Response) -> str:
        try:
            text = str(response.json()["error"])
        except (ValueError, KeyError, TypeError):
            text = response.text
        # A proxy's error page can repeat the request's headers.
        return text.replace(self.client.headers["X-API-Key"], "...")[:300]


def is_marked(item: Json, text: str = MARK) -> bool:
    return text in (item.get("description") or "")


def find_marked(items: list[Json], key: str) -> int | None:
    """The ID of our item. A user's copy has the mark too, and a higher ID."""
    return min((item["id"] for item in items if is_marked(item, mark(key))), default=None)


def compact(value: Any) -> Any:
    """The value without the nulls and empty containers that Metabase adds to what it stores."""
    if isinstance(value, list):
        return [compact(item) for item in value]
    if isinstance(value, dict):
        fields = {name: compact(item) for name, item in value.items()}
        return {name: item for name, item in fields.items() if item not in (None, [], {})}
    return value


def differs(stored: Json, wanted: Json) -> bool:
    return bool(compact({name: stored.get(name) for name in wanted}) != compact(wanted))


def find_database(api: Metabase, name: str) -> int:
    databases = [database for database in api.get("database")["data"] if database["engine"] == "postgres"]
    matches: list[int] = [each["id"] for each in databases if name in (each["name"], str(each["id"]))]
    if len(matches) != 1:
        known = ", ".join(f"{each['name']!r} (ID {each['id']})" for each in databases) or "none"
        raise Failure(
            f"--database {name!r} matches {len(matches)} of Metabase's PostgreSQL databases. "
            f"It takes the name or ID of one. Metabase has: {known}."
        )
    return matches[0]


def check_views(api: Metabase, question: Json) -> None:
    result = api.call("POST", "dataset", question["dataset_query"])
    if result["status"] != "completed":
        cause = str(result.get("error")).partition("\n")[0]
        raise Failure(f"Metabase cannot read this version's views in --schema: {cause}")


def sync_collection(api: Metabase, name: str) -> int:
    namesakes = [each for each in api.get("collection") if each["name"] == name]
    if found := find_marked(namesakes, "collection"):
        return found
    if any(each.get("location") == "/" for each in namesakes):
        raise Failure(
            f"A collection named {name!r} exists, and this tool did not create it. "
            "Choose another name with --collection."
        )
    body = {"name": name, "description": mark("collection")}
    return int(api.change(f"Created the collection {name}", "POST", "collection", body)["id"])


def sync_permissions(api: Metabase, collection_id: int) -> None:
    graph, collection = api.get("collection/graph"), str(collection_id)
    access = {group: levels.get(collection) for group, levels in graph["groups"].items()}
    groups = {group for group, level in access.items() if level == "write"} - {ADMINISTRATORS}
    if access.get(ALL_USERS) != "read":
        groups.add(ALL_USERS)
    if groups:
        # Metabase leaves alone whatever the request does not name.
        body = {"revision": graph["revision"], "groups": {group: {collection: "read"} for group in groups}}
        api.change("Made the collection view-only", "PUT", "collection/graph", body)


def sync_cards(api: Metabase, collection_id: int, defined: dict[str, Json]) -> dict[str, int]:
    items = api.get(f"collection/{collection_id}/items?models=card&models=dataset")["data"]
    ids = {}
    for key, question in defined.items():
        wanted = question | {"collection_id": collection_id, "type": "question"}
        card_id = find_marked(items, key)
        if card_id is None:
            card_id = api.change(f"Created the card {wanted['name']}", "POST", "card", wanted)["id"]
        elif differs(stored_card(api, card_id), wanted):
            api.change(f"Restored the card {wanted['name']}", "PUT", f"card/{card_id}", wanted)
        ids[key] = card_id
    return ids


def stored_card(api: Metabase, card_id: int) -> Json:
    """The card in the form that it was sent in. Some releases answer with a list of template tags."""
    card: Json = api.get(f"card/{card_id}?legacy-mbql=true")
    native = card["dataset_query"].get("native", {})
    if isinstance(native.get("template-tags"), list):
        native["template-tags"] = {tag["name"]: tag for tag in native["template-tags"]}
    return card


def sync_dashboard(api: Metabase, collection_id: int, card_ids: dict[str, int]) -> int:
    wanted: Json = {"name": TITLE, "description": mark("dashboard"), "collection_id": collection_id}
    items = api.get(f"collection/{collection_id}/items?models=dashboard")["data"]
    dashboard_id = find_marked(items, "dashboard")
    if dashboard_id is None:
        dashboard_id = api.change(f"Created the dashboard {TITLE}", "POST", "dashboard", wanted)["id"]

    stored = api.get(f"dashboard/{dashboard_id}")
    tabs = [{"id": tab["id"], "name": tab["name"]} for tab in stored["tabs"]]
    tiles = {tile["id"]: writable(tile) for tile in stored["dashcards"]}
    # The request replaces every tile and tab, so the user's go back as they came.
    theirs = {
        tile["id"]: writable(tile) for tile in stored["dashcards"] if not is_marked(tile.get("card") or {})
    }
    ours, places = {}, positions()
    for card in load_cards():
        card_id = card_ids[card.key]
        # A negative ID asks for a new tile.
        new = {"id": -card.number, "card_id": card_id, "dashboard_tab_id": tabs[0]["id"] if tabs else None}
        tile = next((tile for tile in tiles.values() if tile["card_id"] == card_id), new)
        settings = {"visualization_settings": {}, "series": [], "parameter_mappings": mappings(card, card_id)}
        ours[tile["id"]] = tile | places[card.key] | settings

    filters = {each["id"]: each for each in (parameter(name, card_ids) for name in FOUND_UNDER)}
    their_filters = [each for each in stored["parameters"] or [] if each["id"] not in filters]
    wanted |= {"width": "full", "parameters": [*filters.values(), *their_filters]}
    if differs(stored, wanted) or compact(tiles) != compact(theirs | ours):
        body = wanted | {"tabs": tabs, "dashcards": list((theirs | ours).values())}
        api.change(f"Laid out the dashboard {TITLE}", "PUT", f"dashboard/{dashboard_id}", body)
    return dashboard_id


def writable(tile: Json) -> Json:
    """A tile of a dashboard, without the fields that Metabase only reports."""
    series = [{"id": card["id"]} for card in tile["series"]]
    return {name: tile[name] for name in TILE_FIELDS if name in tile} | {"series": series}


def sync(api: Metabase, database: str, views: Views, collection: str) -> int:
    if not api.get("user/current")["is_superuser"]:
        raise Failure("METABASE_API_KEY must be a key of the Administrators group, to set permissions.")
    database_id = find_database(api, database)
    defined = questions(database_id, views)
    check_views(api, defined["status"])
    collection_id = sync_collection(api, collection)
    sync_permissions(api, collection_id)
    return sync_dashboard(api, collection_id, sync_cards(api, collection_id, defined))
