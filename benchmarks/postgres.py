"""A scratch PostgreSQL server on loopback, for tests and benchmarks."""

import importlib.util
import os
import shutil
import subprocess
import tempfile
from functools import cached_property
from itertools import count
from pathlib import Path

from benchmarks.ports import free_port

# PostgreSQL refuses to run as root.
_USER = "nobody" if os.geteuid() == 0 else None
# Sorts as a server set up in English does: by letters first, ignoring case and hyphens.
ENGLISH = "TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US-u-ka-shifted'"
# Its input closes however its parent ends, even by kill -9.
_CLEAN_UP = 'read _; "$0" --pgdata "$1/data" stop --wait --mode immediate; rm -rf "$1"'


def _programs():
    """Debian keeps the server's programs off the PATH."""
    found = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
    return found and Path(found).resolve().parent


def missing():
    """Return why no cluster can be started, or "" if one can."""
    if not importlib.util.find_spec("psycopg"):
        return "needs the postgres extra"
    return "" if _programs() else "needs PostgreSQL's server programs (pg_ctl)"


class Cluster:
    """The role `loreboard` needs no password, and any other does. Each setting is NAME=VALUE."""

    def __init__(self, *settings):
        self._settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=''", *settings]
        self._folder, self._numbers = Path(tempfile.mkdtemp(prefix="loreboard-postgres-")), count(1)
        if _USER:
            shutil.chown(self._folder, _USER)
        self._cleaner = subprocess.Popen(
            ["sh", "-c", _CLEAN_UP, _programs() / "pg_ctl", self._folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            user=_USER,
            cwd="/",
            start_new_session=True,
        )
        self._run("initdb", "--no-sync", "--auth=trust", "--username=loreboard", "--encoding=UTF8", "--locale=C")
        rules = "host all loreboard 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        (self._folder / "data" / "pg_hba.conf").write_text(rules)
        self.port = free_port()
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._cleaner.communicate(timeout=120)

    def start(self):
        options = f"-p {self.port} -c " + " -c ".join(self._settings)
        log = self._folder / "log"
        try:
            self._run("pg_ctl", "start", "--wait", "--log", log, "--options", options)
        except subprocess.CalledProcessError as error:
            error.add_note(log.read_text())
            raise

    def stop(self, mode="fast"):
        """The mode "immediate" is a crash."""
        self._run("pg_ctl", "stop", "--wait", "--mode", mode)

    def url(self, name):
        return f"postgresql://loreboard@127.0.0.1:{self.port}/{name}"

    def sql(self, statement, url=None):
        """Run a statement, and return its rows."""
        import psycopg

        with psycopg.connect(url or self.url("postgres"), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def new_database(self, options=""):
        """Return the URL of an empty database."""
        name = f"lore{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def migrated_database(self):
        """Return the URL of a database that has our tables and no rows. It is a copy, which is quick."""
        return self.new_database(f"TEMPLATE {self._template}")

    def drop(self, url):
        self.sql(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    @cached_property
    def _template(self):
        from loreboard.store.db.database import Database

        url = self.new_database(ENGLISH)
        Database(url).close()
        return url.rpartition("/")[2]

    def _run(self, program, *arguments):
        command = [_programs() / program, "--pgdata", self._folder / "data", *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, user=_USER, cwd=self._folder, timeout=120)
