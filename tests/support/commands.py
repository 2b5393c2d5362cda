"""Runs the `loreboard` command through click's runner, which saves the second that a new process takes to import it."""

import logging
import os
import subprocess
import sys
import threading
from contextlib import chdir, contextmanager
from pathlib import Path

from click.testing import CliRunner

from benchmarks.harness import DATABASES
from loreboard.cli.main import main
from tests.support import forked

_PROGRAM = Path(sys.executable).with_name("loreboard")
# These take over their process: its signals, its descriptors or its exit.
_NEED_A_PROCESS = {"demo", "mcp", "serve", "worker"}


def loreboard(home, *arguments, check=True, stdin="", env=None, process=False):
    env = {**DATABASES.env(home), **(os.environ if env is None else env)}
    done = run_command([*arguments, "--home", home], stdin=stdin, cwd=Path.cwd(), env=env, process=process)
    assert not (check and done.returncode), f"{arguments} exited {done.returncode}: {done.stdout}{done.stderr}"
    return done


def mint(home, person, *options):
    return loreboard(home, "token", "mint", "--person", person, *options).stdout.strip()


def run_command(arguments, *, stdin, cwd, env, process=False):
    """Return a `CompletedProcess`. The command sees only `env`."""
    arguments = list(map(str, arguments))
    changed = {name: env.get(name) for name in {*os.environ, *env} if env.get(name) != os.environ.get(name)}
    sets_up_python = any(value and name.startswith("PYTHON") for name, value in changed.items())
    # A hook imports as little as it can, so it starts quickly as it is.
    if sets_up_python or arguments[:1] == ["hook"]:
        options = {"input": stdin, "cwd": cwd, "env": env, "capture_output": True, "encoding": "utf-8", "timeout": 120}
        return subprocess.run([_PROGRAM, *arguments], **options)
    if process or _NEED_A_PROCESS.intersection(arguments[:1]):
        return forked.run(arguments, stdin=stdin, cwd=cwd, env=env)
    # The runner borrows this process's streams, environment and working folder.
    assert threading.current_thread() is threading.main_thread(), "commands that run at once need process=True"
    with chdir(cwd), _logging_to_stderr():
        result = CliRunner().invoke(main, arguments, stdin, changed, catch_exceptions=False, prog_name="loreboard")
    return subprocess.CompletedProcess(arguments, result.exit_code, result.stdout, result.stderr)


@contextmanager
def _logging_to_stderr():
    """Print the command's logged warnings as its own process would. A server's threads log here too."""
    handler = type(logging.lastResort)(logging.WARNING)
    handler.addFilter(lambda record: record.thread == threading.main_thread().ident)
    logging.root.addHandler(handler)
    try:
        yield
    finally:
        logging.root.removeHandler(handler)
