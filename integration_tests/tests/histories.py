"""A pytest plugin: one built project for each recorder, shared by all modules and emptied for each test."""

import pytest

from integration_tests.tests.history import built_history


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


@pytest.fixture(scope="session")
def _builtin(server):
    with built_history(server, "builtin") as built:
        yield built


@pytest.fixture(scope="session")
def _elementary(server):
    with built_history(server, "elementary") as built:
        yield built
