"""What it means to run each kind of fenced block."""

import json
import re

from tests.support import node, schema, try_put

_ONE_STEP = '{"steps": [{"id": "build", "capability": "ci"}]}'
# The worker itself would never return, so only its file is read, in the folder where its programs are.
_READ_CONFIG = """
from pathlib import Path
from loreboard.client.worker import read_config
assert read_config(Path('worker.json')).unknown_keys() == []
"""


def run_page(shell, blocks):
    printed = ""
    for block in blocks:
        try:
            printed = _run(shell, block, printed)
        except AssertionError as error:
            raise AssertionError(f"{block.place}: {error}") from None


def is_run(block):
    if any(marker.only is None for marker in block.marked("not run")):
        return False
    return block.language != "text" or bool(block.markers)


def _run(shell, block, printed):
    for marker in block.marked("given"):
        shell.run(marker.value)
    if shown := block.marked("output"):
        output = shell.run(shown[0].value) if shown[0].value else printed
        if block.language == "json":
            same_shape(json.loads(block.text), json.loads(output))
        else:
            has_lines(block.text.splitlines(), output)
    else:
        assert block.language in _RUNNERS, f"nothing runs `{block.language}`: mark it `<!-- not run: REASON -->`"
        printed = _RUNNERS[block.language](shell, block) or ""
        has_lines(re.findall(r"# prints (.+)", block.text), printed)
    return printed


def has_lines(lines, output):
    """Each must be a whole line of the output, in this order. An ellipsis stands for any text."""
    rest = iter(output.splitlines())
    for line in filter(None, lines):
        pattern = ".*".join(map(re.escape, line.split("…")))
        assert any(re.fullmatch(pattern, one) for one in rest), f"{line!r} is not in:\n{output}"


def same_shape(shown, real, path="the reply"):
    """Every key that is shown must be there, with a value of its type."""
    numbers = {type(shown), type(real)} <= {int, float}
    assert numbers or type(shown) is type(real), f"{path} is {real!r}, not like {shown!r}"
    if isinstance(shown, dict):
        for key, value in shown.items():
            assert key in real, f"{path} has no {key}: {real}"
            same_shape(value, real[key], f"{path}.{key}")
    elif isinstance(shown, list) and shown:
        assert real, f"{path} is empty"
        same_shape(shown[0], real[0], f"{path}[0]")


def _commands(shell, block):
    # A line that ends in a backslash or a pipe goes on.
    commands = re.findall(r"(?:.*[\\|]\n)*.*\n", block.text)
    for marker in block.marked("not run"):
        kept = [command for command in commands if marker.only not in command]
        assert kept != commands, f"no command has {marker.only!r}"
        commands = kept
    return shell.run("".join(commands))


def _python(shell, block):
    return shell.run(f"python - <<'EXAMPLE'\n{block.text}EXAMPLE\n")


def _write(shell, text):
    written = try_put(shell.server, text)
    assert written.get("status") == "created", written
    return written["id"]


def _node(shell, block):
    node_id = _write(shell, block.text)
    if node_id.startswith(("lens-", "workspace-")):
        assert '"error"' not in json.dumps(shell.server.get(f"/v1/lens/{node_id}/render?format=json"))


def _hook(shell, block):
    """The server compiles the code of a workflow or schema as it is written."""
    name = re.search(r"export (?:function|const) (\w+)", block.text)[1]
    if name == "route":
        _write(shell, node("wf-route", body=f"```json\n{_ONE_STEP}\n```\n\n```js\n{block.text}```"))
    else:
        payload = "{}" if name == "rank" else '{"node_type": "risk", "prefix": "risk-", "queueable": true}'
        _write(shell, schema(f"schema-{name.lower()}", payload, code=block.text))


def _json(shell, block):
    value = json.loads(block.text)
    if "capabilities" in value:
        (shell.cwd / "worker.json").write_text(block.text, encoding="utf-8")
        shell.run(f'python -c "{_READ_CONFIG}"')
    elif "bindTo" in value:
        _card(shell, {"id": "example", "source_defs": [value]})
    else:
        assert "card_data" in value, "this is no card, source or worker's file: mark it as `output` or `not run`"
        _card(shell, value)


def _card(shell, card):
    """Validation fetches nothing."""
    call = {"tool": "preflight.validate-candidate-card-definition", "args": {"candidate_card_content": card}}
    issues = shell.server.post("/api/boards/default/mcp", call)["data"]["issues"]
    assert issues == [], issues


_RUNNERS = {"sh": _commands, "python": _python, "markdown": _node, "js": _hook, "json": _json}
