"""dbt Cloud's administrative API, version 2. Safe to call from several threads."""

import json
import threading
import time
from collections.abc import Iterator
from typing import Any

import httpx

from warehouse_ops import __version__
from warehouse_ops.importing.content import check_size
from warehouse_ops.importing.fields import Json
from warehouse_ops.terminal import Failure, say

PAGE = 100
LOOPBACK = ("localhost", "127.0.0.1", "::1")
PAUSES_AFTER_ERROR = (0.5, 1, 2, 4)
# Past the account's limit, dbt Cloud refuses everything for five minutes, and need not say so.
PAUSES_AFTER_429 = (1, 4, 15, 45, 120, 180, 300)
LONGEST_PAUSE = 900


class Unavailable(Exception):
    """One request kept failing. Others may still work."""


class Api:
    def __init__(self, url: str, account_id: int, token: str, requests_per_minute: int) -> None:
        if not token or not token.isascii() or not token.isprintable():
            raise Failure("Set DBT_CLOUD_API_TOKEN to a service token or a personal one, on one line.")
        self.origin = _origin(url)
        self._account = self.origin.join(f"/api/v2/accounts/{account_id}/")
        self._authorization = {"Authorization": f"Token {token}"}
        self._http = httpx.Client(timeout=60, headers={"User-Agent": f"warehouse-ops/{__version__}"})
        self._interval = 60 / requests_per_minute
        self._turn = threading.Lock()
        self._next_at = 0.0
        self._is_closed = threading.Event()

    def close(self) -> None:
        """Also wakes the threads that are waiting."""
        self._is_closed.set()
        self._http.close()

    def runs(self, environment_id: int, job_id: int | None, after: int) -> Iterator[Json]:
        """By ID and not by offset, which shifts as old runs expire."""
        filters = {"environment_id": environment_id} | ({"job_definition_id": job_id} if job_id else {})
        shape = {"order_by": "id", "limit": PAGE, "include_related": "job,trigger"}
        while True:
            page = self._data("runs/", list, filters | shape | {"id__gt": after})
            if page is None:
                raise Failure(f"{self.origin.host} does not know that account. Check --url and --account-id.")
            if not all(isinstance(run, dict) and type(run.get("id")) is int for run in page):
                raise Failure(f"{self.origin.host} does not answer as dbt Cloud's API does. Check --url.")
            if not (page := [run for run in page if run["id"] > after]):
                return
            yield from page
            after = max(run["id"] for run in page)

    def run(self, run_id: int) -> Json | None:
        run: Json | None = self._data(f"runs/{run_id}/", dict, {"include_related": "run_steps,job,trigger"})
        if run:  # The logs come unasked, and hold SQL and data.
            steps = run.get("run_steps") or []
            run["run_steps"] = [{key: step.get(key) for key in ("index", "name", "status")} for step in steps]
        return run

    def artifact(self, run_id: int, name: str, step: int) -> bytes | None:
        return self._get(f"runs/{run_id}/artifacts/{name}", {"step": step})

    def _data(self, path: str, kind: type, parameters: Json) -> Any:
        if (body := self._get(path, parameters)) is None:
            return None
        try:
            if isinstance(data := json.loads(body)["data"], kind):
                return data
        except (ValueError, KeyError, TypeError):
            pass
        raise Failure(f"{self.origin.host} does not answer as dbt Cloud's API does. Check --url.")

    def _get(self, path: str, parameters: Json) -> bytes | None:
        """None for 404."""
        url = self._account.join(path).copy_with(params=parameters)
        after_error, after_429 = iter(PAUSES_AFTER_ERROR), iter(PAUSES_AFTER_429)
        while True:
            self._wait_for_turn()
            try:
                response, body = self._download(url, self._authorization)
                if response.next_request and "/artifacts/" in path:
                    response, body = self._follow(response.next_request.url)
                elif response.is_redirect:
                    raise Failure(f"{self.origin.host} redirects elsewhere. Give your account's own --url.")
                elif response.status_code in (401, 403):
                    raise Failure(
                        f"dbt Cloud refused the token ({response.status_code}). Check DBT_CLOUD_API_TOKEN, "
                        "and that it may read this account's runs."
                    )
            except httpx.HTTPError as error:  # Its text can quote an address or a header.
                problem = f"the request failed ({type(error).__name__})"
            else:
                if response.is_success or response.status_code == 404:
                    return body if response.is_success else None
                problem = f"it answered {response.status_code}"
                if response.status_code == 429:
                    self._pause_everyone(next(after_429, None), response.headers.get("Retry-After", ""))
                    continue
            if (pause := next(after_error, None)) is None:
                raise Unavailable(problem)
            self._sleep(pause)

    def _follow(self, url: httpx.URL) -> tuple[httpx.Response, bytes]:
        """To where an artifact is stored, without the token."""
        if url.scheme not in ("https", self.origin.scheme):
            raise Unavailable("it redirects to an address without TLS")
        return self._download(url, {})

    def _download(self, url: httpx.URL, headers: dict[str, str]) -> tuple[httpx.Response, bytes]:
        with self._http.stream("GET", url, headers=headers) as response:
            body = bytearray()
            for chunk in response.iter_bytes():
                body += chunk
                check_size(len(body))
        return response, bytes(body)

    def _wait_for_turn(self) -> None:
        with self._turn:
            while (remaining := self._next_at - time.monotonic()) > 0:  # A 429 can move it meanwhile.
                self._sleep(remaining)
            self._sleep(0)
            self._next_at = max(self._next_at, time.monotonic() + self._interval)

    def _pause_everyone(self, pause: float | None, retry_after: str) -> None:
        if pause is None:
            raise Failure("dbt Cloud keeps answering 429: the account is over its rate limit. Try later.")
        pause = min(int(retry_after), LONGEST_PAUSE) if retry_after.isdecimal() else pause
        if pause >= 10:
            say(f"dbt Cloud asks for fewer requests. Waiting {pause} s")
        self._next_at = max(self._next_at, time.monotonic() + pause)

    def _sleep(self, seconds: float) -> None:
        if self._is_closed.wait(seconds):
            raise Unavailable("the harvest was stopped")


def _origin(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text if "://" in text else f"https://{text}")
    except httpx.InvalidURL:
        url = httpx.URL()
    if not url.host or (url.scheme != "https" and (url.scheme != "http" or url.host not in LOOPBACK)):
        raise Failure("--url must be your account's https:// address, such as https://ab123.us1.dbt.com.")
    return httpx.URL(scheme=url.scheme, host=url.host, port=url.port)
