"""What a briefing request teaches the graph about a repository."""

import logging

from loreboard.errors import LoreError
from loreboard.graph.upkeep.findings import GARDENER
from loreboard.graph.upkeep.fingerprints import learn, read_fingerprints
from loreboard.runtime.core import Core

logger = logging.getLogger(__name__)


def learn_fingerprints(core: Core, slug: str, given: str) -> None:
    """A failure here must not cost a session its briefing."""
    try:
        if fingerprints := read_fingerprints(given):
            core.edit(GARDENER, lambda draft: learn(draft, slug, fingerprints))
    except LoreError as error:
        logger.warning("A repository's fingerprints were not recorded: %s", error)
