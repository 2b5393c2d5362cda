"""File a question, routed by what search finds for it."""

from loreboard.graph.people.questions import ask
from loreboard.model.api.digests import QueryGraph
from loreboard.model.api.queue import ASK_QUESTION, Asked, AskQuestion
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.services.digests.query import query_graph
from loreboard.services.handlers import Handlers

handles = Handlers()


@handles(ASK_QUESTION)
def ask_question(core: Core, actor: Actor, request: AskQuestion) -> Asked:
    picks = query_graph(core, actor, QueryGraph(query=request.text, project=request.project)).node_ids
    return core.edit(actor, lambda draft: ask(draft, request, picks))
