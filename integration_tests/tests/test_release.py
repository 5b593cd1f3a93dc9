"""What a release must get right: its version, and a clean parse by dbt's next engine."""

import re

import pytest
import yaml

import warehouse_ops
from integration_tests.harness import DBT_EXECUTABLE, REPOSITORY

PACKAGE = yaml.safe_load((REPOSITORY / "dbt_project.yml").read_text())
PARSER = DBT_EXECUTABLE.with_name("dbt-core-experimental-parser")


def test_the_package_and_the_command_have_one_version():
    assert warehouse_ops.__version__ == PACKAGE["version"]


def test_only_versions_of_dbt_that_the_suite_runs_on_are_admitted():
    tested = {
        int(minor) for minor in re.findall(r"dbt-core==1\.(\d+)", (REPOSITORY / "pyproject.toml").read_text())
    }

    assert PACKAGE["require-dbt-version"] == [f">=1.{min(tested)}.0", f"<1.{max(tested) + 1}.0"]


@pytest.mark.skipif(not PARSER.exists(), reason="dbt 2.0's parser comes with DBT=1.12")
def test_dbt_2_parses_the_package_with_no_deprecation(new_project):
    project = new_project({"packages.yml": yaml.safe_dump({"packages": [{"local": str(REPOSITORY)}]})})
    env = {"DBT_ALLOW_EXPERIMENTAL_ADAPTERS": "true"}

    parsed = project.execute(PARSER, "parse", "--no-version-check", env=env).expect(0)

    assert "Finished 'parse' successfully" in parsed.output
    assert "warning" not in parsed.output.lower()
