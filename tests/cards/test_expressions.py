import json
import sys
from concurrent.futures import ThreadPoolExecutor

import jlens
import pytest
from hypothesis import given
from hypothesis import strategies as st

from loreboard.model.references import references
from loreboard.sandbox import jsonata
from loreboard.sandbox.jsonata import Jsonata
from loreboard.sandbox.pool import Unwanted

FOREVER = "($again := function() { $again() }; $again())"
DOCUMENT = {
    "card_data": {"n": 2, "none": None, "one": [{"a": 1}], "wide": 2**63 + 5, "requires": {"n": 3}},
    "requires": {"rows": [{"a": 1, "card_data": 7}, {"a": 2}], "n": 5},
}


@pytest.fixture(scope="module")
def engine():
    started = Jsonata()
    yield started
    started.close()


# The expected values are those of the reference implementation, npm's jsonata.
@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("card_data.none", "null"),
        ("4 / 2", "2"),
        ("1 / 0", "null"),
        ("requires.rows.{'share': %.n / (a - 1)}", '[{"share": null}, {"share": 5}]'),
        ("-1e19", "-1e+19"),
        ("{'wide': 1e20}", '{"wide": 1e+20}'),
        ("/a/('cat').start", "1"),
        ("0.1 + 0.2 & ''", '"0.3"'),
        ("[$round(2.5), $round(3.5), $round(200.125, 2)]", "[2, 4, 200.12]"),
        ("$map(card_data.one, function($row) { $row })", '{"a": 1}'),
        ("card_data.one.a[]", "[1]"),
        ("{'kept': null, 'dropped': undefined}", '{"kept": null}'),
        ("card_data.one.$keys()", '"a"'),
        ("card_data.one.$spread()", '{"a": 1}'),
        ("card_data.wide > 1e18", "true"),
        ("$lookup($, 'card' & '_data').n", "2"),
        ("$eval('card' & '_data.n')", "2"),
        ("*.n", "[2, 5]"),
        ("'two\nlines\u2028'", '"two\\nlines\\u2028"'),
    ],
)
def test_results_are_those_of_jsonata(engine, expression, expected):
    values, errors = engine.run_steps([("v", expression)], DOCUMENT)
    assert (json.dumps(values), errors) == (f'{{"v": {expected}}}', {})


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("$round(0 / 0 * 100, 1)", None),
        ("1 - $length('é😀') / /* none */ (0) + 2 / 0", None),
        ("requires.rows.(4 / (a - 1) * 100)", [None, 400]),
        ("[requires.rows.(card_data / 0)]", [None]),
        ("$round(1 / 0 * 100, 1)", None),
        (
            "[1 / 0 > 5, 1 / 0 <= 5, -1 / 0 < 5, 5 >= -(1 / 0), $abs(-1 / 0) * 100 > 1e300]",
            [True, False, True, True, True],
        ),
        ("[0 / 0 > 1, 0 / 0 <= 1, 1 / 0 - 1 / 0 > 0, 1 / 0 * 0 < 1, 1 / 0 > 0 / 0]", [False] * 5),
        ("[5 / (1 / 0), $min([1 / 0, 3]), $max([1 / 0, 3]), 5 % 0]", [0, 3, None, None]),
        ("requires.rows[4 / (a - 1) > 5].a", 1),
        ("requires.rows.{'a': a, 'share': 4 / (a - 1)}^(share).a", [2, 1]),
    ],
)
def test_a_division_by_zero_compares_as_infinity_and_ends_as_null(engine, expression, expected):
    assert engine.run_steps([("v", expression)], DOCUMENT) == ({"v": expected}, {})


ODD = 2**53 + 1
LONG = {"card_data": {"rows": [{"id": ODD, "n": 1}, {"id": ODD - 1, "n": 2}, {"id": 7, "n": 3}], "text": str(ODD)}}


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("rows", LONG["card_data"]["rows"]),
        ("rows[0].id", ODD),
        ("rows[0].$merge([$, {'n': n + 0.5}])", {"id": ODD, "n": 1.5}),
        ("rows[id = 9007199254740993].n", 1),
        ("rows[id > 9007199254740992].n", 1),
        ("rows[id >= 8 and id < 1e18].n", [1, 2]),
        ("$count($distinct(rows.id))", 3),
        ("rows^(id).n", [3, 2, 1]),
        ("[$sort(rows.id), $sort(['b', 'a'])]", [7, ODD - 1, ODD, "a", "b"]),
        ("rows^(>n > 2 ? 1 : 0, <(id)).n", [3, 2, 1]),
        ("$sort(rows, function($a, $b) { $a.id > $b.id }).n", [3, 2, 1]),
        ("rows[0].[id + 2, id - 9007199254740990, -id, id % 10, -id % 10, id * 3]", [ODD + 2, 3, -ODD, 3, -3, 3 * ODD]),
        ("$floor(rows[0].id / 1e6)", 9007199254),
        ("[$max(rows.id), $min(rows.id), $sum(rows.id), $round(rows[0].id)]", [ODD, 7, 2 * ODD + 6, ODD]),
        ("rows[0].('/posts/' & id & nothing & '?n=' & n * 2)", f"/posts/{ODD}?n=2"),
        ("rows[0].[id & '' = %.text, $substring($string(id), 14), $type(id)]", [True, "93", "number"]),
        ("$string(rows[0])", f'{{"id":{ODD},"n":1}}'),
        ("rows{$string(id): n}", {str(ODD): 1, str(ODD - 1): 2, "7": 3}),
        ("[$number(text), $number('12'), $number(text) = rows[0].id]", [ODD, 12, True]),
    ],
)
def test_a_long_whole_number_keeps_every_digit(engine, expression, expected):
    steps = [("v", f"card_data.({expression})"), ("again", "computed_values.v")]
    assert engine.run_steps(steps, LONG) == ({"v": expected, "again": expected}, {})


