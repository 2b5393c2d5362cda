"""Choose a port for a server that cannot be given port 0, or that must come back on the same one."""

import random
import socket
from contextlib import suppress

# Below the range that Linux and macOS hand out, where any connection could take the port before the server starts.
_PORTS = range(10_000, 32_768)


def free_port():
    # Not the shared generator: tests seed it, and would all get one port.
    for port in random.SystemRandom().sample(_PORTS, 100):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("no free port on 127.0.0.1")
