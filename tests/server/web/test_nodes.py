import re

from playwright.sync_api import expect

from tests.support import edges_of, edit, node, put, read, write_graph
from tests.support.browser import MARKUP, assert_inert, assert_usable, signed_in
from tests.support.commands import loreboard


def test_a_node_shows_its_text_warnings_edges_and_lineage(page, server):
    body = f"## Why\n\nSee [[dec-next]].\n\n{MARKUP}"
    fields = {"title": MARKUP, "summary": MARKUP, "note": MARKUP, "board": "ops", "card": "c/1"}
    put(
        server,
        node("task-old", "relates-to dec-gone", body=body, status="open", commits="[shop@9f1c2ab]", **fields),
        node("dec-next", "supersedes task-old", "resolves task-old", title="The next way"),
        node("find-odd", "relates-to task-old", title=MARKUP),
    )
    page.goto("/nodes/task-old")
    for text in ("Superseded by The next way", "Resolved by The next way", "Open finding"):
        expect(page.locator("#warnings")).to_contain_text(text)
    expect(page.locator("#edges")).to_contain_text("dec-gone no such node")
    expect(page.locator("#lineage a")).to_have_count(3)
    expect(page.locator("aside")).to_contain_text("9f1c2ab")
    expect(page.get_by_text("Open the live card")).to_have_attribute("href", "/boards/ops/cards/c%2F1")
    expect(page.locator(".prose a")).to_have_attribute("href", "/nodes/dec-next")
    assert_usable(page)
    for end in ("", "/history", "/edit"):
        page.goto(f"/nodes/task-old{end}")
        assert_inert(page)


def test_edges_status_and_retraction_are_changed_in_place(page, server):
    put(server, node("task-mine", status="open"), node("dec-target", title="Zebra crossing"))
    page.goto("/nodes/task-mine")
    page.get_by_label("Target node").fill("zeb")
    expect(page.get_by_role("radio", name="Zebra crossing")).not_to_be_checked()
    page.get_by_label("Target node").fill("dec-target")
    expect(page.get_by_role("radio", name="Zebra crossing")).to_be_checked()
    page.get_by_role("button", name="Add edge").click()
    page.get_by_label("Remove task-mine relates-to dec-target").click()
    expect(page.get_by_text("No edges")).to_be_visible()
    assert edges_of(server, "task-mine") == []

    for status, where, text in (
        ("done", "#status [role=alert]", "resolves"),
        ("abandoned", "header .meta", "abandoned"),
    ):
        page.locator("#status select").select_option(status)
        page.get_by_role("button", name="Set status").click()
        expect(page.locator(where)).to_contain_text(text)

    page.get_by_label("Is this wrong?").fill(MARKUP)
    page.get_by_role("button", name="Retract").click()
    expect(page.locator("#retracted")).to_contain_text(MARKUP)
    page.get_by_role("button", name="Undo retraction").click()
    expect(page.locator("#retracted")).to_have_count(0)
    assert "retracted" not in read(server, "task-mine")["frontmatter"]


def test_a_hubs_edges_are_counted_and_paged(page, server):
    put(server, node("norm-hub"), *(node(f"task-spoke-{n}", "governed-by norm-hub") for n in range(130)))
    page.goto("/nodes/norm-hub")
    for shown in ("1 to 8 of 130", "1 to 100 of 130"):
        expect(page.locator("#edges")).to_contain_text(shown)
        page.get_by_text("Show more").click()
    expect(page.locator("#edges")).to_contain_text("101 to 130 of 130")


def test_history_shows_who_changed_what_and_restores_it(page, server, bo):
    put(server, node("dec-ttl", body="Cache for ten minutes."))
    edit(server, "dec-ttl", "ten", "sixty", token=bo)
    page.goto("/nodes/dec-ttl/history")
    newest = page.locator(".edition").first
    expect(newest).to_contain_text("Bo via rest")
    expect(newest.locator("ins mark").last).to_have_text("sixty")
    assert_usable(page)
    page.get_by_role("button", name="Restore this version").click()
    expect(page.locator(".edition")).to_have_count(3)
    assert "ten minutes" in read(server, "dec-ttl")["raw"]