def test_a_long_number_that_an_expression_spells_reaches_the_next_step(engine):
    steps = [("a", "9007199254740993"), ("b", "computed_values.a + 2")]
    assert engine.run_steps(steps, {}) == ({"a": ODD, "b": ODD + 2}, {})


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("$sqrt(rows[0].id)", f"{ODD} has more digits than"),
        ("rows[0].(id * id)", "has more digits than"),
        ("rows[0].id + 'a'", "must evaluate to a number"),
        ("rows[0].id & 'a' + 1", "must evaluate to a number"),
        ("$formatNumber(1 / 0, '0')", "division by zero"),
        ("1 / 0 & '%'", "division by zero"),
        ("$sum([1, 'n/a'])", '$sum needs numbers, but item 2 is "n/a"'),
    ],
)
def test_what_cannot_be_exact_is_an_error_that_names_the_value(engine, expression, cause):
    assert cause in engine.run_steps([("v", f"card_data.({expression})")], LONG).errors["v"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([4, None, "", " ", 2.5], {"sum": 6.5, "max": 4, "min": 2.5, "average": 3.25}),
        ([None], {"sum": 0}),
        ([None, ""], {"sum": 0}),
    ],
)
def test_totals_pass_over_blank_cells(engine, cells, expected):
    steps = [(name, f"card_data.rows.n ~> ${name}()") for name in ("sum", "max", "min", "average")]
    assert engine.run_steps(steps, {"card_data": {"rows": [{"n": cell} for cell in cells]}}) == (expected, {})


@pytest.mark.parametrize(
    ("pattern", "left"),
    [
        (r"[\[\]\\]", "(a){b/"),
        (r"[^)]+\)", "[\\]{b/"),
        (r"[({]", "a)[\\]b/"),
        (r"(\\)", "(a)[]{b/"),
        ("]|a{1,2}|}", "()[\\{b/"),
        ("[/]", "(a)[\\]{b"),
    ],
)
def test_a_regular_expression_may_hold_any_literal_bracket(engine, pattern, left):
    expression = f"$replace(card_data.text, /{pattern}/, '') & $replace('', /{pattern}/, '')"
    assert engine.run_steps([("v", expression)], {"card_data": {"text": "(a)[\\]{b/"}}) == ({"v": left}, {})


def test_steps_see_earlier_steps_and_undefined_leaves_its_key_out(engine):
    steps = [("a.b", "card_data.n"), ("gone", "undefined"), ("a.c", "computed_values.a.b + 1")]
    assert engine.run_steps(steps, DOCUMENT) == ({"a": {"b": 2, "c": 3}}, {})


def test_named_expressions_neither_nest_nor_see_each_other(engine):
    wanted = {"a.b": "card_data.n", "c": "computed_values.a", "d": "$error('no')"}
    values, errors = engine.evaluate_each(wanted, DOCUMENT)
    assert (values, list(errors)) == ({"a.b": 2}, ["d"])


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("'a' + 1", "must evaluate to a number"),
        ("card_data.none * 2", "must evaluate to a number"),
        ("'a' / 0", "must evaluate to a number"),
        ("1 / 0 + card_data.n + $sum(1e308 * 10)", "out of range"),
        ("$nothing()", 'non-function (at "nothing")'),
        ('1, "other": 2', "S0201"),
        (FOREVER, "time limit of 2 s"),
        ("($down := function($n) { 1 + $down($n) }; $down(0))", "Stack overflow"),
        ("(" * 5000 + "1" + ")" * 5000, "nested too deeply"),
        ("$pad('', 9000000) & $pad('', 9000000)", "too large"),
        ("$reduce([1..70], function($inner, $_) { {'a': $inner} }, 1)", "nested more than 64"),
        ("1" + " " * 32_000, "more than 32000 characters"),
    ],
    ids=lambda text: text[:20],
)
@pytest.mark.slow
def test_a_step_that_misbehaves_fails_alone_with_the_cause(engine, expression, cause):
    values, errors = engine.run_steps(
        [("a", "1"), ("bad", expression), ("z", "computed_values.a + card_data.n")], DOCUMENT
    )
    assert (values, list(errors)) == ({"a": 1, "z": 3}, ["bad"])
    assert cause in errors["bad"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="macOS cannot cap memory")
