import gzip

import pytest
from openapi_spec_validator import validate

from loreboard.services.dispatch import operations
from tests.support import failure, node, put, untar

ROUTES = [operation.route for operation in operations() if operation.route]
BOARD_DOORS = ["POST /api/boards/{board}/mcp", "POST /api/boards/{board}/mcp-raw", "GET /api/boards/{board}/sse"]


def test_a_refusal_names_the_scheme(server):
    for path in ("/v1/me", "/api/boards", "/mcp"):
        assert server.request("GET", path, token="").headers["WWW-Authenticate"].startswith("Bearer")


def test_health_says_only_whether_the_server_is_ready(server):
    assert server.get("/healthz", token="") == {"ready": True}


@pytest.mark.parametrize(
    ("method", "path", "body", "expected"),
    [
        ("GET", "/v1/nothing", None, (404, "not_found")),
        ("GET", "/v1/status/", None, (404, "not_found")),
        ("GET", "/v1/nodes/..%2F..%2Fetc", None, (404, "not_found")),
        ("GET", "/v1/nodes/Not_An_Id", None, (404, "not_found")),
        ("PUT", "/v1/nodes", None, (405, "method_not_allowed")),
        ("GET", "/v1/briefing/Not_A_Slug", None, (422, "invalid_node")),
        ("GET", "/v1/commits/abc", None, (422, "invalid_node")),
        ("POST", "/v1/digest", b"{oops", (422, "invalid_node")),
        ("POST", "/v1/digest", b"[]", (422, "invalid_node")),
        ("POST", "/v1/digest", b"{}", (422, "invalid_node")),
        ("POST", "/v1/digest", b"\xff", (422, "invalid_node")),
        ("POST", "/v1/digest", b"[" * 100_000, (422, "invalid_node")),
        ("POST", "/v1/nodes", b'{"nodes": "one"}', (422, "invalid_node")),
        ("POST", "/v1/nodes", b" " * (2**20 + 1), (413, "too_large")),
        ("POST", "/mcp", b" " * (2**20 + 1), (413, "too_large")),
        ("POST", "/v1/nodes", (b" " * 2**16,) * 17, (413, "too_large")),
    ],
    ids=range(16),
)
def test_every_failure_has_the_envelope(server, method, path, body, expected):
    assert failure(server.request(method, path, body)) == expected


def test_half_an_emoji_is_replaced_rather_than_refused(server):
    put(server, node("norm-halved", title="a \ud83d b \U0001f600 \\ud83d"))
    assert server.get("/v1/nodes/norm-halved")["frontmatter"]["title"] == "a \ufffd b \U0001f600 \\ud83d"


def test_an_error_never_repeats_a_token(server):
    assert b"there is no node '(withheld)'" in server.request("GET", f"/v1/nodes/{server.token}").content


def test_status_counts_projects_and_lists_titles_newest_first(server):
    put(server, node("dec-older", project="shop"))
    put(server, node("dec-newer", title="New", repo="shop"))
    status = server.get("/v1/status?titles=1")
    assert (status["node_count"], status["projects"]) == (len(status["titles"]), {"shop": 2})
    assert status["titles"][0] == {"id": "dec-newer", "type": "decision", "project": "shop", "title": "New"}
    assert "titles" not in server.get("/v1/status")


def test_open_findings_ride_along_with_their_node(server):
    findings = (node(f"find-{status}", "relates-to dec-doubted", status=status) for status in ("open", "resolved"))
    put(server, node("dec-doubted"), *findings)
    assert [finding["id"] for finding in server.get("/v1/nodes/dec-doubted")["open_findings"]] == ["find-open"]


def test_a_gzip_export_is_a_gzip_body(server):
    plain, packed = server.request("GET", "/v1/export"), server.request("GET", "/v1/export?gzip=1")
    assert gzip.decompress(packed.content) == plain.content
    assert "Content-Encoding" not in packed.headers
    assert "nodes/person-admin.md" in untar(plain.content)


def test_the_openapi_document_is_valid_and_has_every_route(server):
    document = server.get("/openapi.json", token="")
    validate(document)
    listed = [f"{method.upper()} {path}" for path, methods in document["paths"].items() for method in methods]
    assert sorted(listed) == sorted([*ROUTES, *BOARD_DOORS])
