"""A process that imports Loreboard once, and forks a copy of itself for each command that `forked.py` asks for.

Its argument is the descriptor of a listening Unix socket, and it ends with its standard input. A connection brings one
byte with the command's three streams and then a line of JSON, and takes back two lines: the pid and the exit status.
"""

import gc
import itertools
import json
import os
import pkgutil
import select
import socket
import sys
import tempfile
import time
from contextlib import suppress
from importlib import import_module

from sqlalchemy import create_engine

import loreboard.cli
from loreboard.__main__ import main
from loreboard.runtime import tracing
from loreboard.server.rest import events
from loreboard.server.web.templating import TEMPLATES
from loreboard.store.db import formats


def preload():
    for module in pkgutil.walk_packages(loreboard.cli.__path__, "loreboard.cli."):
        import_module(module.name)
    for name in TEMPLATES.list_templates(["html"]):
        TEMPLATES.get_template(name)
    engine = create_engine("sqlite://")
    with engine.connect() as connection:
        formats.upgrade(connection)
    engine.dispose()
    gc.freeze()


def serve(listener):
    """Fork for each connection, until the tests end. This returns only in a command's process, with its request."""
    with listener:
        while listener in select.select([listener, sys.stdin], [], [])[0]:
            with listener.accept()[0] as test:
                if not os.fork():
                    return fork_and_report(test)
            with suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
    os._exit(0)


def fork_and_report(test):
    """Return the request in a new process, while this one waits to report how that ends."""
    streams = socket.recv_fds(test, 1, 3)[1]
    with test.makefile() as lines:
        request = json.loads(lines.readline())
    pid = os.fork()
    if not pid:
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
    for stream in streams:
        os.close(stream)
    if not pid:
        return request
    with suppress(OSError):
        test.sendall(b"%d\n" % pid)
        test.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    os._exit(0)


def become(arguments, env, cwd):
    sys.argv = ["loreboard", *arguments]
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    # What a new process works out as it starts.
    time.tzset()
    tempfile.tempdir = None
    tracing._PROCESS = os.urandom(4).hex()
    events._frame_ids = itertools.count(time.time_ns() // 1000)


if __name__ == "__main__":
    gc.disable()
    preload()
    gc.enable()
    become(**serve(socket.socket(fileno=int(sys.argv[1]))))
    main()