def test_a_step_that_fills_its_memory_fails_alone(engine, monkeypatch):
    monkeypatch.setattr(jsonata, "STEP_SECONDS", 60)
    greedy = "($text := $pad('', 9000000); $count([1..200].($text & $)))"
    assert engine.run_steps([("bad", greedy), ("z", "1")], {}) == ({"z": 1}, {"bad": "it ran out of memory"})


def test_a_step_that_needs_more_than_a_moment_still_succeeds(engine, monkeypatch):
    monkeypatch.setattr(jsonata, "QUICK_SECONDS", 0.01)
    steps = [("a", "2"), ("sum", "$sum([1..600000].($ * $$.computed_values.a))"), ("z", "computed_values.sum > 0")]
    assert engine.run_steps(steps, {}) == ({"a": 2, "sum": 600_000 * 600_001, "z": True}, {})


@pytest.mark.slow
def test_a_card_of_runaways_is_given_up(engine, monkeypatch):
    monkeypatch.setattr(jsonata, "QUICK_SECONDS", 0.01)
    monkeypatch.setattr(jsonata, "STEP_SECONDS", 0.02)
    errors = list(engine.run_steps([(f"s{number}", FOREVER) for number in range(100)], {}).errors.values())
    assert [sum(text in error for error in errors) for text in ("time limit", "not tried")] == [8, 92]


def test_a_runaway_that_is_no_longer_wanted_is_killed(engine, monkeypatch):
    monkeypatch.setattr(jsonata, "QUICK_SECONDS", 0.01)
    monkeypatch.setattr(jsonata, "STEP_SECONDS", 600)
    with pytest.raises(Unwanted):
        engine.as_long_as(iter([True] * 10 + [False]).__next__).run_steps([("v", FOREVER)], {})
    assert engine.run_steps([("v", "1")], {}).values == {"v": 1}


@pytest.mark.slow
def test_runaways_do_not_hold_up_other_cards(engine, monkeypatch):
    monkeypatch.setattr(jsonata, "STEP_SECONDS", 0.5)
    with ThreadPoolExecutor(6) as threads:
        runaways = [threads.submit(engine.run_steps, [("v", FOREVER)], {}) for _ in range(6)]
        answered = 0
        while not any(runaway.done() for runaway in runaways):
            answered += engine.run_steps([("v", "1")], {}).values["v"]
    assert answered > 100
    assert all("time limit" in runaway.result().errors["v"] for runaway in runaways)


def test_twenty_thousand_rows_go_through_several_steps(engine):
    rows = [{"group": f"g{number % 2}", "qty": number} for number in range(20_000)]
    steps = [("lines", "requires.rows.{'group': group, 'v': qty * 2}"), ("by", "computed_values.lines{group: $sum(v)}")]
    values, errors = engine.run_steps(steps, {"requires": {"rows": rows}})
    assert (len(values["lines"]), values["by"], errors) == (20_000, {"g0": 199_980_000, "g1": 200_000_000}, {})


@pytest.mark.parametrize(
    ("expression", "roots"),
    [
        ("a.b.c + d", "a d"),
        ('\'a\' & "b \\" c" /* d */ & `e f`.g', "e_f"),
        ("a[b > $$.c].d", "a c"),
        ("$.a.($.b)", "a"),
        ("'a'.b", "a"),
        ("a.{'k': b}.(c + d)", "a"),
        ("{'k': a, 'l': [b, c.d]}", "a b c"),
        ("a{b: c}^(>d)", "a"),
        ("$map(a, function($r) { $r.b + c })", "a c"),
        ("a.$f(b) and c in d", "a c d"),
        ("$match(a, /b\\/'/i) ? c / d : e * f", "a c d e f"),
        ("a ~> |b|{'k': c}| ~> $f(d)", "a d"),
        ("($x := a.b; $x.c; d)", "a d"),
    ],
)
def test_only_paths_that_start_at_the_document_are_references(expression, roots):
    jlens.Expression(expression)
    assert sorted(name.replace(" ", "_") for name in references(expression).roots) == roots.split()


_LEAVES = st.sampled_from(["card_data", "requires", "n", "rows", "$", "$$", "*", "**", "1", "'n'", "$keys()"])
_FORMS = ["{}.{}", "{}[{}]", "({}).({})", "[{}, {}]", "{} & {}", "{} ? {}", "$lookup({}, {})", "{}@$v.{}", "{}.%.{}"]
_EXPRESSIONS = st.recursive(
    _LEAVES, lambda inner: st.builds(str.format, st.sampled_from(_FORMS), inner, inner), max_leaves=4
)


@given(_EXPRESSIONS)
def test_sending_only_the_named_namespaces_changes_no_result(engine, expression):
    document = {"card_data": {"n": 2}, "requires": DOCUMENT["requires"]}
    alone = engine.evaluate_each({"v": expression}, document)
    with_everything = engine.evaluate_each({"v": expression, "other": "card_data.x & requires.x"}, document)
    with_everything.values.pop("other")
    assert alone == with_everything


@given(st.text("ab.$*/\\'\"`()[]{}|@ ", max_size=30))
def test_any_text_can_be_scanned(text):
    assert all(name in text for name in references(text).roots)
