"""An import leaves out what git ignores."""

import pytest

from tests.support import git, node
from tests.support.terminal import Terminal


@pytest.fixture
def terminal(tmp_path, server):
    return Terminal(tmp_path, server)


def write(folder, *names, ignore=""):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"# {name}\n\nAbout it.\n")
    if ignore:
        (folder / ".gitignore").write_text(ignore)


def plan(terminal, *arguments):
    report = terminal.json("import", *arguments, "--dry-run")
    return {one["origin"] for one in report["results"]}, {one["name"] for one in report["skipped"]}


def test_ignored_files_are_skipped_and_named_but_tracked_ones_are_taken(terminal):
    top = terminal.cwd
    write(
        top, "guide.md", "é.local.md", "kept.local.md", "scratch/pay.md", "out/a.o", ignore="*.local.md\nscratch/\nout"
    )
    write(top / "docs", "a.md", "b.md", "c.local.md", ignore="b.md\n!c.local.md\n")
    write(top / "inner", "a.md", "mine.md", ignore="mine.md\n")
    for repository in (top, top / "inner"):
        git(repository, "init", "-q")
    git(top, "add", "-f", "kept.local.md")
    taken = {"guide.md", "kept.local.md", "docs/a.md", "docs/c.local.md", "inner/a.md"}
    skipped = {"é.local.md", "scratch/", "docs/b.md", "inner/mine.md"}
    assert plan(terminal, ".") == (taken, skipped)
    assert plan(terminal, "docs") == ({"a.md", "c.local.md"}, {"b.md"})
    done = terminal.run("import", ".")
    assert "skipped: scratch/: git ignores it" in done.stderr
    assert "5 records: 5 created" in done.stdout


def test_a_named_path_that_git_ignores_is_taken_only_on_request(terminal):
    write(terminal.cwd, "guide.md", "scratch/deep/pay.md", ignore="scratch/\n*.json\n")
    (terminal.cwd / "issues.json").write_text('[{"number": 1, "title": "Slow till", "state": "OPEN"}]')
    git(terminal.cwd, "init", "-q")
    for path in ("scratch", "scratch/deep", "scratch/deep/pay.md"):
        assert "--include-ignored" in terminal.run("import", path, status=1).stderr
    assert plan(terminal, "scratch", "--include-ignored") == ({"deep/pay.md"}, set())
    assert terminal.json("import", "issues.json", "--dry-run")["counts"]["created"] == 1


def test_a_graph_folder_loses_its_ignored_nodes(terminal):
    write(terminal.cwd, "nodes/dec-ours.md", ignore="dec-mine.md\n")
    for name in ("dec-ours", "dec-mine"):
        (terminal.cwd / "nodes" / f"{name}.md").write_text(node(name))
    git(terminal.cwd, "init", "-q")
    assert plan(terminal, ".") == ({"dec-ours.md"}, {"dec-mine.md"})


def test_installed_packages_are_skipped_outside_git(terminal):
    write(terminal.cwd, "guide.md", "venv/lib/a/README.md", "py3/pyvenv.cfg", "py3/a.md", "web/node_modules/a/a.md")
    assert plan(terminal, ".") == ({"guide.md"}, {"venv/", "py3/", "web/node_modules/"})


def test_nothing_is_imported_if_git_cannot_say_what_it_ignores(terminal):
    write(terminal.cwd, "guide.md")
    (terminal.cwd / ".git").write_text("gitdir: gone\n")
    assert "cannot ask git" in terminal.run("import", ".", status=1).stderr
