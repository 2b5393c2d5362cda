"""The pages in a browser, on two PostgreSQL replicas behind the manual's nginx, which deals requests out in turn."""

import os
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import httpx2
import pytest
from playwright.sync_api import expect

from benchmarks.board_client import BoardClient
from benchmarks.ports import free_port
from tests.support import new_member, node, oauth, put, read
from tests.support.browser import signed_in
from tests.support.certificates import self_signed
from tests.support.proxy import nginx
from tests.support.replicas import until
from tests.support.servers import ForkedServer
from tests.support.workflows import Run, approval, task

expect.set_options(timeout=15_000)

# Names the replica in each reply, and adds another site on this host, from which a browser does send Lax cookies.
MORE_CONFIG = """
add_header X-Replica $upstream_addr always;
server {{
    listen 127.0.0.1:{port} ssl; ssl_certificate {certificate}; ssl_certificate_key {key};
    default_type text/html;
    return 200 '<form method="post" action="{url}/v1/me/tokens"><button>Mint</button></form>';
}}
"""
NOTES = {"kind": "notes", "label": "Plan", "data": {"bind": "card_data.plan", "writeTo": "card_data.plan"}}
CARD = {"id": "plan", "view": {"elements": [{"kind": "text", "data": {"bind": "card_data.word"}}, NOTES]}}


@contextmanager
def deployed(folder, postgres):
    port, other_port = free_port(), free_port()
    url, (certificate, key) = f"https://localhost:{port}", self_signed(folder)
    env = {**os.environ, "LOREBOARD_DATABASE_URL": postgres.new_database(), "LOREBOARD_PUBLIC_URL": url}
    with ExitStack() as stack:

        def start(number, token=None, port=None):
            options = ["--port", str(port or free_port())]
            return stack.enter_context(ForkedServer(folder / str(number), token, env, options=options))

        first = start(0)
        replicas = [first, start(1, first.token)]
        more = MORE_CONFIG.format(port=other_port, certificate=certificate, key=key, url=url)
        stack.enter_context(nginx(folder, port, replicas, more))
        neighbour = f"https://localhost:{other_port}"
        yield SimpleNamespace(url=url, token=first.token, replicas=replicas, neighbour=neighbour, start=start)


@pytest.fixture(scope="module")
def site(tmp_path_factory, postgres):
    with deployed(tmp_path_factory.mktemp("site"), postgres) as running:
        yield running


@pytest.fixture
def page(browser, site):
    with signed_in(browser, site, ignore_https_errors=True) as opened:
        opened.set_default_timeout(60_000)
        yield opened


def on_each_replica(site, ask):
    """Repeat a request until every replica has answered it. Return each one's first response."""
    answers = {}

    def answered_by_all():
        response = ask()
        answers.setdefault(response.headers["x-replica"], response)
        return len(answers) == len(site.replicas)

    until(answered_by_all)
    return list(answers.values())


def statuses(site, context, path, **options):
    answers = on_each_replica(site, lambda: context.request.fetch(path, max_redirects=0, **options))
    return [one.status for one in answers]


def test_one_sign_in_holds_on_both_replicas_and_so_does_signing_out(browser, site):
    with browser.new_context(base_url=site.url, ignore_https_errors=True) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.goto("/people?people=1")
        page.get_by_label("Personal token").fill(site.token)
        page.keyboard.press("Enter")
        page.wait_for_url(f"{site.url}/people?people=1")
        [cookie] = context.cookies()
        assert cookie["name"].startswith("__Host-")
        assert (cookie["secure"], cookie["httpOnly"], cookie["sameSite"]) == (True, True, "Lax")
        assert statuses(site, context, "/people") == [200, 200]
        assert statuses(site, context, page.locator("script").first.get_attribute("src")) == [200, 200]

        page.get_by_role("button", name="Sign out").click()
        page.wait_for_url(f"{site.url}/sign-in")
        assert context.cookies() == []
        assert statuses(site, context, "/", headers={"Cookie": f"{cookie['name']}={cookie['value']}"}) == [303, 303]


def test_a_pages_csrf_token_works_on_both_replicas_and_another_site_cannot_write(page, site):
    page.goto("/people")
    own = {"X-CSRF-Token": page.locator("meta[name=csrf]").get_attribute("content"), "Origin": site.url}
    assert statuses(site, page.context, "/v1/me/tokens", method="POST", data={}, headers=own) == [201, 201]
    before = site.replicas[0].get("/v1/me/tokens")["count"]

    def forge():
        page.goto(site.neighbour)
        with page.expect_navigation() as sent:
            page.get_by_role("button", name="Mint").click()
        assert "__Host-" in sent.value.request.all_headers()["cookie"]
        return sent.value

    assert [one.status for one in on_each_replica(site, forge)] == [403, 403]
    assert site.replicas[0].get("/v1/me/tokens")["count"] == before


