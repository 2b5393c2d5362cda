"""The readers of decision records and of Markdown folders."""

import re
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loreboard.importers import adr, notes
from loreboard.importers.markdown import plain
from tests.support.terminal import Terminal

SEEDED = settings(max_examples=60, derandomize=True, database=None, deadline=None)


def encoded(files):
    return {path: text.encode() for path, text in files.items()}


def nygard(number, title, status, context="Orders get lost."):
    return (
        f"# {number}. {title}\n\nDate: 2026-03-0{number}\n\n## Status\n\n{status}\n\n## Context\n\n{context}\n\n"
        f"## Decision\n\nWe will {title.lower()}.\n"
    )


def edges(reading):
    return {tuple(link) for record in reading.records for link in record.links}


def by_key(reading):
    return {record.key: record for record in reading.records}


def said(reading):
    return "\n".join(f"{problem.origin}: {problem.cause}" for problem in reading.problems)


def pair(status, other="Accepted", **more):
    files = {"0003-poll.md": nygard(3, "Poll", status, **more), "0007-use-queues.md": nygard(7, "Use queues", other)}
    return adr.read(encoded(files))


DECISION = "\n\n## Context\n\nOrders get lost.\n\n## Decision\n\nWe will **queue** them.\n"
TEMPLATES = [
    "# 7. Use queues\n\nDate: 2026-03-02\nDeciders: Ana, Bo\n\n## Status\n\nAccepted" + DECISION,
    "# Use queues\n\n* Status: accepted <!-- optional -->\n* Deciders: Ana, Bo\n* Date: 2026-03-02" + DECISION,
    "---\n# optional\nstatus: accepted\ndate: 2026-03-02\ndecision-makers: [Ana, Bo]\n---\n# Use queues" + DECISION,
    "# ADR-0007: Use queues\n\n**Status:** ✅ Accepted | **Date:** 2 March 2026 | **Deciders**: Ana and Bo" + DECISION,
    "# ADR 7 — Use queues\n\n| | |\n|---|---|\n| **Status** | ACCEPTED |\n| Date | March 2nd, 2026 |\n"
    "| Deciders | @Ana, @Bo |" + DECISION,
    "# Use queues\n\n| Status | Date | Deciders |\n|-|-|-|\n| Approved | 2026/3/2 | Ana, Bo |" + DECISION,
    "Use queues\n===\n\nStatus\n---\n\n- 2026-03-02: Proposed\n- 2026-03-05: Accepted\n\nDeciders\n---\n\n- Ana\n- Bo"
    + DECISION,
    "# 0007 Use queues\n\n## Status: ~~Proposed~~ Accepted\n\nDate: 2026年3月2日\nDeciders: Ana; Bo\n\n"
    "**Context:** Orders get lost.\n\n**Decision:** We will queue them.\n",
]


@pytest.mark.parametrize("text", TEMPLATES)
@pytest.mark.parametrize("name", ["0007-use-queues.md", "docs/adr/ADR_007 Old name.MD"])
def test_every_template_gives_the_same_decision(text, name):
    assert adr.recognises(encoded({name: text}))
    reading = adr.read(encoded({name: text}))
    (record,) = reading.records
    assert (record.key, record.title, record.status, record.date) == ("7", "Use queues", "active", "2026-03-02")
    assert (record.summary, record.fields["deciders"], said(reading)) == ("We will queue them.", ["Ana", "Bo"], "")


@pytest.mark.parametrize(
    "status",
    [
        "Superceded by [7. Use queues](0007-use-queues.md)",
        "Accepted\n\nSuperseded by [7. Use queues](./0007-former-name.md)",
        "superseded by ADR-0007",
        "Superseded\n\nReplaced by: `docs/adr/0007-use-queues.md`",
        "⛔ **Superseded** by 0007",
        "Superseded on 2026-04-01 by #7",
        "Accepted (superseded by [[0007-use-queues|queues]])",
        "This ADR has been replaced by [queues][q].\n\n[q]: 0007-use-queues.html",
    ],
)
def test_the_newer_record_supersedes_the_older(status):
    reading = pair(status)
    assert edges(reading) == {("7", "supersedes", "3")}
    assert [record.status for record in reading.records] == ["superseded", "active"]


