"""A local server for the part of Metabase's API that the sync and its tests use.

It follows the API's published request shapes, and is stricter in one way: it refuses a field that it does not
know. Queries go to the real PostgreSQL. The same tests run against Metabase's own image on GitHub Actions.
"""

import itertools
import json
import re
import secrets
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import jsonschema
import psycopg

ALL_USERS, ADMINISTRATORS = "1", "2"


def shape(required=(), **fields):
    return {"type": "object", "properties": fields, "required": list(required), "additionalProperties": False}


def many(item):
    return {"type": "array", "items": item}


TEXT = {"type": "string", "pattern": r"\S"}
ID = {"type": "integer", "minimum": 1}
MAYBE_ID = {"type": ["integer", "null"]}
OFFSET = {"type": "integer", "minimum": 0}
MAP = {"type": "object"}


def exactly(*items):
    return {"type": "array", "prefixItems": items, "minItems": len(items), "items": False}


TAG = shape(
    ["id", "name", "display-name", "type"],
    id=TEXT,
    name=TEXT,
    type={"enum": ["text", "number", "date", "boolean"]},
    **{"display-name": TEXT},
)
NATIVE = shape(["query"], query=TEXT, **{"template-tags": {"type": "object", "additionalProperties": TAG}})
QUERY = shape(["database", "type", "native"], database=ID, type={"const": "native"}, native=NATIVE)
FIELD = exactly({"const": "field"}, TEXT, shape(["base-type"], **{"base-type": TEXT}))
PARAMETER = shape(
    ["id", "type"],
    **dict.fromkeys(["id", "name", "slug", "sectionId"], TEXT),
    # Those that a text variable accepts.
    type={"enum": ["string/=", "text", "category"]},
    isMultiSelect={"type": "boolean"},
    values_query_type={"enum": ["none", "list", "search"]},
    values_source_type={"enum": ["card", "static-list"]},
    values_source_config=shape(["card_id", "value_field"], card_id=ID, value_field=FIELD),
)
TARGET = exactly({"const": "variable"}, exactly({"const": "template-tag"}, TEXT))
MAPPING = shape(["parameter_id", "target"], parameter_id=TEXT, card_id=ID, target=TARGET)
ITEM = {"name": TEXT, "description": TEXT, "collection_id": ID}
CARD = ITEM | {
    "type": {"enum": ["question", "model", "metric"]},
    "dataset_query": QUERY,
    "display": {"enum": ["scalar", "table", "line", "bar", "pie"]},
    "visualization_settings": MAP,
}
TILE = shape(
    ["id", "row", "col", "size_x", "size_y"],
    id={"type": "integer"},
    row=OFFSET,
    col=OFFSET,
    size_x=ID,
    size_y=ID,
    card_id=MAYBE_ID,
    action_id=MAYBE_ID,
    dashboard_tab_id=MAYBE_ID,
    visualization_settings=MAP,
    parameter_mappings=many(MAPPING),
    inline_parameters=many(TEXT),
    series=many(shape(["id"], id=ID)),
)
LEVELS = {"type": "object", "additionalProperties": {"enum": ["write", "read", "none"]}}
SHAPES = {
    "post_api_key": shape(["name", "group_id"], name=TEXT, group_id=ID),
    "post_database": shape(["name", "engine", "details"], name=TEXT, engine=TEXT, details=MAP),
    "post_dataset": QUERY,
    "post_permissions_group": shape(["name"], name=TEXT),
    "post_collection": shape(["name"], name=TEXT, description=TEXT),
    "put_collection_graph": shape(
        ["revision", "groups"], revision=OFFSET, groups={"type": "object", "additionalProperties": LEVELS}
    ),
    "post_card": shape(["name", "dataset_query", "display", "visualization_settings"], **CARD),
    "put_card": shape(**CARD, archived={"type": "boolean"}),
    "post_dashboard": shape(["name"], **ITEM),
    "post_dashboard_dashcard_card_query": shape(parameters=many(shape(["id"], id=TEXT, value=many(TEXT)))),
    "put_dashboard": shape(
        **ITEM,
        width={"enum": ["fixed", "full"]},
        dashcards=many(TILE),
        parameters=many(PARAMETER),
        tabs=many(shape(["id", "name"], id={"type": "integer"}, name=TEXT)),
    ),
}


class HttpError(Exception):
    pass


