"""Captures take their paths from the checkout and the conversation, in a repository that cites no decision."""

import asyncio
import json
import re

import pytest

from loreboard.client.hooks.captures import RECENT_SECONDS
from tests.server.mcp.test_stdio import called, host
from tests.support import call_tool, node, read
from tests.support.hooks import Agent, commit, git
from tests.support.terminal import Terminal

FILES = (
    "billing/fares.py billing/tax.py billing/models.py booking/seats.py booking/models.py web/(shop)/[id]/page.tsx "
    "web/cart.tsx mail/send.py db/1.sql Makefile CHANGELOG.md build/out.js"
).split()


@pytest.fixture
def terminal(tmp_path, server, request):
    terminal = Terminal(tmp_path, server)
    terminal.cwd = tmp_path / request.node.name.replace("_", "-")[5:40].strip("-")
    for name in FILES:
        (terminal.cwd / name).parent.mkdir(parents=True, exist_ok=True)
        (terminal.cwd / name).write_text(terminal.cwd.name)
    (terminal.cwd / ".gitignore").write_text("build\n")
    git(terminal.cwd, "init")
    git(terminal.cwd, "add", ".")
    commit(terminal.cwd, "Add the shop")
    return terminal


class Conversation(Agent):
    def tool(self, name, response=None, **arguments):
        return self.context("PostToolUse", tool_name=name, tool_input=arguments, tool_response=response)

    def edit(self, *names):
        for name in names:
            self.tool("Edit", file_path=str(self.terminal.cwd / name))

    def told(self, name):
        return set(re.findall(r"\*\*([a-z0-9-]+) — ", self.tool("Read", file_path=str(self.terminal.cwd / name))))

    def add(self, text, *options):
        """Capture through the shell, and return the id."""
        printed = self.terminal.run("add", text, *options).stdout
        self.said = self.tool("Bash", {"stdout": printed}, command=" ".join(["loreboard add", repr(text), *options]))
        return re.search(r"[a-z]+-[a-z0-9-]+", printed)[0]

    def capture(self, server, text, *, structured=False):
        """Capture through MCP over HTTP, where only the hook knows the checkout."""
        arguments = {"text": text, "project": self.terminal.cwd.name}
        result = call_tool(server, "capture", arguments)
        blocks = [{"type": "text", "text": result.content[0].text}]
        response = json.dumps(result.structured_content) if structured else blocks
        self.said = self.tool("mcp__loreboard__capture", response, **arguments)
        return result.structured_content["ids"][0]


def paths_of(server, node_id):
    return read(server, node_id)["frontmatter"].get("paths", "")


def test_a_week_of_work_links_each_rule_to_its_files(terminal, server):
    monday, tuesday, wednesday, thursday, friday = (Conversation(terminal, day) for day in "12345")
    monday.edit("billing/fares.py", "CHANGELOG.md", "build/out.js")
    monday.add("TODO: renew the TLS certificate.")
    rounding = monday.capture(server, "Decision: amounts are rounded half up, because the auditors do so.")
    assert f"linked {rounding} to billing/fares.py, which this conversation edited" in monday.said
    assert read(server, rounding)["frontmatter"]["authored_via"] == "capture"
    monday.add("Decision: support answers within a day.")

    tuesday.edit("mail/send.py")
    tuesday.tool("Bash", command="git commit -am 'Mend a typo'")
    tuesday.edit("booking/seats.py")
    tuesday.tool("Bash", command="git commit -am 'Expire holds'")
    holds = tuesday.add("Rule: an unpaid hold expires after ten minutes.", "--json")

    wednesday.edit("web/cart.tsx")
    wednesday.add("I prefer short answers.", "--me")
    wednesday.edit("web/cart.tsx")
    wednesday.add("Rule: commit messages are in the imperative.")
    vat = wednesday.capture(server, "Rule: tax.py never computes VAT on a refund.", structured=True)
    assert "billing/tax.py, which its text names" in wednesday.said

    thursday.edit("billing/models.py", "booking/models.py", "mail/send.py", "db/1.sql", "Makefile")
    thursday.add("Decision: we moved to Python 3.13, because it is faster.")
    thursday.edit("web/cart.tsx")
    bankers = thursday.add("Decision: amounts are rounded half to even.", "--supersedes", rounding)

    expected = {"billing/fares.py": {bankers}, "booking/seats.py": {holds}, "billing/tax.py": {vat}}
    assert {name: told for name in FILES if (told := friday.told(name))} == expected
    assert friday.journal() == []


