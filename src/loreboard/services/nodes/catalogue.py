"""Describes the types in force."""

from loreboard.graph import catalogue
from loreboard.model.api.catalogue import SCHEMA, Catalogue, GetSchema
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.services.handlers import Handlers

handles = Handlers()


@handles(SCHEMA)
def schema(core: Core, _actor: Actor, request: GetSchema) -> Catalogue:
    with core.read() as graph:
        registry, schemas = graph.registry, list(graph.of_type("schema"))
    return catalogue.describe(registry, schemas, request)
