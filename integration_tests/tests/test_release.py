"""The database objects carry the package's version. Otherwise an upgrade would keep the old ones."""

import re

import yaml

from integration_tests.harness import REPOSITORY


def test_the_release_in_the_macros_is_the_version():
    version = yaml.safe_load((REPOSITORY / "dbt_project.yml").read_text())["version"]
    macros = "".join(path.read_text() for path in (REPOSITORY / "macros/database").glob("*.sql"))

    assert set(re.findall(r"\d+\.\d+\.\d+", macros)) == {version}
