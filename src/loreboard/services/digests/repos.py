"""Lists and registers repositories, and records the fingerprints that a briefing request carries."""

import logging

from loreboard.errors import Invalid, LoreError
from loreboard.graph.upkeep.findings import GARDENER
from loreboard.graph.upkeep.fingerprints import directory_of, learn, read_fingerprints, register
from loreboard.model.api.base import Nothing
from loreboard.model.api.repos import LIST_REPOS, REGISTER_REPO, KnownRepo, Registered, RegisterRepo, Repos
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.services.handlers import Handlers

logger = logging.getLogger(__name__)
handles = Handlers()


@handles(LIST_REPOS)
def list_repos(core: Core, _actor: Actor, _request: Nothing) -> Repos:
    with core.read() as graph:
        repos, projects = directory_of(graph)
    return Repos(repos=[KnownRepo(**repo._asdict()) for repo in repos], projects=sorted(projects))


@handles(REGISTER_REPO)
def register_repo(core: Core, _actor: Actor, request: RegisterRepo) -> Registered:
    fingerprints = read_fingerprints(",".join(request.fingerprints))
    if not fingerprints:
        raise Invalid("fingerprints: give at least one, such as root:<sha> or remote:<host/path>")
    return core.edit(
        GARDENER, lambda draft: Registered(project=register(draft, request.name, fingerprints, exact=request.exact))
    )


def learn_fingerprints(core: Core, slug: str, given: str) -> None:
    """Store new fingerprints. A failure is only logged, so that a session still gets its briefing."""
    try:
        if fingerprints := read_fingerprints(given):
            core.edit(GARDENER, lambda draft: learn(draft, slug, fingerprints))
    except LoreError as error:
        logger.warning("A repository's fingerprints were not recorded: %s", error)
