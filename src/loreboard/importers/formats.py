"""The markup languages in which decision records are read."""

from loreboard.importers import asciidoc

SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".asciidoc")
# An extended regular expression, for git, that the message of any revert matches.
REVERT_WORDS = "revert|roll(ed|ing)? back|back(ed|ing)? out"


def is_readable(name: str) -> bool:
    # Dot files are what editors and macOS leave beside the real ones.
    return name.lower().endswith(SUFFIXES) and not name.rpartition("/")[2].startswith(".")


def as_markdown(name: str, text: str) -> str:
    """Return a file's text as Markdown. Raises `Invalid`."""
    if name.lower().endswith(".rst"):
        # docutils is slow to load.
        from loreboard.importers import rst

        return rst.as_markdown(text)
    return asciidoc.as_markdown(text) if name.lower().endswith((".adoc", ".asciidoc")) else text