def test_other_captures_take_only_the_recent_edits_they_name(terminal, server):
    agent = Conversation(terminal)
    agent.edit("billing/fares.py", "booking/seats.py")
    assert paths_of(server, agent.add("TODO: test a fare of zero.")) == "billing/fares.py"
    assert paths_of(server, agent.add("Decision: nothing is cached.")) == "billing/fares.py, booking/seats.py"
    assert paths_of(server, agent.add("Rule: a seat has one owner.")) == "booking/seats.py"

    agent.edit("mail/send.py")
    [memory] = (terminal.home / "hooks" / "conversations").iterdir()
    state = json.loads(memory.read_text())
    [files] = state["files"].values()
    files["edits"]["mail/send.py"] -= RECENT_SECONDS
    memory.write_text(json.dumps(state))
    assert paths_of(server, agent.add("Decision: logs are kept for a month.")) == ""


def test_the_edits_that_led_to_a_capture_are_no_rewrite(terminal):
    agent, fares = Conversation(terminal), terminal.cwd / "billing/fares.py"
    fares.write_text("".join(f"old_{number} = {number}\n" for number in range(40)))
    git(terminal.cwd, "commit", "-am", "Add fares", GIT_COMMITTER_DATE="2024-01-01T12:00:00Z")
    fares.write_text("".join(f"def new_{number}(): pass\n" for number in range(40)))
    agent.edit("billing/fares.py")
    rule = agent.add("Decision: each amount has its own function.")
    fares.write_text(f"{fares.read_text()}# One more line\n")
    told = Conversation(terminal, "two").tool("Read", file_path=str(fares))
    assert (rule in told, "⚠" in told) == (True, False)


def test_add_takes_the_existing_paths_that_a_text_names(terminal):
    text = (
        "Rule: see `fares.py:12`, (booking/seats.py), web/(shop)/[id]/page.tsx, mail/, db/*.sql and/or the Makefile. "
        f"Also {terminal.cwd}/web/cart.tsx. Not models.py, gone.py, build/out.js, /etc, ../ or https://a.test/tax.py."
    )
    named = "billing/fares.py booking/seats.py web/(shop)/[id]/page.tsx mail db/*.sql Makefile web/cart.tsx"
    assert terminal.json("add", text)["paths"] == named.split()
    assert "paths" not in terminal.json("add", "Rule: the depot has a Makefile too.", "--project", "depot")


def test_add_reads_a_path_from_the_working_folder(terminal):
    billing = terminal.cwd / "billing"
    done = terminal.run(
        "add", "Rule: no floats.", "--path", ".", "--path", "../web/*.{ts,tsx}", "--path", "x", cwd=billing
    )
    assert "paths: billing, web/*.ts, web/*.tsx, billing/x\n" in done.stdout
    assert "billing/x does not exist" in done.stderr
    assert "outside this project" in terminal.run("add", "Rule: no ints.", "--path", "../x", status=None).stderr


def test_the_stdio_server_makes_paths_relative_and_finds_named_ones(terminal, server):
    fares = str(terminal.cwd / "billing/fares.py")

    async def session():
        async with host(terminal) as client:
            given = await called(client, "capture", text="Rule: no floats.", paths=[fares])
            named = await called(client, "capture", text="Rule: seats.py takes a lock first.")
            assert (given["paths"], named["paths"]) == (["billing/fares.py"], ["booking/seats.py"])
            assert given["ids"][0] in (await called(client, "query_graph", files=[fares]))["text"]
            await called(client, "put_node", node=node("dec-absolute", paths=fares))
            outside = await client.call_tool("capture", {"text": "Rule: no ints.", "paths": ["/srv/x.py"]})
            assert "repository's root" in outside.content[0].text

    asyncio.run(session())
    assert paths_of(server, "dec-absolute") == "billing/fares.py"
