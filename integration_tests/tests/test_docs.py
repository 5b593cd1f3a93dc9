import re

from integration_tests import reference
from integration_tests.harness import REPOSITORY

PAGES = [*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")]


def test_the_page_of_views_is_current():
    assert reference.PAGE.read_text() == reference.render(), "run `make docs`"


def test_every_var_is_documented():
    defaults = (REPOSITORY / "database/common/ops__settings.sql").read_text().split("ops__defaults()")[1]
    read = {f"ops_{name}" for name in re.findall(r'"(\w+)":', defaults.split("$$")[1])}
    listed = set(re.findall(r"^\| `(ops_\w+)`", (REPOSITORY / "docs/settings.md").read_text(), re.M))
    assert read == listed


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_between_pages_lead_somewhere():
    links = [
        (page.parent / file if file else page, anchor)
        for page in PAGES
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())
    ]
    assert any(anchor for _, anchor in links)
    assert [target for target, _ in links if not target.exists()] == []
    assert [
        (target.name, anchor) for target, anchor in links if anchor and anchor not in anchors(target)
    ] == []
