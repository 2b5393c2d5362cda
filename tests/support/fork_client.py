"""Asks the fork server for a process. As a script, `fork_client.py SOCKET ARGUMENT...` stands in for `loreboard`."""

import json
import os
import socket
import sys
from pathlib import Path


def ask(address, streams, arguments, env, cwd):
    """Return the connection on which the pid and the exit status will come."""
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(address)
    socket.send_fds(connection, [b"."], streams)
    env = {name: os.fspath(value) for name, value in env.items()}
    request = {"arguments": arguments, "env": env, "cwd": str(Path(cwd).resolve())}
    connection.sendall(json.dumps(request).encode() + b"\n")
    return connection


if __name__ == "__main__":
    _pid, status = ask(sys.argv[1], [0, 1, 2], sys.argv[2:], os.environ, ".").makefile()
    sys.exit(int(status))
