"""Decision logs are found by content, in any markup, and get readable ids and true dates."""

import pytest

from loreboard.client import decision_logs
from loreboard.client.import_sources import logs_in
from loreboard.importers import adr
from loreboard.importers.naming import stem_of
from tests.support import git
from tests.support.terminal import Terminal

RST = """\
.. _ADR-2:

2. No holds
###########

:Date: 2024-05-06

Status
******

**Accepted**. Supersedes :doc:`the holds <0001-hold>`.

Decision
********

Seats are never held, so ``hold_*`` goes.

.. include:: {secret}

.. raw:: html
   :file: {secret}

.. csv-table::
   :file: {secret}
"""
ADOC = """\
= ADR003: Sell by phone
:status: accepted
// Not for readers.

[cols="1,1"]
|===
|Date |2024-06-07
|Supersedes |xref:0002-no-holds.rst[No holds]
|===

* Status: {status}

== Decision Outcome

Seats are sold by [.line-through]#post# phone.

----
== Context
----
"""


@pytest.fixture
def terminal(tmp_path, server):
    terminal = Terminal(tmp_path, server)
    git(terminal.cwd, "init", "-q")
    return terminal


def record(title, head="Status: accepted"):
    return f"# {title}\n\n{head}\n\n## Decision\n\nWe will use {title}.\n"


def commit(top, files, day="2020-01-02"):
    for name, text in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)
    git(top, "add", "-A")
    git(top, "commit", "-qm", "Write", f"--date={day}T12:00:00Z")


def ids(terminal, project, path=".", *options):
    report = terminal.json("import", path, "--project", project, *options)
    return {one["origin"]: one["id"] for one in report["results"]}


def header(server, node_id):
    return server.get(f"/v1/nodes/{node_id}")["frontmatter"]


def read(files):
    return adr.read({name: text.encode() for name, text in files.items()})


def test_logs_are_found_anywhere_but_manuals_fixtures_and_vendored_logs_are_not(terminal):
    folders = (".decisions", "notes/design", "tests/fixtures/adr", "vendor/lib/docs/adr", "docs/plans")
    files = {f"{folder}/000{number}-x.md": record("queues") for folder in folders for number in (1, 2)}
    files |= {f"docs/guide/0{number}-start.md": "# Start\n\nInstall it.\n" for number in (1, 2)}
    commit(terminal.cwd, files)
    assert logs_in(terminal.cwd) == [terminal.cwd / ".decisions", terminal.cwd / "notes/design"]
    assert sorted(ids(terminal, "found").values()) == [
        f"dec-found-adr-{key}" for key in ("1", "2", "design-1", "design-2")
    ]


def test_a_repository_of_code_without_a_log_is_not_swept_in(terminal):
    commit(terminal.cwd, {"shop.py": "", "docs/install.md": "# Install\n\nRun pip.\n"})
    assert "--kind notes" in terminal.run("import", ".", status=1).stderr
    assert list(ids(terminal, "code", ".", "--kind", "notes")) == ["docs/install.md"]


def test_logs_imported_apart_neither_collide_nor_change_ids(terminal):
    commit(terminal.cwd, {"pay/adr/0001-a.md": record("cards"), "docs/adr/0001-b.md": record("seats")})
    assert ids(terminal, "apart", "pay/adr") == {"0001-a.md": "dec-apart-adr-1"}
    assert ids(terminal, "apart", "docs/adr") == {"0001-b.md": "dec-apart-adr-docs-adr-1"}
    git(terminal.cwd, "mv", "docs/adr/0001-b.md", "docs/adr/0001-renamed.md")
    commit(terminal.cwd, {"pay/adr/0001-0.md": record("cash", "Date: 2001-01-01"), "rfc/rfc-1-c.md": record("tea")})
    assert ids(terminal, "apart", ".", "--update") == {
        "pay/adr/0001-a.md": "dec-apart-adr-1",
        "pay/adr/0001-0.md": "dec-apart-adr-0001-0",
        "docs/adr/0001-renamed.md": "dec-apart-adr-docs-adr-1",
        "rfc/rfc-1-c.md": "dec-apart-adr-rfc-1",
    }