@pytest.mark.parametrize(
    ("status", "edge"),
    [
        ("Accepted, not superseded by ADR-7", ("3", "mentions", "7")),
        ("Accepted. May be superseded by [7](0007-use-queues.md)", ("3", "mentions", "7")),
        ("Accepted\n\n~~Superseded by ADR-7~~", ("3", "mentions", "7")),
        ("Partially superseded by ADR-7", ("3", "relates-to", "7")),
        ("Accepted\n\nAmended by [7. Use queues](0007-use-queues.md)", ("7", "derived-from", "3")),
        ("Accepted\n\nRejected options are in ADR 7", ("3", "mentions", "7")),
    ],
)
def test_a_record_stands_unless_plainly_superseded(status, edge):
    reading = pair(status)
    assert (edges(reading), reading.records[0].status) == ({edge}, "active")


def test_prose_code_and_proposals_supersede_nothing():
    assert edges(pair("Accepted", context="Superseded by ADR-7, some say.")) == {("3", "mentions", "7")}
    assert edges(pair("Accepted", context="`ADR-7`\n\n```\n## Status\nSuperseded by ADR-7\n```")) == set()
    assert edges(pair("Accepted", "Accepted\n\nSupersedes 3 drafts")) == set()
    assert edges(pair("Accepted", "Proposed\n\nSupersedes ADR-3")) == {("7", "relates-to", "3")}
    assert edges(pair("Accepted", "Accepted\n\nSupercedes ADR-3")) == {("7", "supersedes", "3")}


@pytest.mark.parametrize(
    ("written", "status", "opening"),
    [
        ("Proposed", "", "Proposed, not decided: "),
        ("Not accepted", "rejected", "Rejected: "),
        ("Deprecated", "superseded", "Deprecated: "),
        ("Simmering", "", 'Status "Simmering", may not be in force: '),
    ],
)
def test_a_decision_that_does_not_stand_says_so(written, status, opening):
    record = pair(written).records[0]
    assert record.title == ("Poll (proposed)" if written == "Proposed" else "Poll")
    assert (record.status, record.fields["source_status"], record.summary) == (
        status,
        written,
        f"{opening}We will poll.",
    )


def test_numbers_are_kept_apart_and_whatever_is_left_out_is_named():
    files = {
        "0001-b.md": nygard(1, "Older", "Accepted"),
        "0001-a.md": nygard(2, "Newer", "Accepted"),
        "api/0001-c.md": nygard(1, "Third", "Superseded by ADR-2").replace("2026-03-01", "01/02/2024"),
        "api/0002-d/README.md": nygard(2, "Fourth", "Accepted\n\nAmends ADR-9"),
        "20260304-use-a-template.md": "# Use a template\n\n- Status: accepted\n- Tags: web, dev tools" + DECISION,
        "README.md": "# Decisions",
        "glossary.md": "Words.",
        "0000-template.md": "# Title",
    }
    reading = adr.read(encoded(files) | {"0005-old.md": "# Caf\xe9".encode("latin-1")})
    records = by_key(reading)
    assert set(records) == {"1", "0001-a.md", "api/1", "api/2", "20260304-use-a-template"}
    assert (records["1"].title, records["api/1"].date) == ("Older", "")
    assert records["20260304-use-a-template"].date == "2026-03-04"
    assert records["20260304-use-a-template"].fields["tags"] == ["web", "dev tools"]
    assert edges(reading) == {("api/2", "supersedes", "api/1")}
    for message in (
        'c.md: the date "01/02/2024"',
        "README.md: skipped",
        "template.md: skipped",
        "glossary",
        "ADR-9",
        "not UTF-8",
    ):
        assert message in said(reading)


def test_minutes_and_numbered_chapters_are_not_decision_records():
    assert not adr.recognises(encoded({"2026-03-02 standup.md": "# Standup" + DECISION}))
    assert not adr.recognises(encoded({"01-intro.md": "# 1. Intro\n\nHello.", "02-setup.md": "Status: done"}))


