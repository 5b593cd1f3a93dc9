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


def test_links_between_pages_lead_somewhere():
    links = [
        (page, link) for page in PAGES for link in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    ]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
