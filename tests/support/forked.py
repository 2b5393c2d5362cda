"""Runs `loreboard` in a process of its own, forked from one that has already spent two seconds on the imports.

It has its own pid, environment, streams, signals and exit. A test of what a process imports, of its memory, or of how
Python starts needs `subprocess`.
"""

import atexit
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

from tests.support import fork_client

_SUPPORT = Path(__file__).parent
_starting = threading.Lock()


def _address():
    with _starting:
        return _start_fork_server()


@cache
def _start_fork_server():
    running = ExitStack()
    atexit.register(running.close)
    address = running.enter_context(tempfile.TemporaryDirectory()) + "/socket"
    # As for a user, output to a pipe is buffered.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    with socket.create_server(address, family=socket.AF_UNIX) as listener:
        program = [sys.executable, "-P", _SUPPORT / "fork_server.py", str(listener.fileno())]
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "pass_fds": [listener.fileno()]}
        running.enter_context(subprocess.Popen(program, env=env, **streams))
    return address


def command(*arguments):
    """Return a command line, for a library that starts the process itself. Signals are not passed on."""
    return [sys.executable, "-I", "-S", str(_SUPPORT / "fork_client.py"), _address(), *arguments]


class Forked:
    """The parts of a text-mode `subprocess.Popen` that tests use. `pipes` names the streams that are not inherited."""

    def __init__(self, arguments, *, env=None, cwd=None, pipes=("stdout",)):
        self.args, self.returncode = list(map(os.fsdecode, arguments)), None
        streams = [self._stream(number, pipes) for number in range(3)]
        self._control = fork_client.ask(_address(), streams, self.args, os.environ if env is None else env, cwd or ".")
        for stream in streams:
            os.close(stream)
        self._reports = self._control.makefile("rb", buffering=0)
        self.pid = int(self._reports.readline())

    def _stream(self, number, pipes):
        """Set our end of a standard stream, and return a descriptor for the process's end."""
        name = ("stdin", "stdout", "stderr")[number]
        if name not in pipes:
            setattr(self, name, None)
            return os.dup(number)
        theirs, ours = os.pipe() if name == "stdin" else reversed(os.pipe())
        setattr(self, name, os.fdopen(ours, "w" if name == "stdin" else "r", encoding="utf-8"))
        return theirs

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for stream in filter(None, (self.stdin, self.stdout, self.stderr)):
            stream.close()
        self.wait()

    def wait(self, timeout=None):
        if self.returncode is None:
            if not select.select([self._control], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired(self.args, timeout)
            with self._control, self._reports:
                self.returncode = int(self._reports.readline())
        return self.returncode

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def communicate(self, input="", timeout=120):
        """Return all that it prints. It is killed if that takes longer than `timeout`."""
        with self, ThreadPoolExecutor() as threads:
            reading = [stream and threads.submit(stream.read) for stream in (self.stdout, self.stderr)]
            writing = self.stdin and threads.submit(self._write, input)
            try:
                self.wait(timeout)
            finally:
                self.kill()
            if writing:
                writing.result()
            return tuple(future and future.result() for future in reading)

    def _write(self, text):
        with suppress(BrokenPipeError), self.stdin:
            self.stdin.write(text or "")


def run(arguments, *, stdin="", env=None, cwd=None):
    process = Forked(arguments, env=env, cwd=cwd, pipes=("stdin", "stdout", "stderr"))
    printed = process.communicate(stdin)
    return subprocess.CompletedProcess(process.args, process.returncode, *printed)
