"""Which files the importer opens, in folders, archives and buckets, and which it refuses."""

import gzip
import io
import struct
import sys
import tarfile
import tracemalloc
import zipfile

import fsspec
import pytest

from warehouse_ops.importing import content, files
from warehouse_ops.importing.fields import Refused
from warehouse_ops.terminal import Failure

DATA = b'{"a": 1}'


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(members, mode="w:gz"):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=mode) as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def found(path):
    """Each file's JSON, or why there is none, by its name below the path."""

    def outcome(file):
        try:
            return content.parse(file.content) if isinstance(file.content, bytes) else str(file.content)
        except Refused as reason:
            return str(reason)

    return {file.name.removeprefix(f"{path}/"): outcome(file) for file in files.read_all([str(path)])}


def write(folder, members):
    for name, data in members.items():
        (folder / name).write_bytes(data)
    return folder


def test_rotated_names_and_archives_are_read_and_nothing_is_unpacked(tmp_path):
    inner = {
        "../../target/run_results.json": DATA,
        "target/compiled/a.sql": b"select",
        "m.json.gz": gzip.compress(DATA),
    }
    members = {
        "run_results.json.2026-03-02": DATA,
        "run_results.json.1.gz": gzip.compress(DATA),
        "RUN.JSON": DATA,
        "run_results.json.md5": b"abc",
        "events.jsonl": b"{}\n{}",
        "night.zip": zipped(inner | {"__MACOSX/._run_results.json": b"\0"}),
        "night.tar.gz": tarred(inner),
        "week.tgz.1": tarred({"monday.zip": zipped({"sources.json": DATA})}),
    }

    outcomes = found(write(tmp_path, members))

    assert sorted(name for name, outcome in outcomes.items() if outcome == {"a": 1}) == [
        "RUN.JSON",
        "night.tar.gz/../../target/run_results.json",
        "night.tar.gz/m.json.gz",
        "night.zip/../../target/run_results.json",
        "night.zip/m.json.gz",
        "run_results.json.1.gz",
        "run_results.json.2026-03-02",
        "week.tgz.1/monday.zip/sources.json",
    ]
    assert list(outcomes.values()).count("other files") == 5 == len(outcomes) - 8
    assert {path.name for path in tmp_path.rglob("*")} == set(members)


def test_the_size_limit_holds_everywhere_without_holding_the_data(tmp_path, monkeypatch):
    monkeypatch.setattr(content, "SIZE_LIMIT", 2**20)
    large = b" " * 2**25 + DATA
    liar = bytearray(zipped({"a.json": large}))
    struct.pack_into("<I", liar, liar.rindex(b"PK\x01\x02") + 24, 100)  # The size that it states.
    members = {
        "a.json": large,
        "a.json.gz": gzip.compress(large),
        "a.zip": zipped({"a.json": large, "b.json.gz": gzip.compress(large), "c.json": DATA}),
        "a.tar.gz": tarred({"a.json": large, "c.json": DATA}),
        "header.tar.gz": tarred({"a" * 2**25: DATA}),
        "liar.zip": liar,
    }
    write(tmp_path, members)

    tracemalloc.start()
    outcomes = found(tmp_path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert outcomes.pop("a.zip/c.json") == outcomes.pop("a.tar.gz/c.json") == {"a": 1}
    assert outcomes.pop("liar.zip/a.json").startswith("is damaged")
    assert len(outcomes) == 6
    assert all(outcome.startswith("holds more than the limit") for outcome in outcomes.values())
    assert peak < 2**23


def test_a_broken_archive_is_named_and_what_came_before_the_break_is_kept(tmp_path):
    two = {"a.json": DATA, "b.json": DATA}
    bad_header = bytearray(tarred(two, "w"))
    bad_header[1024:1030] = b"broken"
    nested = DATA
    for name in ("a.json", "a.zip", "a.zip", "a.zip"):
        nested = zipped({name: nested})
    members = {
        "cut.tar.gz": tarred(two)[:-9],
        "cut.zip": zipped(two)[:-30],
        "header.tar": bad_header,
        "text.tar.gz": b"<Error>AccessDenied</Error>",
        "bzip.zip": zipped({"a.json": DATA}, zipfile.ZIP_BZIP2),
        "deep.zip": nested,
        "year.tar.xz": tarred(two, "w:xz"),
        "run_results.json.1.bz2": b"BZh9",
    }

    outcomes = found(write(tmp_path, members))

    assert outcomes["header.tar/a.json"] == {"a": 1}
    assert outcomes["cut.tar.gz"] == "is truncated: the compressed data ends early"
    assert all(outcomes[name].startswith("is damaged") for name in ("cut.zip", "header.tar", "text.tar.gz"))
    assert outcomes["bzip.zip/a.json"].startswith("is not compressed by deflate")
    assert outcomes["year.tar.xz"] == outcomes["run_results.json.1.bz2"]
    assert outcomes["year.tar.xz"] == "is not compressed by zip or gzip. Unpack it first"
    assert outcomes["deep.zip/a.zip/a.zip/a.zip"] == "lies inside 3 other archives, which is the limit"


def test_a_bucket_is_read_through_fsspec():
    bucket = fsspec.filesystem("memory")
    bucket.pipe({"/dbt/1/run_results.json": DATA, "/dbt/2.zip": zipped({"a.json": DATA}), "/dbt/a.log": b""})

    assert [(file.name, file.content) for file in files.read_all(["memory://dbt"])][::2] == [
        ("memory:///dbt/2.zip/a.json", DATA),
        ("memory:///dbt/1/run_results.json", DATA),
    ]
    assert list(found("memory://typo").values()) == ["cannot be read: No such file or directory"]


@pytest.mark.parametrize(("scheme", "driver"), [("s3", "s3fs"), ("gs", "gcsfs")])
def test_a_missing_driver_is_named(monkeypatch, scheme, driver):
    monkeypatch.setitem(sys.modules, driver, None)
    with pytest.raises(Failure, match=f"pip install {driver}"):
        found(f"{scheme}://bucket/dbt")
