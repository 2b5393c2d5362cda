"""The spellings in which a text is found."""

import json
from urllib.parse import quote

from hypothesis import assume, given
from hypothesis import strategies as st

from loreboard.graph.history.eraser import Eraser, could_become

MARK = "redacted-7"
texts = st.text("aZ9 \n\"'\\/%>&.(é😀密", min_size=6, max_size=30).map(str.strip)


@given(texts)
def test_a_text_is_found_however_it_was_escaped(text):
    assume(len("".join(text.split())) >= 6)
    eraser, once = Eraser(text, MARK), json.dumps(text)[1:-1]
    spellings = [text, text.upper(), text.replace("\n", "\r\n  ")]
    if "\\" not in text and ">" not in text:
        spellings += [once, json.dumps(once)[1:-1], quote(" ".join(text.split()))]
    for spelling in spellings:
        assert eraser.may_be_in(spelling.encode())
        assert eraser.text(f"x={spelling};") == f"x={MARK};"


def test_a_backslash_is_found_escaped_too():
    assert json.loads(Eraser(r"pa\ss\\word", MARK).text(json.dumps([r"pa\ss\\word"]))) == [MARK]


def test_a_title_or_an_id_that_ends_inside_the_text_loses_that_part():
    eraser = Eraser("Correct horse of the battery staple", MARK)
    assert eraser.text("A correct one is correct horse of…") == f"A correct one is {MARK}…"
    assert eraser.text("Correct answers vary…") == "Correct answers vary…"
    assert eraser.rename(["dec-login-correct-horse-batt-0af3c1", "dec-correct-answers"])
    assert eraser.text("dec-login-correct-horse-batt-0af3c1 dec-correct-answers") == (
        f"dec-login-{MARK}-0af3c1 dec-correct-answers"
    )


def test_json_loses_it_in_values_data_keys_and_whole_numbers_but_keeps_field_names():
    assert Eraser("ann@a.test", MARK).json({"ann@a.test": ["to ann@a.test"]}) == {MARK: [f"to {MARK}"]}
    assert Eraser("5550100", MARK).json([5550100, 15550100.5]) == [MARK, 15550100.5]
    eraser = Eraser("computed", MARK)
    assert (eraser.json({"computed": 1}), eraser.is_field_in(b'{"computed":1}')) == ({"computed": 1}, True)


def test_an_erased_id_is_known_by_what_is_left_of_it():
    assert could_become("dec-use-hunter2-now", "dec-use-redacted-1-now")
    assert not could_become("dec-use-hunter2-later", "dec-use-redacted-1-now")
