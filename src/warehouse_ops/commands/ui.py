"""`warehouse-ops ui`."""

import os
import re
import secrets
import socket
import threading
import webbrowser
from contextlib import suppress

import click
import uvicorn

from warehouse_ops.app.guard import LOOPBACK, SECRET_HEADER, Link, Proxy
from warehouse_ops.app.server import create_app
from warehouse_ops.warehouse import Failure, Warehouse, connection_options

SECRET_VARIABLE = "WAREHOUSE_OPS_PROXY_SECRET"


@click.command("ui")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8642, show_default=True, help="0 picks a free one."
)
@click.option("--no-browser", is_flag=True, help="Only print the link.")
@click.option("--host", default="127.0.0.1", show_default=True, help="Any other than loopback needs a proxy.")
@click.option("--proxy-url", help=f"Where your proxy serves the app. Also set {SECRET_VARIABLE}.")
@click.option("--user-header", help="The header in which the proxy names the user, such as X-Forwarded-User.")
@click.option("--share-rows", is_flag=True, help="Show failing rows to everyone whom the proxy lets in.")
@connection_options
def command(
    warehouse: Warehouse,
    port: int,
    no_browser: bool,
    host: str,
    proxy_url: str | None,
    user_header: str | None,
    share_rows: bool,
) -> None:
    """Serve the app, and print its link."""
    proxy = _proxy(proxy_url, user_header) if proxy_url or user_header else None
    if not proxy and host not in LOOPBACK:
        raise Failure(f"To listen on {host}, put a proxy in front, and give --proxy-url and --user-header.")
    warehouse.open().close()
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise Failure(f"Could not listen on {host}, port {port}: {error.strerror}. Try --port 0.") from None

    # asyncio does this only for its own sockets. Without it, each answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    name, port = f"[{host}]" if ":" in host else host, listener.getsockname()[1]
    address = f"http://{name}:{port}"
    door = proxy or Link(port, secrets.token_urlsafe(24))
    app = create_app(warehouse, door, host=name, shows_rows=share_rows or not proxy)
    if isinstance(door, Proxy):
        click.echo(f"Listening on {address} for the proxy at {door.url}")
    else:
        click.echo(f"{address}/?token={door.secret}")
        if not no_browser:
            link = f"{address}/?token={door.ticket()}"
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
    # An access log would hold the link's secret.
    config = uvicorn.Config(
        app, log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=3
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def _proxy(url: str | None, user_header: str | None) -> Proxy:
    if not url or not user_header:
        raise Failure("--proxy-url and --user-header go together. Give both.")
    if not re.fullmatch(r"https?://[A-Za-z0-9.-]+(:\d+)?/?", url):
        raise Failure("--proxy-url must be an address with no path, such as https://ops.example.com.")
    secret = os.environ.get(SECRET_VARIABLE, "")
    if len(secret) < 16:
        raise Failure(
            f"Set {SECRET_VARIABLE} to 16+ random characters, which the proxy sends as {SECRET_HEADER}."
        )
    # As a browser spells an origin.
    origin = url.lower().rstrip("/").removesuffix(":443" if url.startswith("https") else ":80")
    return Proxy(origin, user_header, secret)
