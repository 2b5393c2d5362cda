import re

import pytest

from tests.services.digests.test_digest import correct, digest, line_of
from tests.support import failure, node, put

SHA = "a" * 40
LONG = "Fares are whole øre. " + "Floats drift when they are summed, as the audit showed at some length. " * 5


def scanned(server, project, *citations):
    scan = {"base": "", "head": SHA, "time": 1, "basis": "", "citations": list(citations)}
    server.post(f"/v1/code/{project}/scan", scan)


def cites(path, *nodes):
    return {"kind": "file", "place": path, "nodes": nodes}


def pushed(server, query="", project="harbor", **options):
    return digest(server, query, project=project, scope="project", pushed=True, **options)


def test_a_prompt_gets_at_most_three_lines_and_no_neighbours(server):
    put(
        server,
        *(node(f"dec-mooring-{n}", "relates-to dec-paint", title=f"Mooring lines are checked {n}") for n in range(6)),
        node("dec-paint"),
    )
    assert 1 <= len(pushed(server, "how are mooring lines checked")["node_ids"]) <= 3
    assert "dec-paint" not in pushed(server, "how are mooring lines checked")["node_ids"]
    assert len(digest(server, "how are mooring lines checked")["node_ids"]) == 7


def test_pins_and_successors_come_on_top_of_the_lines(server):
    put(
        server,
        node("dec-horn", title="Foghorns sound twice"),
        node("dec-siren", "supersedes dec-horn"),
        node("norm-ear"),
    )
    correct(server, "dec-horn", pin=["norm-ear"])
    reply = pushed(server, "how often do foghorns sound")
    assert reply["node_ids"] == ["norm-ear", "dec-siren", "dec-horn"]
    assert "Nothing." not in line_of(reply, "dec-horn")


def test_an_imported_records_line_names_its_file_and_ends_at_a_sentence(server):
    put(
        server,
        node("dec-fares", title="Fares are integers", summary=LONG, source_file="docs/adr/0007-fares.md"),
        node("dec-tolls", title="Tolls are integers", summary=LONG),
    )
    line = line_of(pushed(server, "are fares integers"), "dec-fares")
    assert re.fullmatch(r"- .* \(decision, 2026-03-02, docs/adr/0007-fares.md\): Fares are whole øre.* length\.", line)
    assert len(line) <= 335 < len(LONG)
    assert line_of(pushed(server, "are tolls integers"), "dec-tolls").endswith(LONG.strip())


def test_an_imported_list_that_is_too_long_for_a_line_ends_after_an_item(server):
    summary = "Buoys are kept: " + "; ".join(f"number {n} is painted red each spring" for n in range(11)) + "."
    put(server, node("dec-buoys", title="Buoys are painted", summary=summary, source_file="docs/adr/0008-buoys.md"))
    line = line_of(pushed(server, "how are buoys painted"), "dec-buoys")
    assert line.endswith("red each spring; …")
    assert len(line) <= 335


def test_a_file_gets_its_two_narrowest_rules_and_the_names_of_the_rest(server):
    patterns = {"norm-all": "*.py", "norm-billing": "billing/", "norm-fare": "billing/fares.py", "norm-web": "web/**"}
    put(server, *(node(name, project="quay", paths=f"[{pattern}]") for name, pattern in patterns.items()))
    reply = pushed(server, project="quay", files=["./billing/fares.py"])
    assert reply["node_ids"] == ["norm-fare", "norm-billing"]
    assert reply["text"].endswith("read them by id: norm-all.")
    assert pushed(server, project="quay", files=["billing/tax.py"], known=["norm-billing"])["node_ids"] == ["norm-all"]
    assert digest(server, project="quay", files=["billing/fares.py"])["node_ids"] == list(reversed(patterns))[1:]
    assert not pushed(server, project="quay", files=["billings/notes.txt"])["found"]
    assert not pushed(server, project="elsewhere", files=["billing/fares.py"])["found"]
    assert pushed(server, "look at billing/fares.py.", project="quay")["node_ids"][0] == "norm-fare"


def test_a_successor_takes_over_its_forerunners_files_and_ended_nodes_govern_nothing(server):
    stated = {"project": "dock", "paths": "[crane.py]"}
    put(
        server,
        node("dec-rope", **stated),
        node("dec-chain", "supersedes dec-rope", project="dock"),
        node("dec-wire", status="rejected", **stated),
        node("task-oil", status="done", **stated),
    )
    assert pushed(server, project="dock", files=["crane.py"])["node_ids"] == ["dec-chain"]


def test_a_found_link_reaches_a_files_tests_and_new_neighbours_but_not_the_rest(server):
    put(server, node("dec-seats", project="ferry"), node("dec-mail", project="ferry"))
    scanned(
        server,
        "ferry",
        cites("src/seats/hold.py", "dec-seats"),
        cites("src/seats/map.py", "dec-seats"),
        cites("mail/send.py", "dec-mail"),
    )
    for path in ("src/seats/hold.py", "tests/test_hold.py", "src/seats/new.py"):
        assert pushed(server, project="ferry", files=[path])["node_ids"] == ["dec-seats"], path
    assert not pushed(server, project="ferry", files=["tools/lint.sh"])["found"]
    scanned(server, "ferry")
    assert not pushed(server, project="ferry", files=["src/seats/hold.py"])["found"]


def test_the_subjects_of_citing_commits_teach_a_prompts_words(server):
    put(server, node("dec-idempotent", project="pier"), node("dec-other", title="Webhook panel", project="pier"))
    subjects = {"dec-idempotent": "stop double refunds when the webhook retries", "dec-other": "tidy layout of panel"}
    commits = [
        {"kind": "commit", "place": f"{n}", "nodes": [name], "subject": f"{subjects[name]} {n}", "time": n}
        for n, name in enumerate(["dec-idempotent"] * 3 + ["dec-other"] * 40)
    ]
    assert "dec-idempotent" not in pushed(server, "double refunds when a webhook retries", project="pier")["node_ids"]
    scanned(server, "pier", *commits)
    assert "dec-idempotent" in pushed(server, "double refunds when a webhook retries", project="pier")["node_ids"]


@pytest.mark.parametrize("fields", [{"files": ["a"] * 51}, {"files": ["a" * 501]}, {"leads": {"files": {"dec-a": 7}}}])
def test_files_and_leads_are_bounded(server, fields):
    assert failure(server.request("POST", "/v1/digest", {"query": "", **fields})) == (422, "invalid_node")


@pytest.mark.parametrize(("thing", "warning"), [("Bells", ""), ("Gongs", "May be partly outdated: ")])
def test_a_line_does_not_repeat_a_title_that_opens_its_summary(server, thing, warning):
    title, node_id = f"{thing} ring twice", f"dec-{thing.lower()}"
    put(server, node(node_id, title=title, summary=f"{warning}{title}. Once is a greeting."))
    assert line_of(digest(server, f"why do {title}"), node_id).endswith(f"): {warning}Once is a greeting.")
