"""Merge two edits of one node file, field by field."""

from loreboard.model.nodefile import NodeFile

BODY = "body"


def merge(base: NodeFile, mine: NodeFile, theirs: NodeFile) -> tuple[NodeFile, list[str]]:
    """Return their file with my changes, and the fields that we changed differently. In those it has my value."""
    keys = dict.fromkeys([*base.fields, *mine.fields])
    changed = {key: mine.fields.get(key) for key in keys if mine.fields.get(key) != base.fields.get(key)}
    conflicts = [key for key, value in changed.items() if theirs.fields.get(key) not in (base.fields.get(key), value)]
    removed = [edge for edge in base.edges if edge not in mine.edges]
    file = theirs.with_fields(changed).without_edges(removed.__contains__)
    file = file.with_edges([edge for edge in mine.edges if edge not in base.edges and edge not in file.edges])
    if mine.body != base.body:
        file = file.with_body(mine.body)
        if theirs.body not in (base.body, mine.body):
            conflicts.append(BODY)
    return file, conflicts