def with_variables(native, values):
    """A native query for psycopg: an [[optional clause]] stays only if its {{variable}} has a value."""
    variable = re.compile(r"{{(\w+)}}")
    if set(variable.findall(native["query"])) != set(native.get("template-tags", {})):
        raise HttpError(400, "The query's variables are not its template tags.")
    query = re.sub(
        r"\[\[(.*?)]]",
        lambda clause: clause[1] if set(variable.findall(clause[1])) <= values.keys() else "",
        native["query"].replace("%", "%%"),
    )
    return variable.sub(r"%(\1)s", query)


class StandIn:
    """A method for each endpoint: `PUT /api/card/7` is `put_card(7, body)`."""

    def __init__(self):
        self.ids = itertools.count(10)
        self.keys, self.databases, self.collections, self.cards, self.dashboards = {}, {}, {}, {}, {}
        self.graph = {
            "revision": 0,
            "groups": {ALL_USERS: {"root": "write"}, ADMINISTRATORS: {"root": "write"}},
        }

    def answer(self, method, url, key, body):
        if key not in self.keys:
            raise HttpError(401, "Unauthenticated")
        self.is_admin = self.keys[key] == int(ADMINISTRATORS)
        self.query = parse_qs(url.query)
        parts = url.path.removeprefix("/api/").replace("-", "_").split("/")
        if parts[-1] == "values":
            return self.parameter_values(int(parts[1]), parts[3])
        name = "_".join([method.lower(), *(part for part in parts if not part.isdigit())])
        arguments = [int(part) for part in parts if part.isdigit()]
        if not hasattr(self, name):
            raise HttpError(404, "API endpoint does not exist.")
        if name in SHAPES:
            if errors := list(jsonschema.Draft202012Validator(SHAPES[name]).iter_errors(body)):
                raise HttpError(400, {"errors": {error.json_path: error.message for error in errors}})
            arguments.append(body)
        return getattr(self, name)(*arguments)

    def create(self, table, body, **defaults):
        item = {
            "id": next(self.ids),
            "description": None,
            "archived": False,
            "updated_at": 0,
            **defaults,
            **body,
        }
        table[item["id"]] = item
        return item

    def update(self, item, body):
        item.update(body, updated_at=item["updated_at"] + 1)
        return item

    def post_api_key(self, body):
        key = f"mb_{secrets.token_urlsafe()}"
        self.keys[key] = body["group_id"]
        return {"unmasked_key": key}

    def get_user_current(self):
        return {"is_superuser": self.is_admin}

    def post_permissions_group(self, body):
        return {"id": next(self.ids), **body}

    def post_database(self, body):
        return self.create(self.databases, body)

    def get_database(self):
        return {"data": list(self.databases.values())}

    def post_dataset(self, body, values=None):
        details = self.databases[body["database"]]["details"]
        try:
            with psycopg.connect(**details) as connection:
                cursor = connection.execute(with_variables(body["native"], values or {}), values or {})
                rows, columns = cursor.fetchall(), [{"name": column.name} for column in cursor.description]
        except psycopg.Error as error:
            return {"status": "failed", "error": f"ERROR: {error}"}
        return {"status": "completed", "data": {"rows": rows, "cols": columns}}

    def post_card_query(self, card_id):
        return self.post_dataset(self.cards[card_id]["dataset_query"])

    def post_dashboard_dashcard_card_query(self, dashboard_id, tile_id, card_id, body):
        dashboard = self.dashboards[dashboard_id]
        (tile,) = (tile for tile in dashboard["dashcards"] if tile["id"] == tile_id)
        chosen = {each["id"]: each["value"][0] for each in body["parameters"]}
        if not chosen.keys() <= {each["id"] for each in dashboard["parameters"]}:
            raise HttpError(400, "The dashboard has no such parameter.")
        values = {
            mapping["target"][1][1]: chosen[mapping["parameter_id"]]
            for mapping in tile["parameter_mappings"]
            if mapping["parameter_id"] in chosen and mapping["card_id"] == card_id
        }
        return self.post_dataset(self.cards[card_id]["dataset_query"], values)

    def parameter_values(self, dashboard_id, parameter_id):
        parameters = self.dashboards[dashboard_id]["parameters"]
        (source,) = (each["values_source_config"] for each in parameters if each["id"] == parameter_id)
        data = self.post_card_query(source["card_id"])["data"]
        column = data["cols"].index({"name": source["value_field"][1]})
        return {"values": [[row[column]] for row in data["rows"]]}

    def get_collection(self):
        return [{"id": "root", "name": "Our analytics"}, *self.collections.values()]

    def post_collection(self, body):
        collection = self.create(self.collections, body, location="/")
        for levels in self.graph["groups"].values():  # A collection starts with its parent's permissions.
            if "root" in levels:
                levels[str(collection["id"])] = levels["root"]
        return collection

    def get_collection_items(self, collection_id):
        items = [
            {"model": model, **{name: item[name] for name in ("id", "name", "description")}}
            for model, table in (("card", self.cards), ("dashboard", self.dashboards))
            for item in table.values()
            if item["collection_id"] == collection_id and not item["archived"]
            if model in self.query.get("models", [model])
        ]
        return {"data": sorted(items, key=lambda item: item["name"])}

    def get_collection_graph(self):
        return self.graph

    def put_collection_graph(self, body):
        if body["revision"] != self.graph["revision"]:
            raise HttpError(409, "The permissions were edited by someone else.")
        if ADMINISTRATORS in body["groups"]:
            raise HttpError(400, "The permissions of Administrators cannot be changed.")
        for group, changes in body["groups"].items():
            levels = self.graph["groups"].get(group, {}) | changes
            self.graph["groups"][group] = {name: level for name, level in levels.items() if level != "none"}
        self.graph["revision"] += 1
        return self.graph

    def post_card(self, body):
        return self.create(self.cards, body, type="question")

    def put_card(self, card_id, body):
        return self.update(self.cards[card_id], body)

    def get_card(self, card_id):
        card = self.cards[card_id]
        query = card["dataset_query"]
        if self.query.get("legacy-mbql") == ["true"]:
            tags = list(
                query["native"].get("template-tags", {}).values()
            )  # As the newest releases keep them.
            query = query | {"native": query["native"] | {"template-tags": tags}}
        else:  # Since release 57, a query comes back in another form than it was sent in.
            query = {"database": query["database"], "stages": [{"native": query["native"]["query"]}]}
        return card | {"dataset_query": query}

    def post_dashboard(self, body):
        return self.create(self.dashboards, body, width="fixed", dashcards=[], tabs=[], parameters=[])

    def put_dashboard(self, dashboard_id, body):
        if "dashcards" in body:
            tab_ids = {
                tab["id"]: tab["id"] if tab["id"] > 0 else next(self.ids) for tab in body.get("tabs", [])
            }
            body["tabs"] = [tab | {"id": tab_ids[tab["id"]]} for tab in body.get("tabs", [])]
            body["dashcards"] = [self.stored_tile(tile, tab_ids) for tile in body["dashcards"]]
        self.update(self.dashboards[dashboard_id], body)
        return self.get_dashboard(dashboard_id)

    def stored_tile(self, tile, tab_ids):
        if tab_ids and tile.get("dashboard_tab_id") not in tab_ids:
            raise HttpError(400, "On a dashboard with tabs, every card needs one.")
        return {
            **{"card_id": None, "visualization_settings": {}, "parameter_mappings": [], "series": []},
            **tile,
            "id": tile["id"] if tile["id"] > 0 else next(self.ids),
            "dashboard_tab_id": tab_ids.get(tile.get("dashboard_tab_id")),
        }

    def get_dashboard(self, dashboard_id):
        dashboard = self.dashboards[dashboard_id]
        tiles = [
            tile | {"dashboard_id": dashboard_id, "card": self.cards.get(tile["card_id"], {})}
            for tile in dashboard["dashcards"]
        ]
        return dashboard | {"dashcards": tiles}


@contextmanager
def serve(answer):
    """Serve `answer(request) -> (status, headers, text)` on loopback, and yield the address."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            status, headers, text = answer(self)
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text.encode())

        do_GET = do_POST = do_PUT = respond

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def stand_in():
    """Yields the address of an empty stand-in, and an administrator's key."""
    state = StandIn()

    def answer(request):
        body = json.loads(request.rfile.read(int(request.headers.get("Content-Length", 0))) or "null")
        try:
            status, result = (
                200,
                state.answer(request.command, urlsplit(request.path), request.headers["X-API-Key"], body),
            )
        except HttpError as error:
            status, result = error.args
        return status, {"Content-Type": "application/json"}, json.dumps(result, default=str)

    with serve(answer) as url:
        yield url, state.post_api_key({"group_id": int(ADMINISTRATORS)})["unmasked_key"]
