"""Reduces a manifest to what ops__import_catalog takes. Of SQL and settings, only hashes leave here."""

import hashlib
import re
from functools import lru_cache

from warehouse_ops.importing.fields import Json, Refused, expect, optional, required

SECTIONS = (
    "nodes",
    "sources",
    "exposures",
    "unit_tests",
    "functions",
    "semantic_models",
    "metrics",
    "saved_queries",
)
# The hashes must equal those of the macro project_catalog, or an import would look like a change.
WORD = re.compile(r"[^\W\d]\w*")
SETTING = re.compile(r"var *[(][^)]*[)]")
BRACKETS = re.compile(r"[][()]")
FOREIGN_MACROS = tuple(f"macro.{name}." for name in ("dbt", "dbt_postgres", "warehouse_ops", "elementary"))


def md5(text: str) -> str:
    return hashlib.md5(text.encode(errors="replace"), usedforsecurity=False).hexdigest()


def reduce(manifest: Json) -> Json:
    resources = []
    for section in SECTIONS:
        for node_id, node in _entries(manifest, section):
            try:
                kind = required(node, "resource_type", str)
                if kind != "operation" and not node_id.startswith("analysis.warehouse_ops."):
                    resources.append(_resource(node_id, node, section))
            except Refused as reason:
                raise Refused(f"{reason}, in {node_id:.200}") from None
    return {
        "resources": resources,
        "disabled": sorted(optional(manifest, "disabled", dict)),
        "groups": {required(g, "name", str): _owner_of(g) for _, g in _entries(manifest, "groups")},
        "macros": {
            macro_id: {
                "checksum": md5(optional(macro, "macro_sql", str)),
                "macros": optional(optional(macro, "depends_on", dict), "macros", list),
            }
            for macro_id, macro in _entries(manifest, "macros")
            if not macro_id.startswith(FOREIGN_MACROS)
        },
    }


def column_types(catalog: Json) -> Json:
    """From the catalog.json of `dbt docs generate`."""
    return {
        node_id: {name: column.get("type") for name, column in _entries(table, "columns")}
        for node_id, table in _entries(catalog, "nodes") + _entries(catalog, "sources")
    }


def _entries(holder: Json, section: str) -> list[tuple[str, Json]]:
    """Sorted, since dbt's order changes with what it parsed again."""
    entries = optional(holder, section, dict)
    return [(key, expect(entries[key], dict, f"{key:.200}")) for key in sorted(entries)]


def _owner_of(group: Json) -> Json:
    return {key: optional(group, "owner", dict).get(key) for key in ("name", "email")}


def _resource(node_id: str, node: Json, section: str) -> Json:
    config, depends_on = optional(node, "config", dict), optional(node, "depends_on", dict)
    test = optional(node, "test_metadata", dict)
    arguments = optional(test, "kwargs", dict)
    freshness = optional(node, "freshness", dict) if section == "sources" else {}
    meta = optional(node, "meta", dict) | optional(config, "meta", dict)
    is_own = node.get("package_name") in ("warehouse_ops", "elementary")
    columns = [] if is_own else _entries(node, "columns")
    owner = meta.get("owner")
    if not owner and section != "nodes":
        owner = optional(node, "source_meta", dict).get("owner") or node.get("owner")
    resource = {
        "node_id": node_id,
        "name": node.get("name"),
        "path": node.get("original_file_path"),
        "database": node.get("database"),
        "schema": node.get("schema"),
        "identifier": node.get("alias") or node.get("identifier"),
        "relation_name": node.get("relation_name"),
        "materialized": config.get("materialized"),
        "on_error": config.get("on_error"),
        "description": node.get("description"),
        "owner": owner,
        "group": config.get("group"),
        "tags": node.get("tags") or config.get("tags") or [],
        "depends_on": optional(depends_on, "nodes", list),
        "macros": optional(depends_on, "macros", list),
        "attached_node": node.get("attached_node"),
        "file_key_name": node.get("file_key_name"),
        "test_name": test.get("name"),
        "test_model": arguments.get("model"),
        "column_name": node.get("column_name") or arguments.get("column_name"),
        "severity": config.get("severity"),
        "freshness": {key: freshness.get(key) for key in ("warn_after", "error_after")}
        if freshness
        else None,
        "url": node.get("url"),
        "checksum": checksum.get("checksum")
        if isinstance(checksum := node.get("checksum"), dict)
        else checksum,
        "config_hash": md5(BRACKETS.sub("", str(sorted(optional(node, "unrendered_config", dict).items())))),
        "columns": {name: column.get("description") for name, column in columns},
        "priority": meta["ops"].get("priority") if isinstance(meta.get("ops"), dict) else None,
        "word_hashes": None if test or is_own else _word_hashes(optional(node, "raw_code", str)),
    }
    if node_id.startswith("snapshot."):
        resource["hard_deletes"] = (
            config.get("hard_deletes") or config.get("invalidate_hard_deletes") or "ignore"
        )
    return {key: value for key, value in resource.items() if value not in (None, "")}


@lru_cache(maxsize=8192)  # Most code is the same from one manifest to the next.
def _word_hashes(code: str) -> list[str]:
    return sorted(md5(word)[:8] for word in set(WORD.findall(SETTING.sub("", code.lower()))))
