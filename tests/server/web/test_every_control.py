"""Double-clicks every control on every page, and fails if the second click writes anything.

Pages are found by following links, and controls by looking at them. Each button and tick box in the templates is
marked with its line, so one that is never reached fails the test too. To reach it, add what it needs to `seed`, or to
`STAGES` if it shows only after something else has happened.
"""

import html
import re
import shutil
from collections import deque
from contextlib import ExitStack, contextmanager
from urllib.parse import parse_qs, urljoin, urlsplit

import httpx2
import pytest
from jinja2 import DictLoader

from benchmarks.board_client import BoardClient
from loreboard.server import web
from loreboard.server.web.templating import TEMPLATES
from tests.support import edit, new_member, node, oauth, put, schema
from tests.support.assumptions import CARD
from tests.support.browser import Presser, signed_in
from tests.support.lenses import lens
from tests.support.servers import ThreadServer
from tests.support.workflows import Run, approval, task

CONTROL = re.compile(r'<(?:button\b|input(?=[^>]* type="checkbox"))')
# Pages that no link leads to.
STARTS = ["/", "/sign-in", "/search?q=untitled", "/search?q=untitled&page=2", "/nodes/dec-retracted"]
# Files, streams, parts of pages, and the views that are shared without scripts or forms.
NOT_PAGES = {
    "/static/{version}/{name}",
    "/boards/{board}/live",
    "/boards/{board}/live/{card_id}",
    "/nodes/{id}/targets",
    "/shared/{link}",
    "/v1/lens/{lens_id}/render",
}
ROUTES = [route for route in web.routes(None) if "GET" in route.methods and route.path not in NOT_PAGES]
# What to enter in an empty field, by its name, where a sentence would be refused.
ENTRIES = {"to": "dec-plain", "id": "fresh", "email": "new@example.test"}

# Names each control that can be pressed now. One macro may serve several panels, or open several dialogs.
# Those that do the same wherever they are have only their source for a name.
FIND = """() => {
  for (const folded of document.querySelectorAll("details:not([open])")) folded.open = true;
  window.controls = {};
  for (const one of (document.querySelector(":modal") ?? document).querySelectorAll("button, [type=checkbox]")) {
    if (!one.checkVisibility() || one.matches(":disabled")) continue;
    const isCommon = one.matches(".shell *, .toasts *, [data-dismiss], [data-copy], [data-sort]");
    const place = isCommon ? [] : [one.closest("section[id]")?.id ?? "", one.dataset.opens ? one.textContent : ""];
    controls[[one.dataset.source ?? one.ariaLabel ?? one.textContent, ...place].join(" | ")] ??= one;
  }
  return Object.keys(controls);
}"""
FILL = """(control, entries) => {
  if (!control.form || control.type !== "submit" || control.formNoValidate) return false;
  for (const field of control.form.querySelectorAll("textarea, [required]")) {
    if (field.type === "radio") field.checked = true;
    else if (field.value) continue;
    else if (field.options) field.selectedIndex = 1;
    else field.value = entries[field.name] ?? "Decision: sessions expire after 60 minutes.";
    if (field.type !== "radio") field.dispatchEvent(new Event("input", { bubbles: true }));
  }
  return control.form.matches("[data-api], [method=post]");
}"""


def element(kind, key, **data):
    return {"kind": kind, "data": {"bind": f"card_data.{key}", **data}}


def seed_nodes(server, bo):
    me = server.get("/v1/me")["person"]
    start = {"id": "start", "label": "Start", "on": {"status": "open"}, "set": {"status": "active"}}
    tasks = {"select": {"type": "task", "status": "open", "project": "$project?"}}
    put(
        server,
        *(node(f"task-{number}", status="open", project="shop") for number in range(3)),
        *(node(f"dec-drifted-{number}", project="shop", paths="a.py") for number in range(2)),
        *(node(f"question-{number}", f"routed-to {me}") for number in range(2)),
        *(node(f"{kind}-{number}") for kind in ("find", "cap") for number in range(2)),
        *(node(f"art-{number}") for number in range(45)),
        node("spec-reviewed", f"review-requested {me}"),
        schema("schema-risk", '{"node_type": "risk", "prefix": "risk-"}'),
        lens("lens-start", tasks, {"as": "list"}, actions=[start]),
        node("dec-retracted"),
        node("dec-plain", "relates-to task-0", "relates-to task-1", body="One."),
        token=bo,
    )
    edit(server, "dec-plain", "One.", "Two.", token=bo)
    server.post("/v1/nodes/dec-retracted/retract", {})
    server.post("/v1/nodes/task-0/comments", {"text": "Begun."})
    server.post("/v1/corrections", {"target": "global", "pin": ["dec-plain"]})
    server.post("/v1/capture", {"text": "Decision: sessions expire after 30 minutes."})
    marked = {"state": "1", "marks": [{"reason": "gone", "detail": "a.py is gone", "path": "a.py"}]}
    server.post("/v1/code/shop/drift", {"nodes": [one | marked for one in server.get("/v1/code/shop/drift")["nodes"]]})


