"""From a page's data, or from what went wrong, to HTML."""

from collections.abc import Callable
from typing import Any

import jinja2
import psycopg
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response

from warehouse_ops import issues
from warehouse_ops.app import formats
from warehouse_ops.app.visit import Visit, visiting
from warehouse_ops.warehouse import explain

Context = dict[str, Any]

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("warehouse_ops.app"),
    autoescape=True,
    auto_reload=False,
    undefined=jinja2.StrictUndefined,
    finalize=lambda value: "" if value is None else value,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= formats.FILTERS
TEMPLATES.globals |= {"link": formats.link, "review": issues}


def render(template: str, request: Request, **context: Any) -> str:
    def here(**changes: object) -> str:
        """This page's query, changed, and back on its first page."""
        return formats.link("", **{**request.query_params, "page": None, **changes}) or "?"

    return TEMPLATES.get_template(f"{template}.html").render(
        context, request=request, given=request.query_params, here=here
    )


def page(template: str, read: Callable[[Visit], Context]) -> Callable[[Request], Response]:
    def endpoint(request: Request) -> Response:
        with visiting(request) as visit:
            context = read(visit)
        return HTMLResponse(render(template, request, visit=visit, **context))

    return endpoint


def problem(request: Request, error: Exception) -> Response:
    """A page for a person, and one sentence for the app's script."""
    status, title, detail = _describe(error)
    if "text/html" in request.headers.get("accept", ""):
        return HTMLResponse(render("problem", request, visit=None, title=title, detail=detail), status)
    return PlainTextResponse(detail, status)


def _describe(error: Exception) -> tuple[int, str, str]:
    match error:
        case HTTPException():
            return error.status_code, "Not found" if error.status_code == 404 else "Refused", error.detail
        case psycopg.Error() if isinstance(error, psycopg.DataError) or error.sqlstate == "OPS03":
            return 400, "Refused", error.diag.message_primary or str(error)
        case psycopg.errors.QueryCanceled():
            return 503, "The database is too slow", "The database took too long to answer. Health is unknown."
        case psycopg.OperationalError() if (error.sqlstate or "08")[:2] in ("08", "57"):
            return 503, "The database is away", "The database does not answer, so health is unknown."
        case psycopg.Error():
            return 403 if error.sqlstate == "42501" else 503, "The database refused", explain(error).message
        case _:
            return 503, "That could not be done", str(error)
