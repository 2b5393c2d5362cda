"""Lens and workspace files, and ways to render them."""

import json
from urllib.parse import urlencode

from tests.support import node


def block(name, data, tag="json"):
    return f"## {name}\n\n```{tag}\n{data if isinstance(data, str) else json.dumps(data)}\n```\n\n"


def lens(lens_id, query, render=None, *edges, actions=None, code=None, **fields):
    blocks = {"query": query, "render": render, "actions": actions}
    body = "".join(block(name, data) for name, data in blocks.items() if data is not None)
    return node(lens_id, *edges, body=body + (block("custom", code, "js") if code else ""), **fields)


def workspace(workspace_id, *slots, title="Desk", **layout):
    edges = dict.fromkeys(f"composes {slot['lens']}" for slot in slots)
    return node(workspace_id, *edges, body=block("layout", {**layout, "slots": slots}), title=title)


def render(server, lens_id, form="json", token=None, **params):
    return server.request("GET", f"/v1/lens/{lens_id}/render?{urlencode({'format': form, **params})}", token=token)


def view(server, lens_id, **options):
    reply = render(server, lens_id, **options)
    assert reply.status == 200, reply.content
    return reply.json()


def parts(component, kind):
    """Return the components of one kind, in reading order."""
    below = [component["item"]] if "item" in component else []
    below += [*component.get("rows", ()), *component.get("children", ())]
    own = [component] if component.get("kind") == kind else []
    return own + [found for child in below for found in parts(child, kind)]


def ids(component):
    return [item["id"] for item in parts(component, "item")]
