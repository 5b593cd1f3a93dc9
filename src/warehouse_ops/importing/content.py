"""From a file's bytes to its JSON."""

import gzip
import json
import zlib
from io import BytesIO
from typing import Any

from warehouse_ops.importing.fields import Refused

SIZE_LIMIT = 2**30
GZIP = b"\x1f\x8b"


def check_size(size: int) -> None:
    if size > SIZE_LIMIT:
        raise Refused(f"holds more than the limit of {SIZE_LIMIT / 2**30:g} GiB")


def parse(data: bytes) -> Any:
    try:
        return json.loads(_unpack(data) if data.startswith(GZIP) else data)
    except EOFError:
        raise Refused("is truncated: the compressed data ends early") from None
    except (gzip.BadGzipFile, zlib.error):
        raise Refused("is not valid gzip: its data is damaged") from None
    except json.JSONDecodeError as error:
        raise Refused(_why_not_json(error)) from None
    except UnicodeDecodeError as error:
        problem = "is truncated" if error.reason == "unexpected end of data" else "is not JSON"
        raise Refused(f"{problem}: byte {error.start} is not valid {error.encoding.upper()}") from None
    except (ValueError, RecursionError):
        raise Refused("is not a dbt artifact: a number is too long, or the nesting too deep") from None
    except MemoryError:
        raise Refused("does not fit in memory") from None


def _unpack(data: bytes) -> bytes:
    with gzip.open(BytesIO(data)) as file:
        # A gzip file does not reliably state its size. Seeking unpacks it, but keeps nothing.
        check_size(file.seek(SIZE_LIMIT + 1))
        file.seek(0)
        return file.read()


def _why_not_json(error: json.JSONDecodeError) -> str:
    text = error.doc.rstrip()
    if not text:
        return "is empty"
    # A cut can leave a few characters of a word or an escape after the last thing that parsed.
    is_at_end = len(text) - error.pos <= 5 and error.msg != "Extra data" and text[-1] != "}"
    if text.lstrip()[0] == "{" and (is_at_end or error.pos >= len(text) or "Unterminated" in error.msg):
        return f"is truncated: the JSON breaks off at line {error.lineno}, column {error.colno}"
    return f"is not JSON: {error.msg} (line {error.lineno}, column {error.colno})"
