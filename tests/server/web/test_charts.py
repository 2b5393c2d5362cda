"""Which numbers a chart draws, and what it says of the rest."""

import re
from html import unescape

import pytest

from loreboard.server.web.elements import draw_view


def chart(value, **options):
    element = {"kind": "chart", "data": {"bind": "card_data.v", **options}}
    html = draw_view(
        {"id": "c", "view": {"elements": [element]}}, {"card_data": {"v": value}}, board="b", editable=False
    )
    return unescape(str(html))


def points(html):
    """Return each mark's label and figure, from its tooltip."""
    return re.findall(r"<title>(.*?), \w+: (.*?)</title>", html)


def rows(*amounts):
    return [{"amount": amount, "team": f"t{number}"} for number, amount in enumerate(amounts)]


@pytest.mark.parametrize(
    ("texts", "figures", "remark"),
    [
        (["1,200", "950", 7], ["1200", "950", "7"], 'Read "1,200" as 1200'),
        (["1,200", "-1,234,567.5", " 12.5 "], ["1200", "-1,234,567.5", "12.5"], ""),
        (["1.200", "1.234,5", "0,25"], ["1200", "1234.5", "0.25"], ""),
        (["1,200", "2,5"], ["1.2", "2.5"], ""),
        (["1.200", "3"], ["1.2", "3"], ""),
        (["1\u202f200", "1'200.5", "1,20,000", "\u22125"], ["1200", "1200.5", "120,000", "-5"], ""),
        (
            ["1,200", "2,5", "2.5", 4],
            ["4"],
            'Skipped 3 values that are not clearly numbers, such as "1,200" in the column amount',
        ),
        ([1, "n/a", "", None], ["1"], 'Skipped 1 value that is not clearly a number: "n/a" in the column amount'),
        ([1, "1,2,3", "1_0", "12,34,5", True, "nan"], ["1"], "Skipped 5 values"),
    ],
)
def test_a_chart_reads_grouped_numbers_and_says_what_it_skipped(texts, figures, remark):
    html = chart(rows(*texts))
    assert [figure for _, figure in points(html)] == figures
    assert remark in html if remark else not re.search("Skipped|Read ", html)


def test_a_chart_names_the_columns_that_it_leaves_out():
    assert '"$5" in the column price' in chart([{"name": "a", "n": 1, "price": "$5"}])
    assert "Skipped" not in chart([{"name": "a", "n": 1, "owner": "Kim"}])
    assert "2 more series not shown" in chart([{"name": "a"} | {f"s{n}": n for n in range(10)}])
    assert points(chart({"web": "1,200", "api": 3})) == [("web", "1200"), ("api", "3")]


@pytest.mark.parametrize("order", [[1, 2, 3, 4], [4, 3, 2, 1], [2, 4, 1, 3]])
@pytest.mark.parametrize(
    ("kind", "label"), [("line", "2027-01-0{}"), ("bar", "2027-01-0{}T09:00Z"), ("line", "2027-0{}"), ("line", "170{}")]
)
def test_a_chart_keeps_the_newest_points_in_whatever_order_they_come(order, kind, label):
    html = chart([{"x": label.format(day), "n": day} for day in order], chartType=kind, maxRows=2)
    is_ranking = kind == "bar" and order[0] == 2
    assert sorted(figure for _, figure in points(html)) == (["2", "4"] if is_ranking else ["3", "4"])
    assert f"2 {'more' if is_ranking else 'earlier'} not shown" in html


def test_an_alert_reads_a_grouped_number():
    element = {"kind": "alert", "data": {"bind": "card_data.v", "thresholds": {"green": "<=1,000", "amber": "<=2000"}}}
    card = {"id": "c", "view": {"elements": [element]}}
    for text, word in (("900", "Good"), ("1,200", "Warning")):
        assert word in draw_view(card, {"card_data": {"v": text}}, board="b", editable=False)
