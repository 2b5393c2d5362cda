"""`loreboard worker`."""

import asyncio
import logging
from pathlib import Path

import click

from loreboard.client.worker import logger, read_config, work


@click.command()
@click.argument("config", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def worker(config: Path) -> None:
    """Run workflow steps, one at a time, with the commands that CONFIG names.

    CONFIG is a JSON file:

    \b
      {"server": "http://127.0.0.1:8377", "token": "spor_pat_...",
       "capabilities": {"ci": {"argv": ["./build.sh"], "timeout_ms": 600000}}}

    A command reads its step's inputs as JSON on stdin, and prints its result. Exit 0 means success.
    """
    settings = read_config(config)
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    logger.setLevel(logging.INFO)
    for key in settings.unknown_keys():
        logger.warning("%s: %r is not a setting, and is ignored", config, key)
    asyncio.run(work(settings))
