from loreboard.model.api.overview import Ingestion
from loreboard.services.core import Core


def ingestion(core: Core) -> Ingestion:
    return Ingestion(drafter="built-in", error=None)
