"""Run our commands as a host does, to see what an agent would really get."""

import json
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from loreboard.client.project import MARKER
from loreboard.client.responses import json_or_none
from loreboard.errors import LoreError

MCP_SECONDS = 60
HOOK_SECONDS = 10
PROMPTS = 3

INITIALIZE = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "doctor", "version": "1"}},
}


def count_tools(argv: Sequence[str], root: Path) -> int:
    """Start an MCP server and return how many tools it lists. Raises `LoreError` or `OSError`, with the cause."""
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=errors, cwd=root) as process,
    ):
        assert process.stdin
        assert process.stdout
        watchdog = threading.Timer(MCP_SECONDS, process.kill)
        watchdog.start()
        try:
            _send(process.stdin, INITIALIZE)
            process.stdout.readline()
            _send(process.stdin, {"method": "notifications/initialized"})
            _send(process.stdin, {"id": 2, "method": "tools/list"})
            line = process.stdout.readline()
            process.communicate()
        finally:
            watchdog.cancel()
        errors.seek(0)
        last_error = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
    match json_or_none(line):
        case {"result": {"tools": list(tools)}}:
            return len(tools)
        case {"error": {"message": str(message)}}:
            raise LoreError(message)
    raise LoreError(last_error or f"it listed no tools, and ended with {process.returncode}")


def digest_for(argv: Sequence[str], root: Path, project: str, titles: Sequence[str]) -> tuple[str, float] | None:
    """Return the first title that, as a prompt, brings a digest, and the seconds that took."""
    # With no conversation and no checkout, the hook remembers nothing, renews no claim and links no commit.
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / MARKER).write_text(f"repo: {project}\n", encoding="utf-8")
        for title in titles[:PROMPTS]:
            event = json.dumps({"hook_event_name": "UserPromptSubmit", "cwd": folder, "prompt": title}).encode()
            started = time.monotonic()
            with suppress(subprocess.TimeoutExpired):
                done = subprocess.run(argv, input=event, capture_output=True, cwd=root, timeout=HOOK_SECONDS)
                match json_or_none(done.stdout):
                    case {"hookSpecificOutput": {"additionalContext": str(text)}} if text and not done.returncode:
                        return title, time.monotonic() - started
    return None


def _send(pipe: IO[bytes], message: dict[str, Any]) -> None:
    with suppress(BrokenPipeError):
        pipe.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        pipe.flush()
