"""Importing issues, and graph folders through a server."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loreboard import limits
from loreboard.errors import Invalid
from loreboard.importers import beads, github
from loreboard.importers.conversion import Conversion
from loreboard.importers.naming import Earlier, part_id, stem_of
from loreboard.importers.record import Link, ParsedSource, Record
from loreboard.importers.splitting import split
from tests.support import add_edge, edges_of, edit, node, put, read, schema, set_status, write_graph
from tests.support.terminal import Terminal

LONG = "\n\n".join(f"## Step {number}\n\n" + f"Wörd{number} " * 200 for number in range(12))


def issue(key, *depends, **fields):
    """Each dependency is "type id"."""
    dependencies = [{"issue_id": key, "type": one.split()[0], "depends_on_id": one.split()[1]} for one in depends]
    return {"id": key, "title": f"About {key}", "created_at": "2026-03-02T10:00:00Z", **fields} | {
        "dependencies": dependencies
    }


def lines(*issues):
    return "\n".join(one if isinstance(one, str) else json.dumps(one) for one in issues)


@pytest.fixture
def remote(tmp_path, server):
    return Terminal(tmp_path, server)


def take(terminal, project, issues, *options, status=0):
    return terminal.json("import", "-", "--project", project, *options, stdin=lines(*issues), status=status)


def outcomes(report):
    return [result["outcome"] for result in report["results"]]


def test_beads_issues_become_nodes_with_edges_in_the_right_direction(remote, server, bo):
    secret = "ghp_" + "a1" * 18
    issues = [
        issue("x-1", priority=0, labels=["ui", "good first"], assignee="BO@example.test"),
        issue("x-2", "blocks x-1", description=LONG),
        issue("x-3", "supersedes x-1", status="closed"),
        issue("x-2.1", "parent-child x-2", status="in_progress", design="Two tables."),
        issue("x-2-1", status="closed", close_reason="Shipped", title="T" * 600),
        issue("x-9", status="tombstone"),
        {"_type": "memory", "key": "ports", "value": "Staging is on 8443."},
        "{not json",
        issue("x-4", notes=secret),
    ]
    report = take(remote, "one", issues, status=1)
    assert (report["kind"], outcomes(report)) == ("beads", ["created"] * 6 + ["broken"] * 2)
    assert [one["origin"] for one in report["results"][6:]] == ["stdin:8", "stdin:9"]
    assert secret not in json.dumps(report)
    first, long, replaced, child, closed, _ = (one["id"] for one in report["results"][:6])
    assert {*edges_of(server, first)} == {f"blocks {long}", f"supersedes {replaced}", "assigned person-bo"}
    header = read(server, first)["frontmatter"]
    assert (header["source_priority"], header["priority"], header["labels"]) == ("0", "p1", "ui, good first")
    assert (header["date"], header["authored_via"]) == ("2026-03-02", "import")
    assert edges_of(server, child) == [f"child-of {long}"]
    assert "T" * 600 in read(server, closed)["raw"]
    text = "".join(read(server, one)["raw"] for one in (long, *(f"art-one-bd-x-2-part-{n}" for n in (2, 3))))
    assert all(paragraph.strip() in text for paragraph in LONG.split("\n\n"))
    assert any("split into 3" in warning["cause"] for warning in report["warnings"])
    queued = {item["id"] for item in server.get("/v1/queue?project=one")["items"]}
    assert first in queued
    assert queued <= {first, long, child}
    assert edit(server, long, "About x-2", "Edited")["status"] == "updated"

    before = server.get(f"/v1/nodes/{first}")["revision"]
    assert outcomes(take(remote, "one", issues, "--update", status=1))[:6] == ["unchanged"] * 6
    assert server.get(f"/v1/nodes/{first}")["revision"] == before


def test_an_update_merges_and_refuses_what_both_sides_changed(remote, server):
    a, b, c, part = "task-two-bd-a", "task-two-bd-b", "task-two-bd-c", "art-two-bd-b-part-3"
    take(remote, "two", [issue("a"), issue("b", "blocks a", "related c", description=LONG), issue("c")])
    add_edge(server, b, "mentions", a)
    edit(server, b, "status: open", "status: active\nteam: web")
    edit(server, c, "title: About c", "title: Ours")
    changed = [issue("a", status="closed"), issue("b", description="Short."), issue("c", title="Theirs")]
    assert outcomes(take(remote, "two", changed)) == ["differs"] * 3
    assert outcomes(take(remote, "two", changed, "--update", "--dry-run", status=1))[0] == "updated"
    assert edges_of(server, a) == [f"blocks {b}"]

    report = take(remote, "two", changed, "--update", status=1)
    assert outcomes(report) == ["updated", "updated", "refused"]
    assert "(title)" in report["results"][2]["cause"]
    assert (edges_of(server, a), edges_of(server, b)) == ([], [f"mentions {a}"])
    assert read(server, a)["frontmatter"]["status"] == "done"
    assert read(server, b)["frontmatter"].items() >= {("status", "active"), ("team", "web")}
    assert read(server, part)["frontmatter"]["retracted"]

    changed[1] = issue("b", description=LONG)
    assert outcomes(take(remote, "two", changed, "--update", "--force")) == ["unchanged", "updated", "updated"]
    assert read(server, c)["frontmatter"]["title"] == "Theirs"
    assert "retracted" not in read(server, part)["frontmatter"]


def test_closed_work_can_be_edited_and_parts_are_retracted_with_their_record(remote, server):
    take(remote, "five", [issue("a", status="closed", description=LONG), issue("b")])
    assert edit(server, "task-five-bd-a", "title: About a", "title: Edited")["status"] == "updated"
    assert set_status(server, "task-five-bd-b", "done").status == 409
    server.post("/v1/nodes/task-five-bd-a/retract", {})
    assert read(server, "art-five-bd-a-part-3")["frontmatter"]["retracted"]
    server.post("/v1/nodes/task-five-bd-a/restore", {})
    assert "retracted" not in read(server, "art-five-bd-a-part-3")["frontmatter"]


def test_links_land_whichever_end_arrives_first(remote, server):
    report = take(remote, "three", [issue("b", "blocks a")])
    assert "task-three-bd-a, which is not imported yet" in report["warnings"][0]["cause"]
    take(remote, "three", [issue("a")])
    take(remote, "three", [issue("c", "blocks a")])
    assert edges_of(server, "task-three-bd-a") == ["blocks task-three-bd-b", "blocks task-three-bd-c"]


def test_an_import_larger_than_a_request_is_sent_in_batches(remote, server):
    issues = [issue(f"n{number}", description="字 " * 1500) for number in range(120)]
    report = take(remote, "four", [*issues, issue("huge", description="x " * limits.REQUEST_BYTES)], status=1)
    assert (report["counts"]["created"], report["counts"]["broken"]) == (120, 1)


def test_github_issues_import_locally_and_a_dry_run_makes_no_home(tmp_path):
    terminal, url = Terminal(tmp_path), "https://github.com/acme/shop/issues"
    one = {"number": 1, "title": "Café", "body": "", "state": "OPEN", "milestone": None, "url": f"{url}/1"}
    two = {**one, "number": 2, "url": f"{url}/2", "state": "CLOSED", "stateReason": "NOT_PLANNED"}
    two |= {"milestone": {"title": "v1"}, "labels": [{"name": "bug"}], "blockedBy": {"nodes": [one]}}
    file = terminal.cwd / "my issues.json"
    file.write_text(json.dumps([one]) + "\r\n" + json.dumps([one, two]), encoding="utf-8-sig")
    assert "would create task-shop-gh-2" in terminal.run("import", file, "--dry-run").stdout
    assert not terminal.home.exists()
    done = terminal.run("import", file)
    assert (done.stdout, "Found GitHub issues" in done.stderr) == ("2 records: 2 created\n", True)
    assert (terminal.home / "cache" / "search.index").exists()
    [_, closed] = github.read("", file.read_bytes()).records
    assert (closed.status, closed.fields["milestone"], closed.fields["labels"]) == ("abandoned", "v1", ["bug"])
    assert closed.links == [Link("1", "blocks", "2")]
    another = json.dumps([one]).replace("acme", "other")
    assert "its own --project" in terminal.run("import", "-", "--update", stdin=another, status=1).stderr


def test_beads_issues_read_alike_however_they_are_saved():
    plain = issue("x-1", status="in_progress", priority=0)
    odd = {**plain, "status": "In Progress", "priority": 0.0, "created_at": "2 March 2026", "labels": None}
    texts = [lines(plain), f"\ufeff{lines(odd)}\r\n\r\n", json.dumps([plain], indent=2)]
    records = [beads.read("issues", text.encode()).records for text in texts]
    assert [(one.status, one.date, one.fields["priority"]) for [one] in records] == [("active", "2026-03-02", "p1")] * 3


@pytest.mark.parametrize("reader", [beads, github])
def test_utf16_is_refused_with_its_cause(reader):
    with pytest.raises(Invalid, match="PowerShell"):
        reader.read("issues", "[]".encode("utf-16"))


def test_a_member_gains_nothing_by_importing_a_graph(tmp_path, server, bo):
    put(server, node("person-cy", title="Cy"))
    folder = write_graph(
        tmp_path / "graph",
        node("dec-theirs", author="Someone Else <else@example.test>"),
        node("person-bo", "stewards org-root"),
        node("person-cy", title="Changed"),
        node("person-new", "stewards org-root"),
        schema("schema-risk", '{"node_type": "risk"}', status="active", author="Cy <cy@example.test>"),
    )
    (folder / "nodes" / "dec-broken.md").write_bytes(b"no header")
    member = Terminal(tmp_path, server, bo)
    report = member.json("import", folder, "--update", "--force", status=1)
    assert report["counts"].items() >= {("created", 2), ("refused", 3), ("broken", 1)}
    assert read(server, "dec-theirs")["frontmatter"]["author"] == "Bo <bo@example.test>"
    assert read(server, "schema-risk")["frontmatter"]["status"] == "proposed"
    assert set_status(server, "schema-risk", "active", bo).status == 409
    assert member.json("import", folder, "--update", status=1)["counts"]["unchanged"] == 2

    forged = {"id": "person-bo", "fields": {"type": "person"}, "body": "", "edges": [["stewards", "org-root"]]}
    forged["fields"] |= {"title": "Bo", "summary": "Bo."}
    request = {"records": [{"origin": "x", "nodes": [forged]}], "update": True, "force": True}
    assert "only an admin" in server.post("/v1/import/records", request, token=bo)["results"][0]["cause"]

    kept = node("dec-kept", author="Someone Else <else@example.test>")
    Terminal(tmp_path, server).run("import", write_graph(tmp_path / "admin", kept))
    assert read(server, "dec-kept")["raw"] == kept


def test_links_past_the_edge_limit_go_on_parts():
    links = [Link("hub", "mentions", f"n{number}") for number in range(100)]
    [hub] = Conversion(
        ParsedSource("note", [Record("hub", "artifact", "Hub", "", "hub.md", links=links)]), "p", "", Earlier({})
    ).records()
    assert all(len(one.edges) <= limits.EDGES for one in hub.nodes)
    assert {to for one in hub.nodes for _, to in one.edges} >= {f"art-p-note-n{number}" for number in range(100)}


_NAMES = st.lists(st.sampled_from(["a", "A", "-", ".", "bd", "1", "字", "part", "x" * 40]), min_size=1).map("".join)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.sets(st.tuples(st.sampled_from(["a", "a-bd", "a-bd-a", "p" * 200]), _NAMES), max_size=30))
def test_ids_are_valid_and_never_collide(names):
    made = {part_id(stem_of(project, "bd", key), 999) for project, key in names}
    assert len(made) == len(names)
    assert all(len(one) <= limits.ID_CHARS and re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", one) for one in made)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.sampled_from(["\n```\n", "\n\n", "\n# H\n", "word " * 90, "字" * 700, "line\n" * 150])).map("".join))
def test_splitting_loses_nothing_and_leaves_no_fence_open(text):
    text += "\n```\n" * (text.count("```") % 2)
    pieces = split(text, 1500)
    assert all(len(piece.encode()) <= 1500 and piece.count("```") % 2 == 0 for piece in pieces)
    assert re.sub(r"[\s`]", "", "".join(pieces)) == re.sub(r"[\s`]", "", text)
