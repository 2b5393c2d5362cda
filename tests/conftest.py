import gc
import os
import shutil

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from benchmarks.harness import DATABASES
from benchmarks.postgres import Cluster, missing
from loreboard.settings import Settings
from tests.support import ROOT, new_member
from tests.support.servers import ThreadServer

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith(("LOREBOARD_", "SPOR_", "SUBSTRATE_"))]:
    if name != "LOREBOARD_TEST_DATA":
        del os.environ[name]


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="give each test's home a PostgreSQL database")


def pytest_xdist_auto_num_workers():
    """One more than there are cores, because some tests spend their time waiting for a deadline."""
    return os.cpu_count() + 1


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in filter(_is_slow, items):
        item.add_marker(pytest.mark.slow)
    if config.getoption("--postgres"):
        # A test that asks for a cluster chooses its own databases, and runs without the option.
        left = {item for item in items if item.get_closest_marker("sqlite_only") or "postgres" in item.fixturenames}
        config.hook.pytest_deselected(items=list(left))
        items[:] = [item for item in items if item not in left]


def pytest_collection_finish():
    # What is imported by now lives for the whole run, so scanning it again and again is wasted time.
    gc.freeze()


def _is_slow(item):
    """Return whether a test needs PostgreSQL or a browser, or runs the manual."""
    params = item.callspec.params.values() if hasattr(item, "callspec") else ()
    return (
        not {"postgres", "browser"}.isdisjoint(item.fixturenames)
        or any(isinstance(value, str) and value in ("postgres", "postgresql") for value in params)
        or item.path.is_relative_to(ROOT / "tests" / "manual")
    )


@pytest.fixture(scope="module", autouse=True)
def _databases(request):
    """With --postgres, a home is on the same database for servers, commands and this process."""
    if not request.config.getoption("--postgres"):
        yield
        return
    plain = Settings.__init__

    def with_url(self, **given):
        plain(self, **{"database_url": DATABASES.url(given["home"]), **given} if "home" in given else given)

    with DATABASES.on(request.getfixturevalue("postgres")), pytest.MonkeyPatch.context() as patch:
        patch.setattr(Settings, "__init__", with_url)
        yield


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A server on a new home, shared by one module's tests. Its own token is the first admin's."""
    with ThreadServer(tmp_path_factory.mktemp("home")) as running:
        yield running


@pytest.fixture(scope="module")
def bo(server):
    """The token of a member who is no admin."""
    return new_member(server, "bo")


@pytest.fixture(scope="module")
def browser():
    """The system's Chromium. Module-scoped, because Playwright holds the thread's event loop while it is open."""
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if program is None:
        (pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip)("needs Chromium on the PATH")
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=quiet) as launched,
    ):
        yield launched


@pytest.fixture(scope="session")
def postgres():
    """A PostgreSQL server of this test run's own, on loopback."""
    if reason := missing():
        (pytest.fail if os.environ.get("REQUIRE_POSTGRES") else pytest.skip)(reason)
    with Cluster("fsync=off") as cluster:
        yield cluster


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"
