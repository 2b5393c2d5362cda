"""File a question, routed by what search finds for it."""

from loreboard.graph.questions import ask
from loreboard.model.api.digests import QueryGraph
from loreboard.model.api.questions import ASK_QUESTION, Asked, AskQuestion
from loreboard.model.node import Actor
from loreboard.services.core import Core
from loreboard.services.digests import query_graph
from loreboard.services.handlers import handles


@handles(ASK_QUESTION)
def ask_question(core: Core, actor: Actor, request: AskQuestion) -> Asked:
    picks = query_graph(core, actor, QueryGraph(query=request.text, project=request.project)).node_ids
    return core.edit(actor, lambda draft: ask(draft, request, picks))
