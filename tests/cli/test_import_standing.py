"""What imported documents come to: one id each, and shown as standing only while they are."""

import json

import pytest

from loreboard.importers.adr import read as read_adrs
from tests.support import add_edge, edit, git, node, put, read, set_status
from tests.support.terminal import Terminal


@pytest.fixture
def remote(tmp_path, server):
    terminal = Terminal(tmp_path, server)
    git(terminal.cwd, "init", "-q")
    return terminal


def write(terminal, name, text):
    file = terminal.cwd / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


def adr(title, status="Accepted", date="2020-01-02", more=""):
    dated = f"Date: {date}" if date else ""
    return f"# {title}\n\n{dated}\n\n## Status\n\n{status}\n\n## Decision\n\nWe do so.\n\n{more}"


def take(terminal, path, project, *options):
    report = terminal.json("import", path, "--project", project, *options)
    return {one["id"]: one["outcome"] for one in report["results"]}


def test_a_decision_record_has_one_id_however_its_folder_is_reached(remote):
    write(remote, "docs/guide.md", "# Guide\n\nRead on.")
    for name in ("docs/adr/0007-a.md", "docs/adr/0007-b.md", "docs/adr/web/0007-c.md", "pay/docs/adr/0007-d.md"):
        write(remote, name, adr(name))
    first = take(remote, ".", "one")
    assert len(first) == 3
    assert "dec-one-adr-7" in first
    second = take(remote, "docs", "one")
    assert ([second[one] for one in first], len(second)) == (["unchanged"] * 3, 4)
    assert list(take(remote, "docs/adr/web", "one").values()) == ["unchanged"]
    assert list(take(remote, "pay", "one").values()) == ["created"]
    assert set(take(remote, ".", "one", "--kind", "notes").values()) == {"unchanged"}


def test_a_briefing_has_no_proposals_or_parts_and_undated_records_come_last(remote):
    write(remote, "docs/adr/0001-a.md", adr("Dated", more="Words go on.\n\n" * 900))
    write(remote, "docs/adr/0002-b.md", adr("Floated", "Proposed"))
    write(remote, "docs/adr/0009-c.md", adr("Undated", date=""))
    write(remote, "docs/adr/0010-d.md", adr("Later", date=""))
    take(remote, ".", "two")
    text = remote.run("brief", "--project", "two").stdout
    assert text.index("Dated") < text.index("Later") < text.index("Undated")
    assert "Floated" not in text
    assert "(part 2)" not in text


def test_a_part_follows_a_record_that_is_withdrawn_here(remote, server):
    freight = "Use zeppelin freight. " * 20
    write(remote, "docs/adr/0001-a.md", adr("Long", more=f"{'Words go on. ' * 570}\n\n## Freight\n\n{freight}"))
    take(remote, ".", "three")

    def digest(mode="full"):
        return server.post("/v1/digest", {"query": "zeppelin freight", "project": "three", "mode": mode})["text"]

    assert "art-three-adr-1-part-2" in digest()
    assert "part-2" not in digest("digest")
    assert "dec-three-adr-1 " in digest("digest")
    assert "history only" not in digest()
    set_status(server, "dec-three-adr-1", "rejected")
    assert "part of dec-three-adr-1, which is rejected" in digest()
    put(server, node("dec-rail"))
    add_edge(server, "dec-rail", "supersedes", "dec-three-adr-1")
    assert read(server, "art-three-adr-1-part-2")["superseded_by"] == "dec-rail"
    assert digest().count("SUPERSEDED by dec-rail") == 2


def test_a_summary_runs_on_into_its_reasons():
    text = b"# Rail\n\n## Decision Outcome\n\nChosen option: rail, because\n\n* it is cheap\n* it is near\n"
    [record] = read_adrs({"0001-rail.md": text}).records
    assert record.summary == "Chosen option: rail, because it is cheap; it is near."


def test_a_renamed_note_is_reported(remote):
    old = write(remote, "old.md", "# Ports\n\nStaging is on 8443.")
    write(remote, "twin.md", "# Ports\n\nAnother note.")
    take(remote, ".", "four")
    old.rename(old.with_name("new.md"))
    [warning] = remote.json("import", ".", "--project", "four")["warnings"]
    assert "loreboard retract art-four-note-old" in warning["cause"]


def test_a_record_cannot_close_work_that_began_here(server, bo):
    put(server, node("task-ours", status="open"))

    def send(status):
        fields = {"type": "task", "title": "Ours", "summary": "Ours.", "status": status}
        records = [{"origin": "x", "nodes": [{"id": "task-ours", "fields": fields, "body": ""}]}]
        request = {"records": records, "update": True, "force": True}
        return server.post("/v1/import/records", request, token=bo)["results"][0]

    assert send("open")["outcome"] == "updated"
    assert "resolves it" in send("done")["cause"]
    assert edit(server, "task-ours", "status: open", "status: done")["status"] != "updated"


def test_a_record_that_is_on_hold_says_so_and_supersedes_nothing():
    files = {"0001-a.md": adr("Old"), "0002-b.md": adr("Parked", "On hold\n\nSupersedes ADR-1")}
    parked = read_adrs({name: text.encode() for name, text in files.items()}).records[1]
    assert (parked.title, parked.status, parked.summary) == ("Parked (on hold)", "", "On hold, not in force: We do so.")
    assert [link.type for link in parked.links] == ["relates-to"]


def test_importing_fewer_files_keeps_the_links_with_the_others(remote, server):
    write(remote, "vault/far.md", "# Far")
    write(remote, "vault/newer.md", "# Newer")
    write(remote, "vault/inner/near.md", "# Near")
    write(remote, "vault/inner/hub.md", "# Hub\n\nSee [[far]] and [[near]].\n\nSuperseded by [[newer]]")
    ids = {name: one for one in take(remote, "vault", "few") for name in ("far", "newer", "hub") if f"-{name}-" in one}
    assert set(take(remote, "vault/inner", "few", "--update").values()) == {"unchanged"}

    write(remote, "vault/inner/hub.md", "# Hub\n\nSee only [[far]].\n\nSuperseded by [[newer]]")
    assert take(remote, "vault/inner", "few", "--update")[ids["hub"]] == "updated"
    hub = read(server, ids["hub"])
    assert hub["frontmatter"]["edges"] == [{"type": "mentions", "to": ids["far"]}]
    assert hub["superseded_by"] == ids["newer"]
    assert set(take(remote, "vault", "few", "--update").values()) == {"unchanged"}

    write(remote, "vault/inner/hub.md", "# Hub\n\nSee [[nowhere]].")
    take(remote, "vault", "few", "--update")
    hub = read(server, ids["hub"])
    assert (hub["frontmatter"]["edges"], hub.get("superseded_by")) == ([], None)


def test_a_shorter_list_of_issues_keeps_mentions_of_the_others(remote):
    issues = [{"number": number, "title": "Leak", "state": "OPEN", "body": "Like #1."} for number in (1, 2)]
    take(remote, write(remote, "issues.json", json.dumps(issues)), "list")
    fewer = write(remote, "issues.json", json.dumps(issues[1:]))
    assert take(remote, fewer, "list", "--update") == {"task-list-gh-2": "unchanged"}
