"""A signed-in browser, and the checks that every page must pass."""

import time
from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe

DESKTOP, PHONE = {"width": 1280, "height": 860}, {"width": 375, "height": 740}
# Put this in any text that a user writes; `signed_in` and `assert_inert` fail if it comes alive.
MARKUP = "<img src=x onerror=alert(1)><b id=live>x</b> [go](javascript:alert(1))"
_DRAWN_AND_IDLE = """() => !document.querySelector("[aria-busy=true]")
  && new Promise((drawn) => requestAnimationFrame(() => drawn(true)))"""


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


class Presser:
    """Presses twice at one spot, 250 ms apart by the page's clock, and lists the writes that the page sends.

    That clock stands still meanwhile, so the first press has had all its effect, however slow the machine is.
    """

    def __init__(self, page):
        self.page, self.writes, self._open = page, [], set()
        self._devtools = page.context.new_cdp_session(page)
        self._devtools.send("Animation.enable")
        page.on("request", self._began)
        for end in ("requestfinished", "requestfailed"):
            page.on(end, lambda request: self._open.discard(request))
        # A page that is left does not report the end of its requests.
        page.on("framenavigated", lambda _: self._open.clear())

    def _began(self, request):
        if request.resource_type != "eventsource":
            self._open.add(request)
        if request.method != "GET" and not request.url.endswith(("/preview", "/search/results")):
            self.writes.append(f"{request.method} {request.url}")

    def _until(self, holds):
        deadline = time.monotonic() + 60
        while True:
            self.page.wait_for_function(_DRAWN_AND_IDLE, timeout=60_000)
            if holds():
                return
            assert time.monotonic() < deadline, (self._open, self.writes)

    def settle(self):
        """Wait until the page has no request under way, and has drawn the answers."""
        for _ in range(2):
            self._until(lambda: not self._open)
        self.page.wait_for_load_state()

    @contextmanager
    def stopped_clock(self):
        self._devtools.send("Animation.setPlaybackRate", {"playbackRate": 0})
        yield
        self.settle()
        self._devtools.send("Animation.setPlaybackRate", {"playbackRate": 1})

    def pass_time(self, milliseconds):
        # Unlike `evaluate`, this survives a navigation.
        script = "ms => document.getAnimations().map(one => one.currentTime += ms)"
        self.page.wait_for_function(script, arg=milliseconds)

    def middle(self, control):
        """Return where to press a control, once it can be pressed."""
        self.settle()
        self.pass_time(1000)
        control.hover()
        box = control.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def _press(self, spot, press, writes):
        count = len(self.writes)
        (press or self.page.mouse.click)(*spot)
        if writes:
            self._until(lambda: self.writes[count:])
        self.settle()
        return self.writes[count:]

    def once(self, control, writes=True):
        return self._press(self.middle(control), None, writes)

    def twice(self, control, press=None, writes=True):
        """Return the writes of the first press, which must make some if `writes`, and those of the second."""
        spot = self.middle(control)
        with self.stopped_clock():
            first = self._press(spot, press, writes)
            self.pass_time(250)
            return first, self._press(spot, press, False)
