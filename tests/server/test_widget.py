"""The widget and the page, in a real browser."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp.shared.exceptions import MCPError
from playwright.sync_api import expect

from tests.support import ROOT, call_tool, node, put, with_mcp
from tests.support.lenses import lens, workspace

URI = "ui://spor/view-tree.html"
MARKUP = "<img src=x onerror=document.title=1><b>bold</b>"
HOST = (ROOT / "tests" / "server" / "widget_host.html").read_text(encoding="utf-8")


def elsewhere(call, *arguments):
    """Playwright holds this thread's event loop."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(call, *arguments).result()


@pytest.fixture(scope="module")
def html(server):
    code = "export function render(nodes) { return nodes.map((one) => one.title).join('\\n') }"
    tasks = {"select": {"type": "task"}}
    put(
        server,
        node("dec-ferry", title="Run a night ferry", status="active", body="Demand peaks after ten."),
        node("task-crew", "derived-from dec-ferry", title="Hire a crew", status="open", priority="p1"),
        node("task-lights", "derived-from task-crew", title="Fit lights", status="open"),
        node("art-lights", "resolves task-lights", "derived-from dec-ferry"),
        node("task-markup", title=MARKUP, summary=MARKUP, status="active", body=MARKUP, note=MARKUP),
        lens("lens-table", tasks, {"as": "table", "columns": ["title", "status", "note"]}),
        lens("lens-custom", tasks, {"as": "custom", "title": MARKUP}, code=code),
        lens("lens-list", {**tasks, "group": {"by": "note"}}),
        workspace(
            "workspace-all",
            *({"lens": f"lens-{name}"} for name in ("table", "custom", "list", "my-work", "gone")),
            {"lens": "lens-open-work", "span": 2},
            {"lens": "lens-lineage", "params": {"focus": "dec-ferry"}},
            columns=2,
        ),
    )
    return elsewhere(with_mcp, server, lambda client: client.read_resource(URI)).contents[0].text


@pytest.fixture
def page(browser):
    faults = []
    with browser.new_page(viewport={"width": 900, "height": 700}) as opened:
        opened.set_default_timeout(15_000)
        opened.on("pageerror", lambda error: faults.append(error.message))
        opened.on("console", lambda message: message.type == "error" and faults.append(message.text))
        yield opened
    assert faults == []


@pytest.fixture
def mount(server, html, page):
    def relay(name, arguments):
        return elsewhere(call_tool, server, name, arguments).model_dump(mode="json", by_alias=True, exclude_none=True)

    def mounted(tool, args, **options):
        page.expose_function("callServer", relay)
        page.set_content(HOST)
        defaults = {"context": {"theme": "light"}, "capabilities": {"serverTools": {}}, "refuse": []}
        page.evaluate("mount", {"html": html, "tool": tool, "args": args, **defaults, **options})
        page.wait_for_function("received.some((message) => message.method === 'ui/notifications/initialized')")
        widget = page.frame_locator("iframe")
        if tool:
            widget.locator("h1, .error").first.wait_for()
        return widget

    return mounted


def sent(page, method):
    return [message["params"] for message in page.evaluate("received") if message.get("method") == method]


def test_both_tools_name_a_resource_that_the_server_has(server):
    async def use(client):
        with pytest.raises(MCPError, match="no resource"):
            await client.read_resource("ui://spor/other.html")
        return await client.list_tools(), await client.list_resources(), await client.read_resource(URI)

    tools, listed, read = elsewhere(with_mcp, server, use)
    assert {tool.name: tool.meta["ui"]["resourceUri"] for tool in tools.tools if tool.meta} == {
        "my_queue": URI,
        "render_lens": URI,
    }
    for resource in (*listed.resources, *read.contents):
        assert (resource.uri, resource.mime_type) == (URI, "text/html;profile=mcp-app")


def test_the_widget_follows_its_host_from_handshake_to_teardown(mount, page):
    widget = mount("render_lens", {"lens_id": "lens-open-work"}, context={"theme": "dark"})
    first, second, *_ = page.evaluate("received")
    assert (first["method"], second["method"]) == ("ui/initialize", "ui/notifications/initialized")
    assert first["params"].keys() == {"appInfo", "appCapabilities", "protocolVersion"}
    height = widget.locator("body").evaluate("(body) => Math.ceil(body.getBoundingClientRect().height)")
    expect(page.locator("iframe")).to_have_css("height", f"{height}px")

    expect(widget.locator("body")).to_have_css("background-color", "rgb(18, 19, 23)")
    context = {"theme": "light", "styles": {"variables": {"--color-text-primary": "light-dark(#010203, #fff)"}}}
    page.evaluate("send", {"method": "ui/notifications/host-context-changed", "params": context})
    expect(widget.locator("h1")).to_have_css("color", "rgb(1, 2, 3)")

    for method in ("ping", "no/such", "ui/resource-teardown"):
        page.evaluate("send", {"id": method, "method": method, "params": {}})
    page.wait_for_function("received.some((message) => message.id === 'ui/resource-teardown')")
    answers = {message.get("id"): message for message in page.evaluate("received")}
    assert answers["ping"]["result"] == answers["ui/resource-teardown"]["result"] == {}
    assert answers["no/such"]["error"]["code"] == -32601


