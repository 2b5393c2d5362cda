"""Working from a node's page, and starting a node."""

import re
from datetime import UTC, datetime

from playwright.sync_api import expect

from tests.support import edges_of, new_member, node, put, read, schema
from tests.support.browser import MARKUP, assert_inert, assert_usable, signed_in


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def fill_dialog(page, label, text, button=None):
    press(page.locator("#offers"), label)
    dialog = page.locator("dialog[open]")
    dialog.locator("textarea").fill(text)
    press(dialog, button or label)


def test_work_is_claimed_discussed_and_resolved_on_its_page(page, server, bo):
    put(
        server,
        node("task-ship", status="open", project="shipping"),
        node("task-pack", "child-of task-ship", title=f"Pack {MARKUP}", status="open"),
        node("task-tape", "blocks task-pack", title="Buy tape", status="open"),
        node("issue-jam", "blocks task-ship", title="The printer jams", status="open"),
    )
    server.post("/v1/nodes/task-ship/comments", {"text": f"**Half** done. {MARKUP}"}, token=bo)
    page.goto("/nodes/task-ship")
    expect(page.locator("#blockers li")).to_contain_text(["The printer jams"])
    expect(page.locator("#children li")).to_contain_text(["Pack", "Buy tape"])
    expect(page.locator("#comments li")).to_contain_text(["Bo"])
    expect(page.locator("#comments .prose strong")).to_have_text("Half")
    expect(page.locator("#edges h3")).to_have_text(["… child-of this", "… blocks this"])

    page.get_by_label("Your comment").fill("I will take the rest.")
    press(page, "Comment")
    expect(page.locator("#comments li")).to_contain_text(["I will take the rest.", "Half done"])
    page.get_by_label("Priority of").select_option("p1")
    expect(page.locator("aside")).to_contain_text("p1")
    press(page, "Claim")
    expect(page.locator("#offers")).to_contain_text("claimed by you until")
    assert_inert(page)
    assert_usable(page)
    press(page.locator("#comments"), "Retract")
    expect(page.locator("#comments li")).to_have_count(1)

    fill_dialog(page, "Resolve", "Sent by courier. " + "Twice. " * 100 + "The end.")
    expect(page.locator("#resolutions")).to_contain_text(re.compile("Sent by courier.*The end."))
    expect(page.locator("#offers button:visible")).to_have_count(0)


def test_a_long_discussion_is_paged_from_its_newest_comment(page, server):
    put(server, node("dec-debated"))
    for number in range(1, 13):
        server.post("/v1/nodes/dec-debated/comments", {"text": f"Point {number}"})
    page.goto("/nodes/dec-debated")
    said = page.locator("#comments .prose")
    expect(said).to_have_text([f"Point {number}" for number in range(12, 2, -1)])
    page.get_by_role("link", name="Next").click()
    expect(said).to_have_text(["Point 2", "Point 1"])


def test_a_persons_claim_shows_its_end_and_outlasts_an_agents(browser, server, bo):
    put(server, *(node(f"task-{name}", status="open", project="claims") for name in ("held", "theirs")))
    theirs = server.post("/v1/nodes/task-theirs/claim", {}, token=bo)["lease"]
    start = datetime.fromisoformat(theirs["claimed_at"])
    assert (datetime.fromisoformat(theirs["expires_at"]) - start).total_seconds() == 45 * 60
    with signed_in(browser, server, timezone_id="UTC", locale="en-GB") as page:
        page.goto("/nodes/task-theirs")
        expect(page.locator("#offers")).to_contain_text("claimed by Bo until")
        expect(page.get_by_role("button", name="Claim")).to_have_count(0)

        page.goto("/?project=claims")
        press(page.locator("#work-task-held"), "Claim")
        shown = page.locator("#work-task-held time")
        first = shown.get_attribute("datetime")
        end = datetime.fromisoformat(first).astimezone(UTC)
        assert (end - start).total_seconds() >= 48 * 3600
        expect(shown).to_have_text(re.compile(f"{end:%a}.*{end:%H:%M}$"))
        press(page, "Extend")
        expect(shown).not_to_have_attribute("datetime", first)
        # As the hook of this person's agent does.
        assert server.post("/v1/nodes/task-held/renew", {})["lease"]["expires_at"] == shown.get_attribute("datetime")


def test_work_that_stays_mine_after_my_claim_says_that_it_is_unclaimed(page, server):
    put(server, node("task-lapsed", f"assigned {server.get('/v1/me')['person']}", status="open", project="lapsed"))
    for address in ("/?project=lapsed", "/nodes/task-lapsed"):
        page.goto(address)
        expect(page.locator("main")).to_contain_text("yours, but not claimed now")
    press(page, "Release")
    expect(page.locator("#edges")).to_contain_text("No edges")


def test_an_asker_sees_their_questions_and_the_answers(browser, page, server):
    asker = new_member(server, "asker")
    first, _ = (server.post("/v1/questions", {"text": text}, token=asker)["id"] for text in ("Which port?", "Why?"))
    page.goto(f"/nodes/{first}")
    fill_dialog(page, "Answer", f"Port 8443. {MARKUP}")
    expect(page.locator("#resolutions")).to_contain_text("Port 8443.")
    page.goto("/")
    expect(page.locator("#asked")).to_have_count(0)
    with signed_in(browser, server, asker) as theirs:
        theirs.goto("/")
        rows = theirs.locator("#asked li")
        expect(rows).to_contain_text(["Port 8443.", "waits for anyone"])
        expect(rows).to_contain_text(["Which port?", "Why?"])
        assert_inert(theirs)
        assert_usable(theirs)
        theirs.goto("/new?type=question")
        expect(theirs.get_by_label("Node file")).to_have_value(re.compile("\nasker: person-asker\n"))