def test_a_write_on_either_replica_is_on_the_next_page_of_both(page, site):
    for number, replica in enumerate(site.replicas):
        put(replica, node(f"task-r{number}", title=f"Written on {number}", status="open"))
        assert statuses(site, page.context, f"/nodes/task-r{number}") == [200, 200]
    page.goto("/people")
    page.get_by_role("button", name="Add a person").click()
    page.get_by_role("dialog").get_by_label("Name").fill("Cy")
    page.get_by_role("dialog").get_by_label("E-mail").fill("cy@example.test")
    page.keyboard.press("Enter")
    expect(page.locator("#row-person-cy")).to_be_visible()
    assert [read(replica, "person-cy")["frontmatter"]["name"] for replica in site.replicas] == ["Cy", "Cy"]


def test_a_shared_link_and_a_connector_work_and_end_on_both_replicas(browser, page, site):
    page.goto("/lenses/lens-open-work")
    page.get_by_role("button", name="Share").click()
    page.get_by_role("button", name="Make a link").click()
    expect(page.locator("#secret")).to_contain_text(f"{site.url}/v1/lens/")
    with browser.new_context(ignore_https_errors=True) as stranger:
        held = stranger.new_page()
        assert held.goto(page.locator("#secret").inner_text()).status == 200
        assert [cookie["secure"] for cookie in stranger.cookies()] == [True]
        assert statuses(site, stranger, held.url) == [200, 200]
        site.replicas[0].request("DELETE", "/v1/lens/lens-open-work/ticket")
        assert statuses(site, stranger, held.url) == [401, 401]

    with httpx2.Client(base_url=site.replicas[0].url, trust_env=False, timeout=60) as http:
        bearer = oauth.bearer(oauth.sign_in(http, site.token)["access_token"])
    assert statuses(site, page.context, "/v1/me", headers=bearer) == [200, 200]
    page.goto("/people")
    page.get_by_role("button", name="Disconnect Notes").click()
    expect(page.get_by_role("region", name="My connectors").get_by_role("listitem")).to_have_count(0)
    assert statuses(site, page.context, "/v1/me", headers=bearer) == [401, 401]


def test_a_run_follows_steps_done_on_either_replica(page, site):
    first, second = site.replicas
    steps = task("one"), task("two", "one"), approval("gate", "two")
    run = Run.of(first, new_member(first, "bo"), "wf-both", *steps)
    page.goto(f"/runs/{run.id}")
    for run.server, step in [(first, "one"), (second, "two")]:
        run.do(step)
        expect(page.locator(f"#step-{step}")).to_contain_text("succeeded")
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#run-heading .status")).to_have_text("succeeded")


def live_board(page, site):
    board = BoardClient(site.replicas[0])
    board.upsert(CARD)
    page.goto(f"/boards/{board.id}")
    expect(page.locator("#link")).to_have_text("Live")
    return board.id


def exchange_edits(page, replica, board_id, word):
    """A patch sent to this replica reaches the page's stream, and an edit on the page reaches this replica."""
    board, card = BoardClient(replica, board_id), page.locator("[data-card=plan]")
    board.patch("plan", word=word)
    expect(card).to_contain_text(word, timeout=60_000)
    card.get_by_role("textbox").fill(f"Seen {word}")
    card.get_by_role("button", name="Save").click()
    until(lambda: replica.get(f"{board.path}/cards/plan")["card_data"].get("plan") == f"Seen {word}")


def test_a_boards_stream_and_a_cards_chat_carry_writes_to_either_replica(page, site):
    board_id = live_board(page, site)
    chat = page.context.new_page()
    chat.goto(f"/boards/{board_id}/cards/plan")
    expect(chat.locator("#link")).to_have_text("Live")
    for number, replica in enumerate(site.replicas):
        exchange_edits(page, replica, board_id, f"word-{number}")
        said = {"card_id": "plan", "text": f"said-{number}", "turn-id": f"turn-{number}"}
        BoardClient(replica, board_id).tool("stage-ai-response-and-any-attachments", **said)
        expect(chat.get_by_text(f"said-{number}")).to_be_visible()
    chat.get_by_role("button", name="Sign out").click()
    expect(page.locator("#offline")).to_contain_text("signed out")


def test_an_open_board_outlives_each_replica_in_turn(browser, tmp_path, postgres):
    with deployed(tmp_path, postgres) as site, signed_in(browser, site, ignore_https_errors=True) as page:
        board_id, (first, second) = live_board(page, site), site.replicas
        first.stop()
        exchange_edits(page, second, board_id, "without-the-first")
        second.stop()
        expect(page.locator("#link")).to_have_text("Offline")
        exchange_edits(page, site.start(0, site.token, first.port), board_id, "without-the-second")
        expect(page.locator("#link")).to_have_text("Live")
