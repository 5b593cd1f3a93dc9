"""A pytest plugin: one built project for each recorder, shared by all modules and emptied for each test."""

import pytest

from integration_tests.tests.chain import BUILT, CHAIN, OTHER
from integration_tests.tests.history import ago, built_history


@pytest.fixture(params=["builtin", "elementary"])
def history(request):
    return request.getfixturevalue(f"{request.param}_history")


@pytest.fixture
def builtin_history(_builtin):
    _builtin.reset()
    return _builtin


@pytest.fixture
def elementary_history(_elementary):
    _elementary.reset()
    return _elementary


@pytest.fixture
def chain(builtin_history):
    """The chain, built by the job nightly, and a model of its own, built by the job hourly."""
    builtin_history.tables(*CHAIN)
    builtin_history.catalog(*CHAIN, at=ago(days=60))
    builtin_history.invoke(ago(hours=30), BUILT, job_id="nightly")
    builtin_history.invoke(ago(hours=30), {OTHER: "success"}, job_id="hourly")
    return builtin_history


@pytest.fixture(scope="session")
def _builtin(server):
    with built_history(server, "builtin") as built:
        yield built


@pytest.fixture(scope="session")
def _elementary(server):
    with built_history(server, "elementary") as built:
        yield built
