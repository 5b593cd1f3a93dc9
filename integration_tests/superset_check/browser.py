"""What an administrator does in Superset, and what a viewer then sees, in Chromium."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Locator, Response

from warehouse_ops.dashboards.cards import Json, label
from warehouse_ops.dashboards.superset import SLUG

CHART = ".dashboard-component-chart-holder"
WIDTH = 1280
# Superset loads only the charts in view, so the window is taller than the dashboard.
HEIGHT = 5600
IS_LOADED = """holder => [...document.querySelectorAll(holder)].every(chart =>
    !chart.querySelector('.loading')
    && chart.querySelector('canvas, table, .header-line, [role=alert], .ant-empty'))"""
READ_CHART = """chart => {
    const box = chart.getBoundingClientRect()
    const rows = [...chart.querySelectorAll('tbody tr')].map(row => [...row.cells])
    const cells = [...chart.querySelectorAll('th'), ...rows.flat()]
    return {
        text: chart.querySelector('.dashboard-chart').innerText.trim(),
        rows: rows.map(row => row.map(cell => cell.matches('.dt-is-null') ? '' : cell.innerText.trim())),
        colours: (rows[0] || []).map(cell => getComputedStyle(cell).backgroundColor),
        is_drawn: !!chart.querySelector('canvas'),
        has_error: !!chart.querySelector('[role=alert]'),
        is_cut_off: cells.some(cell => cell.getBoundingClientRect().right > box.right)
            || (rows[0] || []).some(cell => cell.getBoundingClientRect().bottom > box.bottom),
    }
}"""


@dataclass(frozen=True)
class Chart:
    text: str
    rows: list[list[str]]
    colours: list[str]
    is_drawn: bool
    has_error: bool
    is_cut_off: bool
    data: list[Json]


class User:
    def __init__(self, browser: Browser, url: str, name: str, password: str) -> None:
        self.page = browser.new_page(
            base_url=url, viewport={"width": WIDTH, "height": HEIGHT}, bypass_csp=True
        )
        self.page.set_default_timeout(120_000)
        self.page.route(lambda address: not address.startswith(url), lambda route: route.abort())
        self.page.goto("/login/")
        self.page.fill("#username", name)
        self.page.fill("#password", password)
        self.page.keyboard.press("Enter")
        self.page.wait_for_url("**/welcome/")

    def api(self, method: str, path: str, **request: Any) -> Any:
        token = self.page.request.get("/api/v1/security/csrf_token/").json()["result"]
        headers = {"X-CSRFToken": token}
        response = self.page.request.fetch(f"/api/v1/{path}", method=method, headers=headers, **request)
        if not response.ok:
            sys.exit(f"Superset refused {method} {path} with {response.status}: {response.text()[:500]}")
        return response.json()


class Administrator(User):
    """Each method sends what Superset's dialog for that step of the manual sends."""

    def import_bundle(self, bundle: Path, password: str) -> None:
        form = {
            "formData": {"name": bundle.name, "mimeType": "application/zip", "buffer": bundle.read_bytes()},
            "passwords": json.dumps({"databases/reader.yaml": password}),
            "overwrite": "true",
        }
        self.api("POST", "dashboard/import/", multipart=form)

    def mend_password(self, password: str) -> None:
        (database,) = self.api("GET", "database/")["result"]
        uri = self.api("GET", f"database/{database['id']}/connection")["result"]["sqlalchemy_uri"]
        self.api(
            "PUT", f"database/{database['id']}", data={"sqlalchemy_uri": uri.replace("X" * 10, password)}
        )

    def let_in(self, name: str, password: str) -> None:
        """Add a user with the role Gamma, and a role that has nothing but access to the connection."""
        (access,) = (
            each["id"]
            for page in range(5)
            for each in self._list("permissions-resources", page)
            if each["permission"]["name"] == "database_access"
        )
        role = self.api("POST", "security/roles/", data={"name": "Pipeline health"})["id"]
        self.api("POST", f"security/roles/{role}/permissions", data={"permission_view_menu_ids": [access]})
        (gamma,) = (each["id"] for each in self._list("roles", 0) if each["name"] == "Gamma")
        person = {"username": name, "first_name": name, "last_name": name, "email": f"{name}@example.com"}
        user = person | {"password": password, "active": True, "roles": [gamma, role]}
        self.api("POST", "security/users/", data=user)

    def _list(self, resource: str, page: int) -> Any:
        return self.api("GET", f"security/{resource}/?q=(page:{page},page_size:100)")["result"]


class Viewer(User):
    def open(self, filters: dict[str, str]) -> dict[str, Chart]:
        """Open the dashboard, choose from its filters' lists, and read each chart, by its title."""
        answers: list[Response] = []
        self.page.on("response", note := lambda answer: answers.append(answer))
        self.page.goto(f"/superset/dashboard/{SLUG}/?standalone=1")
        self.page.wait_for_selector(CHART)
        self._wait()
        for name, value in filters.items():
            self.page.get_by_role("combobox", name=label(name)).click(force=True)
            self.page.locator(".ant-select-item-option:visible").get_by_text(value, exact=True).click()
        if filters:
            self.page.get_by_role("button", name="Apply").click()
            self._wait()
        self.page.remove_listener("response", note)
        data = {
            str(answer.request.post_data_json["form_data"].get("slice_id")): answer  # type: ignore[index]
            for answer in answers
            if "/api/v1/chart/data" in answer.url and answer.ok
        }
        charts = {}
        for holder in self.page.locator(CHART).all():
            answer = data.get(str(holder.locator(".chart-slice").get_attribute("data-test-chart-id")))
            rows = answer.json()["result"][0]["data"] if answer else []
            title = holder.locator(".header-title").inner_text()
            if title in charts:
                sys.exit(f"{title} is on the dashboard twice.")
            charts[title] = Chart(**holder.evaluate(READ_CHART), data=rows)
        return charts

    def sorted_by(self, title: str, heading: str) -> list[list[str]]:
        """A table's rows after a click on one of its headings."""
        self._chart(title).locator("th:visible", has_text=heading).first.click()
        rows: list[list[str]] = self._chart(title).evaluate(READ_CHART)["rows"]
        return rows

    def screenshot(self, path: Path, down_to: str) -> None:
        bottom = self._chart(down_to).evaluate("chart => chart.getBoundingClientRect().bottom")
        self.page.screenshot(path=path, clip={"x": 0, "y": 0, "width": WIDTH, "height": bottom + 8})

    def _chart(self, title: str) -> Locator:
        return self.page.locator(CHART, has=self.page.locator(".header-title").get_by_text(title, exact=True))

    def _wait(self) -> None:
        # A chart starts to load a moment after a click, and is then drawn with an animation.
        self.page.wait_for_timeout(1500)
        self.page.wait_for_function(IS_LOADED, arg=CHART)
        self.page.wait_for_timeout(1500)
