"""Each operation, declared once. REST routes, MCP tools and the OpenAPI document are made from these."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from loreboard.model import replies, requests

In = TypeVar("In", bound=requests.Request)
Out = TypeVar("Out", bound=replies.Reply | replies.Download)


@dataclass(frozen=True, eq=False)
class Operation(Generic[In, Out]):
    name: str
    input: type[In]
    output: type[Out]
    description: str
    # "METHOD /path". Fields that the path does not name come from the body of a POST, else the query string.
    route: str = ""
    # Offered over MCP, under its name.
    tool: bool = False
    success: int = 200
    admin: bool = False
    # May wait for the write lock or the mirror, so it must not take a thread from the readers.
    waits: bool = False
    writes: bool = False
    # Its tool description ends with the edge types now in force.
    lists_edges: bool = False


STATUS = Operation(
    "status", requests.GetStatus, replies.Status, "Size and health of the graph.", route="GET /v1/status"
)
ME = Operation("me", requests.Nothing, replies.Me, "Who the token belongs to.", route="GET /v1/me")
BRIEFING = Operation(
    "briefing",
    requests.GetBriefing,
    replies.Briefing,
    "The stored briefing of a project, and that of its group.",
    route="GET /v1/briefing/{project}",
)
QUERY_GRAPH = Operation(
    "query_graph",
    requests.QueryGraph,
    replies.Digest,
    "Find what the team already knows: decisions, tasks and norms, with what replaced or constrains them. "
    "Give query before you start work or make a design choice; give root_id to go deeper from one node. "
    "found: false means that nothing is relevant, and is no error.",
    route="POST /v1/digest",
    tool=True,
)
GET_NODE = Operation(
    "get_node",
    requests.GetNode,
    replies.NodeReply,
    "Read one node: its whole file, its parsed header, and the revision that an update needs.",
    route="GET /v1/nodes/{id}",
    tool=True,
)
PUT_NODE = Operation(
    "put_node",
    requests.PutNode,
    replies.Written,
    'Create a node, or replace one (if_exists "update" with the revision from get_node). The file:\n'
    "---\nid: dec-cache-ttl\ntype: decision\nproject: shop\ntitle: One line\n"
    "summary: Stands alone, 500 characters at most\ndate: 2026-03-02\n"
    "edges:\n  - {type: resolves, to: task-slow-cart}\n---\nBody, 8 KB at most.",
    tool=True,
    writes=True,
    lists_edges=True,
)
PUT_NODES = Operation(
    "put_nodes",
    requests.PutNodes,
    replies.Batch,
    "Create or replace nodes, in order. Each entry succeeds or fails alone; 207 if any failed.",
    route="POST /v1/nodes",
    writes=True,
)
ADD_EDGE = Operation(
    "add_edge",
    requests.AddEdge,
    replies.Written,
    "Link two existing nodes. Needs no revision, and is safe to repeat.",
    route="POST /v1/nodes/{id}/edges",
    tool=True,
    writes=True,
    lists_edges=True,
)
SET_STATUS = Operation(
    "set_status",
    requests.SetStatus,
    replies.Written,
    "Change a node's status, if its type allows. A task is done, or an issue resolved, only once a decision "
    "or artifact has a resolves edge to it. A proposed schema is activated by someone other than its author.",
    route="POST /v1/nodes/{id}/status",
    tool=True,
    writes=True,
)
LINK_COMMIT = Operation(
    "link_commit",
    requests.LinkCommit,
    replies.Written,
    "Record a commit on a node. Safe to repeat.",
    route="POST /v1/nodes/{id}/commits",
    writes=True,
)
FIND_COMMIT = Operation(
    "find_commit",
    requests.FindCommit,
    replies.CommitMatches,
    "The nodes that link a commit.",
    route="GET /v1/commits/{sha}",
)
PROPOSE_CORRECTION = Operation(
    "propose_correction",
    requests.ProposeCorrection,
    replies.Written,
    "Fix future digests when one missed a node, showed a misleading one or lacked guidance. "
    "It applies at once, until its status is set to retired.",
    route="POST /v1/corrections",
    tool=True,
    success=201,
    writes=True,
)
EXPORT = Operation(
    "export",
    requests.Export,
    replies.Download,
    "Every node file, as a tarball.",
    route="GET /v1/export",
    waits=True,
)
LIST_TOKENS = Operation(
    "list_tokens", requests.Nothing, replies.Tokens, "List tokens.", route="GET /v1/admin/tokens", admin=True
)
MINT_TOKEN = Operation(
    "mint_token",
    requests.MintToken,
    replies.MintedToken,
    "Make a token for an existing person.",
    route="POST /v1/admin/tokens",
    success=201,
    admin=True,
    writes=True,
)
REVOKE_TOKEN = Operation(
    "revoke_token",
    requests.RevokeToken,
    replies.Revoked,
    "Revoke the one token whose hash starts like this.",
    route="DELETE /v1/admin/tokens/{hash_prefix}",
    admin=True,
    writes=True,
)

OPERATIONS: list[Operation[Any, Any]] = [
    value for value in list(vars().values()) if isinstance(value, Operation)
]