VAULT = {
    "Café Menu.md": "---\naliases: [Carte]\ntags: food, '#paris'\ndate: 2 Mar 2026\nmood: no\n---\n"
    "Soup daily. #lunch #12\n",
    "people/Ana.md": "# Ana Lima\n\nCooks. See [menu](../Caf%C3%A9%20Menu.md#soup) and ![[plate.png]].\n",
    "a/Plan.md": "One plan.\n",
    "b/Plan.md": "Another. [[Plan]]\n",
    "設計/方針.md": "---\npermalink: design/policy\n---\n- [rule] Keep it short #style\n- supersedes [[a/Plan]]\n",
}


@pytest.mark.parametrize(
    ("link", "target"),
    [
        *((link, "café menu") for link in ("[[CAFÉ menu|x]]", "[[Cafe\u0301 Menu#Soup]]", "![[carte#^a1]]")),
        *((link, "people/ana") for link in ("[[Ana]]", "[[ana-lima]]", "| [[Ana\\|she]] |", "[x](<people/Ana.md>)")),
        ("[[b/Plan.md]]", "b/plan"),
        ("[[memory://design/policy]]", "設計/方針"),
        *(
            (link, None)
            for link in ("`[[Ana]]`", "```\n[[Ana]]\n```", "a <!-- [[Ana]] -->", "a %%[[Ana]]%%", "[[Plan]]")
        ),
    ],
)
def test_a_link_finds_its_note(link, target):
    reading = notes.read(encoded(VAULT | {"Home.md": link}))
    assert [found.target for found in by_key(reading)["home"].links] == ([target] if target else [])
    assert ("could mean any of a/Plan.md, b/Plan.md" in said(reading)) == (link == "[[Plan]]")


def test_a_note_keeps_its_properties_and_relations():
    reading = notes.read(encoded(VAULT))
    menu, policy = by_key(reading)["café menu"], by_key(reading)["設計/方針"]
    assert (menu.title, menu.date, menu.fields["tags"]) == ("Café Menu", "2026-03-02", ["food", "paris", "lunch"])
    assert menu.body.endswith("- mood: no")
    assert (policy.summary, policy.fields) == ("Keep it short", {"tags": ["style"], "permalink": "design/policy"})
    assert edges(reading) == {
        ("people/ana", "mentions", "café menu"),
        ("設計/方針", "supersedes", "a/plan"),
    }
    assert not reading.problems


def test_a_note_becomes_work_only_by_saying_so():
    heads = [
        "type: norm",
        "type: person",
        "type: task",
        "status: open",
        "type: Task\nstatus: In-Progress",
        "type: todo\nstatus: done",
    ]
    files = {f"n{number}.md": f"---\n{head}\n---\n- depends_on [[n5]]" for number, head in enumerate(heads)}
    reading = notes.read(encoded(files))
    found = [(record.type, record.status) for record in reading.records]
    assert found == [("artifact", "")] * 4 + [("task", "active"), ("task", "done")]
    assert {edge for edge in edges(reading) if edge[1] != "relates-to"} == {("n5", "blocks", "n4")}


def test_private_comments_drawings_and_empty_notes_stay_out():
    files = {
        "a.md": "Open %%secret%% `%%` text.\n\n```mermaid\n%% kept\n```\n\n%%\nsecret\n\n# secret\n%%\nEnd. %% secret",
        "b.md": "---\nprivate: true\n---\nsecret",
        "c.excalidraw.md": "secret",
        "Templates/Daily.md": "secret",
        "empty.md": "\n",
    }
    reading = notes.read(encoded(files))
    assert [record.body for record in reading.records] == ["Open  `%%` text.\n\n```mermaid\n%% kept\n```\n\n\nEnd."]
    assert "secret" not in repr(reading)
    assert sorted(problem.origin for problem in reading.problems) == sorted({*files, "a.md:12"} - {"a.md"})


def test_faulty_yaml_loses_no_other_key_and_aliases_are_not_expanded():
    bomb = "".join(f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}]\n" for n in range(40))
    text = f"---\ntitle: Seats: a plan\n{bomb}deep: {'[' * 9000}\nrelated: [[a]], [[b]]\nmilestone: 1.10\n---\nText."
    reading = notes.read(encoded({"x.md": text, "a.md": "A", "b.md": "B"}))
    record = by_key(reading)["x"]
    assert (record.title, record.fields) == ("Seats: a plan", {"milestone": "1.10"})
    assert edges(reading) == {("x", "relates-to", "a"), ("x", "relates-to", "b")}
    assert len(record.body) < 2 * len(text)


