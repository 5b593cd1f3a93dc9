"""Where a message goes. A URL is a secret: it is never printed, and only a slow hash of it is stored."""

import hashlib
import html
import logging
import re
from functools import cached_property

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType
from apprise.conversion import convert_between

from warehouse_ops.terminal import Failure

CHAT_LIMIT = 2_900  # Under Slack's 3,000 for a block. More is not read in a chat.
LONG_LIMIT = 30_000
LONG_FORM = ("NotifyEmail", "NotifyJSON", "NotifyXML", "NotifyForm")

# Its warnings can quote a URL.
logging.getLogger("apprise").propagate = False


class NotDelivered(Exception):
    """The text says why, in our own words."""


class Destination:
    def __init__(self, url: str, place: str) -> None:
        # A redirect turns a POST into a GET, whose 200 would pass for a delivery.
        asset = AppriseAsset(
            app_id="warehouse-ops", image_url_mask="", image_url_logo="", http_redirects=False
        )
        self._apprise = Apprise(asset=asset)
        if not (service := Apprise.instantiate(url, asset=asset)):
            raise Failure(
                f"{place} is not a URL that apprise can send to. Use a Slack or Teams webhook's address, "
                "mailtos:// for email, or jsons:// in place of https:// for a webhook of your own."
            )
        self._apprise.add(service)
        self._url = url
        self._format = service.resolve_format(NotifyFormat.TEXT)
        self.name = f"{service.service_name} ({place})"
        kind = type(service).__name__
        # apprise puts Teams at 1,000 characters, where a card holds about 28 KB.
        is_teams = kind == "NotifyWorkflows"
        most = LONG_LIMIT if kind in LONG_FORM else CHAT_LIMIT
        self._limit = most if is_teams else min(most, service.body_maxlen or most)
        self._line_break = "\n\n" if is_teams else "\n"  # A card joins lines that have one between them.

    @cached_property
    def key(self) -> str:
        return hashlib.pbkdf2_hmac(
            "sha256", self._url.encode(errors="replace"), b"warehouse_ops", 100_000
        ).hex()

    def fits(self, body: str) -> bool:
        """Once it is escaped."""
        if len(body) > self._limit:
            return False
        body = body.replace("\n", self._line_break)
        converted = convert_between(NotifyFormat.TEXT, self._format, body)  # type: ignore[no-untyped-call]
        return len(html.escape(converted, quote=False).encode()) <= self._limit

    def send(self, title: str, body: str, severity: str) -> None:
        kind = {"error": NotifyType.FAILURE, "warn": NotifyType.WARNING}.get(severity, NotifyType.SUCCESS)
        # Declared as text, it is escaped for each service. Otherwise apprise would restore <!channel>.
        body = body.replace("\n", self._line_break)
        with self._apprise.notify(body, title, kind, body_format=NotifyFormat.TEXT) as result:
            if not result:
                status = re.search(r"error=(\d{3})\b", " ".join(entry.message for entry in result.logs()))
                raise NotDelivered(f"it answered {status[1]}" if status else "it was not reached, or refused")
