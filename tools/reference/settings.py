"""The server's settings, and the other environment variables that Loreboard reads."""

from loreboard.settings import Settings
from tools.reference.fields import default, kind
from tools.reference.markdown import blocks, code, plain, table

# Hooks cannot afford to load `Settings`, so these are read where they are needed. A test holds this to the source.
OTHER_VARIABLES = {
    "LOREBOARD_SERVER": "A server's URL, which selects [remote mode](../guides/client.md)",
    "LOREBOARD_TOKEN": "The token for that server",
    "LOREBOARD_ALLOW_HTTP": "`1` lets a token go over plain http to another machine",
    "LOREBOARD_PERSON": "Who you are in [local mode](../guides/client.md#local-mode), in place of git's `user.email`",
    "LOREBOARD_AUTO_SYNC": "`off` keeps hooks from starting a [sync](../guides/code.md#find-links-in-the-code)",
    "LOREBOARD_HOOK_SECONDS": "How long a [hook](../guides/hooks.md) may work before it gives up. By default 1.6",
    "LOREBOARD_CAPTURE_REMINDER": "`off` disables the [reminder to capture](../guides/hooks.md#the-reminder)",
    "SPOR_SERVER": "Read if `LOREBOARD_SERVER` is not set, with `SPOR_TOKEN`; then the same with `SUBSTRATE_`",
    "SPOR_HOME": "A Spor client's folder, which `loreboard doctor` checks",
    "PGPASSWORD": "The password for a PostgreSQL URL that has none. libpq's other `PG` variables work too",
    "HTTPS_PROXY": "A [proxy](../guides/client.md#signing-in) for https, with `NO_PROXY`. Lower case works too",
    "SSL_CERT_FILE": "A PEM file of the certificate authorities to trust, in place of the system's",
    "SSL_CERT_DIR": "A folder of them, as OpenSSL reads it",
    "XDG_DATA_HOME": "Where the default home, `loreboard`, is. By default the platform's data folder",
    "VISUAL": "The editor that [`loreboard edit`](../guides/tracker.md#editing) opens",
    "EDITOR": "Read if `VISUAL` is not set",
    "NO_COLOR": "Any value turns off bold headings, as `TERM=dumb` does",
}
_INTRODUCTION = """# Settings

Settings are environment variables, and an empty one counts as unset. Where a [command](commands.md) has an option of
the same name, the option wins. A wrong value stops the start with a message that names it. A boolean is `1` or `0`,
`true` or `false`, `on` or `off`.

## The server and the home"""


def server_variables() -> dict[str, list[str]]:
    schema = Settings.model_json_schema()
    return {
        f"LOREBOARD_{name.upper()}": [kind(field, schema), default(field), plain(field.get("description", ""))]
        for name, field in schema["properties"].items()
    }


def page() -> str:
    return blocks(
        _INTRODUCTION,
        table(("Variable", "Type", "Default", "Meaning"), ([code(k), *row] for k, row in server_variables().items())),
        "## Clients, hooks and other variables",
        table(("Variable", "Meaning"), ([code(name), meaning] for name, meaning in OTHER_VARIABLES.items())),
    )