def test_records_stored_under_ids_made_of_their_paths_keep_them(terminal, server):
    hashed, note = f"dec-{stem_of('kept', 'adr', 'pay/1')}", f"art-{stem_of('kept', 'note', 'pay/adr/0002-b')}"
    fields = {"project": "kept", "title": "Old", "summary": "Old."}
    stored = [(hashed, {"type": "decision", "imported_from": "pay/adr"}), (note, {"type": "artifact"})]
    nodes = [{"id": one, "fields": fields | more, "body": ""} for one, more in stored]
    server.post("/v1/import/records", {"records": [{"origin": "old", "nodes": [node]} for node in nodes]})
    commit(terminal.cwd, {f"pay/adr/000{name}.md": record("cards") for name in ("1-a", "2-b", "3-c")})
    assert list(ids(terminal, "kept", ".", "--update").values()) == [hashed, note, "dec-kept-adr-3"]
    assert header(server, note)["summary"] == "We will use cards."


def test_a_date_is_the_records_own_or_gits_or_absent(terminal, server, tmp_path):
    top, changelog = terminal.cwd, "## Changelog\n\n- 2019-03-04: Reworded\n- 2018-02-01: First draft"
    commit(top, {"old/0001-a.md": record("cards", changelog), "old/0002-b.md": record("seats")})
    git(top, "mv", "old", "adr")
    commit(top, {"adr/0003-c.md": record("tea")}, "2022-05-06")
    (top / "adr/0004-d.md").write_text(record("cake"))
    dates = ["2018-02-01", "2020-01-02", "2022-05-06", None]
    assert [header(server, one).get("date") for one in ids(terminal, "dated").values()] == dates
    git(tmp_path, "clone", "-q", "--depth=1", top.as_uri(), "shallow")
    again = terminal.json("import", str(tmp_path / "shallow"), "--project", "dated")
    assert again["counts"]["unchanged"] == 3
    terminal.run("import", str(tmp_path / "shallow"), "--project", "other")
    assert "date" not in header(server, "dec-other-adr-2")


def test_prefixed_names_and_rfc_stages_keep_their_status():
    table = "# One region\n\n| | |\n|---|---|\n| Date | Oct 3rd, 2023 |\n| Status | {} |\n\n## What\n\nUse one.\n"
    files = {"SHOP-ADR-0000-template.md": table.format("TBD"), "SHOP-ADR-0001-one.md": table.format("Rejected")}
    rfc = "---\nstage: discontinued\nstart-date: 2016-05-02T00:00:00.000Z\n---\n# Summary\n\nPrint.\n\n# Motivation\n"
    files["text/0007-paper-tickets.md"] = rfc
    assert adr.recognises({name: text.encode() for name, text in files.items()})
    assert [(one.title, one.status, one.date) for one in read(files).records] == [
        ("One region", "rejected", "2023-10-03"),
        ("Paper tickets", "superseded", "2016-05-02"),
    ]


def test_other_markups_are_read_without_including_files(tmp_path):
    (tmp_path / "secret").write_text("swordfish")
    rst = RST.format(secret=tmp_path / "secret")
    _, second, third = read({"0001-hold.md": record("holds"), "0002-no-holds.rst": rst, "ADR003-x.adoc": ADOC}).records
    assert [(one.title, one.status, one.date, one.summary, one.links) for one in (second, third)] == [
        ("No holds", "active", "2024-05-06", "Seats are never held, so hold_* goes.", [("2", "supersedes", "1")]),
        ("Sell by phone", "active", "2024-06-07", "Seats are sold by phone.", [("3", "supersedes", "2")]),
    ]
    assert "swordfish" not in second.body
    assert "readers" not in third.body


def test_code_that_cites_a_record_in_another_markup_is_linked_to_it(terminal):
    files = {"adr/SHOP-ADR-0003-x.adoc": ADOC, "adr/rfc-003-y.md": record("tea"), "sell.py": "# See ADR-3.\n"}
    commit(terminal.cwd, files)
    terminal.run("import", ".")
    told = terminal.run("why", "sell.py").stdout
    assert "Sell by phone" in told
    assert "tea" not in told


