import os

import pytest
from hypothesis import settings

from benchmarks.harness import Server
from tests.support import new_member

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("LOREBOARD_") and name != "LOREBOARD_TEST_DATA"]:
    del os.environ[name]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A server on a new home, shared by one module's tests. Its own token is the first admin's."""
    with Server(tmp_path_factory.mktemp("home")) as running:
        yield running


@pytest.fixture(scope="module")
def bo(server):
    """The token of a member who is no admin."""
    return new_member(server, "bo")


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"
