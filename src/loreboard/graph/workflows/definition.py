"""Parse and check a workflow's definition."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal, Self

import orjson
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from loreboard.errors import Invalid
from loreboard.graph.workflows.templates import clause_paths, lookalikes, placeholders
from loreboard.graph.workflows.values import NESTING, too_deep
from loreboard.model.nodefile import NodeFile, all_js, first_json
from loreboard.model.problems import describe, quoted, raise_if_any
from loreboard.model.scripts import exports

STEPS = 50
RETRIES = 10
LIVE_RUNS = 1000
DEFAULT_LEASE_MS = 15 * 60 * 1000
MAX_LEASE_MS = 7 * 24 * 60 * 60 * 1000
# Only an import can bring in a body this large. Every write of a run repeats it.
DEFINITION_CHARS = 32 * 1024

Kind = Literal["task", "approval"]

_PATH = re.compile(r"run\.id|inputs\.(?P<input>[^.]+)(?:\..+)?|steps\.(?P<step>[^.]+)\.(?:status|result(?:\..+)?)")


class _Strict(BaseModel):
    # A misspelt `needs` must not let a step start before its approval.
    model_config = ConfigDict(extra="forbid", strict=True)


class Input(_Strict):
    required: bool = False
    default: Any = None
    description: str = ""


class Step(_Strict):
    id: Annotated[str, Field(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$", max_length=64)]
    kind: Kind = "task"
    capability: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.:/-]*$", max_length=64)] | None = None
    description: str = ""
    needs: list[str] = Field(default_factory=list)
    inputs: dict[str, Any] = Field(default_factory=dict)
    when: dict[str, Any] = Field(default_factory=dict)
    retries: int = Field(default=0, ge=0, le=RETRIES)
    lease_ms: int = Field(default=DEFAULT_LEASE_MS, ge=1, le=MAX_LEASE_MS)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.kind == "task" and not self.capability:
            raise ValueError(f"step {self.id} needs a capability, or the kind approval")
        try:
            self.paths()
        except ValueError as error:
            raise ValueError(f"when: {error}") from None
        return self

    def paths(self) -> list[str]:
        return [*placeholders(self.inputs), *clause_paths(self.when)]


class Plan(BaseModel):
    """The part of a workflow that each run keeps a copy of, so that later edits cannot reach it."""

    steps: list[Step] = Field(min_length=1, max_length=STEPS)
    # JavaScript that exports `route`.
    code: str = ""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if repeated := [name for name, count in Counter(step.id for step in self.steps).items() if count > 1]:
            raise ValueError(f"more than one step has the id {repeated[0]}")
        for step in self.steps:
            if unknown := [name for name in step.needs if name not in self.by_id]:
                raise ValueError(f"step {step.id} needs {quoted(unknown[0])}, which is not a step")
        try:
            _ = self.upstream
        except CycleError as error:
            raise ValueError(f"the steps form a cycle: {' -> '.join(error.args[1])}") from None
        return self

    @cached_property
    def by_id(self) -> dict[str, Step]:
        return {step.id: step for step in self.steps}

    @cached_property
    def upstream(self) -> dict[str, set[str]]:
        """Each step's direct and indirect dependencies, in topological order."""
        found: dict[str, set[str]] = {}
        for name in TopologicalSorter({step.id: step.needs for step in self.steps}).static_order():
            needs = self.by_id[name].needs
            found[name] = set(needs).union(*(found[need] for need in needs))
        return found


class Definition(Plan):
    model_config = ConfigDict(extra="allow")

    inputs: dict[str, Input] = Field(default_factory=dict)
    concurrency: int = Field(default=LIVE_RUNS, ge=1, le=LIVE_RUNS, strict=True)

    def run_inputs(self, given: dict[str, Any]) -> dict[str, Any]:
        """Return a run's inputs with the defaults added. A null counts as absent."""
        inputs = {name: one.default for name, one in self.inputs.items() if "default" in one.model_fields_set}
        inputs |= {name: value for name, value in given.items() if value is not None}
        if lacking := [name for name, one in self.inputs.items() if one.required and name not in inputs]:
            raise Invalid(*(f"inputs.{name}: this workflow requires it" for name in lacking))
        return inputs


def read_definition(file: NodeFile) -> Definition:
    """Parse a workflow's file. Raises `Invalid`."""
    if len(file.body) > DEFINITION_CHARS:
        raise Invalid(f"the workflow has {len(file.body)} characters, too many to run")
    code = all_js(file.body)
    try:
        definition = Definition.model_validate({**_block(file), "code": code if "route" in exports(code) else ""})
    except ValidationError as error:
        raise Invalid(*(f"workflow: {problem}" for problem in describe(error))) from None
    raise_if_any(_path_errors(definition))
    return definition


def _block(file: NodeFile) -> dict[str, Any]:
    text = first_json(file.body)
    if text is None:
        raise Invalid('a workflow needs a fenced json block, such as {"steps": [{"id": "build", "capability": "ci"}]}')
    try:
        block = orjson.loads(text)
    except ValueError as error:
        raise Invalid(f"the workflow's json block is not JSON: {error}") from None
    if not isinstance(block, dict) or too_deep(block):
        raise Invalid(f"the workflow's json block must be an object, nested at most {NESTING} deep")
    return block


def _path_errors(plan: Plan) -> Iterator[str]:
    for step in plan.steps:
        for path in step.paths():
            found = _PATH.fullmatch(path)
            if found is None:
                forms = "inputs.<name>, steps.<id>.result, steps.<id>.status or run.id"
                yield f"step {step.id} reads {quoted(path)}; a path starts with {forms}"
            elif found["step"] and found["step"] not in plan.upstream[step.id]:
                yield f"step {step.id} reads {quoted(path)}, so it must come after that step: add it to needs"


def workflow_warnings(file: NodeFile) -> Iterator[str]:
    try:
        definition = read_definition(file)
    except Invalid as error:
        yield f"this workflow cannot be run: {error.message}"
        return
    for key in definition.model_extra or ():
        why = "runs start only on request" if key in ("trigger", "triggers") else "it is not a key of a workflow"
        yield f"{quoted(key)} is kept but has no effect: {why}"
    if all_js(file.body) and not definition.code:
        yield "the js block has no effect: it does not export route"
    for step in definition.steps:
        for text in lookalikes(step.inputs):
            yield f"step {step.id} passes {quoted(text)} on as text; a placeholder starts with inputs, steps or run"
        for path in step.paths():
            if path.startswith("inputs.") and path.split(".")[1] not in definition.inputs:
                yield f"step {step.id} reads {quoted(path)}, which inputs does not declare"
