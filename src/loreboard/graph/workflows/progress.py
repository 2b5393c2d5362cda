"""How far an unfinished run has come, for the queue."""

from typing import Any, NamedTuple

import orjson

from loreboard.model.fences import first_json
from loreboard.model.node import Node


class Progress(NamedTuple):
    # Steps that are ready or claimed.
    in_flight: int
    awaits_approval: bool


def progress(run: Node) -> Progress:
    """Never raises: an imported run may have any body."""
    steps = stored_state(run.rule).get("steps")
    shaped = [_shaped(step) for step in steps.values()] if isinstance(steps, dict) else []
    kinds = [step.get("kind") for step in shaped if step.get("status") in ("ready", "claimed")]
    return Progress(len(kinds), run.status == "running" and "approval" in kinds)


def stored_record(body: str) -> dict[str, Any]:
    """Return the JSON object in a run's body, whoever wrote it; empty if there is none."""
    try:
        record = orjson.loads(first_json(body) or "{}")
    except ValueError:
        return {}
    return record if isinstance(record, dict) else {}


def stored_state(body: str) -> dict[str, Any]:
    state = stored_record(body).get("reducer_state")
    return state if isinstance(state, dict) else {}


def _shaped(step: Any) -> dict[str, Any]:
    return step if isinstance(step, dict) else {"status": step}
