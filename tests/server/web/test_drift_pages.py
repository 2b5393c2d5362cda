from playwright.sync_api import expect

from tests.support import node, put, read
from tests.support.browser import MARKUP, assert_inert, assert_usable


def press(place, name):
    place.get_by_role("button", name=name, exact=True).last.click()


def test_drift_is_confirmed_repointed_superseded_and_retracted(server, page):
    put(server, *(node(f"dec-{name}", title=MARKUP, project="shop", paths="a.py") for name in "abcd"))
    mark = {"reason": "gone", "detail": MARKUP, "path": "a.py"}
    nodes = [one | {"state": "1", "marks": [mark]} for one in server.get("/v1/code/shop/drift")["nodes"]]
    server.post("/v1/code/shop/drift", {"nodes": nodes})
    page.goto("/nodes/dec-d")
    expect(page.locator("#drift")).to_contain_text(MARKUP)
    assert_inert(page)
    assert_usable(page)
    press(page, "It still holds")
    expect(page.locator("#drift")).to_have_count(0)

    page.goto("/")
    assert_inert(page)
    assert_usable(page)
    press(page.locator("#drift-dec-a"), "Repoint")
    page.locator("dialog[open] textarea").fill("my app/b.py\nc.py\n")
    press(page.locator("dialog[open]"), "Repoint")
    expect(page.locator("#drift-dec-a")).to_have_count(0)
    assert read(server, "dec-a")["frontmatter"]["paths"] == "my app/b.py, c.py"
    press(page.locator("#drift-dec-b"), "Supersede")
    page.locator("dialog[open] textarea").fill("We decided to keep fares in the database.")
    press(page.locator("dialog[open]"), "Supersede")
    expect(page.locator("#drift-dec-b")).to_have_count(0)
    assert read(server, "dec-b")["superseded_by"]
    press(page.locator("#drift-dec-c"), "Retract")
    expect(page.locator("#drift")).to_have_count(0)
    assert read(server, "dec-c")["retracted"]
