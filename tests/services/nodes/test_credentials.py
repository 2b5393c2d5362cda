"""Passwords, JWTs and secret settings are refused, and talk about them is not."""

import base64
import json

import pytest

from loreboard.errors import Invalid
from loreboard.graph.writes import credentials
from loreboard.graph.writes.credentials import refuse_credentials, withheld
from tests.support import edit, node, put, read, try_put
from tests.support.lenses import lens
from tests.support.terminal import Terminal

# Invented, and joined at run time so that no scanner takes this file for a leak.
WORD = "Zq" + "7vK2" + "mx9Lp"
LONG = WORD + "4Tn8" * 5


def url(password, host="db.corp.test", user="app"):
    return f"postgres://{user}:" + password + f"@{host}/shop"


def jwt(**claims):
    parts = (json.dumps(one, separators=(",", ":")).encode() for one in ({"alg": "HS256"}, claims))
    return ".".join([*(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts), LONG])


def test_a_real_looking_value_is_refused_and_withheld():
    passwords = [WORD, "hunter" + "2", "Tr0ub" + "4dor&3", "correct-" + "horse-battery", "Winter" + "2026!"]
    cases = [(f"DB_PASSWORD={one}", one) for one in passwords] + [(url(one), one) for one in passwords]
    cases += [(url(one), one) for one in ("sun" + "shine", "p@ss" + "W0rd9", "aB3dE6" + "/x9Q+k")]
    cases += [(url(WORD, "localhost", ""), WORD), (jwt(sub="ann"), LONG), (f"İİ\\n{jwt(sub='ann')}", LONG)]
    forms = ['"password": "{}"', "**Password:** `{}`", "--password={}", "Uid=sa;Pwd={};Ssl=1", "İ smtp_pass = '{}'"]
    cases += [(form.format(WORD), WORD) for form in [*forms, "token=a&password={}", '\\"passwd\\":\\"{}\\"']]
    forms = ["API_KEY={}", "clientSecret: {}", "AWS_SECRET_ACCESS_KEY={}", "?access_token={}", "Bearer {}"]
    for text, secret in cases + [(form.format(LONG), LONG) for form in forms]:
        with pytest.raises(Invalid, match="line 2 holds"):
            refuse_credentials(f"Use\n{text} here")
        assert secret[-5:] not in withheld(text)


def test_placeholders_examples_code_and_prose_pass():
    blanks = "<password> ${DB_PASSWORD} $PW {{secret.db}} %(password)s ******** xxxxxxxx changeme your-password-1"
    values = [
        *blanks.split(),
        "password",
        "password123",
        "passw0rd",
        "mysecretpassword",
        "PASSWORD",
        "REDACTED",
        "test-pass1",
    ]
    texts = [f"PASSWORD={one}" for one in values] + [url(one) for one in values]
    texts += [url("shop", "localhost"), url("shop", "db"), url("warehouse", user="warehouse")]
    texts += ["AKIA" + "IOSFODNN7EXAMPLE", "AWS_SECRET_ACCESS_KEY=" + "wJalrXUtnFEMI/K7MDENG/bPxRfiCY" + "EXAMPLEKEY"]
    texts += ["ghp" + "_" + "x" * 36, jwt(sub="1234567890", name="John Doe"), f"nextPageToken={LONG}"]
    texts += ["password = args.password2", "password=get_pass2()", "Password: argon2id", "password: 12-character"]
    texts += ["PWD=/srv/app2", "secret: k8s-db-creds-v2", "http://localhost:5173/@vite/client", "max_token=1000000"]
    texts += ["https://a.test:8443?to=bo@a.test", "ssh://git@a.test:22/x", 'RESET_PASSWORD = "reset-password"']
    assert [text for text in texts if withheld(text) != text] == []


@pytest.mark.parametrize("secret", [url(WORD), f"PASSWORD={WORD}", jwt(sub="ann")], ids=["url", "setting", "jwt"])
def test_no_write_stores_or_repeats_one(server, secret):
    try_put(server, node("task-clean", status="open"))
    before = server.get("/v1/status?titles=1")["titles"]
    for path, fields in {
        "/v1/capture": {"text": f"Decision: use {secret} for staging"},
        "/v1/questions": {"text": f"Is {secret} right?"},
        "/v1/corrections": {"target": "global", "guidance": secret},
        "/v1/nodes": {"nodes": [node("dec-leak", body=secret)]},
        "/v1/nodes/task-clean/status": {"status": secret},
        "/v1/nodes/task-clean/resolve": {"reason": secret},
        "/v1/nodes/task-clean/retract": {"reason": secret},
    }.items():
        reply = server.request("POST", path, fields).content.decode()
        assert "history is shared and kept" in reply, path
        assert WORD.lower() not in reply.lower()
    assert server.get("/v1/status?titles=1")["titles"] == before


def test_an_import_leaves_out_the_file_with_a_password_and_takes_the_examples(server, tmp_path):
    terminal = Terminal(tmp_path, server)
    (terminal.cwd / "real.md").write_text(f"# Staging\n\nConnect to {url(WORD)}.\n")
    (terminal.cwd / "manual.md").write_text(f"# Manual\n\nUse {url('<password>')} and AKIA{'IOSFODNN7EXAMPLE'}.\n")
    report = terminal.json("import", ".", status=1)
    assert {one["origin"]: one["outcome"] for one in report["results"]} == {"manual.md": "created", "real.md": "broken"}
    assert WORD not in str(report)


def test_a_node_that_already_holds_one_can_be_worked_on_mended_and_retracted(server, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(credentials, "_SETTINGS", [])
        put(server, *(node(f"task-old-{n}", title=f"Rotate PASSWORD={WORD}", status="open") for n in range(3)))
    action = {"id": "tag", "label": "Tag", "on": {"type": "task"}, "set": {"milestone": "m1"}}
    put(server, lens("lens-tag", {"select": {"type": "task"}}, actions=[action]))
    server.post("/v1/nodes/task-old-0/claim", {})
    server.post("/v1/lens/lens-tag/actions/tag", {"node": "task-old-0"})
    server.post("/v1/nodes/task-old-0/resolve", {"reason": "Rotated."})
    assert read(server, "task-old-0")["frontmatter"]["status"] == "done"
    edit(server, "task-old-1", WORD, "<password>")
    assert WORD not in read(server, "task-old-1")["raw"]
    server.post("/v1/nodes/task-old-2/retract", {})
    assert "retracted" in read(server, "task-old-2")["frontmatter"]
