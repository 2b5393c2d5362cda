import json
from contextlib import ExitStack

from playwright.sync_api import expect

from benchmarks.ports import free_port
from tests.support import activate, edit, failure, new_member, node, put, write_graph
from tests.support.browser import MARKUP, assert_inert, assert_usable, signed_in
from tests.support.commands import loreboard, mint
from tests.support.servers import ThreadServer
from tests.support.workflows import Run, approval, task, workflow


class OpenRun(Run):
    """The run that a page shows."""

    def __init__(self, server, page):
        self.server, self.id = server, page.url.rpartition("/")[2]
        self.path = f"/v1/runs/{self.id}"


def step(page, name):
    return page.locator(f"#step-{name}")


def test_a_run_is_started_followed_and_approved(page, server, bo):
    page.goto("/runs")
    expect(page.get_by_text("No workflows yet")).to_be_visible()
    assert put(server, page.locator("#example").inner_text())[0]["status"] == "created"
    steps = task("build", retries=1), approval("signoff", "build", description=MARKUP), task("ship", "signoff")
    inputs = {"ref": {"required": True, "description": MARKUP}, "copies": {"default": 2}, "zone": {"default": MARKUP}}
    activate(server, bo, workflow("wf-ship", *steps, inputs=inputs, header={"title": MARKUP, "summary": MARKUP}))
    page.reload()
    assert_inert(page)
    assert_usable(page)
    page.get_by_role("button", name="Start").click()
    page.locator("[data-input=ref]").fill("1.20")
    page.locator("[data-input=copies]").fill("3")
    page.keyboard.press("Enter")
    page.wait_for_url("**/runs/run-*")
    run = OpenRun(server, page)
    assert run.read()["inputs"] == {"ref": "1.20", "copies": 3, "zone": MARKUP}

    run.do("build", "failed", log=MARKUP)
    lease = run.claim("build")
    expect(step(page, "build")).to_contain_text("Held by")
    expect(step(page, "build")).to_contain_text("2 of 2 attempts")
    page.locator(".run-journal summary").click()
    run.complete("build", lease, result={"image": MARKUP})
    expect(step(page, "signoff")).to_contain_text("needs approval")
    expect(page.locator(".run-journal details[open] pre")).to_have_text(MARKUP)
    assert_inert(page)
    assert_usable(page)
    page.get_by_role("button", name="Approve").click()
    expect(step(page, "signoff")).to_contain_text("approved")
    run.do("ship")
    expect(page.locator("#run-heading .status")).to_have_text("succeeded")
    assert page.locator("[data-live]").count() == 0

    assert edit(server, "wf-ship", '["signoff"]', "[]", bo)["status"] == "updated"
    page.reload()
    assert (page.locator(".diagram .box").count(), page.locator(".diagram .link").count()) == (3, 2)


def test_a_run_is_rejected_resumed_and_cancelled(page, server, bo):
    gated = Run.of(server, bo, "wf-gate", approval("gate"))
    page.goto(f"/runs/{gated.id}")
    page.get_by_label("A note").fill("Not this week")
    page.get_by_role("button", name="Reject").click()
    expect(step(page, "gate")).to_contain_text("rejected")
    assert (gated.read()["status"], gated.journal()["entries"][0]["log"]) == ("failed", "Not this week")

    held = Run.of(server, bo, "wf-held", task("one"), task("two", "one"), route=f"throw Error({json.dumps(MARKUP)});")
    held.do("one")
    page.goto(f"/runs/{held.id}")
    assert_inert(page)
    page.get_by_role("button", name="Resume").click()
    expect(step(page, "two")).to_contain_text("Waiting for a worker")
    page.get_by_role("button", name="Cancel the run").click()
    page.get_by_label("Reason").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator("#run-heading .notice")).to_contain_text(f"Cancelled: {MARKUP}")
    assert_inert(page)
    assert page.goto("/runs/wf-held").status == 404


