"""Generated input, seeded and brief. The modules in tests/fuzzing say how to run it at length."""

import pytest
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st

from loreboard.model.nodefile import NodeFile
from loreboard.server.mcp import tools
from tests.fuzzing import node_files, routes
from tests.fuzzing.known import aimed, harmless, populate
from tests.support.servers import ThreadServer

pytestmark = pytest.mark.slow

_SCALARS = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=30)
    | st.sampled_from([2**31, 2**63, -(2**63), "\0", "{}", "[1]", "9" * 30])
)
_JSON = st.recursive(
    _SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=5), inner), max_leaves=5
)
_CARDS = st.fixed_dictionaries(
    {"id": st.just("a"), "card_data": st.dictionaries(st.text(max_size=5), _JSON, max_size=2)},
    optional=dict.fromkeys(["compute", "requires", "provides", "view", "meta"], _JSON),
)
_BY_TYPE = {
    "string": st.text(max_size=30),
    "integer": st.integers(0, 3) | st.integers(),
    "number": st.floats(0, 1),
    "boolean": st.booleans(),
    "array": st.lists(st.text(max_size=10), max_size=3),
    "object": _CARDS,
}


@settings(max_examples=600)
@given(st.lists(st.sampled_from(node_files.PIECES) | st.text(max_size=2), max_size=40).map("".join))
@example("Edges: [{type: a, to: b}]")
@example("edges :\n  - type: a\n    to: b")
@example("status:\n -to:b\n type:")
@example("edges:\no:\n -to:b\ntype:")
def test_any_node_file_is_read_or_refused_and_edits_keep_the_rest(header):
    node_files.check(header.encode())
    node_files.check(f"---\n{header}\n---\n{header[-20:]}".encode())


def test_one_of_very_many_edges_on_a_line_is_removed():
    """Parsing the file again for each edge that stays would take an hour."""
    edges = ", ".join(f"{{type: blocks, to: task-{number}}}" for number in range(20_000))
    file = NodeFile(f"---\nedges: [{edges}]\n---\n")
    assert file.without_edges(lambda edge: edge.to == "task-0").edges == file.edges[1:]


def test_generated_requests_get_the_replies_that_openapi_describes(home):
    with ThreadServer(home) as server:
        assert routes.run(server, "--phases", "fuzzing", "--max-examples", "2", "--seed", "1") == 0
        assert server.get("/v1/admin/tokens")


def test_generated_arguments_never_break_a_tool(server):
    populate(server)
    succeeded = {name for name in tools.TOOLS if _try_tool(server, name)}
    # Or the arguments are only ever meeting the first check.
    assert len(succeeded) > len(tools.TOOLS) / 2


def _try_tool(server, name, examples=8):
    schema = tools.input_schema(tools.TOOLS[name])
    fitting = {
        key: st.sampled_from(field["enum"]) if "enum" in field else _BY_TYPE.get(field.get("type"), _JSON)
        for key, field in schema["properties"].items()
    }
    required = {key: fitting.pop(key) for key in schema.get("required", [])}
    wrong = st.dictionaries(st.sampled_from([*schema["properties"], "other"]), _JSON, max_size=1)
    results = []

    @settings(max_examples=examples, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
    @given(st.fixed_dictionaries(required, optional=fitting), wrong, st.integers(1, 999))
    def call(arguments, spoilt, choice):
        params = {"name": name, "arguments": harmless(aimed(arguments, choice) | spoilt)}
        result = server.post("/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})["result"]
        assert not result["isError"] or result["structuredContent"]["error"]["code"] != "internal", params
        results.append(result)

    call()
    return any(not result["isError"] for result in results)
