from loreboard.client import import_rules
from loreboard.client.connect import blocks
from tests.support import call_tool
from tests.support.hooks import Agent, repository
from tests.support.terminal import Terminal

AGENTS = """\
# Shop

The shop is a site for the sale of tickets.

- `make test` - Run the tests

<!-- Always hide this. -->

## Conventions

- Fares are in **whole cents**.
  - So are refunds
- Globs such as `**/*.py` and `2*3*4` stay.

Before you commit, run:

```sh
make check
```

## Don't

- Mock the database
"""


def checkout(folder, files):
    repository(folder)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def fields(folder, name):
    return {one.summary: one.fields[name] for one in import_rules.read(folder).records}


def test_each_rule_is_one_norm_and_descriptions_and_our_own_block_are_none(tmp_path):
    text = blocks.set_block(AGENTS, "codex", blocks.RULES)
    records = import_rules.read(checkout(tmp_path, {"AGENTS.md": text, "GEMINI.md": AGENTS})).records
    assert [(one.origin, one.summary) for one in records] == [
        ("AGENTS.md:11", "Fares are in whole cents. So are refunds"),
        ("AGENTS.md:13", "Globs such as `**/*.py` and `2*3*4` stay."),
        ("AGENTS.md:15", "Before you commit, run: make check"),
        ("AGENTS.md:23", "Don't: Mock the database"),
    ]
    (tmp_path / "AGENTS.md").write_text(f"Never skip a review.\n\n{AGENTS}")
    assert [one.key for one in import_rules.read(tmp_path).records][1:] == [one.key for one in records]


def test_each_item_of_a_long_list_keeps_the_words_that_introduce_it(tmp_path):
    items = [f"Table {number}, which holds the fares of the {'very ' * 30}old ferries" for number in range(4)]
    text = "The data is old. Never drop these:\n\n" + "".join(f"- {item}\n" for item in items)
    assert list(fields(checkout(tmp_path, {"AGENTS.md": text}), "paths")) == [
        f"Never drop these: {one}" for one in items
    ]


def test_globs_and_folders_become_paths(tmp_path):
    files = {
        ".claude/rules/web/ui.md": '---\npaths:\n  - "web/**/*.{ts,tsx}"\n---\n- Use A.',
        ".cursor/rules/b.mdc": "---\nglobs: *.go,cmd/**\nalwaysApply: false\n---\n- Use B.",
        ".cursor/rules/c.mdc": "---\nglobs: *.go\nalwaysApply: true\n---\n- Use C.",
        ".github/instructions/d.instructions.md": '---\napplyTo: "**/*.py, docs/**"\n---\n- Use D.',
        "api/AGENTS.md": "Use E.",
        "api/.cursor/rules/f.mdc": "---\nglobs: *.sql\n---\n- Use F.",
        ".cursor/rules/by-hand.mdc": "- Use none.",
        ".claude/rules/outside.md": "---\npaths: ../other\n---\n- Use none.",
        "vendor/lib/AGENTS.md": "Use none.",
        "CLAUDE.local.md": "Use none.",
    }
    folder = checkout(tmp_path / "shop", files)
    (tmp_path / "private.md").write_text("Use none.")
    (folder / "CLAUDE.md").symlink_to(tmp_path / "private.md")
    assert fields(folder, "paths") == {
        "Use A.": "web/**/*.ts, web/**/*.tsx",
        "Use B.": "*.go, cmd/**",
        "Use C.": "",
        "Use D.": "**/*.py, docs/**",
        "Use E.": "api",
        "Use F.": "api/**/*.sql",
    }
    skipped = {problem.origin for problem in import_rules.read(folder).problems}
    assert skipped == {".cursor/rules/by-hand.mdc", ".claude/rules/outside.md", "vendor/lib/AGENTS.md", "CLAUDE.md"}


def test_claude_code_loads_what_its_files_import_or_link_to(tmp_path):
    files = {"CLAUDE.md": "See @docs/more.md, and `@GEMINI.md`.", "docs/more.md": "@../AGENTS.md"}
    files |= {"AGENTS.md": "Use A.", "GEMINI.md": "Use B.", "api/AGENTS.md": "Use C.", "web/CLAUDE.md": "@../GEMINI.md"}
    (checkout(tmp_path, files) / "api" / "CLAUDE.md").symlink_to("AGENTS.md")
    assert fields(tmp_path, "loaded_by") == {
        "Use A.": "claude, codex, copilot, cursor, vscode",
        "Use B.": "copilot, gemini",
        "Use C.": "claude, copilot, cursor",
    }


def test_a_file_that_an_agent_must_ask_for_is_loaded_by_no_host(tmp_path):
    files = {
        ".cursor/rules/a.mdc": "---\ndescription: Fares\nglobs:\nalwaysApply: false\n---\n- Use A.",
        ".cursor/rules/b.mdc": "---\nglobs: *.go\n---\n- Use B.",
        ".github/instructions/c.instructions.md": "- Use C.",
        ".github/copilot-instructions.md": "Use D.",
        ".github/workflows/CLAUDE.md": "Use E.",
    }
    assert fields(checkout(tmp_path, files), "loaded_by") == {
        "Use A.": "",
        "Use B.": "cursor",
        "Use C.": "",
        "Use D.": "copilot, vscode",
        "Use E.": "claude, copilot",
    }


def test_a_quoted_manual_and_a_list_of_options_give_no_rules_and_a_procedure_gives_one(tmp_path):
    text = """\
<shop_docs>

Create a `.env` file with the key.

</shop_docs>

- `vision` (default: `True`): Use `False` for the text alone
- `done` - Complete the task (always available)
- `make reset` - Never run this in production

## Adding a channel

1. Create a folder for it
2. Register it in `apps.py`
"""
    assert list(fields(checkout(tmp_path, {"AGENTS.md": text}), "paths")) == [
        "`make reset` - Never run this in production",
        "Create a folder for it; Register it in `apps.py`",
    ]


def test_hooks_tell_only_the_rules_that_their_host_does_not_load(server, tmp_path):
    terminal = Terminal(tmp_path, server)
    files = {"api/CLAUDE.md": "Never round a ferry fare.", "api/AGENTS.md": "Never log a ferry fare.", "api/a.py": ""}
    checkout(terminal.cwd, files)
    assert terminal.json("import", ".", "--kind", "rules")["counts"]["created"] == 2
    assert terminal.json("import", "api", "--kind", "rules")["counts"]["unchanged"] == 2
    opened = {"file_path": str(terminal.cwd / "api/a.py")}
    for told in (
        Agent(terminal, "one").start(),
        Agent(terminal, "two").prompt("Round and log the ferry fare in api/a.py"),
        Agent(terminal, "three").context("PostToolUse", tool_name="Read", tool_input=opened),
    ):
        assert ("Never log" in told, "Never round" in told) == (True, False)
    asked = call_tool(server, "query_graph", {"files": ["api/a.py"], "project": "shop"})
    assert "Never round" in asked.content[0].text
