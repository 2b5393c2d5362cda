"""Records the repository fingerprints that a briefing request carries."""

import logging

from loreboard.errors import LoreError
from loreboard.graph.upkeep.findings import GARDENER
from loreboard.graph.upkeep.fingerprints import learn, read_fingerprints
from loreboard.runtime.core import Core

logger = logging.getLogger(__name__)


def learn_fingerprints(core: Core, slug: str, given: str) -> None:
    """Store new fingerprints. A failure is only logged, so that a session still gets its briefing."""
    try:
        if fingerprints := read_fingerprints(given):
            core.edit(GARDENER, lambda draft: learn(draft, slug, fingerprints))
    except LoreError as error:
        logger.warning("A repository's fingerprints were not recorded: %s", error)