def seed_boards(server):
    board = BoardClient(server, server.post("/api/boards", {"id": "team"})["board"]["id"])
    data = {
        "rows": [{"name": name, "paid": False} for name in "abc"],
        "todos": [{"text": text, "done": False} for text in "abc"],
        "form": {"name": "a"},
    }
    elements = [
        element("editable-table", "rows"),
        element("table", "rows"),
        element("todo", "todos"),
        element("form", "form", fields={"properties": {"name": {}}}),
        element("actions", "rows", buttons=[{"id": "ship", "label": "Ship"}]),
    ]
    source = {"bindTo": "found", "outputFile": "found.json", "mock": "none"}
    board.upsert({"id": "all", "card_data": data, "view": {"elements": elements, "features": {"notes": True}}})
    board.upsert(CARD, {"id": "fed", "source_defs": [source]}, {"id": "gone"})
    board.tool("manage.upload-card-file", card_id="all", file_name="notes.txt", text="Notes")
    board.tool("manage.remove-card", card_id="gone")
    board.settled()
    server.post(f"{board.path}/cards/pay/assume", {"id": "dec-plain", "value": "computed_values.ok"})
    server.post("/api/boards", {"id": "old"})
    assert server.request("PATCH", "/api/boards/old", {"archived": True}).status == 200


def seed(server):
    bo = new_member(server, "bo")
    new_member(server, "cy")
    assert server.request("DELETE", "/v1/admin/people/person-cy", {}).status == 200
    with httpx2.Client(base_url=server.url, trust_env=False) as http:
        oauth.sign_in(http, server.token)
    seed_nodes(server, bo)
    seed_boards(server)
    Run.of(server, bo, "wf-gates", approval("first"), approval("second", "first"))
    Run.of(server, bo, "wf-held", task("a"), task("b", "a"), route="throw Error('no way');").do("a")


def retype(page, old, new):
    box = page.locator("#editor textarea")
    box.fill(box.input_value().replace(old, new))


def overlap(server, page):
    retype(page, "Two.", "Mine.")
    edit(server, "dec-plain", "Two.", "Theirs.")
    page.keyboard.press("Control+Enter")
    page.locator("#overlaps button").wait_for()


def draft(_server, page):
    retype(page, "Two.", "Mine.")
    page.reload()


def removed(server, page):
    BoardClient(server, "team").tool("manage.remove-card", card_id="fed")
    retype(page, "none", "other")
    page.locator("#rival").wait_for()


def previewed(_server, page):
    page.locator("#sources").wait_for()


def taken(_server, page):
    page.locator("#editor textarea").fill("id: fed")
    page.locator("#rival").wait_for()


STAGES = [
    ("/nodes/dec-plain/edit", overlap),
    ("/nodes/dec-plain/edit", draft),
    ("/boards/team/cards/fed/edit", removed),
    ("/boards/team/cards/fed/edit", previewed),
    ("/boards/team/new", taken),
]


@pytest.fixture
def sources(monkeypatch):
    """The template and line of every control, which the server now writes on each as data-source."""
    found, marked = set(), {}
    for name in TEMPLATES.list_templates():
        lines = TEMPLATES.loader.get_source(TEMPLATES, name)[0].splitlines()
        for number, line in enumerate(lines):
            for index, match in reversed(list(enumerate(CONTROL.finditer(line)))):
                source = f"{name}:{number + 1}" + f".{index}" * bool(index)
                found.add(source)
                lines[number] = f'{lines[number][: match.end()]} data-source="{source}"{lines[number][match.end() :]}'
        marked[name] = "\n".join(lines)
    monkeypatch.setattr(TEMPLATES, "loader", DictLoader(marked))
    return found


