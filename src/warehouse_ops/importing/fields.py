"""Reads the fields of JSON that may have any shape, and names the one that is wrong."""

import math
import re
from datetime import UTC, datetime
from typing import Any

Json = dict[str, Any]

KINDS = {dict: "an object", list: "a list", str: "text", bool: "true or false", type(None): "null"}
# PostgreSQL would also take "now", and would guess at 01/02/2024.
is_iso_time = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d").match


class Refused(Exception):
    """A file cannot be imported. The text says why, and repeats none of the file's SQL or messages."""


class Ignored(Exception):
    """A sound file that holds nothing to import. The text is what the summary calls such files."""


def expect[T](value: Any, kind: type[T], name: str) -> T:
    if type(value) is not kind:
        raise Refused(f"has {KINDS.get(type(value), 'a number')} for {name}, where dbt writes {KINDS[kind]}")
    return value


def required[T](holder: Json, field: str, kind: type[T]) -> T:
    if field not in holder:
        raise Refused(f"lacks the field '{field}'")
    return expect(holder[field], kind, field)


def optional[T](holder: Json, field: str, kind: type[T]) -> T:
    """An empty value of that kind stands for none."""
    value = holder.get(field)
    return expect(value, kind, field) if value else kind()


def number(holder: Json, field: str) -> float | None:
    value = holder.get(field)
    if value is None or type(value) is int:
        return value
    if value in ("", {}):
        return None
    try:
        parsed = float(value)
    except (TypeError, ValueError):
        raise Refused(f"has {value!r:.40} for {field}, which is not a number") from None
    return parsed if math.isfinite(parsed) else None  # JSON has no NaN or infinity, but Python writes them.


def time_text(holder: Json, field: str) -> str | None:
    """The year 1 and {} both stand for none."""
    value = holder.get(field)
    if not value:
        return None
    if type(value) is not str or not is_iso_time(value):
        raise Refused(f"has {value!r:.40} for {field}, which is not an ISO 8601 time")
    return value if value > "0100" else None


def moment(holder: Json, field: str) -> datetime | None:
    if not (text := time_text(holder, field)):
        return None
    try:
        parsed = datetime.fromisoformat(text)
        return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise Refused(f"has {text!r:.40} for {field}, which is not an ISO 8601 time") from None
