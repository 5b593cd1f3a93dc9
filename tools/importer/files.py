"""Finds the JSON files of an archive, and reads them."""

import gzip
import json
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

SIZE_LIMIT = 2**30
# What else dbt writes to target/, and the shadow files of macOS. They are not opened, so they can be broken.
OTHER_FILES = re.compile(
    r"(catalog|graph_summary|osi_document|perf_info|semantic_manifest)\.json(\.gz)?"
    r"|.*\.(csv|gpickle|html|log|msgpack|parquet|sql)|\._.*"
)


class Refused(Exception):
    """A file cannot be imported. The text says why, and repeats none of the file's SQL or messages."""


def find(paths: Iterable[Path], refuse: Callable[[Path, str], None]) -> Iterator[tuple[Path, bool]]:
    """Every file, and whether it could be an artifact."""

    def unreadable(error: OSError) -> None:
        refuse(Path(error.filename), f"cannot be listed: {error.strerror}")

    for path in paths:
        if not path.is_dir():
            yield path, not (OTHER_FILES.fullmatch(path.name) and path.exists())
            continue
        for folder, folders, names in os.walk(path, onerror=unreadable):
            folders.sort()
            for name in sorted(names):
                is_json = name.lower().endswith((".json", ".json.gz"))
                yield Path(folder, name), is_json and not OTHER_FILES.fullmatch(name)


def load(path: Path) -> Any:
    try:
        if path.exists() and not path.is_file():
            raise Refused("is not a regular file")
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            # A gzip file does not reliably state its size. Seeking unpacks it, but keeps nothing.
            file.seek(SIZE_LIMIT)
            if file.read(1):
                raise Refused(f"holds more than the limit of {SIZE_LIMIT // 2**30} GiB")
            file.seek(0)
            return json.loads(file.read())
    except EOFError:
        raise Refused("is truncated: the compressed data ends early") from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise Refused(f"is not valid gzip: {error}") from None
    except OSError as error:
        raise Refused(f"cannot be read: {error.strerror}") from None
    except json.JSONDecodeError as error:
        raise Refused(_why_not_json(error)) from None
    except UnicodeDecodeError as error:
        problem = "is truncated" if error.reason == "unexpected end of data" else "is not JSON"
        raise Refused(f"{problem}: byte {error.start} is not valid {error.encoding.upper()}") from None
    except (ValueError, RecursionError):
        raise Refused("is not a dbt artifact: a number is too long, or the nesting too deep") from None
    except MemoryError:
        raise Refused("does not fit in memory") from None


def _why_not_json(error: json.JSONDecodeError) -> str:
    text = error.doc.rstrip()
    if not text:
        return "is empty"
    # A cut can leave a few characters of a word or an escape after the last thing that parsed.
    is_at_end = len(text) - error.pos <= 5 and error.msg != "Extra data" and text[-1] != "}"
    if text.lstrip()[0] == "{" and (is_at_end or error.pos >= len(text) or "Unterminated" in error.msg):
        return f"is truncated: the JSON breaks off at line {error.lineno}, column {error.colno}"
    return f"is not JSON: {error.msg} (line {error.lineno}, column {error.colno})"
