"""Who gets in: whoever has the printed link, or whom the team's proxy names."""

import secrets
from dataclasses import dataclass, field
from urllib.parse import quote

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = ("127.0.0.1", "localhost", "::1")
SECRET_HEADER = "X-Warehouse-Ops-Secret"
POLICY = "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
HEADERS = {
    "Content-Security-Policy": POLICY,
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass
class Link:
    """The secret in the link is swapped for a cookie, so that every other URL can be passed on."""

    port: int
    secret: str
    tickets: set[str] = field(default_factory=set)

    def ticket(self) -> str:
        """A secret that works once, for a browser's command line, which other users can read."""
        self.tickets.add(ticket := secrets.token_urlsafe(24))
        return ticket

    def origin(self, request: Request) -> str:
        return f"http://{request.headers['host']}"

    def stop(self, request: Request) -> Response | None:
        cookie = f"warehouse_ops_{self.port}"
        token = request.query_params.get("token", "")
        if token in self.tickets or _same(token, self.secret):
            self.tickets.discard(token)
            path, query = (
                quote(request.scope["path"].lstrip("/")),
                request.url.remove_query_params("token").query,
            )
            response = RedirectResponse(f"/{path}?{query}".rstrip("?"), 303)
            response.set_cookie(cookie, self.secret, httponly=True, samesite="lax")
            return response
        if not _same(request.cookies.get(cookie, ""), self.secret):
            return _refuse("Open the link that `warehouse-ops ui` printed. Each start prints a new one.")
        return None


@dataclass
class Proxy:
    url: str
    user_header: str
    secret: str

    def origin(self, request: Request) -> str:
        return self.url

    def stop(self, request: Request) -> Response | None:
        if not _same(request.headers.get(SECRET_HEADER, ""), self.secret):
            return _refuse(f"Open {self.url}. This request lacks the proxy's {SECRET_HEADER}.")
        users = request.headers.getlist(self.user_header)
        if len(users) != 1 or not users[0]:
            return _refuse(f"The proxy must name one user in {self.user_header}.")
        request.state.user = users[0].encode("latin-1").decode(errors="replace")
        return None


@dataclass
class Guard:
    app: ASGIApp
    door: Link | Proxy

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        request = Request(scope)
        request.state.user = None
        if request.method not in ("GET", "HEAD") and request.headers.get("origin") != self.door.origin(
            request
        ):
            answer: ASGIApp = _refuse("A change must come from the app's own pages.")
        else:
            answer = self.door.stop(request) or self.app
        await answer(scope, receive, send_with_headers)


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())


def _refuse(reason: str) -> Response:
    return PlainTextResponse(reason, 403)
