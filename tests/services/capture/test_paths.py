"""The paths that a node states: how they are set, checked and passed on."""

import pytest

from loreboard.client import Client
from tests.services.capture.test_capture import send
from tests.services.capture.test_reversals import pending, triage
from tests.support import call_tool, edit, failure, node, put, read, try_put, write_graph
from tests.support.terminal import Terminal

RULE = "Rule: fares are rounded half up."


@pytest.fixture
def project(request):
    return request.node.name.replace("_", "-").replace("[", "-").replace("]", "")[-60:].strip("-")


def capture(server, text, project, **context):
    return server.post("/v1/capture", {"text": text, "context": {"project": project, **context}})


def paths_of(server, node_id):
    return read(server, node_id)["frontmatter"].get("paths")


def told(server, project, path):
    return server.post("/v1/digest", {"query": "", "files": [path], "project": project}).get("text", "")


def with_header(node_id, lines, project):
    return node(node_id, project=project).replace("\n---", f"\n{lines}\n---", 1)


def test_every_interface_adds_its_paths_to_the_node_that_says_the_same(server, project):
    [made] = capture(server, RULE, project, paths=["a.py"])["ids"]
    server.post("/v1/capture", {"text": RULE, "paths": ["b.py"], "context": {"project": project}})
    call_tool(server, "capture", {"text": RULE, "project": project, "paths": ["./a.py", "c/"]})
    with Client(server.url, server.token) as client:
        reply = client.add(RULE, project=project, paths=["d/*.sql"])
    assert (reply.duplicate_of, reply.paths) == (made, ["a.py", "b.py", "c", "d/*.sql"])
    assert paths_of(server, made) == "a.py, b.py, c, d/*.sql"


@pytest.mark.parametrize(
    ("given", "file"),
    [
        ("src/*.{ts,tsx}", "src/a.tsx"),
        ("app/[id]/page.tsx", "app/[id]/page.tsx"),
        ("[id]", "[id]/page.tsx"),
        ("src\\billing\\", "src/billing/fares.py"),
        ("{{name}}/a #1: b.py", "{{name}}/a #1: b.py"),
        ("*.sql", "db/1.sql"),
    ],
    ids=range(6),
)
def test_an_odd_path_is_matched_as_given(server, project, given, file):
    [made] = capture(server, RULE, project, paths=[given])["ids"]
    assert made in told(server, project, file)
    assert made not in told(server, project, "app/i/page.tsx")


@pytest.mark.parametrize(
    ("paths", "cause"),
    [
        (["/etc/a.py"], "repository's root"),
        (["C:\\a.py"], "repository's root"),
        (["a/../../b"], "repository's root"),
        (["."], "names nothing"),
        (["!a.py"], "exclusion"),
        (["a,b.py"], "comma"),
        (["a\nstatus: done"], "control character"),
        (["a" * 501], "500 characters"),
        (["{a,b}" * 90], "50 paths"),
    ],
)
def test_a_capture_with_a_bad_path_is_refused_with_the_cause(server, paths, cause):
    reply = send(server, RULE, paths=paths)
    assert failure(reply) == (422, "invalid_node")
    assert cause in reply.json()["error"]["message"]


def test_a_file_may_list_its_paths_as_yaml_does(server, project):
    spellings = ["paths: a.py, b/", 'paths: ["a.py", b]', "paths:\n  - a.py\n  - 'b/**'", "paths:\n- a.py\n- b"]
    put(server, *(with_header(f"dec-spelt-{number}", one, project) for number, one in enumerate(spellings)))
    for file in ("a.py", "b/c.py"):
        assert told(server, project, file).count("**dec-spelt-") == len(spellings)
    assert "\npaths: a.py, b\n" in read(server, "dec-spelt-3")["raw"]
    braces = try_put(server, with_header("dec-x", "paths: *.{ts,tsx}", project))
    assert "write *.{ts,tsx} as *.ts, *.tsx" in braces["message"]


def test_a_stored_node_with_other_paths_can_be_edited_and_replaced(server, project, tmp_path):
    old = with_header("dec-routes", "paths: /v1/fares, api", project)
    Terminal(tmp_path, server).run("import", write_graph(tmp_path / "graph", old))
    assert edit(server, "dec-routes", "title: ", "title: Routes: ")["ok"]
    assert paths_of(server, "dec-routes") == "/v1/fares, api"
    assert capture(server, "Decision: routes have no version.", project, supersedes="dec-routes")["paths"] == ["api"]


def test_a_successor_inherits_paths_unless_it_has_its_own(server, project):
    [first] = capture(server, RULE, project, paths=["billing"])["ids"]
    [second] = capture(server, "Rule: fares are rounded down.", project, supersedes=first)["ids"]
    [third] = capture(server, "Rule: fares are whole cents.", project, supersedes=second, paths=["money.py"])["ids"]
    assert [paths_of(server, one) for one in (second, third)] == ["billing", "money.py"]


def test_triage_keeps_paths(server, project):
    pending(server, "cap-paths", "Fares and seats", project)
    edit(server, "cap-paths", "title: ", "paths: billing\ntitle: ")
    assert paths_of(server, triage(server, "cap-paths", "decision")) == "billing"


def test_an_imported_record_takes_paths_from_its_front_matter(server, project, tmp_path):
    terminal = Terminal(tmp_path, server)
    folder = terminal.cwd / "docs" / "adr"
    folder.mkdir(parents=True)
    matter = "status: accepted\npaths: [/billing]\naffects:\n  - the sales team\n  - payments\n  - web/*.{ts,tsx}"
    (folder / "0001-round.md").write_text(f"---\n{matter}\n---\n# Round fares\n\n## Decision\n\nHalf up.\n")
    terminal.run("import", folder, "--project", project)
    made = told(server, project, "web/cart.tsx").split("**")[1].split()[0]
    assert paths_of(server, made) == "billing, web/*.ts, web/*.tsx"
