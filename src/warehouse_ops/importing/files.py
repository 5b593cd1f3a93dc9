"""Walks folders, buckets and archives, and reads each file that could be an artifact."""

import gzip
import os
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import IO, Any, NamedTuple

from warehouse_ops.importing.content import check_size
from warehouse_ops.importing.fields import Ignored, Refused
from warehouse_ops.terminal import Failure, without_credentials

NESTING_LIMIT = 3
DRIVERS = {"s3": "s3fs", "gs": "gcsfs", "gcs": "gcsfs", "https": "'fsspec[http]'"}
RESULTS = ("run_results", "sources.json")
# What may follow the extension is a rotation's date or number, as in run_results.json.1.gz.
JSON = re.compile(r"\.json(?![a-z])|^run_results", re.IGNORECASE)
ARCHIVE = re.compile(r"\.(zip|tar|tgz|tar\.gz)([.-]\d[\d.:_TZ-]*)?$", re.IGNORECASE)
OTHER_COMPRESSION = re.compile(r"\.(7z|rar|tbz2?|txz|(tar|json\b.*)\.(bz2|xz|zst))$", re.IGNORECASE)
# What else dbt writes to target/, checksums, and the shadow files of macOS. Unopened, so they can be broken.
OTHER_FILES = re.compile(
    r"(graph_summary|osi_document|perf_info|semantic_manifest)\.json.*"
    r"|.*\.(crc|csv|gpickle|html|log|md5|msgpack|parquet|py|sha256|sql)|\._.*"
)
DAMAGE = (gzip.BadGzipFile, tarfile.TarError, zipfile.BadZipFile, zlib.error, NotImplementedError, ValueError)


class File(NamedTuple):
    name: str
    content: bytes | Ignored | Refused
    must_be_artifact: bool = False
    is_past_manifests: bool = False


Found = tuple[str, Callable[[], Iterator[File]]]  # A file's own name, and how to read it.


