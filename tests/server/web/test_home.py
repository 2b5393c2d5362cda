import json

import pytest
from playwright.sync_api import expect

from tests.support import activate, edges_of, edit, node, put, read, schema
from tests.support.browser import MARKUP, assert_inert, assert_usable, signed_in
from tests.support.servers import ThreadServer

TEXTS = {"title": MARKUP, "summary": f"About {MARKUP}", "body": MARKUP}


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def status_of(server, node_id):
    return read(server, node_id)["frontmatter"].get("status")


def test_a_new_server_guides_the_first_steps_and_a_persons_capture_is_no_agents_write(browser, home):
    with ThreadServer(home) as server, signed_in(browser, server) as page:
        page.goto("/")
        expect(page.get_by_role("heading", name="First steps")).to_be_visible()
        assert_usable(page)
        page.locator("#capture textarea").fill("TODO: renew the certificate")
        press(page, "Capture")
        expect(page.locator("#queue")).to_contain_text("enew the certificate")
        expect(page.locator("#agents")).to_contain_text("Nothing to check")
        told = server.post("/v1/digest", {"query": "renew the certificate"})["text"]
        assert "enew the certificate" in told
        assert "machine" not in told


def test_work_is_prioritised_claimed_released_and_resolved(server, page):
    put(server, *(node(f"task-w{number:02}", project="work", **TEXTS) for number in range(16)))
    page.goto("/?project=work&page=9")
    row = page.locator("#work-task-w15")
    expect(page.locator("#queue li")).to_have_count(1)
    row.get_by_role("combobox").select_option("p1")
    expect(row).to_have_count(0)
    page.get_by_role("navigation", name="Pages of the queue").get_by_text("Previous").click()
    expect(row).to_contain_text("Priority p1")
    press(row, "Claim")
    expect(row).to_contain_text("claimed by you")
    page.get_by_role("link", name="Mine").click()
    expect(page.locator("#queue li")).to_have_count(1)
    press(row, "Release")
    expect(page.locator("#queue")).to_contain_text("Nothing is yours yet")
    page.get_by_role("link", name="Everyone’s").click()
    press(row, "Resolve")
    row.get_by_role("textbox").fill("ghp_" + "a1B2" * 9)
    page.keyboard.press("Control+Enter")
    expect(row.get_by_role("alert")).to_be_visible()
    row.get_by_role("textbox").fill(MARKUP)
    page.keyboard.press("Control+Enter")
    expect(row).to_have_count(0)
    assert status_of(server, "task-w15") == "done"
    assert_inert(page)


def test_what_waits_for_a_person_is_answered_approved_and_sorted(server, bo, page):
    me = server.get("/v1/me")["person"]
    steps = {"steps": [{"id": "sign", "kind": "approval", "description": MARKUP}]}
    activate(server, bo, node("wf-ship", title=MARKUP, body=f"```json\n{json.dumps(steps)}\n```"))
    run = server.post("/v1/workflows/wf-ship/run", {"inputs": {"ref": MARKUP}})["run_id"]
    put(
        server,
        node("question-q", f"routed-to {me}", **TEXTS),
        node("find-f", **TEXTS),
        node("spec-s", f"review-requested {me}", **TEXTS),
        node("cap-a", "blocks question-q", project="work", **TEXTS),
        node("cap-b", **TEXTS),
        schema("schema-risk", '{"node_type": "risk", "prefix": "risk-"}', title=MARKUP),
        token=bo,
    )
    put(server, schema("schema-own", '{"node_type": "own"}'))
    page.goto("/?project=work")
    assert_usable(page)
    assert_inert(page)

    press(page.locator("#questions"), "Answer")
    page.keyboard.type("Ten minutes.")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#questions")).to_have_count(0)
    assert status_of(server, "question-q") == "answered"

    for row, shown in (("#steps", "inputs of the run"), ("#reviews", "id: spec-s")):
        press(page.locator(row), "Review")
        expect(page.get_by_role("dialog")).to_contain_text(shown)
        press(page, "Approve")
        expect(page.locator(row)).to_have_count(0)
    assert server.get(f"/v1/runs/{run}")["status"] == "succeeded"
    assert edges_of(server, "spec-s") == [f"reviewed-by {me}"]

    press(page.locator("#proposal-schema-own"), "Review")
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)
    press(page, "Reject")
    expect(page.locator("#proposal-schema-own")).to_have_count(0)
    press(page.locator("#proposal-schema-risk"), "Review")
    edit(server, "schema-risk", "risk-", "hazard-", bo)
    press(page, "Approve")
    expect(page.get_by_role("alert")).to_contain_text("has changed")
    page.reload()
    press(page.locator("#proposal-schema-risk"), "Review")
    expect(page.get_by_role("dialog")).to_contain_text("hazard-")
    press(page, "Approve")
    expect(page.locator("#proposals")).to_have_count(0)
    assert [status_of(server, name) for name in ("schema-risk", "schema-own")] == ["active", "rejected"]

    page.locator("#pending-cap-a").get_by_role("combobox").select_option("issue")
    with page.expect_response("**/triage") as filed:
        press(page.locator("#pending-cap-a"), "File")
    assert edges_of(server, filed.value.json()["note"]) == ["derived-from cap-a", "blocks question-q"]
    press(page.locator("#pending-cap-b"), "Dismiss")
    press(page.locator("#findings"), "Dismiss")
    expect(page.locator("#pending, #findings")).to_have_count(0)
    assert [status_of(server, name) for name in ("cap-a", "cap-b", "find-f")] == ["merged", "rejected", "rejected"]


