"""A board's page: every kind of element, editing, and staying live."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from benchmarks.ports import free_port
from loreboard.server.web.elements import draw_view
from tests.support import node, put
from tests.support.browser import MARKUP, PHONE, assert_inert, assert_usable, signed_in
from tests.support.commands import mint
from tests.support.servers import ThreadServer

expect.set_options(timeout=15_000)
_NUMBERS = itertools.count()


class Board:
    def __init__(self, server, *cards):
        self.server, self.id = server, f"b{next(_NUMBERS)}"
        self.api = f"/api/boards/{self.id}"
        server.post("/api/boards", {"id": self.id, "label": "Release"})
        for one in cards:
            self.put(one)

    def tool(self, name, **args):
        return self.server.post(f"{self.api}/mcp", {"tool": name, "args": args})

    def put(self, one):
        self.tool("manage.upsert-card", card_id=one["id"], candidate_card_content=one)

    def patch(self, card_id, **patch):
        return self.server.request("PATCH", f"{self.api}/cards/{card_id}", patch)

    def data(self, card_id):
        return self.server.get(f"{self.api}/cards/{card_id}")["card_data"]

    def open(self, page):
        page.goto(f"/boards/{self.id}")
        expect(page.locator("#link")).to_have_text("Live")
        return lambda card_id: page.locator(f"[data-card='{card_id}']")


def element(kind, key="v", label="", **data):
    return {"kind": kind, "label": label, "data": {"bind": f"card_data.{key}", **data}}


def card(card_id, data, *elements, **more):
    view = {"elements": list(elements), "layout": more.pop("layout", {}), "features": more.pop("features", {})}
    return {"id": card_id, "card_data": data, **({"view": view} if elements else {}), **more}


def saved(page, act):
    """Do something that edits a card, and wait until the card has been drawn again."""
    with page.expect_response(lambda response: "/live/" in response.url):
        act()


def gallery(text=MARKUP):
    rows = [{"team": text, "open": 12, "closed": -4}, {"team": "Web", "open": 3}, {"team": "API", "open": "7"}]
    days = [
        {"date": f"2027-01-0{day}", "left": left, "plan": 45 - 5 * day}
        for day, left in enumerate([42, 37, None, 30, 22], 1)
    ]
    shares = [{"label": text, "value": 5}, {"label": "Done", "value": 15}, {"label": "Lost", "value": -1}]
    fields = {"properties": {"name": {"title": text}, "seats": {"type": "integer"}, "day": {"format": "date"}}}
    buttons = [
        {"id": "ship", "label": text, "style": "primary"},
        {"id": "no", "label": "Halt", "disabled": "card_data.v"},
    ]
    return [
        card(
            "metric",
            {"v": {"value": 1234567, "label": text, "detail": text}, "n": 45, "s": "ok"},
            element("metric"),
            element("badge", "s", "State", colorMap={"ok": "success"}),
            element("alert", "n", "Latency", thresholds={"green": "<=30", "amber": "<=60"}),
            {**element("text", "s"), "visible": "card_data.nothing"},
            element("text", "none", "Gone", hideIfEmpty=True),
            meta={"title": text},
        ),
        card(
            "words",
            {"v": text, "m": f"**Bold** {text}"},
            element("text", style="heading"),
            element("narrative"),
            element("markdown", "m"),
            element("actions", buttons=buttons),
        ),
        card(
            "list",
            {"v": [text, 2, rows[0]], "o": {text: text}},
            element("list"),
            element("list", "o"),
            element("custom", "o"),
        ),
        card("bar", {"v": rows}, element("chart")),
        card("line", {"v": days}, element("chart")),
        card("pie", {"v": shares}, element("chart"), layout={"board": {"col": 4}}),
        card("doughnut", {"v": shares}, element("chart", chartType="doughnut"), layout={"canvas": {"w": 420}}),
        card(
            "one",
            {"v": days[:1], "e": []},
            element("chart"),
            element("chart", "e"),
            meta={"presentation": {"footprint": "standard"}},
        ),
        card(
            "ref", {"v": rows, "as": {"kind": "table", "data": {"maxRows": 2}}}, element("ref", viewBind="card_data.as")
        ),
        card("rows", {"v": rows}, element("editable-table")),
        card(
            "form",
            {"v": {"name": text}, "c": {"team": [text, "Web"]}},
            element("form", fields=fields),
            element("filter", "c", writeTo="card_data.chosen"),
        ),
        card(
            "todo",
            {"v": [{"text": text, "done": True}, "Tag it"], "notes": text},
            element("todo"),
            features={"notes": True},
        ),
        card("bare", {"owner": text}, requires=["nobody"]),
    ]


def test_every_kind_of_element_is_drawn_inert_and_usable(server, page):
    board = Board(server, *gallery())
    board.put(card("files", {}, element("text", "files", format="file-links"), layout={"board": {"order": 1}}))
    board.tool("manage.upload-card-file", card_id="files", file_name="<img src=x>.txt", text="hello")
    at = board.open(page)
    expect(at("metric").locator(".figure")).to_have_text(["1,234,567", "45"])
    expect(at("metric").locator(".tag.positive, .notice.warning strong")).to_have_text(["ok", "Warning"])
    expect(at("metric").locator("[data-kind=text]")).to_have_count(0)
    expect(at("words").locator(".words, .prose strong")).to_have_text([MARKUP, MARKUP, "Bold"])
    expect(at("words").get_by_role("button", name="Halt")).to_be_disabled()
    expect(at("list").locator("li, dd, pre")).to_contain_text([MARKUP, "2", "open: 12", MARKUP, "{"])
    expect(at("bar").locator("rect")).to_have_count(4)
    expect(at("bar").locator(".legend li")).to_have_text(["open", "closed"])
    assert at("line").locator(".series-1 path").get_attribute("d").count("M") == 2
    expect(at("pie").locator(".legend .soft")).to_have_text(["25%", "75%"])
    expect(at("doughnut").locator("svg text")).to_have_text("20")
    expect(at("one").locator("circle")).to_have_count(2)
    expect(at("ref")).to_contain_text("1 more not shown")
    expect(at("bare")).to_contain_text("No card provides nobody")
    expect(at("files").get_by_label("Attachments: 1")).to_be_visible()
    with page.expect_download() as download:
        at("files").locator("a[download]").click()
    assert download.value.path().read_text() == "hello"
    assert page.locator(".card").first.get_attribute("data-card") == "files"
    assert at("pie").bounding_box()["width"] < at("bar").bounding_box()["width"]
    assert_inert(page)
    assert_usable(page)
    page.set_viewport_size(PHONE)
    assert at("pie").bounding_box()["width"] == at("bar").bounding_box()["width"]


def test_each_editor_writes_to_its_own_target_and_keeps_hidden_rows(server, page):
    rows = [{"a.b": f"row {n}", "n": n, "id": 2**60 + n} for n in range(20_000)]
    schema = {
        "properties": {"seats": {"type": "integer", "minimum": 1}, "on": {"type": "boolean"}, "size": {"enum": [1, 2]}}
    }
    elements = [
        element("editable-table", "deep.rows", columns=["a.b", "n"], maxRows=3),
        element("todo", "start", writeTo="card_data.todo", maxRows=2),
        element("form", "deep.form", fields=schema),
        element("filter", "choices", writeTo="card_data.chosen"),
        element("actions", buttons=[{"id": "ship", "label": "Ship"}]),
    ]
    data = {"deep": {"rows": rows, "form": {"other": 1}}, "start": ["a", "b", "c"], "choices": {"team": ["x", "y"]}}
    board = Board(server, card("c", data, *elements, features={"notes": True}))
    board.open(page)
    expect(page.get_by_text("19,997 more not shown")).to_be_visible()
    page.get_by_label("a.b, row 1").fill("first")
    page.keyboard.press("Tab")
    page.keyboard.type("1.5")
    page.keyboard.press("Enter")
    page.get_by_label("Delete row 2").click()
    page.get_by_text("Add a row").click()
    page.get_by_label("a.b", exact=True).fill("last")
    page.keyboard.press("Enter")
    page.get_by_label("b", exact=True).check()
    page.get_by_label("New item").fill("d")
    page.keyboard.press("Enter")
    page.get_by_label("on", exact=True).check()
    page.get_by_role("combobox", name="size").select_option("2")
    page.get_by_label("seats").fill("4")
    page.keyboard.press("Enter")
    page.get_by_label("team").select_option(label="y")
    page.get_by_label("Notes").fill("mine")
    page.keyboard.press("Control+Enter")
    page.get_by_role("button", name="Ship").click()
    expect(page.get_by_text("Sent: Ship")).to_be_visible()
    now = board.data("c")
    assert now["deep"]["rows"] == [rows[0] | {"a.b": "first", "n": 1.5}, *rows[2:], {"a.b": "last", "n": None}]
    assert now["deep"]["form"] == {"other": 1, "seats": 4, "on": True, "size": 2}
    assert now["todo"] == ["a", {"text": "b", "done": True}, "c", {"text": "d", "done": False}]
    assert (now["chosen"], now["notes"], now["lastAction"]["buttonId"]) == ({"team": "y"}, "mine", "ship")


def test_an_update_keeps_typing_focus_and_sort_and_a_conflict_loses_nothing(server, page):
    rows = [{"name": name, "n": n} for name, n in [("b", 10), ("a", -2), ("c", 9)]]
    elements = [element("table"), element("editable-table"), element("notes", "note")]
    board = Board(server, card("c", {"v": rows, "note": "old"}, *elements), card("still", {"v": 1}))
    at = board.open(page)
    made, numbers = at("still").get_attribute("data-made"), page.locator("[data-kind=table] td.number")
    page.locator("[data-sort=n]").press("Enter")
    expect(numbers).to_have_text(["-2", "9", "10"])
    page.get_by_label("Notes").fill("mine")
    page.get_by_label("name, row 2").fill("half")
    page.keyboard.press("Shift+ArrowLeft")
    board.patch("c", card_data={"v": [{"name": "new", "n": 0}, *rows], "note": "theirs"})
    expect(numbers).to_have_text(["-2", "0", "9", "10"])
    expect(page.get_by_label("name, row 3")).to_be_focused()
    page.keyboard.type("t")
    saved(page, lambda: page.keyboard.press("Enter"))
    assert [row["name"] for row in board.data("c")["v"]] == ["new", "b", "halt", "c"]
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Theirs says: theirs")).to_be_visible()
    assert board.data("c")["note"] == "theirs"
    page.get_by_role("button", name="Keep mine").click()
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    assert board.data("c")["note"] == "mine"
    assert at("still").get_attribute("data-made") == made


def test_cards_come_and_go_and_say_what_is_wrong(server, page):
    board = Board(server)
    at = board.open(page)
    expect(page.get_by_text("This board has no cards yet")).to_be_visible()
    step, shows = {"bindTo": "n", "expr": "card_data.v * 1"}, {"kind": "metric", "data": {"bind": "requires.rate"}}
    board.put(card("total", {}, shows, requires=["rate"], provides=[{"bindTo": "sum", "ref": "card_data"}]))
    board.put(card("rates", {"v": 2}, compute=[step], provides=[{"bindTo": "rate", "ref": "computed_values.n"}]))
    board.patch("rates", card_data={"v": 3})
    expect(at("total").locator(".figure")).to_have_text("3")
    expect(page.get_by_text("This board has no cards yet")).to_be_hidden()
    board.patch("rates", card_data={"v": "x"})
    expect(at("total")).to_contain_text("Upstream, in rates: Computing n failed")
    expect(at("total").locator(".tag, .figure")).to_have_text(["Stale", "3"])
    expect(at("rates").locator("dd")).to_have_text("3")
    board.patch("rates", requires=["sum"])
    expect(at("total").locator(".tag")).to_have_text("Cycle")
    board.tool("manage.deprecate", card_id="rates")
    expect(at("rates")).to_have_count(0)
    expect(at("total").locator(".tag")).to_have_text("Unresolved")
    server.post(f"{board.api}/cards/total/chats", {"text": "Hello"})
    expect(at("total").get_by_label("Chat: 1")).to_be_visible()


def test_a_graph_write_appears_as_a_link_to_its_node(server, page):
    source = {"bindTo": "tasks", "outputFile": "tasks", "graph": {"select": {"type": "task"}}}
    table = {"kind": "table", "data": {"bind": "fetched_sources.tasks", "columns": ["id", "title"]}}
    at = Board(server, card("g", {}, table, source_defs=[source])).open(page)
    put(server, node("task-ship", title="Ship it"))
    expect(at("g").locator("a[href='/nodes/task-ship']")).to_have_text(["task-ship", "Ship it"])
    fetched = at("g").get_attribute("data-made")
    at("g").get_by_label("Refresh").click()
    expect(at("g")).not_to_have_attribute("data-made", fetched)
    expect(at("g").locator(".age")).to_have_text("Fetched just now")


def test_a_long_board_arrives_whole_pauses_while_hidden_and_outlives_a_restart(browser, home):
    port = ["--port", str(free_port())]
    with ThreadServer(home, options=port) as first:
        board = Board(first, *(card(f"c{n}", {"v": n}, element("todo", "none"), element("metric")) for n in range(60)))
        person = first.get("/v1/me")["person"]
        with signed_in(browser, first, mint(home, person, "--read-only")) as page:
            at = board.open(page)
            expect(page.locator(".card")).to_have_count(60)
            expect(page.locator("main input, main button")).to_have_count(0)
            for hidden, state in (("true", "Paused"), ("false", "Live")):
                page.evaluate(
                    f"Object.defineProperty(document, 'hidden', {{value: {hidden}, configurable: true}}) && 0"
                )
                page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
                expect(page.locator("#link")).to_have_text(state)
            first.stop()
            expect(page.locator("#link")).to_have_text("Offline")
            with ThreadServer(home, first.token, options=port) as board.server:
                board.patch("c0", card_data={"v": 77})
                expect(at("c0").locator(".figure")).to_have_text("77")
                expect(page.locator("#offline")).to_be_hidden()


@pytest.mark.parametrize(
    ("edit", "status", "after"),
    [
        ({"index": 0, "was": {"n": 2}, "merge": {"m": 3}}, 200, [{"n": 1}, {"n": 2, "m": 3}]),
        ({"index": 0, "was": {"n": 9}, "remove": True}, 409, None),
        ({"index": 5, "set": 1}, 409, None),
        ({"was": [], "set": 1}, 409, None),
        ({"merge": {"a": 1}}, 409, None),
        ({"remove": True}, 400, None),
        ({"set": 1, "append": 1}, 400, None),
        ({"path": "meta.title", "set": "x"}, 400, None),
        ({"path": "card_data", "set": 1}, 400, None),
    ],
)
def test_an_edit_follows_a_moved_item_and_refuses_a_changed_one(server, edit, status, after):
    board = Board(server, card("c", {"v": (rows := [{"n": 1}, {"n": 2}])}))
    assert board.patch("c", edit={"path": "card_data.v", **edit}).status == status
    assert board.data("c") == {"v": after or rows}


_KINDS = """metric table editable-table chart form filter list notes todo alert badge text narrative markdown
actions ref custom"""
_WORDS = st.sampled_from("value label x date text done id title kind data datasets labels type enum properties".split())
_ODD = st.sampled_from(
    ["", "<i>", "2027-01-02", "0001-01-01T00:00+09:00", "nan", "7", "line", "pie", "boolean", "chart"]
)
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 2**63) | st.floats(allow_nan=False, allow_infinity=False) | _ODD,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(_WORDS | _ODD, inner, max_size=4),
    max_leaves=12,
)
_OPTIONS = "columns maxRows schema fields thresholds colorMap buttons chartType style placeholder fallbackKind writeTo"


@settings(max_examples=200)
@given(_JSON, st.dictionaries(st.sampled_from(_OPTIONS.split()), _JSON, max_size=3), _JSON, _JSON)
def test_any_value_draws_in_any_element(value, options, low, high):
    scaled = {"scales": {"y": {"min": low, "max": high, "stacked": True}}}
    elements = [element(kind, viewBind="card_data.v", **options) for kind in _KINDS.split()]
    elements += [element("chart", chartType=kind, chartOptions=scaled) for kind in ("bar", "line", "doughnut")]
    elements.append(element("text", format="file-links"))
    html = draw_view(card("c", {}, *elements), {"card_data": {"v": value}}, board="b", editable=True)
    assert html.count('class="element ') == len(elements)
    assert "<i>" not in html
