"""The program's entry point. `loreboard hook` runs on every prompt, so it bypasses click, which is slow to import."""

import sys

from loreboard import memory


def main() -> None:
    memory.enable_tuning()
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"}.intersection(sys.argv):
        from loreboard.client.hooks import run

        run.main(sys.argv[2:])
    from loreboard.cli.main import main as commands

    commands(prog_name="loreboard")


if __name__ == "__main__":
    main()
