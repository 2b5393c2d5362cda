"""Parse the YAML block that opens a Markdown file, as lists of strings."""

import re

import yaml

MAX_DEPTH = 8

Properties = dict[str, list[str]]

_BLOCK = re.compile(r"\s*+---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_ENTRY_START = re.compile(r"^(?=[^\s#\-\]}])", re.MULTILINE)
_KEY = re.compile(r"([^:\n]{1,100}):(?!//)")


def split(text: str) -> tuple[Properties, str]:
    """Return the properties and the text below them. Each key is read alone, so that a fault in one loses no other."""
    block = _BLOCK.match(text)
    if not block:
        return {}, text
    entries = [(_KEY.match(entry), entry) for entry in _ENTRY_START.split(block[1])[1:]]
    # Prose between two rules is not front matter.
    if block[1].strip() and not (entries and entries[0][0]):
        return {}, text
    properties: Properties = {}
    values: list[str] = []
    for key, entry in entries:
        if key:
            values = properties.setdefault(label(key[1]), [])
        values += filter(None, _values(entry[key.end() if key else 0 :]))
    return properties, text[block.end() :]


def label(text: str) -> str:
    """Normalise a label, so that `Decision-Makers`, `decision_makers` and `**Decision makers:**` are equal."""
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def _values(text: str) -> list[str]:
    try:
        return _scalars(f"key: {text}")
    except yaml.YAMLError:
        # What people type by hand, such as `title: Seats: a plan`, means just what it says.
        return [" ".join(line.strip().removeprefix("- ").split()) for line in text.split("\n")]


def _scalars(entry: str) -> list[str]:
    """Return an entry's scalars from the parser's events, so no value changes type and no alias is expanded."""
    found: list[str] = []
    brackets: list[bool] = []
    for event in yaml.parse(entry, Loader=yaml.CBaseLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            brackets.append(isinstance(event, yaml.SequenceStartEvent) and bool(event.flow_style))
        elif isinstance(event, yaml.CollectionEndEvent):
            brackets.pop()
        elif isinstance(event, yaml.ScalarEvent) and (event.style or event.value not in ("null", "~")):
            value = " ".join(event.value.split())
            # To YAML, an unquoted [[wiki link]] is a list in a list.
            found.append(f"[[{value}]]" if brackets[-2:] == [True, True] else value)
        if isinstance(event, yaml.AliasEvent) or len(brackets) > MAX_DEPTH:
            raise yaml.YAMLError
    return found[1:]
