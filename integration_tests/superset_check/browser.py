"""Imports a bundle and reads the dashboard as a visitor sees it. Runs in Superset's environment.

Takes its settings as JSON on standard input, and prints each chart's text by its title as JSON.
"""

import io
import json
import sys
from pathlib import Path

from PIL import Image  # type: ignore[import-not-found]
from playwright.sync_api import Page, sync_playwright  # type: ignore[import-not-found]

CHART = ".dashboard-component-chart-holder"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
WIDTH = 1500


def import_bundle(page: Page, bundle: Path, password: str) -> None:
    """Send what Superset's import dialog sends."""
    page.goto("/login/")
    page.fill("#username", "admin")
    page.fill("#password", password)
    page.keyboard.press("Enter")
    page.wait_for_url("**/welcome/")
    response = page.request.post(
        "/api/v1/dashboard/import/",
        headers={"X-CSRFToken": page.request.get("/api/v1/security/csrf_token/").json()["result"]},
        multipart={
            "formData": {"name": bundle.name, "mimeType": "application/zip", "buffer": bundle.read_bytes()},
            "passwords": json.dumps({"databases/reader.yaml": "the server asks for none"}),
            "overwrite": "true",
        },
    )
    if not response.ok:
        sys.exit(f"Superset refused the bundle with {response.status}: {response.text()[:500]}")


def read_charts(page: Page, path: str, screenshot: str) -> dict[str, dict[str, object]]:
    page.goto(path)
    page.wait_for_selector(CHART)
    page.wait_for_function(
        """holder => [...document.querySelectorAll(holder)].every(chart =>
            chart.querySelector('canvas, table, .header-line, [role=alert], .ant-empty'))""",
        arg=CHART,
    )
    page.wait_for_timeout(2000)  # Lines and bars are drawn with an animation.
    charts = page.locator(CHART).all()
    last = charts[-1].bounding_box()
    clip = {"x": 0, "y": 0, "width": WIDTH, "height": last["y"] + last["height"] + 16}
    image = Image.open(io.BytesIO(page.screenshot(clip=clip))).convert("RGB")
    # A palette makes the file less than half the size.
    image.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=2).save(screenshot, optimize=True)
    return {
        chart.locator(".header-title").inner_text(): {
            "text": chart.locator(".dashboard-chart").inner_text(),
            "is_drawn": chart.locator("canvas").count() > 0,
            "has_error": chart.locator("[role=alert]").count() > 0,
        }
        for chart in charts
    }


def main() -> None:
    settings = json.load(sys.stdin)
    url = settings["url"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=settings["chromium"], args=QUIET)
        # Superset loads only the charts in view, so the window is taller than the dashboard.
        page = browser.new_page(base_url=url, viewport={"width": WIDTH, "height": 2400}, bypass_csp=True)
        page.set_default_timeout(120_000)
        page.route(lambda address: not address.startswith(url), lambda route: route.abort())
        import_bundle(page, Path(settings["bundle"]), settings["password"])
        print(json.dumps(read_charts(page, settings["path"], settings["screenshot"])))


if __name__ == "__main__":
    main()
