"""The app's addresses."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psycopg
from psycopg_pool import ConnectionPool
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from warehouse_ops.app.guard import Guard, Link, Proxy
from warehouse_ops.app.pages import cost, loads, nodes, now, queue, review, runs, storage
from warehouse_ops.app.rendering import page, problem
from warehouse_ops.warehouse import CONNECTION_ARGUMENTS, Failure, Warehouse

NOTICE_A_DEAD_NETWORK = {"keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 20_000}
ROUTES = [
    Route("/", page("now", now.now)),
    Route("/runs", page("runs", runs.runs)),
    Route("/runs/{id:path}", page("run", runs.run)),
    Route("/nodes", page("nodes", nodes.nodes)),
    Route("/nodes/{id:path}", page("node", nodes.node)),
    Route("/search", page("found", nodes.found)),
    Route("/changes", page("changes", nodes.changes)),
    Route("/loads", page("loads", loads.loads)),
    Route("/storage", page("storage", storage.storage)),
    Route("/storage/table", page("table", storage.table)),
    Route("/storage/unused", page("unused", storage.unused)),
    Route("/cost", page("cost", cost.cost)),
    Route("/review/{kind}/all", review.select_all),
    Route("/review/{kind}/rows", review.failing_rows),
    Route("/review/{kind}/export.{format}", review.download),
    Route("/review", review.save, methods=["POST"]),
    Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
    Route("/{kind}", page("queue", queue.queue)),
    Route("/{kind}/{id:path}", page("issue", queue.issue)),
]


def create_app(warehouse: Warehouse, door: Link | Proxy, *, host: str, shows_rows: bool) -> Starlette:
    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[dict[str, Any]]:
        with ConnectionPool(
            warehouse.conninfo,
            kwargs=CONNECTION_ARGUMENTS | NOTICE_A_DEAD_NETWORK,
            min_size=1,
            max_size=4,
            check=ConnectionPool.check_connection,
            timeout=3,
            reconnect_timeout=2,  # It then starts afresh with the next page, and never backs off for minutes.
        ) as pool:
            yield {"warehouse": warehouse, "pool": pool, "shows_rows": shows_rows}

    hosts = [host, "127.0.0.1", "localhost"]
    if isinstance(door, Proxy):
        hosts.append(str(urlsplit(door.url).hostname))
    return Starlette(
        routes=ROUTES,
        middleware=[Middleware(TrustedHostMiddleware, hosts, www_redirect=False), Middleware(Guard, door)],
        exception_handlers=dict.fromkeys([HTTPException, psycopg.Error, Failure], problem),
        lifespan=lifespan,
    )