def test_a_queue_item_offers_a_message_that_holds_no_node_text(mount, page):
    widget = mount("my_queue", {"limit": 1})
    expect(widget.locator(".item")).to_contain_text(["Hire a crew"])
    expect(widget.locator(".note")).to_have_text("Showing the first 1 of 2.")
    widget.get_by_role("button", name="Work on this").click()
    expect(widget.get_by_role("button", name="Sent")).to_be_visible()
    [message] = sent(page, "ui/message")
    [content] = message["content"]
    assert (message["role"], content["type"]) == ("user", "text")
    assert "task-crew" in content["text"]
    assert "Hire" not in content["text"]


def test_the_keyboard_opens_a_node_follows_its_edges_and_comes_back(mount, page):
    widget = mount("my_queue", {})
    title, detail = widget.get_by_role("button", name="Hire a crew"), widget.locator(".detail")
    title.focus()
    page.keyboard.press("Enter")
    expect(detail).to_contain_text("p1")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(detail.locator(".body")).to_have_text("Demand peaks after ten.")
    assert [call["arguments"]["id"] for call in sent(page, "tools/call")] == ["task-crew", "dec-ferry"]
    page.keyboard.press("Escape")
    expect(detail).to_have_count(0)
    expect(title).to_be_focused()

    title.click()
    widget.get_by_role("button", name="Lineage").click()
    expect(widget.locator(".edge")).to_have_text(["derived from", "led to", "resolved by"])
    page.keyboard.press("Enter")
    expect(title).to_be_focused()


def test_the_page_and_the_widget_draw_the_same_and_node_text_is_never_markup(server, mount, page):
    widget = mount("render_lens", {"lens_id": "workspace-all"})
    words = "(view) => view.textContent.replace(/\\s/g, '')"
    drawn = widget.locator("main > .view").evaluate(words)
    bar = widget.locator("progress").first
    assert bar.evaluate("(bar) => [bar.value, bar.max]") == [1, 3]
    expect(widget.locator(".error")).to_have_text("there is no lens lens-gone")
    widget.locator("td").get_by_role("button", name="bold").click()
    expect(widget.locator("tr .detail .body")).to_have_text(MARKUP)
    assert widget.locator("img, b").count() == 0

    page.goto(f"{server.url}/v1/lens/workspace-all/render?token={server.token}")
    assert page.locator("main > .view").evaluate(words) == drawn
    assert page.locator("img, b, script, a").count() == 0
    expect(page.locator(".slots")).to_have_css("display", "grid")
    page.set_viewport_size({"width": 360, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_an_unknown_id_shows_the_catalog_and_a_lens_can_be_run_from_it(mount):
    widget = mount("render_lens", {"lens_id": "lens-nope"})
    expect(widget.get_by_role("alert")).to_contain_text("there is no lens 'lens-nope'")
    focus = widget.locator(".item", has_text="lens-lineage").get_by_label("focus")
    focus.fill("dec-nope")
    focus.press("Enter")
    expect(widget.get_by_role("alert")).to_contain_text("there is no node 'dec-nope'")
    widget.get_by_role("button", name="Back").click()
    widget.get_by_role("button", name="Show lens-table").click()
    expect(widget.locator("th")).to_have_text(["Title", "Status", "Note"])


def test_what_the_host_refuses_is_said(mount):
    widget = mount("my_queue", {}, refuse=["tools/call", "ui/message"])
    widget.get_by_role("button", name="Work on this").first.click()
    expect(widget.get_by_role("button", name="Not sent")).to_be_visible()
    widget.get_by_role("button", name="Hire a crew").click()
    expect(widget.get_by_role("alert")).to_have_text("Denied by the user")


def test_a_host_that_relays_no_calls_gets_no_dead_buttons(mount):
    widget = mount("render_lens", {}, capabilities={})
    expect(widget.locator("h1")).to_have_text("Lenses")
    assert widget.locator("button, input").count() == 0


def test_a_cancelled_call_ends_the_wait(mount, page):
    widget = mount(None, {})
    page.evaluate("send", {"method": "ui/notifications/tool-cancelled", "params": {}})
    expect(widget.get_by_role("status")).to_have_text("The call was cancelled.")
