"""Sets of tools, and the hints by which hosts decide whether to ask the user."""

import re

import orjson
import pytest

from loreboard.model.tool_sets import EVERY_CHOICE
from tests.support import call_tool, node, put, read, with_mcp


def offered(server, tools):
    """Return the listed tools by name, and all the text that comes with them."""

    async def use(client):
        listed = (await client.list_tools()).tools
        said = [client.instructions, *listed, await client.list_resources()]
        if client.server_capabilities.prompts:
            said += [await client.get_prompt(one.name) for one in (await client.list_prompts()).prompts]
        return {tool.name: tool for tool in listed}, " ".join(map(str, said))

    return with_mcp(server, use, path=f"/mcp?tools={tools}")


def test_the_daily_set_covers_a_days_work_in_8_kb(server):
    tools, _ = offered(server, "daily")
    assert {"query_graph", "capture", "search", "get_node", "claim_next", "comment", "done"} <= tools.keys()
    dumped = [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in tools.values()]
    assert len(orjson.dumps(dumped)) <= 8000


def test_sets_add_up(server):
    daily, boards, both, every, bare = (
        offered(server, tools)[0].keys() for tools in ("daily", "boards", "boards,daily", "all", "")
    )
    assert (both, daily & boards, every) == (daily | boards, set(), bare)


@pytest.mark.parametrize("tool_set", EVERY_CHOICE, ids=str)
def test_nothing_that_comes_with_a_set_names_a_tool_that_it_lacks(server, tool_set):
    every, _ = offered(server, "all")
    tools, said = offered(server, tool_set)
    assert not {name for name in every.keys() - tools.keys() if "_" in name} & set(re.findall(r"\w+", said))


def test_an_unknown_set_is_refused_with_the_choices(server):
    refused = server.request("POST", "/mcp?tools=daily,bords", {})
    assert refused.status == 422
    assert "'bords' is not a set of tools; the sets are daily, graph, boards, all" in refused.json()["error"]["message"]


def test_hints_let_a_host_skip_approval_only_for_writes_that_add_to_the_graph_or_a_board(server):
    hints = {name: tool.annotations for name, tool in offered(server, "all")[0].items()}
    writes = {name: one for name, one in hints.items() if not one.read_only_hint}
    unasked = {name for name, one in writes.items() if not (one.destructive_hint or one.open_world_hint)}
    assert unasked == {
        "ask_question",
        "capture",
        "claim",
        "claim_next",
        "comment",
        "create_board",
        "propose_correction",
        "record_card",
    }
    reaching = {name for name, one in hints.items() if one.open_world_hint}
    assert (
        {"manage_upsert_card", "preflight_run_single_source_in_live_card", "run_workflow"} <= reaching <= writes.keys()
    )


def test_an_agent_finds_takes_and_finishes_a_task(server):
    put(server, node("task-hawser", title="Replace the hawser"))

    def said(tool, **arguments):
        return call_tool(server, tool, arguments).content[0].text

    assert said("search", q="haws").startswith("- task-hawser — Replace the hawser (task")
    assert said("claim_next").startswith("claimed: task-hawser is held by")
    assert said("claim_next").startswith("empty")
    assert said("done", id="task-hawser", reason="Spliced a new one.").startswith("task-hawser is done; its note is")
    assert read(server, "task-hawser")["frontmatter"]["status"] == "done"
    assert "⚠ resolved by" in said("search", q="task-hawser")
