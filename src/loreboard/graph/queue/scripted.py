"""Prepare the input for a team's queue scripts, and check their answers."""

from collections.abc import Container, Mapping
from typing import Any

from loreboard.graph.graph import Graph
from loreboard.graph.queue.items import SIGNALS_ERROR
from loreboard.graph.queue.ranking import BUILT_IN, plain
from loreboard.model.node import Node
from loreboard.model.scripts import ScriptError

MAX_SIGNALS = 32
NAME_CHARS = 64
# Holding a signal to this keeps sums finite, and exact in hundredths.
MAX_SIGNAL = 10**9

# A script cannot use these names, even for an item that does not show them.
_RESERVED = (*BUILT_IN, SIGNALS_ERROR)


def neighbors(graph: Graph, node: Node) -> list[str]:
    near = {to for _, to in node.edges if to in graph.nodes}
    return sorted(near.union(*(sources for _, sources in graph.inbound(node.id))) - {node.id})


def extra_signals(answer: object, taken: Container[str]) -> dict[str, Any]:
    """Return the numbers that `queueSignals` gave under new names, or a note of its failure."""
    if isinstance(answer, ScriptError):
        return {SIGNALS_ERROR: str(answer)}
    if not isinstance(answer, dict):
        return {} if answer is None else {SIGNALS_ERROR: "queueSignals must return an object of numbers"}
    numbers = {
        name: plain(max(-MAX_SIGNAL, min(value, MAX_SIGNAL)))
        for name, value in answer.items()
        if _is_number(value) and name not in taken and name not in _RESERVED
    }
    if len(numbers) > MAX_SIGNALS or any(len(name) > NAME_CHARS for name in numbers):
        return {SIGNALS_ERROR: f"at most {MAX_SIGNALS} signals, with names of at most {NAME_CHARS} characters"}
    return numbers


def total(signals: Mapping[str, Any]) -> float:
    return 0 if SIGNALS_ERROR in signals else sum(signals.values())


def policy_scores(answer: object) -> dict[str, float]:
    """Return the scores that `rank` gave, by id. Raises `ScriptError` if the answer has neither of its shapes."""
    if isinstance(answer, list) and all(isinstance(one, dict) and isinstance(one.get("id"), str) for one in answer):
        answer = {one["id"]: one.get("score") for one in answer}
    if not isinstance(answer, dict):
        raise ScriptError("rank must return a list of {id, score}, or an object of scores by id")
    return {node_id: score for node_id, score in answer.items() if _is_number(score)}


def _is_number(value: object) -> bool:
    """Return whether a value is a number. JSON has already turned NaN and the infinities into null."""
    return isinstance(value, int | float) and not isinstance(value, bool)
