"""Create the "Pipeline health" dashboard in Metabase, or put it back as it is defined.

Reads an API key of the Administrators group from METABASE_API_KEY.
"""

import argparse
import os
import sys
from pathlib import Path
from typing import Any

import requests

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from dashboards.cards import TITLE, check_schema, load_cards
from dashboards.metabase import MARK, Json, mark, positions, question

# Every Metabase is created with these two groups.
ALL_USERS, ADMINISTRATORS = "1", "2"
TILE_FIELDS = (
    *("id", "card_id", "action_id", "dashboard_tab_id", "row", "col", "size_x", "size_y"),
    *("visualization_settings", "parameter_mappings", "inline_parameters"),
)


class RefusedError(Exception):
    """Why the sync cannot go on."""


class Metabase:
    """Metabase's HTTP API."""

    def __init__(self, url: str, key: str) -> None:
        self.url = url.rstrip("/")
        self.key = key
        self.changes = 0

    def call(self, method: str, path: str, body: Json | None = None) -> Any:
        try:
            # A redirect would carry the key to wherever it points.
            response = requests.request(
                method,
                f"{self.url}/api/{path}",
                json=body,
                headers={"X-API-Key": self.key},
                timeout=60,
                allow_redirects=False,
            )
        except requests.RequestException as error:
            raise RefusedError(f"Cannot reach Metabase at {self.url}: {error}") from error
        if response.is_redirect:
            raise RefusedError(f"--url redirects to {response.headers['Location']}. Give the final address.")
        if response.status_code == requests.codes.unauthorized:
            raise RefusedError("Metabase does not accept the key in METABASE_API_KEY.")
        if not response.ok:
            raise RefusedError(f"{method} /api/{path} got {response.status_code}: {error_in(response)}")
        try:
            return response.json()
        except ValueError as error:
            raise RefusedError(f"{self.url} does not answer in JSON. Is --url Metabase's address?") from error

    def get(self, path: str) -> Any:
        return self.call("GET", path)

    def change(self, report: str, method: str, path: str, body: Json) -> Any:
        answer = self.call(method, path, body)
        self.changes += 1
        print(report)
        return answer


def error_in(response: requests.Response) -> str:
    try:
        return str(response.json()["error"])
    except (ValueError, KeyError, TypeError):
        return response.text[:500]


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
        raise RefusedError(
            f"--database {name!r} matches {len(matches)} of Metabase's PostgreSQL databases. "
            f"It takes the name or ID of one. Metabase has: {known}."
        )
    return matches[0]


def check_views(api: Metabase, database_id: int, schema: str) -> None:
    query = question(load_cards()[0], database_id, schema)["dataset_query"]
    result = api.call("POST", "dataset", query)
    if result["status"] != "completed":
        raise RefusedError(f"Metabase cannot read the views in --schema {schema!r}: {result.get('error')}")


def sync_collection(api: Metabase, name: str) -> int:
    namesakes = [each for each in api.get("collection") if each["name"] == name]
    if found := find_marked(namesakes, "collection"):
        return found
    if any(each.get("location") == "/" for each in namesakes):
        raise RefusedError(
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


def sync_cards(api: Metabase, collection_id: int, database_id: int, schema: str) -> dict[str, int]:
    items = api.get(f"collection/{collection_id}/items?models=card&models=dataset")["data"]
    ids = {}
    for card in load_cards():
        wanted = question(card, database_id, schema) | {"collection_id": collection_id, "type": "question"}
        card_id = find_marked(items, card.key)
        if card_id is None:
            card_id = api.change(f"Created the card {card.title}", "POST", "card", wanted)["id"]
        elif differs(api.get(f"card/{card_id}?legacy-mbql=true"), wanted):
            api.change(f"Restored the card {card.title}", "PUT", f"card/{card_id}", wanted)
        ids[card.key] = card_id
    return ids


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
    ours = {}
    for number, (key, position) in enumerate(positions().items(), start=1):
        # A negative ID asks for a new tile.
        new = {"id": -number, "card_id": card_ids[key], "dashboard_tab_id": tabs[0]["id"] if tabs else None}
        tile = next((tile for tile in tiles.values() if tile["card_id"] == card_ids[key]), new)
        ours[tile["id"]] = tile | position | {"visualization_settings": {}, "series": []}

    wanted["width"] = "full"
    if differs(stored, wanted) or compact(tiles) != compact(theirs | ours):
        body = wanted | {"tabs": tabs, "dashcards": list((theirs | ours).values())}
        api.change(f"Laid out the dashboard {TITLE}", "PUT", f"dashboard/{dashboard_id}", body)
    return dashboard_id


def writable(tile: Json) -> Json:
    """A tile of a dashboard, without the fields that Metabase only reports."""
    series = [{"id": card["id"]} for card in tile["series"]]
    return {name: tile[name] for name in TILE_FIELDS if name in tile} | {"series": series}


def sync(api: Metabase, database: str, schema: str, collection: str) -> int:
    if not api.get("user/current")["is_superuser"]:
        raise RefusedError("METABASE_API_KEY must be a key of the Administrators group, to set permissions.")
    database_id = find_database(api, database)
    check_views(api, database_id, schema)
    collection_id = sync_collection(api, collection)
    sync_permissions(api, collection_id)
    return sync_dashboard(api, collection_id, sync_cards(api, collection_id, database_id, schema))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", required=True, help="Metabase's address, as https://metabase.example.com")
    parser.add_argument("--database", required=True, help="name or ID of the reader's connection in Metabase")
    parser.add_argument("--schema", required=True, help="the schema of the views, as analytics_ops")
    parser.add_argument("--collection", default="Ops", help="the collection to keep (default: %(default)s)")
    args = parser.parse_args()

    key = os.environ.get("METABASE_API_KEY", "").strip()
    if not (key and key.isascii() and key.isprintable()):
        parser.error("Set METABASE_API_KEY to an API key of Metabase's Administrators group.")
    try:
        check_schema(args.schema)
    except ValueError as error:
        parser.error(str(error))

    api = Metabase(args.url, key)
    try:
        dashboard_id = sync(api, args.database, args.schema, args.collection)
    except RefusedError as refusal:
        sys.exit(f"error: {refusal}")
    print(f"{'Done' if api.changes else 'Nothing to change'}: {api.url}/dashboard/{dashboard_id}")


if __name__ == "__main__":
    main()
