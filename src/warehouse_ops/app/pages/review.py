"""What the review queue's controls call."""

import json
import shutil
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Any

import psycopg
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse

from warehouse_ops.app.pages.queue import queue_of
from warehouse_ops.app.rendering import render
from warehouse_ops.app.visit import Visit, visiting
from warehouse_ops.export import UNREADABLE, Export
from warehouse_ops.warehouse import Row

MOST_IN_AN_EDIT = 10_000
FORMATS = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
EDITS = """
    select e.issue_id, e.happened_at, e.actor, e.detail, e.version
    from {ops_issue_events} as e
    where e.issue_id = any(%(ids)s)
        and (e.version > (%(versions)s::jsonb ->> e.issue_id)::int or e.event = 'merged')
    order by e.issue_id, e.happened_at, e.version
"""
VERSIONS = """
    select issue_id, coalesce((select version from {ops_issues} where issue_id = one.merged_into), version)
        as version
    from {ops_issues} as one where issue_id = any(%(ids)s)
    union all
    select issue_id, version from {ops_row_issues} where issue_id = any(%(ids)s)
"""
STORED_ROWS = """
    select row_key, names, texts, total
    from (
        select row_key, content, count(*) over alike as total, row_number() over alike as number
        from ops__failing_rows_of(%(of)s)
        where row_key = any(%(keys)s)
        window alike as (partition by row_key)
    ) as stored
    cross join lateral (
        select array_agg(key) as names, array_agg(value) as texts from json_each_text(content)
    ) as cells
    where number <= 10
    order by row_key, number
"""


async def save(request: Request) -> Response:
    """Takes the version that the user saw of each issue, and the fields that they changed."""
    try:
        body = await request.json()
        edit = {
            "issue_id": list(body["versions"].keys()),
            "versions": body["versions"],
            "changes": body["changes"],
        }
    except (ValueError, KeyError, TypeError, AttributeError):
        raise HTTPException(400, "An edit is a JSON object with versions and changes.") from None
    return await run_in_threadpool(_annotate, request, edit)


def _annotate(request: Request, edit: dict[str, Any]) -> Response:
    with visiting(request, writes=True) as visit:
        try:
            with visit.connection.transaction():
                saved = visit.warehouse.call(
                    visit.connection, "annotate", edit | {"actor": request.state.user}
                )
        except psycopg.Error as error:
            if error.sqlstate != "OPS04":
                raise
            ids = json.loads(error.diag.message_detail or "[]")
            versions = {row["issue_id"]: row["version"] for row in visit.all(VERSIONS, ids=ids)}
            edits = visit.all(EDITS, ids=ids, versions=json.dumps(edit["versions"]))
            html = render("conflict", request, ids=ids, edits=edits)
            return JSONResponse({"html": html, "versions": versions}, 409)
    return JSONResponse({"versions": saved})


def select_all(request: Request) -> Response:
    with visiting(request) as visit:
        queue = queue_of(visit)
        query = f"select issue_id, version from {queue.head(MOST_IN_AN_EDIT + 1)} limit {MOST_IN_AN_EDIT + 1}"
        rows = visit.all(query, **queue.parameters)
    if len(rows) > MOST_IN_AN_EDIT:
        raise HTTPException(400, f"More than {MOST_IN_AN_EDIT:,} issues match. Narrow the filters.")
    return JSONResponse({row["issue_id"]: row["version"] for row in rows})


def failing_rows(request: Request) -> Response:
    """Apart from the page, because it hashes the key of every stored failure of a test."""
    with visiting(request) as visit:
        if not visit.may_inspect:
            raise HTTPException(403, "This role may not read failing rows.")
        tests = visit.all(
            """
            select node_id, array_agg(issue_id) as ids, array_agg(row_key) as keys from {ops_row_issues}
            where issue_id = any(%(ids)s) and state = 'active' group by node_id
            """,
            ids=request.query_params.getlist("id"),
        )
        return JSONResponse({id: html for test in tests for id, html in _stored_rows(visit, test).items()})


def _stored_rows(visit: Visit, test: Row) -> dict[str, str]:
    refusal, rows = None, []
    # Given one issue, the database hashes only the rows that can be its own.
    narrowest = test["node_id"] if test["ids"][1:] else test["ids"][0]
    try:
        with visit.connection.transaction():
            rows = visit.all(STORED_ROWS, of=narrowest, keys=test["keys"])
    except UNREADABLE as error:
        refusal = error.diag.message_primary
    found = {key: list(group) for key, group in groupby(rows, lambda row: row["row_key"])}
    return {
        id: render("rows", visit.request, rows=found.get(key, []), refusal=refusal)
        for id, key in zip(test["ids"], test["keys"], strict=True)
    }


def download(request: Request) -> Response:
    """The file is whole before its first byte is sent, so a failure is never taken for a short list."""
    ending = request.path_params["format"]
    if ending not in FORMATS:
        raise HTTPException(404, "An export is csv or xlsx.")
    with visiting(request) as visit:
        queue = queue_of(visit)
    file = TemporaryFile()  # noqa: SIM115 (It has no name, and goes when the response ends, however it ends.)
    with TemporaryDirectory() as folder:
        path = Path(folder, f"{queue.kind}-{visit.now:%Y-%m-%d}.{ending}")
        Export(visit.warehouse, queue, failing_rows=visit.may_inspect).write(path)
        with path.open("rb") as written:
            shutil.copyfileobj(written, file)
    headers = {
        "Content-Disposition": f'attachment; filename="{path.name}"',
        "Content-Length": str(file.tell()),
    }
    return StreamingResponse(_chunks(file), headers=headers, media_type=FORMATS[ending])


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(1 << 18):
            yield chunk
