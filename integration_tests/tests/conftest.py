import os
from contextlib import ExitStack

import pytest
from hypothesis import settings

from integration_tests.harness import PackageUnavailable, Project, cached_package, postgres

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def server():
    with postgres() as running:
        yield running


@pytest.fixture(scope="module")
def new_project(server):
    """Makes projects, from `Project`'s arguments, that last until the module's last test.

    Each has its own database, which pytest-postgresql creates and drops.
    """

    def make(files=None, **options):
        if options.get("elementary"):
            require_elementary()
        return projects.enter_context(Project(server, files, **options))

    with ExitStack() as projects:
        yield make


@pytest.fixture(scope="session")
def live_elementary():
    """The folder of the real elementary, for a test that needs it other than through `new_project`."""
    return require_elementary()


def require_elementary():
    try:
        cached_package("dbt_utils")
        return cached_package("elementary")
    except PackageUnavailable as reason:
        # A green build on GitHub must mean that the live tests ran.
        stop = pytest.fail if os.environ.get("GITHUB_ACTIONS") else pytest.skip
        stop(f"needs the real elementary: {reason}")
