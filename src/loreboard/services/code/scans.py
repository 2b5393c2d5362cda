"""Operations that store scans, and each repository's links in memory."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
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
from loreboard.model.code_paths import id_checksum
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.search import Document, Index
from loreboard.services.handlers import Handlers
from loreboard.store import code_links

handles = Handlers()

# How many of the newest citing commits a prompt is compared with.
SEARCHED_COMMITS = 3000
# How long a hook waits for links that another process has stored, before it makes do with the previous ones.
HOOK_WAIT_SECONDS = 0.02


class RepositoryLinks(FoundLinks):
    @cached_property
    def subjects(self) -> Index:
        """The commits' subjects, each under its place in `commits`. It is built for the first prompt."""
        index, newest = Index(), self.commits[:SEARCHED_COMMITS]
        index.put(Document(str(number), commit.subject, "", "", "") for number, commit in enumerate(newest))
        return index


NO_SCAN = RepositoryLinks()


class _Repository:
    """One repository's links in memory. The lock keeps requests from all loading the same ones."""

    def __init__(self, core: Core, name: str) -> None:
        self._core, self._name, self._lock = core, name, threading.Lock()
        # The revision is None until the first load.
        self.loaded: tuple[str | None, RepositoryLinks] = None, NO_SCAN
        self._loading: Future[RepositoryLinks] | None = None

    def load(self, with_subjects: bool = True) -> RepositoryLinks:
        with self._lock:
            with self._core.database.reading() as connection:
                revision = code_links.revision(connection, self._name)
                citations = None if revision == self.loaded[0] else code_links.listed(connection, self._name)
            links = self.loaded[1] if citations is None else RepositoryLinks(citations)
            if with_subjects:
                # Built now, so that the graph is not locked meanwhile.
                _ = links.subjects
            self.loaded = revision, links
            return links

    def load_in_background(self) -> Future[RepositoryLinks]:
        if self._loading is None or self._loading.done():
            self._loading = self._core.part(_loader).submit(self.load)
        return self._loading


def _loader(core: Core) -> ThreadPoolExecutor:
    return core.closing.enter_context(ThreadPoolExecutor(1, "links"))


def _repositories(_core: Core, _graph: Graph) -> dict[str, _Repository]:
    return {}


def _in_memory(core: Core, name: str) -> _Repository:
    return core.view(_repositories).setdefault(name, _Repository(core, name))


def links_of(core: Core, project: str, *, with_subjects: bool = False, pushed: bool = False) -> RepositoryLinks:
    """Return what scans have found in a project's repository. Call it before locking the graph.

    For text that is `pushed`, it returns the previous links while newer ones are being loaded.
    """
    if not project:
        return NO_SCAN
    name = scanned_name(core, project)
    with core.database.reading() as connection:
        revision = code_links.revision(connection, name)
    if not revision:
        return NO_SCAN
    repository = _in_memory(core, name)
    loaded, links = repository.loaded
    if loaded == revision and (not with_subjects or "subjects" in vars(links)):
        return links
    if pushed and loaded not in (None, revision):
        wait([repository.load_in_background()], HOOK_WAIT_SECONDS)
        return repository.loaded[1]
    return repository.load(with_subjects)


def load_ahead(core: Core, project: str) -> None:
    """Start loading a project's links, so that a conversation's first prompt need not wait for them."""
    if core.is_shared and project:
        name = scanned_name(core, project)
        with core.database.reading() as connection:
            revision = code_links.revision(connection, name)
        if revision and _in_memory(core, name).loaded[0] != revision:
            _in_memory(core, name).load_in_background()


def scanned_name(core: Core, project: str) -> str:
    """Return the name that a repository's scan is stored under. It stays so when the repository gains other names."""
    with core.read() as graph:
        names = graph.projects.names(graph.projects.resolve(project))[::-1]
    with core.database.reading() as connection:
        return code_links.first_scanned(connection, names) or names[0]


@handles(api.GET_SCAN)
def get_scan(core: Core, _actor: Actor, request: api.GetScan) -> api.ScanState:
    with core.read() as graph:
        own, scope = graph.projects.names(request.project), graph.projects.scope(request.project)
        kinds = [name for name, kind in graph.registry.node_types.items() if kind.capturable and name != "person"]
        nodes = [node for kind in kinds for node in graph.of_type(kind) if not node.project or node.project in scope]
    ids = [node.id for node in nodes]
    imported = (as_record(node) for node in nodes if node.project in own and "import_base" in node.extra)
    records = sorted(filter(None, imported), key=lambda record: record.id)
    sought = sorted({one.partition("-")[0] for one in ids}), [(one.id, one.name, one.file) for one in records]
    basis, name = sha256(repr(sought).encode()).hexdigest()[:16], scanned_name(core, request.project)
    with core.database.reading() as connection:
        last = code_links.scan(connection, name)
    # Old code and commits may cite a record that has only now been imported, or a node that has only now been written.
    is_outdated = last.basis != basis or not set(last.awaited).isdisjoint(map(id_checksum, ids))
    head = "" if is_outdated or not (last.has_history or request.shallow) else last.head
    if head and head == request.head:
        ids, records = [], []
    return api.ScanState(head=head, time=last.time, has_history=last.has_history, basis=basis, ids=ids, records=records)


@handles(api.PUT_SCAN)
def put_scan(core: Core, _actor: Actor, request: api.PutScan) -> api.Scanned:
    name = scanned_name(core, request.project)
    found = {f"{one.kind} {one.place}": _stored(one) if one.nodes else None for one in request.citations}
    # A command that opened the home for itself would load them for nobody.
    repository = _in_memory(core, name) if core.is_shared else None
    if repository and request.is_last and repository.loaded[0] is None:
        # Hooks then have previous links to make do with.
        repository.load()
    reply = core.write(lambda connection: _store(connection, name, request, found))
    if repository and request.is_last:
        # Before the reply, so that whoever has synced finds their scan in the next digest.
        repository.load()
    return reply


def _store(
    connection: Connection, name: str, request: api.PutScan, found: dict[str, dict[str, object] | None]
) -> api.Scanned:
    last = code_links.scan(connection, name)
    if request.base not in ("", last.head) or not (request.is_first or last.pending == request.scan_id != ""):
        raise Conflict("another scan of this repository came first; sync again")
    if request.is_first:
        code_links.drop_staged(connection, name)
    code_links.stage(connection, name, found)
    if request.is_last:
        awaited = list(dict.fromkeys([*request.awaited, *(last.awaited if request.base else ())]))[: limits.AWAITED_IDS]
        has_history = last.has_history if request.base else not request.shallow
        done = code_links.Scan(request.head, request.time, request.basis, has_history, awaited)
        has_changed = code_links.publish(connection, name, whole=not request.base)
        code_links.set_scan(connection, name, done, has_changed=has_changed)
    else:
        code_links.set_scan(connection, name, last._replace(pending=request.scan_id))
    count = code_links.count(connection, name)
    if max(count, code_links.count_staged(connection, name)) > limits.REPOSITORY_CITATIONS:
        raise TooLarge(f"a repository may have {limits.REPOSITORY_CITATIONS} files and commits that cite nodes")
    return api.Scanned(citations=count)


def _stored(citation: api.Citation) -> dict[str, object]:
    try:
        refuse_credentials(citation.subject)
    except Invalid:
        citation.subject = ""
    return citation.model_dump()
