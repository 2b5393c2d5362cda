"""The node and edge types in force."""

from typing import Any, Literal

from pydantic import Field

from loreboard.model.api.base import Omitted, Operation, Reply, Request
from loreboard.model.header import clip

_BRIEF_CHARS = 120


class GetSchema(Request):
    type: str = Field(default="", max_length=200, description="One node or edge type, in full")
    code: bool = Field(default=False, description="Add the hooks' JavaScript")


class Origin(Reply):
    """Where a rule comes from: built in (`seed`), built in for good (`native`), or a schema node (`graph`)."""

    source: Literal["seed", "native", "graph"]
    schema_id: str | None = None
    schema_version: str | None = None
    hooks: list[str] = Field(default=[])
    code: Omitted[dict[str, str]] = Field(default=None, description="For each hook, the module that exports it")

    def facts(self) -> dict[str, Any]:
        return {"schema": self.schema_id, "hooks": self.hooks}

    def line(self, name: str, description: str) -> str:
        facts = "; ".join(_fact(label, value) for label, value in self.facts().items() if value)
        modules = "".join(f"\n```js\n{module}\n```" for module in set((self.code or {}).values()))
        return f"- {name} ({facts}) {description}".rstrip() + modules


def _fact(label: str, value: Any) -> str:
    return label if value is True else f"{label} {'|'.join(value) if isinstance(value, list) else value}"


class NodeTypeEntry(Origin):
    type: str
    description: str
    prefix: list[str]
    always_on: bool
    traversable: bool
    capturable: bool
    queueable: bool
    statuses: list[str] = Field(description="Those that an update may set. Empty if any is allowed")
    needs_resolver: list[str]
    non_resolving: list[str]
    terminal: list[str]
    inert: list[str] = Field(description="Those that take a node off the queue: the terminal ones")
    inert_inherited: bool = True

    def facts(self) -> dict[str, Any]:
        return {
            "prefix": self.prefix,
            "status": self.statuses,
            "a resolver is needed for": self.needs_resolver,
            "queued": self.queueable,
            "always on": self.always_on,
            "not in digests": not self.traversable,
            **super().facts(),
        }


class EdgeTypeEntry(Origin):
    type: str
    description: str
    weight: float
    weight_default: bool = Field(description="Whether the type sets no weight of its own")
    inverse_label: str | None
    aliases: list[str]
    capturable: bool

    def facts(self) -> dict[str, Any]:
        return {"weight": str(self.weight), "inverse": self.inverse_label, "alias": self.aliases, **super().facts()}


class Catalogue(Reply):
    default_edge_weight: float
    node_types: list[NodeTypeEntry]
    edge_types: list[EdgeTypeEntry]
    queue_policy: Origin | None
    alias_collisions: list[str]
    policies: list[str] = Field(default=[], description="Empty: there is no such kind of schema here")
    registers: list[str] = Field(default=[], description="Empty: there is no such kind of schema here")
    stale_overrides: list[str] = Field(default=[], description="Empty: built-in types have no version to fall behind")

    def as_text(self) -> str:
        whole = len(self.node_types) + len(self.edge_types) <= 2
        lines = []
        for heading, entries in (("Node types:", self.node_types), ("Edge types, from the source:", self.edge_types)):
            lines += [heading] if entries else []
            for one in entries:
                lines.append(one.line(one.type, one.description if whole else clip(one.description, _BRIEF_CHARS)))
        if whole:
            lines += [f"Terminal statuses: {', '.join(one.terminal)}" for one in self.node_types]
        elif self.queue_policy:
            lines.append(self.queue_policy.line("queue policy", ""))
        return "\n".join([*lines, *(f"warning: {one}" for one in self.alias_collisions)])


SCHEMA = Operation(
    "schema",
    GetSchema,
    Catalogue,
    "The node and edge types in force, with their id prefixes, statuses and hooks.",
    route="GET /v1/schema",
    tool=True,
)
