"""Listing, editing and linking work from the terminal."""

import shlex
import sys
from pathlib import Path

import pytest

from tests.cli.test_daily_commands import offered
from tests.support import node, put, write_graph
from tests.support.terminal import Terminal

GRAPH = [
    node("task-epic", title="Checkout", project="shop", status="open"),
    node("task-cart", "child-of task-epic", title="Cart", project="shop", status="open", priority="p2", labels="web"),
    node("task-schema", "blocks task-cart", title="Schema", project="shop", status="open"),
    node("task-elsewhere", project="other", status="open"),
    node("dec-cards", project="shop", status="active"),
    node("cap-unsorted", type="capture-pending", project="shop", labels="ops"),
]


@pytest.fixture(scope="module")
def remote(server, tmp_path_factory):
    put(server, *GRAPH)
    return Terminal(tmp_path_factory.mktemp("remote"), server)


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    terminal = Terminal(folder)
    terminal.run("import", write_graph(folder / "graph", *GRAPH))
    return terminal


@pytest.fixture(params=["remote", "local"])
def terminal(request):
    return request.getfixturevalue(request.param)


def ids(terminal, *arguments):
    return [one["id"] for one in terminal.json("list", *arguments)["nodes"]]


def header(terminal, node_id):
    return terminal.json("get", node_id)["frontmatter"]


def test_list_shows_this_projects_open_work_by_priority(terminal):
    shown = terminal.run("list", "-n", "1")
    assert shown.stdout.splitlines()[1].split() == ["task-cart", "p2", "blocked", "web", "Cart"]
    assert "The next page: --offset 1" in shown.stderr
    assert {"task-elsewhere", "dec-cards"}.isdisjoint(ids(terminal))
    assert {"task-elsewhere", "dec-cards"} <= set(ids(terminal, "--all", "-t", "any"))
    assert "--status any" in terminal.run("list", "-l", "nothing").stderr


def test_get_shows_the_tree_beside_the_file(terminal):
    shown = terminal.run("get", "task-epic")
    assert "child task-cart (open): Cart\n  blocked by task-schema (open): Schema\n" in shown.stderr
    assert "task-cart" not in shown.stdout


def test_work_is_added_edited_finished_and_reopened(terminal):
    [epic] = terminal.json("add", "TODO: ship refunds")["ids"]
    planned = "--parent", epic, "--blocked-by", "task-schema", "-l", "pay,web ui", "--priority", "P3"
    [task] = terminal.json("add", "Refund form", *planned)["ids"]
    assert ids(terminal, "--parent", epic, "-l", "pay", "-l", "Web UI", "--priority", "p3") == [task]
    terminal.run("unlink", task, "blocked-by", "task-schema")
    assert "tree" not in terminal.json("get", task)
    terminal.run(
        "edit", task, "--title", "Refund page", "--remove-label", "pay", "-a", "me", "--body", "-", stdin="Go."
    )
    assert "no priority" in terminal.run("priority", task, "none").stdout
    [listed] = terminal.json("list", "-a", "me")["nodes"]
    assert [listed[key] for key in ("title", "summary", "labels", "priority")] == [
        "Refund page",
        "Go.",
        ["web ui"],
        None,
    ]
    terminal.run("edit", task, "--hold", "until March")
    assert "on hold" in terminal.run("list", "--parent", epic).stdout
    terminal.run("done", task, "Built.")
    assert ids(terminal, "--parent", epic) == []
    terminal.run("reopen", task)
    assert ids(terminal, "--parent", epic) == [task]


def test_triage_keeps_a_captures_labels_parent_and_blockers(terminal):
    terminal.run("edit", "cap-unsorted", "--parent", "task-elsewhere")
    assert terminal.run("link", "cap-unsorted", "blocked-by", "task-schema").stderr == ""
    terminal.run("triage", "cap-unsorted", status=2)
    filed = terminal.json("triage", "cap-unsorted", "issue")["note"]
    [listed] = terminal.json("list", "-l", "ops")["nodes"]
    assert (listed["id"], listed["parent"], listed["blocked"]) == (filed, "task-elsewhere", True)


def test_a_beads_priority_is_not_taken_for_a_new_project(remote):
    assert "use --priority" in remote.run("add", "Fix the login", "-p", "1", status=2).stderr


