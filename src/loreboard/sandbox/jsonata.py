"""Run a card's JSONata in workers, so that a step which hangs or aborts its engine fails alone.

Every step is first given a moment in a quick worker. One that needs longer starts again in a slow worker, of which
there are few. Runaways therefore queue behind each other, and not in front of other cards.
"""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from typing import Any, Literal, Self

import orjson

from loreboard.model.references import EXPRESSION_CHARS, references
from loreboard.model.values import Json, Steps, with_path
from loreboard.sandbox.pool import Pool, WorkerLost

# CPU time for one step.
STEP_SECONDS = 2
# The first try gets this much, and as much again for each 512 KiB of input, up to the second figure.
QUICK_SECONDS, MAX_QUICK_SECONDS = 0.1, 0.5
# Of one run's steps, this many may have a second try, and this many may be stopped before the rest are given up.
SLOW_STEPS, STOPPED_STEPS = 5, 8

_WORKER = "loreboard.sandbox.jsonata_worker"

Mode = Literal["steps", "each", "parse"]
Step = tuple[str, str]


class _Evaluation:
    """Some expressions to run on one document, and their results so far."""

    def __init__(self, mode: Mode, steps: Sequence[Step], document: Mapping[str, Any]) -> None:
        self._mode, self._document = mode, document
        self._bytes = 0
        self.is_wanted: Callable[[], bool] = lambda: True
        self.values: Json = {}
        self.errors: dict[str, str] = {}
        self.remaining: list[Step] = []
        for name, expression in steps:
            if len(expression) > EXPRESSION_CHARS:
                self.errors[name] = f"it has more than {EXPRESSION_CHARS} characters"
            else:
                self.remaining.append((name, expression))

    def advance(self, pool: Pool, steps: Sequence[Step], seconds: float | None = None) -> WorkerLost | None:
        """Run the first steps of `remaining`. If one ends its worker, it stays first."""
        document = orjson.dumps(self._inputs_for(steps), default=dict)
        seconds = seconds or min(QUICK_SECONDS * (1 + len(document) / 2**19), MAX_QUICK_SECONDS)
        request = [self._mode, steps, orjson.Fragment(document), seconds, self._bytes]
        try:
            for answer in pool.ask(orjson.dumps(request, option=orjson.OPT_APPEND_NEWLINE), len(steps), self.is_wanted):
                self._record(self.remaining.pop(0)[0], answer)
        except WorkerLost as lost:
            return lost
        return None

    def fail(self, cause: str) -> None:
        self.errors[self.remaining.pop(0)[0]] = cause

    def _inputs_for(self, steps: Sequence[Step]) -> Json:
        """Return only the namespaces that these steps can read, since the others may be large."""
        named: Json = {}
        for _, expression in steps if self._document else ():
            everything = references(expression).open_ended
            named |= {name: value for name, value in self._document.items() if everything or name in expression}
        if self._mode == "steps":
            named["computed_values"] = self.values
        return named

    def _record(self, name: str, answer: bytes) -> None:
        if not answer:
            return
        self._bytes += len(answer)
        value = orjson.loads(answer[1:])
        if answer.startswith(b"!"):
            self.errors[name] = value
        elif self._mode == "steps":
            self.values = with_path(self.values, name, value)
        else:
            self.values[name] = value


class Jsonata:
    """Evaluates cards' JSONata in its two pools of workers. Any number of threads may call it."""

    def __init__(self) -> None:
        self._quick = Pool(_WORKER, max_workers=16)
        # A slow step may have grown its worker, which would keep the memory.
        self._slow = Pool(_WORKER, max_idle=0)
        self._is_wanted: Callable[[], bool] = lambda: True

    def as_long_as(self, is_wanted: Callable[[], bool]) -> Self:
        """Return an evaluator on the same workers that raises `Unwanted` once `is_wanted` is false."""
        evaluator = copy(self)
        evaluator._is_wanted = is_wanted
        return evaluator

    def run_steps(self, steps: Sequence[Step], document: Mapping[str, Any]) -> Steps:
        return self._finish(_Evaluation("steps", steps, document))

    def evaluate_each(self, expressions: Mapping[str, str], document: Mapping[str, Any]) -> Steps:
        return self._finish(_Evaluation("each", list(expressions.items()), document))

    def syntax_errors(self, expressions: Sequence[str]) -> list[str | None]:
        steps = [(str(index), expression) for index, expression in enumerate(expressions)]
        errors = self._finish(_Evaluation("parse", steps, {})).errors
        return [errors.get(name) for name, _ in steps]

    def close(self) -> None:
        self._quick.close()

    def _finish(self, run: _Evaluation) -> Steps:
        run.is_wanted = self._is_wanted
        slow = stopped = 0
        while run.remaining and stopped < STOPPED_STEPS and (lost := run.advance(self._quick, run.remaining[:])):
            limit = f"its time limit, which is short once {SLOW_STEPS} of a card's steps have been slow"
            if lost.out_of_time and slow < SLOW_STEPS:
                slow, limit = slow + 1, f"its time limit of {STEP_SECONDS} s"
                if not (lost := run.advance(self._slow, run.remaining[:1], STEP_SECONDS)):
                    continue
            stopped += 1
            run.fail(f"it ran past {limit}" if lost.out_of_time else _crash(lost))
        while run.remaining:
            run.fail(f"it was not tried, because {STOPPED_STEPS} earlier steps had to be stopped")
        return Steps(run.values, run.errors)


def _crash(lost: WorkerLost) -> str:
    # The library aborts when it cannot allocate.
    return "it ran out of memory" if lost.aborted else "it crashed its worker, by using too much memory or stack"
