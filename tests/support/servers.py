"""The real server on a thread or in a forked process. Both start in a fraction of the time that a new Python takes."""

import atexit
import os
import shutil
import tempfile
import threading
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from benchmarks.harness import DATABASES, Endpoint, Server
from loreboard.cli.server import listening
from loreboard.cli.server.serve import serve
from loreboard.outbound import halting
from loreboard.paths import SQLITE_FILE
from loreboard.runtime.opening import open_core, settings_for
from loreboard.services.auth import identity
from loreboard.store.db.database import Database
from tests.support.commands import loreboard
from tests.support.forked import Forked


class ForkedServer(Server):
    """A `loreboard serve` process that skips the imports. Use `Server` to test its memory, or how it is launched."""

    def _start(self, arguments, env):
        return Forked(arguments, env=env)


class ThreadServer(Endpoint):
    """What `loreboard serve` runs, less its signals and its log. Without a token it uses the first admin's.

    Use `ForkedServer` where the process is under test: for its signals, output, environment or
    children, or as a second server on one home. Also use it to read the bytes of a SQLite file that is being served,
    because closing a file drops every lock that the process holds on it.
    """

    def __init__(self, home, token=None, env=None, options=()):
        """Takes the same arguments as `Server`, but `env` may differ from ours only in Loreboard's settings."""
        super().__init__(home, token)
        given = serve.make_context("serve", ["--port", "0", *map(str, options)]).params
        del given["home"]
        host, port = given.pop("host"), given.pop("port")
        given["allow_hosts"] = ",".join(given.pop("allow_host"))
        given = _settings_in({"LOREBOARD_RATE_LIMIT": "0", **DATABASES.env(home), **(env or {})}) | _set_in(given)
        settings = settings_for(self.home, **given)
        if isinstance(settings.database, Path) and not settings.database.exists():
            settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            shutil.copy(_migrated_database(), settings.database)
        with ExitStack() as stack:
            listener = stack.enter_context(listening.listen(host, port, settings))
            core = stack.enter_context(open_core(settings))
            self.core = core
            admin = identity.first_admin(core)
            self.token = token or (admin and admin.token)
            self.url, self.port = listening.url_of(listener, tls=bool(settings.tls_cert)), listener.getsockname()[1]
            service = stack.enter_context(listening.prepared(core, listener))
            thread = threading.Thread(target=service.run, name="server", daemon=True)
            thread.start()
            # A slow stop sets this for the whole process, in which other servers will run.
            stack.callback(halting.halted.clear)
            stack.callback(_join, thread)
            stack.callback(service.stop)
            self._running = stack.pop_all()

    @classmethod
    @contextmanager
    def on_graph(cls, path):
        with tempfile.TemporaryDirectory() as home:
            loreboard(home, "import", path)
            with cls(home) as server:
                yield server

    def move_clock(self, seconds):
        """Move the time by which tokens, links and sign-ins end."""
        before = self.core.clock
        self.core.clock = lambda: before() + seconds

    def stop(self):
        self._running.close()
        super().stop()


@cache
def _migrated_database():
    """Return an empty SQLite database to copy, since the migrations are half the cost of a start."""
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    file = Path(folder, SQLITE_FILE)
    Database(file).close()
    return file


def _join(thread):
    thread.join(60)
    assert not thread.is_alive(), "the server did not stop"


def _settings_in(env):
    own = {name: value for name, value in env.items() if value != os.environ.get(name)}
    others = [name for name in own if not name.startswith("LOREBOARD_")]
    assert not others, f"only a server in a process of its own can be given {others}"
    return {name.removeprefix("LOREBOARD_").lower(): value for name, value in own.items()}


def _set_in(options):
    return {name: value for name, value in options.items() if value}