def test_routine_warnings_are_one_line_and_skipped_files_are_named(terminal):
    files = {f"adr/000{number}-x.md": record("tea") + f"\nSee [it](../{number}.md).\n" for number in range(1, 6)}
    commit(terminal.cwd, files | {"adr/0006-y.org": "* Tea", "adr/0007-z.rst": "x" * 10_001})
    told = terminal.run("import", ".", "--dry-run", status=1).stderr
    assert "5 with links to files outside the import" in told
    assert "warning" not in told
    assert "skipped: 0006-y.org" in told
    assert "error: 0007-z.rst: a line is longer" in told
    assert len(terminal.json("import", ".", "--dry-run", status=1)["warnings"]) == 5


def test_a_page_that_only_includes_a_record_is_no_record():
    pages = {"0002-b.rst": ".. include:: ../0001-a.rst\n   :start-line: 2\n", "0003-c.adoc": "include::a.adoc[]\n"}
    parsed = read({"0001-a.md": record("tea"), **pages})
    assert [one.origin for one in parsed.records] == ["0001-a.md"]
    assert [one.origin for one in parsed.problems] == list(pages)


def test_a_cross_reference_reads_as_its_section_s_title():
    text = "= Mail\n\n[[option2]]\n=== One shared queue\n\nIt is simple.\n\n== Decision\n\nWe chose <<option2>>.\n"
    assert "One shared queue" in read({"ADR001-mail.adoc": text}).records[0].summary


def test_a_meta_section_is_no_title():
    text = "# Meta\n\n- Status: Approved\n\n# Summary\n\nWe will list users.\n"
    named = "# Meta\n\n- **Name:** The API\n- Status: Approved\n\n## Summary\n\nWe will list all.\n"
    records = read({"0001-list-users.md": text, "0002-x.md": named}).records
    assert [(one.title, one.summary) for one in records] == [
        ("List users", "We will list users."),
        ("The API", "We will list all."),
    ]


SECTIONS = "# Queues\n\n## Context\n\nOrders get lost.\n\n## Decision\n\nWe will queue them.\n"
RFC = "# Summary\n\nAdd queues.\n\n# Motivation\n\nOrders get lost.\n"
MANUAL = "# Start\n\nInstall it.\n"


def logs_among(files):
    return decision_logs.find(files, lambda name: files[name].encode())


@pytest.mark.parametrize(
    ("path", "text", "is_log"),
    [
        ("architectureDecisionRecords/000{}Queues.md", SECTIONS, True),
        ("text/00{}-queues.md", "# RFC {}: Queues\n\n## Abstract\n\nAdd them.\n", True),
        ("accepted/queues-{}.md", RFC, True),
        ("Platform/Draft/queues-{}.md", "**Status:** Draft\n\n" + SECTIONS, True),
        ("rejected/queues-{}.md", RFC, False),
        ("accepted/talk-{}.md", MANUAL, False),
        ("docs/queues-{}.md", RFC, False),
        ("evidence/EVID-000{}.md", "---\nstatus: superseded\n---\n# Test run\n\nIt passed.\n", False),
        ("dist/.claude/rules/adr-00{}.md", record("queues"), False),
        (".claude/commands/adr/new-{}.md", "Status: accepted\n\n" + SECTIONS, False),
        ("rfcs/000{}-template.md", RFC, False),
    ],
)
def test_a_log_is_known_by_its_folder_and_its_content(path, text, is_log):
    assert bool(logs_among({path.format(number): text.format(number) for number in (1, 2)})) == is_log


def test_a_series_among_other_pages_is_imported_without_them(terminal):
    records = {f"docs/design/000{number}-x.md": record("queues") for number in range(1, 6)}
    pages = {f"docs/design/{name}.md": MANUAL for name in (*"abcdefghijklmnop", "guide/01-start", "guide/02-stop")}
    commit(terminal.cwd, records | pages | {"shop.py": ""})
    assert logs_in(terminal.cwd) == [terminal.cwd / "docs/design"]
    assert sorted(ids(terminal, "series").values()) == [f"dec-series-adr-{number}" for number in range(1, 6)]
    assert not logs_among(dict.fromkeys(records | pages, MANUAL))
