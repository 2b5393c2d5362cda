import re

import pytest
from mcp.shared.exceptions import MCPError

from tests.support import with_mcp


def test_what_an_agent_records_as_the_prompt_says_governs_its_files_and_waits_for_review(server):
    async def follow(client):
        assert [prompt.name for prompt in (await client.list_prompts()).prompts] == ["onboard"]
        with pytest.raises(MCPError, match="no prompt"):
            await client.get_prompt("other")
        text = (await client.get_prompt("onboard")).messages[0].content.text
        assert {"capture", "query_graph"} <= {tool.name for tool in (await client.list_tools()).tools}
        decision, _, gotcha = re.findall(r"`(\w+:)`", text)
        for fact in (
            f"{decision} Seats are held in Postgres, not Redis, because a failover lost holds (commit 9c1d2e3).",
            re.search(r'"(Rule: .+?)"', text)[1],
            f"{gotcha} The tax API answers 200 for an unknown region. Check its body (src/billing/tax.py).",
        ):
            await client.call_tool("capture", {"text": fact, "paths": ["src/billing"], "project": "shop"})
        return await client.call_tool("query_graph", {"files": ["src/billing/tax.py"], "project": "shop"})

    governing = with_mcp(server, follow).structured_content["node_ids"]
    writes = server.get("/v1/agent-writes")["writes"]
    assert {one["type"] for one in writes} == {"decision", "norm", "note"}
    assert {one["id"] for one in writes} == set(governing)
