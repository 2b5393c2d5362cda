"""The program's entry point. `loreboard hook` runs on every prompt, so it bypasses click, which is slow to import."""

import os
import sys
import time


def main() -> None:
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"}.intersection(sys.argv):
        _hook(sys.argv[2:])
    from loreboard import memory

    memory.enable_tuning()
    with memory.long_lived():
        from loreboard.cli.main import main as commands
    try:
        commands(prog_name="loreboard")
    finally:
        # Or the interpreter spends a tenth of a short command collecting, as it exits.
        memory.freeze()


def _hook(arguments: list[str]) -> None:
    from loreboard.client.hooks import relay

    received, started = bytearray(), time.monotonic()
    host, arguments = relay.split_host(arguments)
    if relay.hand_over(host, arguments, received):
        os._exit(0)
    from loreboard import memory

    memory.enable_tuning()
    with memory.long_lived():
        from loreboard.client.hooks import run
    run.main(host, arguments, received, started)


if __name__ == "__main__":
    main()
