"""Read and edit a host's settings, and our MCP entry in them. Malformed settings raise `ValueError`."""

from collections.abc import Mapping
from typing import Any

from loreboard.client.connect import jsonc, toml
from loreboard.client.connect.jsonc import Keys
from loreboard.client.hosts import CODEX_TIMEOUT, SERVER_NAME, Host

# The keys that say how a server is reached. Any other key of our entry, such as a timeout, is the user's.
_TRANSPORT = ("type", "command", "args", "url", "httpUrl", "headers", "bearer_token_env_var")
_STDIO_ONLY = ("env", "env_vars", "cwd")


class HostSettings:
    def __init__(self, name: str, text: str) -> None:
        self._format = toml if name.endswith(".toml") else jsonc
        self.text = text
        self._value = self._format.load(text)

    def at(self, keys: Keys, kind: type) -> Any:
        """Return the object or list at `keys`, or an empty one."""
        value = self._value
        for depth, key in enumerate(keys):
            _expect(value, dict if isinstance(key, str) else list, keys[:depth])
            if isinstance(key, str) and key not in value:
                return kind()
            value = value[key]
        _expect(value, kind, keys)
        return value

    def put(self, keys: Keys, value: Any) -> None:
        self._set_text(self._format.put(self.text, keys, value))

    def drop(self, keys: Keys) -> None:
        self._set_text(self._format.drop(self.text, keys))

    def prune(self, keys: Keys) -> None:
        """Drop a value, and each container that this leaves empty."""
        self.drop(keys)
        for depth in reversed(range(1, len(keys))):
            above: Any = self.at(keys[: depth - 1], dict if isinstance(keys[depth - 1], str) else list)
            if (isinstance(keys[depth - 1], int) or keys[depth - 1] in above) and not above[keys[depth - 1]]:
                self.drop(keys[:depth])
        if self.text.strip() == "{}":
            self._set_text("")

    def _set_text(self, text: str) -> None:
        self.text, self._value = text, self._format.load(text)


def entry_in(settings: HostSettings, host: Host) -> dict[str, Any]:
    entry: dict[str, Any] = settings.at([host.section, SERVER_NAME], dict)
    return entry


def set_entry(settings: HostSettings, host: Host, entry: Mapping[str, Any] | None) -> None:
    """Add, update or, given None, remove our server."""
    keys, old = [host.section, SERVER_NAME], entry_in(settings, host)
    if entry is None:
        if SERVER_NAME in settings.at([host.section], dict):
            settings.prune(keys)
    elif not old:
        settings.put(keys, dict(entry))
    else:
        _update(settings, keys, old, entry)
    for wanted in host.inputs:
        inputs = settings.at(["inputs"], list)
        places = [at for at, one in enumerate(inputs) if isinstance(one, dict) and one.get("id") == wanted["id"]]
        if entry and "url" in entry:
            if not places:
                settings.put(["inputs", len(inputs)], wanted)
        elif places:
            settings.prune(["inputs", places[0]])


def _update(settings: HostSettings, keys: list[str], old: Mapping[str, Any], entry: Mapping[str, Any]) -> None:
    for key, value in entry.items():
        if key == "env":
            value = settings.at([*keys, key], dict) | {
                name: one for name, one in value.items() if name not in old.get(key, {})
            }
        elif key == "env_vars":
            value = settings.at([*keys, key], list) + [name for name in value if name not in old.get(key, [])]
        elif key in CODEX_TIMEOUT:
            value = old.get(key, value)
        if old.get(key) != value:
            settings.put([*keys, key], value)
    for key in _TRANSPORT + (_STDIO_ONLY if "url" in entry else ()):
        if key in old and key not in entry:
            settings.drop([*keys, key])


def _expect(value: Any, kind: type, keys: Keys) -> None:
    if not isinstance(value, kind):
        place = ".".join(map(str, keys)) or "the whole file"
        raise ValueError(f"{place} must be {'an object' if kind is dict else 'a list'}")
