"""Who hears of which alert."""

import os
import re
import unicodedata
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from warehouse_ops.notifications.destinations import Destination
from warehouse_ops.terminal import Failure, without_credentials
from warehouse_ops.warehouse import Row

VARIABLE = "WAREHOUSE_OPS_NOTIFY"
FILTERS = {"owner": "owner", "severity": "severity", "tag": "tags"}  # Each with its column of ops_alerts.
# A URL can hold commas and spaces. apprise's own splitter drops one that lacks its scheme, and says nothing.
BETWEEN_URLS = re.compile(r"[\s,;]+(?=\w+://)")


@dataclass(frozen=True)
class Route:
    filters: Mapping[str, frozenset[str]]
    to: list[Destination]

    def matches(self, alert: Row) -> bool:
        # The column can hold several names, joined by commas, or one name that has a comma in it.
        return all(
            any(f", {value}, " in _folded(f", {alert[column] or ''}, ") for value in values)
            for column, values in self.filters.items()
        )


class Routes:
    """An alert goes to every route that it matches, and to the default if it matches none."""

    def __init__(self, config: Path | None) -> None:
        self._by_url: dict[str, Destination] = {}
        settings = _mapping(_load(config), str(config), ("routes", "default")) if config else {}
        entries = settings.get("routes") or []
        if not isinstance(entries, list):
            raise Failure(f"routes in {config} must be a list: start each route with a dash.")
        self._routes = [self._route(entry, f"route {number}") for number, entry in enumerate(entries, 1)]
        if "default" in settings:
            self._default = self._destinations(settings["default"], "default")
        elif urls := os.environ.get(VARIABLE, "").strip():
            self._default = self._parse([urls], VARIABLE)
        elif config:
            raise Failure(f"{config} has no default. Give one, set {VARIABLE}, or write `default: []`.")
        else:
            self._default = []

    @property
    def destinations(self) -> list[Destination]:
        return list(self._by_url.values())

    def of(self, alert: Row) -> list[Destination]:
        return [to for route in self._routes if route.matches(alert) for to in route.to] or self._default

    def _route(self, entry: Any, place: str) -> Route:
        entry = _mapping(entry, place, (*FILTERS, "to"))
        filters = {}
        for key in FILTERS.keys() & entry.keys():
            values = frozenset(_folded(text) for text in _texts(entry[key], f"{key} of {place}"))
            if not values or (key == "severity" and not values <= {"error", "warn"}):
                raise Failure(
                    f"{key} of {place} must be {'error or warn' if key == 'severity' else 'a name'}."
                )
            filters[FILTERS[key]] = values
        if not entry.get("to"):
            raise Failure(f"{place} needs `to`: a URL, or a list of them.")
        return Route(filters, self._destinations(entry["to"], place))

    def _destinations(self, value: Any, place: str) -> list[Destination]:
        def variable(name: re.Match[str]) -> str:
            if not (text := os.environ.get(name[1], "").strip()):
                raise Failure(f"{place} needs the environment variable {name[1]}, which is not set.")
            return text

        return self._parse([re.sub(r"\$\{(\w+)\}", variable, text) for text in _texts(value, place)], place)

    def _parse(self, texts: list[str], place: str) -> list[Destination]:
        urls = [url for text in texts for url in BETWEEN_URLS.split(text.strip(" ,;"))]
        for number, url in enumerate(urls, 1):
            if url not in self._by_url:
                self._by_url[url] = Destination(url, f"{place}, URL {number}" if len(urls) > 1 else place)
        return [self._by_url[url] for url in urls]


class _Loader(yaml.BaseLoader):
    """Every value is text, so an owner can be `no` or `007`. A repeated key would drop a route."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            raise yaml.MarkedYAMLError(problem="a key is repeated", problem_mark=node.start_mark)
        return mapping


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _load(path: Path) -> Any:
    try:
        return yaml.load(path.read_bytes(), _Loader)
    except OSError as error:
        raise Failure(f"{without_credentials(str(path))} cannot be read: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:  # Its full text quotes the line, which can hold a URL.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = " Put quotes around ${...} inside brackets." if "flow" in str(error.context) else ""
        raise Failure(f"{path} is not valid YAML at line {line}: {error.problem}.{hint}") from None
    except (yaml.YAMLError, RecursionError):
        raise Failure(f"{path} is not YAML in UTF-8.") from None


def _mapping(value: Any, place: str, keys: tuple[str, ...]) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Failure(f"{place} must be a mapping with the keys {', '.join(keys)}.")
    for key in value.keys() - keys:
        shown = f'the key "{key}"' if re.fullmatch(r"[\w -]{1,20}", key) else "an unknown key"
        raise Failure(f"{place} has {shown}. It takes {', '.join(keys)}.")
    return value


def _texts(value: Any, place: str) -> list[str]:
    texts = value if isinstance(value, list) else [value]
    if not all(isinstance(text, str) and text.strip() for text in texts):
        raise Failure(f"{place} must be text, or a list of texts, and not empty.")
    return [text.strip() for text in texts]
