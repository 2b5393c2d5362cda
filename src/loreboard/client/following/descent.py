"""Judge whether a record of unknown commit came from the default branch, or from a newer or unmerged file."""

import re

from loreboard.client.channel import Channel
from loreboard.client.following.branch import Branch
from loreboard.client.project import GitRefused
from loreboard.graph.importing.provenance import base_of, short_hash
from loreboard.model.api.imported_sources import StoredRecord
from loreboard.model.api.imports import SourceNode
from loreboard.model.nodefile import NodeFile

_WORD = re.compile(r"[^\W_]+")
# What an import adds to a file's own words.
_ADDED = re.compile(r"^Continued in .*|^Properties:$|^(?:- )?\*\*[^*\n]*:\*\*|\((?:proposed|on hold)\)$", re.MULTILINE)
_COMPARED = ("body", "title", "source_status")


def is_from_elsewhere(channel: Channel, branch: Branch, stored: StoredRecord, read: SourceNode, file: str) -> bool:
    """Return whether a record's import had words that no version of its file on the branch has had."""
    hashes = set(stored.base.split())
    differing = {token.partition("=")[0] for token in hashes.difference(base_of(read).split())}
    if differing.isdisjoint(_COMPARED) or branch.is_shallow:
        return False
    node = NodeFile(channel.send("GET /v1/nodes/{id}", {"id": stored.id})["raw"])
    texts = {key: node.body.strip() if key == "body" else node.get(key) for key in differing.intersection(_COMPARED)}
    # What was edited here says nothing of the file.
    imported = "\n".join(text for key, text in texts.items() if f"{key}={short_hash(text)}" in hashes)
    unknown = _words(_ADDED.sub("", imported)) - _words(f"{file} {read.body} {read.fields}")
    if not unknown:
        return False
    options = (
        "-p",
        "-c",
        "--follow",
        "--format=",
        "--no-show-signature",
        "--no-ext-diff",
        "--no-textconv",
        "--no-color",
    )
    try:
        return bool(unknown - _words(branch.git("log", *options, branch.commit, "--", file)))
    except GitRefused:
        # A partial clone lacks the old versions.
        return False


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))
