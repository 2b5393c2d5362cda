"""The browser that a command opens."""

import os
import pty
import subprocess
import sys

from tests.support.terminal import Terminal

APPROVING = """#!{python}
import os, sys, urllib.parse, urllib.request
open({seen!r}, "w").write(str(dict(os.environ)))
form = urllib.parse.urlsplit(sys.argv[1]).query + "&token={token}"
urllib.request.urlopen(sys.argv[1].partition("?")[0], form.encode())
"""


def test_login_opens_its_page_in_a_browser_that_is_given_no_credential(tmp_path, server):
    terminal, browser, seen = Terminal(tmp_path), tmp_path / "browser", tmp_path / "seen"
    browser.write_text(APPROVING.format(python=sys.executable, seen=str(seen), token=server.token))
    browser.chmod(0o700)
    secrets = dict.fromkeys(["LOREBOARD_DATABASE_URL", "PGPASSWORD", "LOREBOARD_MODEL_KEY"], "hunter2")
    ours, theirs = pty.openpty()
    try:
        env = terminal.env | secrets | {"BROWSER": str(browser)}
        subprocess.run(["loreboard", "login", server.url], stdin=theirs, stdout=theirs, env=env, timeout=60, check=True)
    finally:
        os.close(ours)
        os.close(theirs)
    assert (terminal.home / "login.json").exists()
    assert str(terminal.user) in seen.read_text()
    assert "hunter2" not in seen.read_text()