class _Member(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        """tarfile reads an extended header whole, however long it says it is."""
        if self.type in b"xXgKL":
            check_size(self.size)
        return super()._proc_member(archive)  # type: ignore[misc]


def read_all(paths: Iterable[str]) -> Iterator[File]:
    """Loose files named as results come last, so that by then it is known whether there is a manifest."""
    last: list[Callable[[], Iterator[File]]] = []
    for path in paths:
        for name, read in _remote(path) if "://" in path else _local(Path(path)):
            if name.startswith(RESULTS) and not ARCHIVE.search(name):
                last.append(read)
            else:
                yield from read()
    for read in last:
        yield from (file._replace(is_past_manifests=True) for file in read())


def _local(path: Path) -> Iterator[Found]:
    unlisted: list[OSError] = []
    is_folder = os.path.isdir(path)  # noqa: PTH112  # Path.is_dir raises where it may not look.
    for file in _walk(path, unlisted.append) if is_folder else [path]:
        yield file.name, partial(_read_local, str(file), not is_folder)
    for error in unlisted:
        yield "", partial(iter, [File(error.filename, Refused(f"cannot be listed: {error.strerror}"))])


def _read_local(name: str, is_named: bool) -> Iterator[File]:
    path = Path(name)
    try:
        facts = path.stat() if is_named or _is_wanted(path.name) else None
    except OSError as error:
        yield File(name, Refused(f"cannot be read: {error.strerror}"))
        return
    if facts and not stat.S_ISREG(facts.st_mode):
        yield File(name, Refused("is not a regular file"))
    else:
        yield from _read(name, facts.st_size if facts else 0, partial(path.open, "rb"), is_named=is_named)


def _walk(top: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    for folder, folders, names in os.walk(top, onerror=on_error):
        folders.sort()
        yield from (Path(folder, name) for name in sorted(names))


def _remote(url: str) -> Iterator[Found]:
    import fsspec  # A local import does not pay for it.

    scheme = url.partition("://")[0]
    try:
        bucket, path = fsspec.url_to_fs(url)
        found = bucket.find(path, detail=True)
    except ImportError:
        driver = DRIVERS.get(scheme, f"'fsspec[{scheme}]'")
        raise Failure(f"Reading {scheme}:// needs its driver. Run `pip install {driver}`.") from None
    except Exception as error:  # Each driver has exceptions of its own.
        raise Failure(f"Could not list the {scheme}:// path: {without_credentials(str(error))}") from None

    def read(key: str) -> Iterator[File]:
        name = f"{scheme}://{_public(key)}"
        if key not in found:
            yield File(name, Refused("cannot be read: No such file or directory"))
            return
        try:
            yield from _read(name, found[key]["size"] or 0, partial(bucket.open, key), is_named=key == path)
        except Exception as error:
            yield File(name, Refused(f"cannot be read: {without_credentials(str(error))}"))

    for key in sorted(found) or [path]:
        yield key.rpartition("/")[2], partial(read, key)


def _public(path: str) -> str:
    """Less a URL's password and signature."""
    return re.sub(r"^\w+://([^/]*@)?|\?.*", "", path)


def _is_wanted(name: str) -> bool:
    return any(
        kind.search(name) for kind in (ARCHIVE, JSON, OTHER_COMPRESSION)
    ) and not OTHER_FILES.fullmatch(name)


def _read(
    name: str, size: int, open_file: Callable[[], Any], *, is_named: bool = False, depth: int = 0
) -> Iterator[File]:
    """One file, or all that an archive holds. `size` is stated by the folder or archive, and binds."""
    last = re.split(r"[/\\]", name)[-1]
    if not (_is_wanted(last) or (is_named and not OTHER_FILES.fullmatch(last))):
        yield File(name, Ignored("other files"))
        return
    archive = ARCHIVE.search(last)
    try:
        if OTHER_COMPRESSION.search(last):
            raise Refused("is not compressed by zip or gzip. Unpack it first")
        if depth or not archive:
            check_size(size)
        with open_file() as file:
            if not archive:
                is_artifact = is_named or last.startswith((*RESULTS, "manifest.json"))
                yield File(name, file.read(), is_artifact)
            elif depth == NESTING_LIMIT:
                raise Refused(f"lies inside {NESTING_LIMIT} other archives, which is the limit")
            elif archive[1].lower() == "zip":  # It is read by seeking, which is slow in compressed data.
                yield from _zip(name, BytesIO(file.read()) if depth else file, depth + 1)
            else:
                is_plain = archive[1].lower() == "tar"
                yield from _tar(name, file if is_plain else gzip.GzipFile(fileobj=file), depth + 1)
    except Refused as reason:
        yield File(name, Refused(str(reason)))
    except EOFError:
        yield File(name, Refused("is truncated: the compressed data ends early"))
    except DAMAGE:
        yield File(name, Refused("is damaged or truncated, or is not the kind of archive that its name says"))
    except OSError as error:
        yield File(name, Refused(f"cannot be read: {error.strerror or without_credentials(str(error))}"))
    except MemoryError:
        yield File(name, Refused("does not fit in memory"))


def _zip(name: str, file: IO[bytes], depth: int) -> Iterator[File]:
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            path = f"{name}/{member.filename}"
            if member.flag_bits & 1:
                yield File(path, Refused("is encrypted"))
            elif member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                yield File(path, Refused("is not compressed by deflate, so its size cannot be bounded"))
            elif stat.S_ISLNK(member.external_attr >> 16):
                yield File(path, Ignored("other files"))
            elif not member.is_dir():
                yield from _read(path, member.file_size, partial(_unzip, archive, member), depth=depth)


def _unzip(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    """In small reads: one large read unpacks all there is, whatever size the archive states."""
    content = BytesIO()
    with archive.open(member) as file:
        content.writelines(iter(partial(file.read, 2**20), b""))
    content.seek(0)
    return content


def _tar(name: str, file: Any, depth: int) -> Iterator[File]:
    with tarfile.open(fileobj=file, mode="r:", tarinfo=_Member) as archive:
        while member := archive.next():
            path = f"{name}/{member.name}"
            if member.isfile():
                yield from _read(path, member.size, partial(archive.extractfile, member), depth=depth)
            elif not member.isdir():
                yield File(path, Ignored("other files"))
            archive.members.clear()  # type: ignore[attr-defined]  # Or it keeps every header.
    # tarfile takes a damaged header for the end, and gzip checks its sum only at the end.
    if any(block.strip(b"\0") for block in iter(partial(file.read, 2**20), b"")):
        raise tarfile.ReadError
