from datetime import date

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from loreboard.errors import Invalid
from loreboard.model.dates import read_date
from loreboard.model.header import Edge, field_line, one_line
from loreboard.model.node import Node
from loreboard.model.nodefile import NodeFile
from tests.support import node

CLEAN = node("dec-a", "blocks task-b", title="Hold seats", pin="[dec-x, dec-y]", status="active", body="One.\n\nTwo.")


def parse(header):
    return NodeFile(f"---\n{header}\n---\n")


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip("\n"),
        "\n\n" + CLEAN,
        CLEAN.replace("---\n", "---  \n"),
        CLEAN.replace("title:", "Title :").replace("edges:", "EDGES:"),
        CLEAN.replace("title: Hold seats", "title:\tHold\n  seats  "),
        CLEAN.replace("title: Hold seats", "title:\u00a0Hold\n\u00a0\u00a0seats"),
        CLEAN.replace("title: Hold seats", "title: >-\n  Hold\n  seats"),
        CLEAN.replace("title: Hold seats", 'title: "Hold\n  seats"'),
        CLEAN.replace("pin: [dec-x, dec-y]", "pin:\n- dec-x\n# why\n- dec-y"),
        CLEAN.replace("pin: [dec-x, dec-y]", "pin: [dec-x,\n  dec-y,]"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved):
    clean = NodeFile(CLEAN)
    for file in (NodeFile(saved), NodeFile(saved).portable()):
        assert (file.frontmatter(), file.body) == (clean.frontmatter(), clean.body)
    assert NodeFile(saved).portable().text.startswith("---\nid: dec-a\ntype: decision\ntitle:")


@pytest.mark.parametrize(
    "edges",
    [
        "edges:\n  - { type: blocks, to: task-b }",
        "edges:\n  - {to: task-b, type: blocks}",
        'edges:\n- {"type": "blocks", "to": "task-b"}',
        "edges:\n  - type: blocks\n    to: task-b",
        "edges: [{type: blocks, to: task-b}]",
    ],
)
def test_other_spellings_of_an_edge_are_read_and_marked(edges):
    file = parse(f"summary: Whole.\n{edges}")
    assert file.edges == [Edge("blocks", "task-b")]
    assert [entry.portable for entry in file.edge_entries] == [False]
    assert file.fields == {"summary": "Whole."}
    assert file.with_edge(Edge("mentions", "dec-c")).edges == [*file.edges, Edge("mentions", "dec-c")]


def test_scalars_are_strings_without_comments_or_escapes():
    fields = {
        "title": "Retry policy: part 2 (see #14)",
        "a": "2031",
        "b": "no",
        "c": "1.10",
        "d": "[x]",
        "e": r"\n",
    }
    assert parse("\n".join(f"{key}: {value}" for key, value in fields.items())).fields == fields


def test_the_last_duplicate_wins_and_repo_overrides_project():
    file = parse("title: a\ntitle: 'b'\nrepo: new\nproject: old\nedges:\n  - {type: assigned, to: x, profile: p}")
    assert file.frontmatter() == {
        "title": "b",
        "repo": "new",
        "project": "new",
        "edges": [{"type": "assigned", "to": "x", "profile": "p"}],
        "pin": [],
        "exclude": [],
    }


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"just text", "no header"), (b"---\nid: a\n", "not closed"), (CLEAN.encode("utf-16"), "not UTF-8")],
)
def test_an_unreadable_file_is_refused_with_the_cause(content, cause):
    with pytest.raises(Invalid, match=cause):
        NodeFile.decode(content)


@pytest.mark.parametrize(
    "text",
    [
        "2026-3-14",
        "2026/03/14",
        "14.03.2026",
        "3/14/2026",
        "14 March 2026",
        "Mar 14th, 2026",
        "2026-03-14T09:00Z",
    ],
)
def test_a_date_is_read_however_it_is_spelt(text):
    assert read_date(text) == date(2026, 3, 14)


@pytest.mark.parametrize("text", ["01/02/2026", "2031-02-30", "soon", "", "3/14/26"])
def test_an_ambiguous_or_impossible_date_is_not_guessed(text):
    assert read_date(text) is None


awkward = st.text(st.sampled_from([*"ab1.e:#-[]{}'\"\\>|&*!%@`,?~ \n\r\té語\u2028"]), max_size=12) | st.sampled_from(
    ["no", "null", "1e3", "0x1f", "12:30", "---", "- {type: a, to: b}"]
)
header_lines = st.lists(
    st.sampled_from(
        [
            *(
                "status: open",
                "Status : x",
                "author: A",
                "  more",
                "# note",
                "",
                "edges:",
                "edges: []",
                "x: >",
            ),
            *(
                "  - {type: a, to: b}",
                "- type: c",
                "  to: d",
                "pin:",
                "  - p",
                "x-team: {pod: blue}",
                "stray",
            ),
            "edges: [{type: e, to: f}]",
        ]
    ),
    max_size=8,
)
files = st.builds(
    lambda lines, end: end.join(["---", *lines, "---", "body"]), header_lines, st.sampled_from(["\n", "\r\n"])
)


@given(awkward)
def test_a_written_value_reads_back_here_and_in_yaml(value):
    line, text = field_line("title", value), one_line(value)
    assert parse(line).fields == {"title": text}
    if "'" not in text or not {'"', "\\"} & set(text):
        assert yaml.safe_load(line) == {"title": text}


@given(files, st.sampled_from(["status", "author", "new"]), awkward)
def test_setting_a_field_changes_nothing_else(text, key, value):
    before = NodeFile(text)
    try:
        after = before.with_fields({key: value})
    except Invalid:
        assert key in before.fields
        return
    assert after.fields == {**before.fields, key: one_line(value)}
    assert (after.edges, after.body) == (before.edges, before.body)
    assert ("\r" in after.text) == ("\r" in text)


@given(files)
def test_adding_an_edge_changes_nothing_else(text):
    before = NodeFile(text)
    after = before.with_edge(Edge("blocks", "task-z"))
    assert after.edges == [*before.edges, Edge("blocks", "task-z")]
    assert (after.fields, after.body) == (before.fields, before.body)


@given(st.lists(awkward | st.sampled_from(["edges:", "pin:", "date: ", "\n  - ", "\n"]), max_size=12))
def test_any_header_parses_and_keeps_its_fields_when_made_portable(parts):
    file = NodeFile("---\n" + "".join(parts) + "\n---\n")
    assert Node.of(file.portable()).edges == Node.of(file).edges
    assert file.portable().fields.keys() == file.fields.keys()


@pytest.mark.parametrize(
    "title",
    ['Call it "Harbor"', '"Harbor" wins', '"Harbor" beats "Dock"', "The users'", "'90s look", '"A" isn\'t "B"', '"'],
)
def test_a_quote_that_is_part_of_the_text_is_kept_and_written_so_that_other_clients_keep_it(title):
    typed = parse(f"title: {title}")
    assert typed.get("title") == typed.portable().get("title") == title
    # Other clients drop one quote from each end.
    assert typed.portable().header.strip().removeprefix("title: ")[1:-1] == title


@pytest.mark.parametrize("title", ['Call it "Harbor"', '"Harbor" wins', 'Say "no" and "never" twice', ""])
def test_a_pair_of_quotes_around_a_value_is_not_part_of_it(title):
    assert parse(f'title: "{title}"').fields == {"title": title}
