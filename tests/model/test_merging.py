"""Merging two edits of a node, a card or a text."""

import random

import pytest

from loreboard.model.merging import Merge
from loreboard.model.nodefile import NodeFile
from tests.support import node


def edited(rng, base, name):
    """Return a list with some items rewritten, dropped and added, and the items of the base that were touched."""
    items, touched = [], set()
    for number, item in enumerate([*base, None]):
        if rng.random() < 0.15:
            items.append(f"{name} adds {number}.")
        fate = rng.random()
        if item and fate < 0.25:
            touched.add(item)
            items += [f"{name} rewrites {number}."] * (fate < 0.15)
        elif item:
            items.append(item)
    return items, touched


def merged_list(merge, *versions):
    return merge.value(*({"card_data": {"rows": one}} for one in versions))["card_data"]["rows"]


def merged_body(merge, *versions):
    body = merge.node(*(NodeFile(node("dec-a", body="\n\n".join(one))) for one in versions)).body
    return [line for line in body.split("\n") if line]


@pytest.mark.parametrize("merged", [merged_list, merged_body])
def test_no_random_edit_is_lost_or_undone_without_asking(merged):
    unasked = 0
    for seed in range(400):
        rng = random.Random(seed)
        base = [f"Item {number}." for number in range(rng.randrange(9))]
        (mine, my_touched), (theirs, their_touched) = edited(rng, base, "Al"), edited(rng, base, "Bo")
        for one_sided in ((base, mine, base), (base, base, mine), (base, mine, mine)):
            assert (merged(merge := Merge(), *one_sided), merge.overlaps) == (mine, []), seed

        result = merged(merge := Merge(), base, mine, theirs)
        asked = "\n".join(overlap.theirs for overlap in merge.overlaps)
        assert all(item in result for item in mine if item not in their_touched), seed
        assert all(item in result or item in asked for item in theirs if item not in my_touched), seed
        assert len(set(result)) == len(result), seed
        if not merge.overlaps:
            unasked += 1
            assert set(result) == {*mine, *theirs} - my_touched - their_touched, seed
            for side in (mine, theirs):
                assert [item for item in result if item in side] == [item for item in side if item in result], seed

        yielding = Merge({overlap.key: "theirs" for overlap in merge.overlaps})
        result = merged(yielding, base, mine, theirs)
        assert yielding.is_settled, seed
        assert all(item in result for item in theirs if item not in my_touched), seed
    assert unasked > 250


def test_rewrites_of_different_paragraphs_never_ask():
    for seed in range(200):
        rng = random.Random(seed)
        base = [f"Item {number}." for number in range(8)]
        owners = rng.choices(["Al", "Bo", ""], k=8)
        mine, theirs, both = (
            [f"{owner} {item}" if owner in names else item for owner, item in zip(owners, base, strict=True)]
            for names in (["Al"], ["Bo"], ["Al", "Bo"])
        )
        for merged in (merged_list, merged_body):
            assert (merged(merge := Merge(), base, mine, theirs), merge.overlaps) == (both, []), seed


def test_a_node_keeps_their_retraction_edges_and_tags_and_my_mistakes():
    base = node("dec-a", "relates-to dec-x", "relates-to dec-y", tags="[a]")
    mine = node("dec-a", "relates-to dec-y", "blocks dec-m", tags="[m, a, z]", title="Mine").replace("blocks", "")
    theirs = node("dec-a", "relates-to dec-x", "blocks dec-t", tags="[a, t, m]", retracted="2026-03-03")
    merge = Merge()
    file = merge.node(*map(NodeFile, (base, mine, theirs.replace("\n", "\r\n"))))
    assert (file.get("title"), file.get("retracted"), file.fields["tags"]) == ("Mine", "2026-03-03", list("matz"))
    assert ([edge.to for edge in file.edges], merge.overlaps) == (["dec-t"], [])
    assert "to: dec-m" in file.text


@pytest.mark.parametrize(
    ("base", "mine", "theirs", "expected"),
    [
        ([{"id": 1, "a": 0, "b": 0}], [{"id": 1, "a": 5, "b": 0}], [{"id": 1, "a": 0}], [{"id": 1, "a": 5}]),
        ({"a": 1, "b": 0}, {"a": 1, "b": 2}, {"a": True, "b": 0}, {"a": True, "b": 2}),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}, {"a": 3, "b": 2}, {"b": 2, "a": 3}),
        ({}, {"meta": {"a": None}}, {"meta": {"b": ""}}, {"meta": {"b": "", "a": None}}),
    ],
)
def test_values_merge_exactly(base, mine, theirs, expected):
    merge = Merge()
    assert (repr(merge.value(base, mine, theirs)), merge.overlaps) == (repr(expected), [])


@pytest.mark.parametrize(
    ("base", "mine", "theirs"),
    [
        ({"a": 1}, {}, {"a": 2}),
        ([{"name": "x", "n": 1}], [{"name": "y", "n": 1}], [{"name": "x", "n": 2}]),
        ("One.\nTwo.", "One.\nTwo.\nI began this and went on.", "One.\nTwo.\nI began this"),
    ],
)
def test_a_removed_replaced_or_continued_part_is_asked_about(base, mine, theirs):
    merge = Merge()
    assert merge.value(base, mine, theirs) == mine
    assert Merge({merge.overlaps[0].key: "theirs"}).value(base, mine, theirs) == theirs


def test_a_choice_does_not_apply_to_a_later_change():
    first = Merge()
    first.value(1, 2, 3)
    later = Merge({first.overlaps[0].key: "mine"})
    later.value(1, 2, 4)
    assert not later.is_settled