def test_a_live_run_says_when_it_has_lost_the_server_and_catches_up(browser, home):
    options = ["--port", free_port()]
    with ExitStack() as stack:
        server = stack.enter_context(ThreadServer(home, options=options))
        run = Run.of(server, new_member(server, "bo"), "wf-lost", task("one"), task("two", "one"))
        page = stack.enter_context(signed_in(browser, server))
        listing = page.context.new_page()
        listing.goto("/runs")
        page.goto(f"/runs/{run.id}")
        notice = page.get_by_role("alert")
        expect(notice).to_have_count(0)
        server.stop()
        for shown in (notice, listing.get_by_role("alert")):
            expect(shown).to_contain_text("may be out of date", timeout=60_000)
        assert_usable(page)
        run.server = stack.enter_context(ThreadServer(home, server.token, options=options))
        run.do("one")
        expect(step(page, "one")).to_contain_text("succeeded", timeout=60_000)
        expect(notice).to_have_count(0)


def test_a_live_run_notices_a_server_that_never_answers_even_under_a_dialog(page, server, bo):
    run = Run.of(server, bo, "wf-frozen", task("one"))
    page.clock.install()
    page.goto(f"/runs/{run.id}")
    page.get_by_role("button", name="Cancel the run").click()
    page.route(page.url, lambda _unanswered: None)
    page.clock.run_for(60_000)
    expect(page.locator("#offline")).to_contain_text("may be out of date", timeout=60_000)


def test_a_hidden_page_does_not_poll(page, server, bo):
    run, asked = Run.of(server, bo, "wf-quiet", task("one")), []
    page.clock.install()
    page.goto(f"/runs/{run.id}")
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true, configurable: true})")
    page.on("request", lambda request: asked.append(request.url))
    run.do("one")
    page.clock.run_for(60_000)
    expect(step(page, "one")).to_contain_text("ready")
    page.evaluate("delete document.hidden; document.dispatchEvent(new Event('visibilitychange'))")
    expect(step(page, "one")).to_contain_text("succeeded")
    assert asked.count(page.url) == 1


def test_imported_runs_of_any_shape_are_listed_a_page_at_a_time(browser, home, tmp_path):
    shapes = [[1], {MARKUP: {"status": [MARKUP], "failures": "x", "lease": 1}, "b": None}, {"a": "claimed"}]
    bodies = [f"```json\n{json.dumps({'reducer_state': {'steps': steps}})}\n```" for steps in shapes] + [""] * 20
    runs = [node(f"run-{number}", status="failed", body=body) for number, body in enumerate(bodies)]
    loreboard(home, "import", write_graph(tmp_path / "graph", *runs))
    with ThreadServer(home) as server, signed_in(browser, server) as page:
        page.goto("/runs")
        page.get_by_role("link", name="Next").click()
        expect(page.get_by_text("21–23 of 23")).to_be_visible()
        for path in ("/runs?finished=x", "/runs?finished=99", *(f"/runs/run-{number}" for number in range(4))):
            assert page.goto(path).status == 200
            assert_inert(page)


def test_only_a_waiting_approval_can_be_decided_and_only_by_a_person(server, bo):
    run = Run.of(server, bo, "wf-decide", task("one"), approval("gate"))
    worker = mint(server.home, "person-ci")
    assert failure(run.send("steps/one/decide", status="succeeded"))[0] == 422
    assert failure(run.send("steps/gate/decide", worker, status="succeeded"))[0] == 403
    assert failure(run.send("steps/gate/decide", status="succeeded", iteration=1))[1] == "not_ready"
    assert run.statuses() == {"one": "ready", "gate": "ready"}
    assert run.send("steps/gate/decide", status="succeeded", log="Looks right").status == 200
    assert failure(run.send("steps/gate/decide", status="failed"))[1] == "not_ready"
    assert [(one["status"], one["log"]) for one in run.journal()["entries"]] == [("succeeded", "Looks right")]
