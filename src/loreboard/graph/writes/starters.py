"""Build the editor's template for each node type. The writer adds a title, a summary and the rest of the id."""

from datetime import date

from loreboard.graph.registry import Registry
from loreboard.graph.schemas import NodeType
from loreboard.model.api.browsing import Starter
from loreboard.model.header import Edge
from loreboard.model.node import COMMENT
from loreboard.model.nodefile import NodeFile

_SERVER_WRITTEN = ("workflow-run", "capture-pending", COMMENT)
_FIELDS = {
    "person": {"email": ""},
    "correction": {"target": ""},
    "schema": {"kind": "node-schema"},
}
_BODIES = {
    "decision": "## Why\n\n## What we turned down",
    "task": "## Done when",
    "issue": "## What happens\n\n## What should happen",
    "incident": "## What happened\n\n## Cause\n\n## What changes",
    "norm": "## Why",
    "lens": '## query\n\n```json\n{"select": {"type": "task"}}\n```\n\n## render\n\n```json\n{"as": "list"}\n```',
    "workspace": '## layout\n\n```json\n{"columns": 2, "slots": [{"lens": "lens-my-work"}]}\n```',
    "workflow": '```json\n{"steps": [\n  {"id": "build", "capability": "ci"},\n'
    '  {"id": "signoff", "kind": "approval", "needs": ["build"]}]}\n```',
    "schema": '```json\n{"node_type": "risk", "prefix": "risk-"}\n```',
}


def starters(registry: Registry, today: date, project: str, person: str) -> dict[str, Starter]:
    return {
        name: Starter(description=kind.description, text=_file(name, kind, today, project, person))
        for name, kind in registry.node_types.items()
        if name not in _SERVER_WRITTEN
    }


def _file(name: str, kind: NodeType, today: date, project: str, person: str) -> str:
    fields = {"id": kind.prefix[0] if kind.prefix else f"{name}-", "type": name}
    if project:
        fields["project"] = project
    fields |= {"title": "", "summary": "", **_FIELDS.get(name, {})}
    if name == "question" and person:
        fields["asker"] = person
    if name == "schema":
        fields["schema_version"] = f"{today:%Y.%m.%d}.1"
    if kind.status.allowed:
        fields["status"] = kind.status.allowed[0]
    file = NodeFile.compose({**fields, "date": today.isoformat()}, _BODIES.get(name, ""))
    if name == "workspace":
        file = file.with_edge(Edge("composes", "lens-my-work"))
    # What is typed after an empty pair of quotes would keep one of them.
    return file.text.replace(': ""\n', ": \n")
