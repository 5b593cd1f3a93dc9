"""What a release must get right: its version, and a clean parse by dbt's next engine."""

import re

import pytest
import yaml

from integration_tests.harness import DBT_EXECUTABLE, REPOSITORY

PARSER = DBT_EXECUTABLE.with_name("dbt-core-experimental-parser")


def test_the_release_in_the_macros_is_the_version():
    """Otherwise an upgrade would keep the old database functions."""
    version = yaml.safe_load((REPOSITORY / "dbt_project.yml").read_text())["version"]
    macros = "".join(path.read_text() for path in (REPOSITORY / "macros/database").glob("*.sql"))

    assert set(re.findall(r"\d+\.\d+\.\d+", macros)) == {version}


@pytest.mark.skipif(not PARSER.exists(), reason="dbt 2.0's parser comes with DBT=1.12")
def test_dbt_2_parses_the_package_with_no_deprecation(new_project):
    project = new_project({"packages.yml": yaml.safe_dump({"packages": [{"local": str(REPOSITORY)}]})})
    env = {"DBT_ALLOW_EXPERIMENTAL_ADAPTERS": "true"}

    parsed = project.execute(PARSER, "parse", "--no-version-check", env=env).expect(0)

    assert "Finished 'parse' successfully" in parsed.output
    assert "warning" not in parsed.output.lower()
