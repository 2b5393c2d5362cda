"""Home warns a person before their claim ends, and after."""

from playwright.sync_api import expect

from tests.support import node, put
from tests.support.browser import assert_usable

HOUR = 3600


def test_home_lists_a_claim_that_ends_soon_and_then_has_ended(server, page):
    put(server, *(node(f"task-{name}", status="open") for name in ("mine", "agents", "done")))
    for name in ("mine", "done"):
        page.goto(f"/nodes/task-{name}")
        page.get_by_role("button", name="Claim").click()
        expect(page.locator("#offers")).to_contain_text("claimed by you")
    server.post("/v1/nodes/task-done/resolve", {"reason": "Shipped"})
    rows = page.locator("#ending li")
    page.goto("/")
    expect(rows).to_have_count(0)

    server.move_clock(30 * HOUR)
    # An agent's hooks renew its short claim.
    server.post("/v1/nodes/task-agents/claim", {"session": "s1"})
    page.reload()
    expect(rows).to_contain_text(["your claim ends"])
    expect(rows).to_have_count(1)
    assert_usable(page)

    server.move_clock(20 * HOUR)
    page.reload()
    expect(page.locator("#ending-task-mine")).to_contain_text("yours, but not claimed now")
    page.goto("/?project=another")
    expect(rows).to_have_count(0)
