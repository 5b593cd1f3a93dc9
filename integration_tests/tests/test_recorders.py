"""The example's three nights give the same rows under elementary and under the built-in recorder."""

import re
from collections import Counter
from datetime import date

import pytest

from integration_tests.harness import REPOSITORY
from integration_tests.scenario import play

# These describe the database, where each recorder has tables of its own, and not the history.
NOT_HISTORY = {"ops_warehouse_tables", "ops_table_growth", "ops_unused", "ops_column_lineage"}
VIEWS = sorted({path.stem for path in REPOSITORY.glob("models/*/ops_*.sql")} - NOT_HISTORY)
VARIES = re.compile(
    r".*(?<!job_)run_id|invocation_id|.*issue_id|actor|annotated_by|.*_key|.*_(seconds|bytes)|hours_.*|days_stale"
)


def comparable(row):
    """Of IDs, times and sizes, only whether they are there."""
    return tuple(
        (column, value is not None)
        if VARIES.fullmatch(column) or isinstance(value, date)
        else (column, re.sub(r"[\d.]+ hours", "some hours", value) if isinstance(value, str) else value)
        for column, value in row._asdict().items()
    )


def three_nights(project):
    output = "".join(result.output for result in play(project))
    return output, {view: project.reader(f"select * from {view}") for view in VIEWS}


@pytest.fixture(scope="module")
def elementary(new_project):
    return three_nights(new_project(elementary=True))


@pytest.fixture(scope="module")
def builtin(new_project, elementary):
    return three_nights(new_project())


@pytest.mark.parametrize("view", sorted(set(VIEWS) - {"ops_critical_path"}))
def test_a_view_has_the_same_rows(elementary, builtin, view):
    theirs, ours = (Counter(map(comparable, views[view])) for _, views in (elementary, builtin))

    assert ours, "the example shows nothing in this view"
    assert {"only under elementary": list(theirs - ours), "only built in": list(ours - theirs)} == {
        "only under elementary": [],
        "only built in": [],
    }


def test_each_night_has_a_critical_path(elementary, builtin):
    # Which chain is the longest depends on the clock.
    for _, views in (elementary, builtin):
        first_steps = [row.job_run_id for row in views["ops_critical_path"] if row.step == 1]
        assert sorted(first_steps) == ["night-1", "night-2", "night-3"]


def test_dbt_sees_no_deprecation_and_the_hook_finds_nothing(elementary, builtin):
    for output, _ in (elementary, builtin):
        assert [line for line in output.splitlines() if "Deprecat" in line or "warehouse_ops:" in line] == []