PIECES = (
    "[[ ]] [ ] ( ) ` ``` %% <!-- --> --- # ## - > | |-|-| : ** ~~ é 方 a.md a 0003 ADR-3 ADR-7 #7 2026-03-02 \ufffc"
)
TEXTS = st.lists(
    st.sampled_from([*PIECES.split(), "\n", "\n", "\n\n", " ", "Status", "Decision", "Superseded by ", "http://"]),
    max_size=40,
).map("".join)


@SEEDED
@given(TEXTS, TEXTS)
def test_any_text_reads_the_same_however_it_was_saved(first, second):
    files = {"adr/ADR-3 é.md": f"# T\n\n## Status\n\n{first}", "adr/ADR-7.md": second, "a.md": first + second}
    resaved = {
        unicodedata.normalize("NFD", path): unicodedata.normalize("NFD", text).replace("\n", "\r\n").encode("utf-8-sig")
        for path, text in reversed(files.items())
    }
    for read in (adr.read, notes.read):
        reading = read(encoded(files))
        assert read(resaved) == reading
        assert all(record.title and record.summary for record in reading.records)
        assert all(
            source != target and {source, target} <= set(by_key(reading)) for source, _, target in edges(reading)
        )


@SEEDED
@given(st.lists(st.text("ab []#*\n>-", max_size=20), min_size=1, max_size=5))
def test_no_private_comment_is_imported(parts):
    assert "secret" not in repr(notes.read(encoded({"a.md": "".join(f"{p}%%{p}secret%%" for p in parts)})))


def test_a_documents_folder_imports_with_its_decisions_and_again_changes_nothing(tmp_path):
    terminal = Terminal(tmp_path)
    files = {
        "guide.md": "# Guide\n\nStart at [[0007-use-queues]]. %%secret%%",
        "log/0003-poll.md": nygard(3, "Poll", "Superceded by [7. Use queues](0007-use-queues.md)"),
        "log/0007-use-queues.md": nygard(7, "Use queues", "Accepted"),
    }
    for name, text in files.items():
        (terminal.cwd / name).parent.mkdir(exist_ok=True)
        (terminal.cwd / name).write_text(text, encoding="utf-8")
    terminal.run("import", ".")
    guide = terminal.run("get", "art-shop-note-guide").stdout
    assert "secret" not in guide
    newer = re.search(r"dec-shop-[\w-]+", guide)[0]
    assert re.search(r"supersedes\W+(to: )?dec-shop-[\w-]*3", terminal.run("get", newer).stdout)
    terminal.run("import", ".", "--update")
    assert terminal.run("get", "art-shop-note-guide").stdout == guide


def test_among_rfcs_alone_an_adrs_number_means_none_of_them():
    files = {"rfc-001-a.md": nygard(1, "A", "Accepted"), "rfc-002-b.md": nygard(2, "B", "Accepted", "See ADR-1.")}
    assert edges(adr.read(encoded(files))) == set()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('<DEL datetime="2024">one hour</DEL> ten minutes', "ten minutes"),
        ("Lint **/*.py and docs/**", "Lint **/*.py and docs/**"),
        ("Serve **/api** and **docs/** only", "Serve /api and docs/ only"),
        ("Keep __init__ empty, __always__", "Keep __init__ empty, always"),
        ("Swap if a<b and c>d", "Swap if a<b and c>d"),
    ],
)
def test_flattening_drops_struck_text_and_keeps_symbols(text, words):
    assert plain(text) == words


def test_a_relation_may_lead_in_to_a_list():
    status = "Accepted\n\nSupersedes:\n\n- [One](0001-a.md)\n- Parts of ADR-2\n\nSee:\n\n- ADR-3"
    texts = {f"000{number}-a.md": "Accepted" for number in (1, 2, 3)} | {"0004-a.md": status}
    files = {name: f"# T\n\n## Status\n\n{text}\n\n## Decision\n\nUse it.\n".encode() for name, text in texts.items()}
    assert [link.target for link in adr.read(files).records[-1].links if link.type == "supersedes"] == ["1"]