def test_the_editor_keeps_my_text_through_errors_a_sign_out_and_a_conflict(page, server, bo):
    put(server, node("dec-edit", title="First", body="Old words."))
    page.goto("/nodes/dec-edit/edit")
    box, save = page.get_by_label("Node file"), page.get_by_role("button", name="Save", exact=True)
    mine = box.input_value().replace("Old words.", "**Mine** </textarea>")
    faulty = mine.replace("title: First", "title:").replace("2026-03-02", "soon")
    box.fill(faulty)
    expect(page.locator("#preview .prose strong")).to_have_text("Mine")
    save.click()
    expect(page.locator("#editor [role=alert] p")).to_have_count(2)
    expect(box).to_have_value(faulty)
    box.fill(mine.replace("id: dec-edit", "id: dec-other"))
    save.click()
    expect(page.locator("#editor [role=alert]")).to_contain_text("The id must stay dec-edit")

    box.fill(mine)
    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url("**/sign-in")
    edit(server, "dec-edit", "Old words.", "Their words.", token=bo)
    page.request.post("/sign-in", form={"token": server.token}, max_redirects=0)
    page.goto("/nodes/dec-edit/edit")
    expect(box).to_have_value(mine)
    save.click()
    expect(page.locator("#overlaps")).to_contain_text("Their words.")
    assert "Their words." in read(server, "dec-edit")["raw"]
    assert_usable(page)
    page.get_by_label("Keep mine").check()
    page.get_by_role("button", name="Save with these choices").click()
    expect(page).to_have_url("/nodes/dec-edit")
    assert read(server, "dec-edit")["raw"].endswith("**Mine** </textarea>\n")
    assert page.evaluate("localStorage.length") == 0


def test_an_unchanged_save_leaves_a_windows_file_as_it_is(page, server, tmp_path):
    text = node("dec-crlf", body="One.\n\nTwo.").replace("\n", "\r\n")
    loreboard(server.home, "import", write_graph(tmp_path, text))
    page.goto("/nodes/dec-crlf/edit")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page).to_have_url("/nodes/dec-crlf")
    assert read(server, "dec-crlf")["raw"] == text


def test_a_new_node_comes_from_a_sentence_or_a_starter(page, server):
    page.goto("/new?type=task")
    sentence = page.get_by_label("What should the team remember?")
    sentence.fill(f"Rule: use {server.token}")
    page.get_by_role("button", name="Capture").click()
    expect(page.locator("#capture [role=alert]")).to_be_visible()
    expect(sentence).not_to_be_empty()
    sentence.fill(f"Decision: drop the nightly export {MARKUP}")
    page.get_by_role("button", name="Capture").click()
    filed = page.locator("[data-filed] p", has_text="Filed as decision")
    expect(filed.get_by_role("link")).to_have_attribute("href", re.compile("^/nodes/dec-"))
    assert_inert(page)
    assert_usable(page)

    page.get_by_role("link", name="workspace").click()
    box = page.get_by_label("Node file")
    expect(box).to_have_value(re.compile("type: workspace"))
    box.fill(re.sub(r"(?m)^(title|summary): ", r"\g<0>Café wall", box.input_value()))
    page.get_by_role("button", name="Create").click()
    expect(page.get_by_text("Open the workspace")).to_have_attribute("href", "/lenses/workspace-cafe-wall")
    expect(page.locator("#edges")).to_contain_text("lens-my-work built in")


def test_a_read_only_token_sees_no_controls(browser, server):
    put(server, node("dec-seen", "relates-to dec-gone", title="Giraffe"))
    token = server.post("/v1/me/tokens", {"read_only": True})["token"]
    with signed_in(browser, server, token) as page:
        for address in (
            "/nodes/dec-seen",
            "/nodes/dec-seen/edit",
            "/nodes/dec-seen/history",
            "/new",
            "/search?q=giraffe",
        ):
            assert page.goto(address).ok
            expect(page.locator("main button:not([data-copy])")).to_have_count(0)


def test_the_status_form_reopens_work_and_the_editor_keeps_a_closing_quote(page, server):
    put(server, node("task-again", project="again"))
    server.post("/v1/nodes/task-again/resolve", {"reason": "Fixed."})
    page.goto("/nodes/task-again")
    page.locator("#status select").select_option("open")
    page.get_by_role("button", name="Set status").click()
    expect(page.locator(".toasts")).to_contain_text("task-again is open again")
    page.goto("/nodes/task-again/edit")
    box = page.get_by_label("Node file")
    box.fill(box.input_value().replace("Untitled", 'Call it "Harbor"'))
    page.get_by_role("button", name="Save", exact=True).click()
    page.wait_for_url("**/nodes/task-again")
    page.goto("/?project=again")
    expect(page.locator("#queue")).to_contain_text('Call it "Harbor"')