def test_a_node_is_replaced_with_new_words_or_with_another_node(page, server):
    put(server, node("dec-daily", project="ops"), node("task-twin"), node("task-first", title="Oil the hinges"))
    page.goto("/nodes/dec-daily")
    fill_dialog(page, "Replace with…", "We back up hourly, because a day is too much to lose.", "Replace")
    expect(page.locator("#warnings")).to_contain_text("Superseded by We back up hourly")
    assert read(server, read(server, "dec-daily")["superseded_by"])["frontmatter"]["project"] == "ops"
    page.goto("/nodes/task-twin")
    press(page, "Replace with…")
    page.get_by_label("Or a node that exists").fill("Oil the hinges")
    expect(page.get_by_role("radio", name="Oil the hinges")).to_be_checked()
    assert_usable(page)
    page.keyboard.press("Enter")
    expect(page.locator("#warnings")).to_contain_text("Superseded by Oil the hinges")


def test_what_home_sorts_and_reviews_is_settled_on_its_page_too(page, server, bo):
    put(server, node("find-noise", status="open"))
    put(server, schema("schema-risk", '{"node_type": "risk", "prefix": "risk-"}', status="proposed"), token=bo)
    [pending] = server.post("/v1/capture", {"text": "quokka marmalade"})["ids"]
    state = page.locator("main > header .meta")
    page.goto("/nodes/find-noise")
    press(page, "Dismiss")
    expect(state).to_contain_text("rejected")
    page.goto(f"/nodes/{pending}")
    page.get_by_label("File as").select_option("note")
    press(page, "File")
    expect(state).to_contain_text("merged")
    page.goto("/nodes/schema-risk")
    press(page, "Review")
    press(page, "Approve")
    expect(state).to_contain_text("active")


def test_the_edge_box_takes_a_title_in_any_script_and_tells_twins_apart(page, server):
    titles = {"dec-zh": "改用消息队列", "dec-ar": "نستخدم قاعدة واحدة", "dec-stop": "To be", "dec-sign": "→ 🚀"}
    put(server, node("note-from"), *(node(one, title=title) for one, title in titles.items()))
    put(server, *(node(f"note-near-{n}", title=f"Кэш {n}", summary="Кэш, кэш, кэш.") for n in range(12)))
    put(server, *(node(f"dec-twin-{name}", title="Кэш", project=name, summary=MARKUP) for name in ("north", "south")))
    page.goto("/nodes/note-from")
    box = page.get_by_label("Target node")
    for title in titles.values():
        box.fill(f" {title.upper()}")
        box.press("Enter")
        expect(page.locator("#edges .edge-group")).to_contain_text(title)
        expect(box).to_be_empty()

    box.fill("кэш")
    box.press("Enter")
    expect(page.locator("#link")).to_contain_text("2 nodes have this title")
    assert_inert(page)
    assert_usable(page)
    page.get_by_role("radio", name="south").check()
    press(page, "Add edge")
    expect(page.get_by_role("radio")).to_have_count(0)
    assert edges_of(server, "note-from") == [f"relates-to {one}" for one in (*titles, "dec-twin-south")]
    box.fill("xyzzy plugh")
    expect(page.locator("#link")).to_contain_text("No node matches")


def test_an_imported_node_names_its_source_and_hides_the_bookkeeping(page, server):
    hidden = {"import_base": "title=hashed", "import_links": "[blocks task-x]", "import_parts": "1 art-x-part-2"}
    hidden |= {"imported_from": "tracker/folder", "source_updated": "2026-01-05T10:00:00Z", "source_priority": "P4"}
    source = {"source_id": "BD-7", "source_url": "https://tracker.example.test/7", "source_status": "pinned"}
    put(server, node("task-imported", **hidden, **source), node("task-sly", source_url="javascript:alert(1)"))
    page.goto("/nodes/task-imported")
    facts = page.locator("aside .facts")
    expect(facts.get_by_role("link", name="BD-7")).to_have_attribute("href", source["source_url"])
    expect(facts).to_contain_text("pinned")
    expect(facts).not_to_contain_text(re.compile("Import|hashed|task-x|art-x|tracker/folder|2026-01-05|P4"))
    page.goto("/nodes/task-sly")
    assert_inert(page)


def test_a_new_node_has_a_project_and_an_id_whatever_its_script(page, server):
    put(server, node("note-seed", project="atlas"))
    page.goto("/?project=atlas")
    page.get_by_role("link", name="Write a node").click()
    page.get_by_role("link", name="norm", exact=True).click()
    expect(page.get_by_label("Project of the capture")).to_have_value("atlas")
    expect(page.get_by_label("Node file")).to_have_value(re.compile("\nproject: atlas\n"))
    cases = [("使用缓存", r"[\d-]{10}-\w{6}"), ("使用 Redis", "redis"), ("放弃 Redis", r"redis-\w{6}")]
    for title, rest in [*cases, ("Общий кэш", "obshchiy-kesh")]:
        page.goto("/new")
        page.get_by_label("Project of the node").fill("globe")
        page.get_by_role("link", name="norm", exact=True).click()
        box = page.get_by_label("Node file")
        expect(box).to_have_value(re.compile("type: norm\nproject: globe\n"))
        box.fill(re.sub(r"(?m)^(title|summary): ", rf"\g<0>{title}", box.input_value()))
        page.get_by_label("Project of the node").fill("moon")
        press(page, "Create")
        page.wait_for_url(re.compile(f"/nodes/norm-{rest}$"))
        assert read(server, page.url.rpartition("/")[2])["frontmatter"]["project"] == "moon"