def test_types_and_people_complete(remote):
    assert offered(remote, "loreboard link task-cart blo") == ["blocked-by", "blocks"]
    assert offered(remote, "loreboard list --type dec") == ["decision"]
    assert "me" in offered(remote, "loreboard edit task-cart --assignee ")


def edit_while(remote, tmp_path, node_id, replacement, teammate=(), status=0):
    """Run `edit` with an editor that makes one replacement, while a teammate edits the node too."""
    script = tmp_path / "editor.py"
    script.write_text(
        "import pathlib, subprocess, sys\n"
        f"if {teammate!r}: subprocess.run(['loreboard', 'edit', {node_id!r}, *{teammate!r}], check=True)\n"
        f"path = pathlib.Path(sys.argv[1]); path.write_text(path.read_text().replace(*{replacement!r}))\n"
    )
    editor = shlex.join([sys.executable, str(script)])
    return remote.run("edit", node_id, EDITOR=editor, TMPDIR=str(tmp_path), status=status, process=True)


def way_back(done):
    return shlex.split(done.stderr.partition("to store it: loreboard ")[2])


@pytest.mark.slow
def test_the_editor_keeps_a_teammates_edit_of_another_field(remote, server, tmp_path):
    put(server, node("task-both", title="Old", status="open"))
    edit_while(
        remote, tmp_path, "task-both", ("title: Old", "title: Mine"), ("-l", "theirs", "--parent", "task-elsewhere")
    )
    stored = header(remote, "task-both")
    assert (stored["title"], stored["labels"], stored["edges"][0]["to"]) == ("Mine", "theirs", "task-elsewhere")


@pytest.mark.slow
def test_a_conflict_in_the_editor_loses_neither_text(remote, server, tmp_path):
    put(server, node("task-clash", title="Old", status="open"))
    teammate = "--title", "Theirs", "-l", "kept"
    done = edit_while(remote, tmp_path, "task-clash", ("title: Old", "title: Mine"), teammate, status=1)
    assert "their title: Theirs" in done.stderr
    assert header(remote, "task-clash")["title"] == "Theirs"
    remote.run(*way_back(done))
    assert [header(remote, "task-clash")[key] for key in ("title", "labels")] == ["Mine", "kept"]


@pytest.mark.slow
@pytest.mark.parametrize("typed", ["status: typed", "id: task-typed", "edges: typed"])
def test_a_refused_edit_is_kept_in_a_file(remote, server, tmp_path, typed):
    node_id = f"task-refused-{typed.partition(':')[0]}"
    put(server, node(node_id, status="open"))
    done = edit_while(remote, tmp_path, node_id, ("status: open", typed), status=1)
    assert typed in Path(way_back(done)[2]).read_text()
    assert header(remote, node_id)["status"] == "open"


def test_edit_opens_no_editor_for_a_script(remote):
    assert "an editor needs a terminal" in remote.run("edit", "task-cart", status=2).stderr


@pytest.mark.parametrize("is_remote", [False, True])
def test_a_trackers_own_id_names_its_node_in_this_project_only(server, tmp_path, is_remote):
    terminal = Terminal(tmp_path, server if is_remote else None)
    (terminal.cwd / ".spor").write_text("repo: quay\n")
    records = [("task-quay-a", "quay", "bd-a.1"), ("task-quay-b", "quay", "bd-b"), ("task-pier-b", "pier", "bd-b")]
    records += [("task-pier-c", "pier", "bd-c")]
    nodes = [node(one, project=project, source_id=old) for one, project, old in records]
    terminal.run("import", str(write_graph(tmp_path / "graph", *nodes)))
    terminal.run("link", "bd-a.1", "blocks", "bd-b")
    terminal.run("comment", "bd-b", "Waiting.")
    assert "to: task-quay-b" in terminal.json("get", "bd-a.1")["raw"]
    assert len(terminal.json("get", "task-quay-b")["comments"]) == 1
    (added,) = terminal.json("add", "Task: dredge the berth", "--parent", "bd-b")["nodes"]
    assert "to: task-quay-b" in terminal.json("get", added["id"])["raw"]
    assert "imported as task-pier-c" in terminal.run("done", "bd-c", "Wrong project.", status=1).stderr
