"""`loreboard demo`."""

import shlex
import sys
import tempfile
import threading
import time
from importlib.resources import as_file, files
from pathlib import Path
from typing import Any

import click
import yaml

from loreboard.cli.server import logs
from loreboard.cli.server.listening import listen, run, url_of
from loreboard.cli.terminal import open_page
from loreboard.errors import Invalid
from loreboard.graph.people.actors import actor_for
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.services.auth import identity, sessions
from loreboard.services.boards import folders
from loreboard.services.boards.live.registry import Boards
from loreboard.services.dispatch import operations, perform
from loreboard.settings import Settings

_QUERY = '{"query": "how long do we hold unpaid seats?"}'
_ROLLOUT_QUERY = '{"query": "keep rolling out the new checkout?"}'
_DAY = 86_400


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: any free port]")
def demo(port: int) -> None:
    """Serve an invented team's graph and board from a scratch home."""
    logs.start(Settings.model_construct(log_level="warning"))
    with (
        listen("127.0.0.1", port, Settings.model_construct()) as listener,
        tempfile.TemporaryDirectory(prefix="loreboard-demo-") as home,
        Core(Settings.model_construct(home=Path(home))) as core,
        as_file(files("loreboard") / "sample") as sample,
    ):
        token, url = _Story(core, sample).replay(), url_of(listener)
        headers = ["-H", f"Authorization: Bearer {token}", "-H", "Content-Type: application/json"]
        curl = ["curl", "-s", f"{url}/v1/digest", *headers, "-d"]
        if sys.stdout.isatty():
            # With a link of its own, so that the printed one still works. The socket queues its request.
            threading.Thread(target=open_page, args=[_link(core, url)], daemon=True).start()
        run(
            core,
            listener,
            f"Loreboard is serving a sample graph and board. Ctrl-C stops it and deletes the sample.\n\n"
            f"  URL    {url}\n  MCP    {url}/mcp\n  Token  {token}\n\n"
            f"Sign in, once, within {sessions.LINK_SECONDS // 60} minutes: {_link(core, url)}\n\n"
            f"Ask it something:\n\n  {shlex.join([*curl, _QUERY])}\n\n"
            f"A decision assumes that failed payments stay under 2%. Change Night's failed payments to 60 at\n"
            f"{url}/boards/harbor/cards/rollout, then look at Home, or ask:\n\n"
            f"  {shlex.join([*curl, _ROLLOUT_QUERY])}\n",
        )


def _link(core: Core, url: str) -> str:
    return f"{url}/sign-in?code={sessions.admin_link(core)}"


class _Story:
    """Replays `story.yaml` with the clock set back."""

    def __init__(self, core: Core, sample: Path) -> None:
        self._core, self._sample = core, sample
        self._operations = {operation.name: operation for operation in operations()}
        self._run_id = ""

    def replay(self) -> str:
        """Run the story's steps, and return the token of the person "you"."""
        core, story = self._core, yaml.safe_load((self._sample / "story.yaml").read_text(encoding="utf-8"))
        self._go_back(story["steps"][0]["ago"] + 1)
        tokens = {
            who: identity.enrol(core, f"person-{who}", admin=who == "you", name=name).token
            for who, name in story["people"].items()
        }
        for step in story["steps"]:
            self._go_back(step.pop("ago"))
            with core.read() as graph:
                actor = actor_for(graph, f"person-{step.pop('by')}", step.pop("via", "web"))
            self._do(actor, *step.popitem())
        core.clock = time.time
        return tokens["you"]

    def _go_back(self, days: float) -> None:
        self._core.clock = lambda: time.time() - days * _DAY

    def _do(self, actor: Actor, act: str, given: Any) -> None:
        if act == "write":
            for node_id in given:
                text = (self._sample / "nodes" / f"{node_id}.md").read_text(encoding="utf-8")
                self._do(actor, "put_node", {"node": text})
        elif act == "load":
            # Takes the lead, so that cards compute as they are saved.
            self._core.part(Boards).tick()
            for path, kind, notes in folders.load(self._core, actor, given, self._sample / "board"):
                if kind == "broken":
                    raise Invalid(f"{path.name}: {'; '.join(notes)}")
        else:
            fields = {"id": self._run_id, **given} if "sid" in given else given
            self._run_id = getattr(perform(self._core, actor, self._operations[act], fields), "run_id", self._run_id)
