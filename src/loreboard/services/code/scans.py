"""Operations that store scans, and each repository's links in memory."""

import threading
from functools import cached_property
from hashlib import sha256

from sqlalchemy import Connection

from loreboard import limits
from loreboard.errors import Conflict, Invalid, TooLarge
from loreboard.graph.code.links import FoundLinks
from loreboard.graph.code.records import as_record
from loreboard.graph.graph import Graph
from loreboard.graph.writes.credentials import refuse_credentials
from loreboard.model.api import code as api
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.search import Document, Index
from loreboard.services.handlers import Handlers
from loreboard.store import code_links

handles = Handlers()

# How many of the newest citing commits a prompt is compared with.
SEARCHED_COMMITS = 3000


class RepositoryLinks(FoundLinks):
    @cached_property
    def subjects(self) -> Index:
        """The commits' subjects, each under its place in `commits`. It is built for the first prompt."""
        index, newest = Index(), self.commits[:SEARCHED_COMMITS]
        index.put(Document(str(number), commit.subject, "", "", "") for number, commit in enumerate(newest))
        return index


NO_SCAN = RepositoryLinks()


class _Loaded:
    """Holds each repository's links with their revision. The lock keeps requests from all loading the same ones."""

    def __init__(self, _core: Core, _graph: Graph) -> None:
        self.lock = threading.Lock()
        self.by_repo: dict[str, tuple[str, RepositoryLinks]] = {}


def links_of(core: Core, project: str, *, with_subjects: bool = False) -> RepositoryLinks:
    """Return what scans have found in a project's repository. Call it before locking the graph."""
    if not project:
        return NO_SCAN
    repo, loaded = _repo(core, project), core.view(_Loaded)
    with core.database.reading() as connection:
        revision = code_links.revision(connection, repo)
    if not revision:
        return NO_SCAN
    with loaded.lock:
        if loaded.by_repo.get(repo, ("",))[0] != revision:
            with core.database.reading() as connection:
                citations = code_links.listed(connection, repo)
            loaded.by_repo[repo] = revision, RepositoryLinks(citations)
        links = loaded.by_repo[repo][1]
        if with_subjects:
            # Built now, so that the graph is not locked meanwhile.
            _ = links.subjects
        return links


def _repo(core: Core, project: str) -> str:
    with core.read() as graph:
        return graph.projects.resolve(project)


@handles(api.GET_SCAN)
def get_scan(core: Core, _actor: Actor, request: api.GetScan) -> api.ScanState:
    with core.read() as graph:
        own, scope = graph.projects.names(request.project), graph.projects.scope(request.project)
        kinds = [name for name, kind in graph.registry.node_types.items() if kind.capturable and name != "person"]
        nodes = [node for kind in kinds for node in graph.of_type(kind) if not node.project or node.project in scope]
    imported = (as_record(node) for node in nodes if node.project in own and "import_base" in node.extra)
    records = sorted(filter(None, imported), key=lambda record: record.id)
    basis = sha256(" ".join(f"{one.id} {one.file}" for one in records).encode()).hexdigest()[:16]
    with core.database.reading() as connection:
        last = code_links.scan(connection, _repo(core, request.project))
    # Old code and commits may cite a record that has only now been imported.
    head = last.head if last.basis == basis else ""
    if head and head == request.head:
        nodes, records = [], []
    return api.ScanState(head=head, time=last.time, basis=basis, ids=[node.id for node in nodes], records=records)


@handles(api.PUT_SCAN)
def put_scan(core: Core, _actor: Actor, request: api.PutScan) -> api.Scanned:
    repo = _repo(core, request.project)
    found = {f"{one.kind} {one.place}": _stored(one) if one.nodes else None for one in request.citations}

    def change(connection: Connection) -> api.Scanned:
        last = code_links.scan(connection, repo)
        if request.base not in ("", last.head) or not (request.is_first or last.pending == request.head):
            raise Conflict("another scan of this repository came first; sync again")
        if request.is_first and not request.base:
            code_links.clear(connection, repo)
        code_links.replace(connection, repo, found)
        count = code_links.count(connection, repo)
        if count > limits.REPOSITORY_CITATIONS:
            raise TooLarge(f"a repository may have {limits.REPOSITORY_CITATIONS} files and commits that cite nodes")
        done = code_links.Scan(request.head, request.time, request.basis)
        code_links.set_scan(
            connection, repo, done if request.is_last else last._replace(head=request.base, pending=request.head)
        )
        return api.Scanned(citations=count)

    return core.write(change)


def _stored(citation: api.Citation) -> dict[str, object]:
    try:
        refuse_credentials(citation.subject)
    except Invalid:
        citation.subject = ""
    return citation.model_dump()