def test_an_agents_write_is_kept_or_retracted_with_an_undo(server, bo, page):
    put(server, node("dec-good"), node("dec-bad", **TEXTS), token=bo)
    page.goto("/")
    press(page.locator("#write-dec-good"), "Keep")
    expect(page.locator("#write-dec-good")).to_have_count(0)
    row = page.locator("#write-dec-bad")
    press(row, "Retract")
    expect(row).to_contain_text("Agents no longer see it")
    assert "retracted" in read(server, "dec-bad")
    assert_inert(page)
    press(row, "Undo")
    expect(row.get_by_role("button", name="Keep")).to_be_visible()
    assert "retracted" not in read(server, "dec-bad")


@pytest.mark.parametrize(
    ("path", "place", "button"),
    [("/", "#write-{}", "Retract"), ("/nodes/{}", "#retract", "Retract"), ("/nodes/{}", "#status", "Set status")],
)
def test_a_node_that_changed_since_the_page_was_drawn_is_left_alone(server, bo, page, path, place, button):
    name = f"dec-mended-{place.strip('#{}-')}"
    put(server, node(name), token=bo)
    page.goto(path.format(name))
    server.post(f"/v1/nodes/{name}/status", {"status": "active"}, token=bo)
    before = read(server, name)
    press(page.locator(place.format(name)), button)
    expect(page.locator(place.format(name)).get_by_role("alert")).to_contain_text("has changed")
    assert read(server, name) == before


def test_undo_leaves_a_retraction_that_the_page_did_not_show(server, bo, page):
    put(server, node("dec-twice"), token=bo)
    server.post("/v1/nodes/dec-twice/retract", {})
    page.goto("/")
    server.post("/v1/nodes/dec-twice/restore", {})
    server.post("/v1/nodes/dec-twice/retract", {"reason": "It does harm"})
    press(page.locator("#write-dec-twice"), "Undo")
    expect(page.locator("#write-dec-twice").get_by_role("alert")).to_be_visible()
    assert "retracted" in read(server, "dec-twice")


def test_a_read_only_token_sees_no_write_controls(server, browser):
    token = server.post("/v1/admin/tokens", {"person": server.get("/v1/me")["person"], "read_only": True})["token"]
    with signed_in(browser, server, token) as page:
        page.goto("/")
        expect(page.locator("#queue")).to_be_visible()
        assert page.locator("main form[data-api]").count() == 0


def test_the_capture_box_settles_a_clash(server, page):
    page.goto("/?project=clash")
    ids = []
    for minutes, choice in [(30, ""), (60, "Both hold"), (90, "Replace it")]:
        page.locator("#capture textarea").fill(f"Decision: sessions expire after {minutes} minutes.")
        press(page, "Capture")
        expect(page.locator("#capture textarea")).to_have_value("")
        ids.append(f"dec-sessions-expire-after-{minutes}-minutes")
        if choice:
            row = page.locator("[data-filed] .stack .stack", has_text="Contradicts: Sessions expire after 30")
            press(row, choice)
            expect(row).to_have_count(0)
    assert edges_of(server, ids[1]) == []
    assert read(server, ids[0])["superseded_by"] == ids[2]