def keep_local(route):
    """Answer in the server's place where it would run a card that fetches from another host."""
    if route.request.url.endswith("templates") or "://" in route.request.post_data:
        route.fulfill(json={"board": {"id": "team"}, "id": "all", "tried": "{}"})
    else:
        route.continue_()


class Site:
    """A seeded server, which is put back as it was after each write."""

    def __init__(self, browser, folder, stack):
        self.browser, self.folder, self.is_changed = browser, folder, True
        self._running = stack.enter_context(ExitStack())
        with ThreadServer(folder / "seeded") as server:
            seed(server)
            self.token = server.token

    @contextmanager
    def page(self):
        if self.is_changed:
            self._running.close()
            shutil.rmtree(self.folder / "home", ignore_errors=True)
            home = shutil.copytree(self.folder / "seeded", self.folder / "home")
            self.server, self.is_changed = self._running.enter_context(ThreadServer(home, self.token)), False
        with signed_in(self.browser, self.server, permissions=["clipboard-write"]) as page:
            page.route(re.compile("/api/board-templates|/draft/(fetch|save)"), keep_local)
            yield page


def route_of(address):
    return next((route.path for route in ROUTES if route.path_regex.match(urlsplit(address).path)), None)


def crawl(page):
    """Return the address of each page, and of each copy of one that has controls that the others lack."""
    waiting, followed, shown, found = deque(STARTS), set(), set(), []
    while waiting:
        address = waiting.popleft()
        parts, route = urlsplit(address), route_of(address)
        kind = parts.path, *sorted(parse_qs(parts.query))
        # The artifacts are only there to fill a second page.
        if parts.netloc or not route or kind in followed or parts.path.startswith("/nodes/art-"):
            continue
        followed.add(kind)
        reply = page.request.get(address)
        assert reply.ok, address
        links = re.findall(r'<a [^>]*href="([^"#]+)', reply.text())
        waiting += [urljoin(address, html.unescape(link)) for link in links]
        controls = {(route, source) for source in ["", *re.findall(r'data-source="([^"]+)"', reply.text())]}
        if controls - shown:
            shown |= controls
            found.append(address)
    assert {route.path for route in ROUTES} - set(map(route_of, found)) == set(), "no link leads to these pages"
    return found


def find(presser):
    presser.settle()
    return presser.page.evaluate(FIND)


def follow(presser, trail, token):
    """Press each control of a trail, and the last twice. Return what that second press wrote.

    Return None if a control is not there, as one that a background job brought may not be.
    """
    for name in trail:
        if name not in find(presser):
            return None
        control = presser.page.evaluate_handle("name => controls[name]", name).as_element()
        writes = control.evaluate(FILL, ENTRIES | {"token": token})
        if name == trail[-1]:
            return presser.twice(control, writes=writes)[1]
        presser.once(control, writes=writes)
    return []


@pytest.mark.sqlite_only
def test_a_double_click_on_any_control_writes_once(browser, sources, tmp_path):
    queued, pressed, doubled = set(), set(), {}
    with ExitStack() as stack:
        site = Site(browser, tmp_path, stack)
        with site.page() as page:
            scenes = [(address, None) for address in crawl(page)] + STAGES
        waiting = deque((address, stage, []) for address, stage in scenes)
        while waiting:
            address, stage, trail = waiting.popleft()
            with site.page() as page:
                presser = Presser(page)
                page.goto(address)
                if stage:
                    stage(site.server, page)
                second = follow(presser, trail, site.token)
                site.is_changed = bool(stage or presser.writes)
                if second:
                    doubled[address, *trail] = second
                if trail and second is not None:
                    pressed.add(trail[-1].split(" | ")[0])
                for name in find(presser) if page.url == site.server.url + address else []:
                    key = (route_of(address), name) if " | " in name else name
                    if key not in queued:
                        queued.add(key)
                        waiting.append((address, stage, [*trail, name]))
    assert doubled == {}
    assert sources - pressed == set(), "these controls were never reached"
