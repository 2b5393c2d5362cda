"""Operations on the types in force, and on the links made of them."""

from loreboard.graph import catalogue, edits
from loreboard.model.api.catalogue import SCHEMA, Catalogue, GetSchema
from loreboard.model.api.nodes import REMOVE_EDGE, NameEdge, Written
from loreboard.model.node import Actor
from loreboard.services.core import Core
from loreboard.services.handlers import handles


@handles(SCHEMA)
def schema(core: Core, _actor: Actor, request: GetSchema) -> Catalogue:
    with core.replica.lock:
        registry, schemas = core.replica.graph.registry, list(core.replica.graph.of_type("schema"))
    return catalogue.describe(registry, schemas, request)


@handles(REMOVE_EDGE)
def remove_edge(core: Core, actor: Actor, request: NameEdge) -> Written:
    return core.edit(actor, lambda draft: edits.remove_edge(draft, request))
