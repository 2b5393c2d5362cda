"""A signed-in browser, and the checks that every page must pass."""

from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe

DESKTOP, PHONE = {"width": 1280, "height": 860}, {"width": 375, "height": 740}
# Put this in any text that a user writes; `signed_in` and `assert_inert` fail if it comes alive.
MARKUP = "<img src=x onerror=alert(1)><b id=live>x</b> [go](javascript:alert(1))"


@contextmanager
def signed_in(browser, server, token=None, **options):
    """Fails on leaving if a script threw, an alert opened or the content security policy refused anything."""
    faults = []
    with browser.new_context(**{"base_url": server.url, "viewport": DESKTOP, **options}) as context:
        context.set_default_timeout(15_000)
        assert context.request.post("/sign-in", form={"token": token or server.token}, max_redirects=0).status == 303
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("dialog", lambda asked: (asked.type == "alert" and faults.append("alert"), asked.accept()))
        yield page
    assert faults == []


def assert_inert(page):
    assert page.locator("#live, img[src=x], [onerror], a[href^='javascript:' i]").count() == 0


def assert_usable(page):
    """axe-core finds nothing serious, wide and light or narrow and dark, and the page never scrolls sideways."""
    for size, scheme in ((PHONE, "dark"), (DESKTOP, "light")):
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        found = Axe().run(page).response["violations"]
        serious = [(one["id"], one["nodes"][0]["html"]) for one in found if one["impact"] in ("serious", "critical")]
        assert serious == []
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
