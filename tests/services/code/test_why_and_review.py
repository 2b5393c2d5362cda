import json
import os
import shutil
from urllib.parse import quote

import pytest
from markdown_it import MarkdownIt

from tests.support import node, put
from tests.support.hooks import commit, git, repository
from tests.support.terminal import Terminal

HOSTILE = "Ping @everyone ![x](//a.test/x.png) <img src=x> `a` **b** #12 www.a.test &#64;bo"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def lines(word):
    return "".join(f"{word}_{number} = {number}\n" for number in range(40))


def adr(number, title, status="Accepted", text=""):
    return f"# {number}. {title}\n\n## Status\n\n{status}\n\n## Decision\n\n{title}. {text}\n"


@pytest.fixture(scope="module")
def shop(server, tmp_path_factory):
    terminal = Terminal(tmp_path_factory.mktemp("why"), server)
    folder = repository(terminal.cwd)
    write(
        folder,
        {
            "docs/adr/0001-cents.md": adr(1, "Keep money in cents"),
            "docs/adr/0002-rounding.md": adr(2, "Round half up", text="See `billing/round.py`."),
            "docs/adr/0003-floats.md": adr(3, "Keep money in floats", "Superseded by [ADR-1](0001-cents.md)"),
            "docs/adr/0004-refunds.md": adr(4, "Refund to the card"),
        },
    )
    git(folder, "add", ".")
    commit(folder, "Record decisions")
    write(folder, {"billing/fares.py": f"# ADR-1\n{lines('fare')}", "billing/round.py": lines("round")})
    write(folder, {"web/page.py": lines("page"), "web/form.py": lines("form"), "web/menu.py": lines("menu")})
    git(folder, "add", ".")
    commit(folder, "Add the shop")
    for day, subject in enumerate(["Start refunds (ADR-4)", "Finish refunds (ADR-4)"], 1):
        write(folder, {"billing/refunds.py": subject})
        git(folder, "add", ".")
        git(folder, "commit", "-m", subject, GIT_COMMITTER_DATE=f"2024-01-0{day}T12:00:00Z")
    terminal.run("import", "docs/adr")
    put(
        server,
        node("norm-tested", title="Test all billing", paths="[billing/*.py]", project="shop"),
        node("dec-page", title=HOSTILE, paths="[web/page.py]", project="shop"),
        node("norm-web", title="Keep pages small", paths="[web]", project="shop"),
        node("dec-elsewhere", paths="[billing]", project="other"),
        node("task-tidy", paths="[web/form.py]", project="shop"),
    )
    put(server, node("norm-tabs", paths="[web/form.py]", only_for=server.get("/v1/me")["person"]))
    return terminal


@pytest.fixture
def branch(shop):
    git(shop.cwd, "checkout", "-B", "feature", "main")
    yield shop.cwd
    git(shop.cwd, "checkout", "-f", "main")
    git(shop.cwd, "clean", "-fd")


def kinds(reply):
    return [(one["id"], *(evidence["kind"] for evidence in one["evidence"])) for one in reply["nodes"]]


def problems(review):
    return {one["id"]: [tuple(problem.values()) for problem in one["problems"]] for one in review["outdated"]}


def test_why_puts_direct_evidence_first_and_calls_a_guess_a_guess(shop):
    reply = shop.json("why", "fares.py", cwd=shop.cwd / "billing")
    assert kinds(reply)[:2] == [("norm-tested", "stated"), ("dec-shop-adr-1", "cited")]
    assert kinds(shop.json("why", "billing/round.py"))[1] == ("dec-shop-adr-2", "named")
    newest = git(shop.cwd, "rev-parse", "main")[:8]
    text = shop.run("why", "billing/refunds.py").stdout
    assert f"cited by 2 commits that changed it, the newest {newest} Finish refunds (ADR-4)" in text
    assert "stated for billing/*.py" in text
    new = shop.run("why", "billing/new.py")
    assert "a guess: it is linked to other files in billing/" in new.stdout
    assert "does not exist" in new.stderr
    assert [one["is_guess"] for one in shop.json("why", "billing/new.py")["nodes"]][:2] == [False, True]


def test_why_gathers_a_folders_links_and_refuses_a_path_outside(shop, server):
    reply = server.get("/v1/code/shop/why?path=billing/")
    assert {one[0] for one in kinds(reply)} == {"norm-tested", "dec-shop-adr-1", "dec-shop-adr-2", "dec-shop-adr-4"}
    assert "cited in billing/fares.py" in shop.run("why", ".").stdout
    assert shop.json("why", "billing", "-n", "1")["more"] == 3
    assert "outside" in shop.run("why", "../x", status=1).stderr


def test_search_puts_what_governs_a_path_first_and_leaves_words_alone(shop, server):
    found = shop.json("search", "fares.py", cwd=shop.cwd / "billing")
    assert [hit["id"] for hit in found["hits"]][:2] == ["norm-tested", "dec-shop-adr-1"]
    anywhere = server.get("/v1/search?q=billing/fares.py&type=decision")
    assert (anywhere["path"], anywhere["path_project"]) == ("billing/fares.py", "shop")
    assert ["cited in the file"] in [hit.get("evidence") for hit in anywhere["hits"]]
    for words in ("billing", "cents and/or floats", "billing/fares.py rounds wrongly", "node.js"):
        assert "path" not in server.get(f"/v1/search?q={quote(words)}")


def test_a_review_counts_uncommitted_work_and_writes_nothing_with_a_read_only_token(shop, branch, server, tmp_path):
    write(branch, {"billing/refunds.py": "Finish refunds (ADR-4)\nmore"})
    git(branch, "commit", "-am", "More")
    write(branch, {"billing/tax.py": "# ADR-2", "web/form.py": lines("form") + "more\n"})
    token = server.post("/v1/me/tokens", {"read_only": True})["token"]
    before = server.get("/v1/status")["node_count"]
    review = Terminal(tmp_path, server, token).json("review", cwd=branch)
    assert review["outdated"] == []
    assert {one["id"]: [file["path"] for file in one["files"]] for one in review["touched"]} == {
        "norm-tested": ["billing/refunds.py", "billing/tax.py"],
        "norm-web": ["web/form.py"],
        "dec-shop-adr-2": ["billing/tax.py"],
        "dec-shop-adr-4": ["billing/refunds.py"],
    }
    assert shop.json("review") == review, "the author's preference is not published"
    assert server.get("/v1/status")["node_count"] == before
    git(branch, "rm", "--cached", "web/form.py")
    assert shop.json("review", "HEAD")["changed_files"] == 2


def test_a_review_says_what_a_diff_may_have_outdated(shop, branch):
    git(branch, "mv", "web/page.py", "web/home.py")
    write(branch, {"billing/fares.py": f"# ADR-3\n{lines('fare')}", "billing/round.py": lines("banker")})
    assert problems(shop.json("review")) == {
        "dec-page": [("renamed", "web/page.py", "web/home.py")],
        "dec-shop-adr-1": [("citation_removed", "billing/fares.py")],
        "dec-shop-adr-2": [("rewritten", "billing/round.py")],
        "dec-shop-adr-3": [("superseded_cited", "billing/fares.py")],
    }
    assert "`billing/fares.py` no longer cites it" in shop.run("review").stdout


def test_a_folders_rule_is_outdated_with_the_folder_and_a_moved_citation_is_no_loss(shop, branch):
    (branch / "web/menu.py").unlink()
    write(branch, {"billing/fares.py": lines("fare"), "billing/money.py": "# ADR-1"})
    assert problems(shop.json("review")) == {}
    shutil.rmtree(branch / "web")
    assert problems(shop.json("review")) == {"dec-page": [("deleted", "web/page.py")], "norm-web": [("deleted", "web")]}
    (branch / "billing/money.py").unlink()
    (branch / "billing/fares.py").unlink()
    assert problems(shop.json("review"))["dec-shop-adr-1"] == [("deleted", "billing/fares.py")]


def test_a_huge_diffs_comment_is_short_and_its_text_is_inert(shop, branch):
    write(branch, {f"web/{number}.py": "" for number in range(450)} | {"web/page.py": lines("page") + "x\n"})
    write(branch, {"web/!`@bo`\n# <b>.py": ""})
    text = shop.run("review").stdout
    assert "and 449 more" in text
    assert len(text) < 1000
    tokens = [token for block in MarkdownIt().parse(text) for token in block.children or ()]
    assert {token.type for token in tokens} == {"text", "code_inline", "strong_open", "strong_close"}
    plain = "".join(token.content for token in tokens if token.type == "text")
    assert "Ping" in plain
    assert not set("@#<") & set(plain)
    assert "www" not in plain


def test_a_review_names_a_bad_base_and_an_empty_diff(shop):
    assert "nowhere is not a commit" in shop.run("review", "nowhere", status=1).stderr
    assert "is not a commit" in shop.run("review", "--", "--all", status=1).stderr
    assert "Nothing differs" in shop.run("review").stderr


def test_a_review_runs_no_filter_or_hook_of_the_repository(server, tmp_path):
    terminal, ran = Terminal(tmp_path, server), tmp_path / "ran"
    folder = repository(terminal.cwd)
    write(folder, {"a.py": "1", "b.py": "1", ".gitattributes": "a.py filter=x=y\nb.py filter=z\n"})
    git(folder, "add", ".")
    commit(folder, "Add files")
    for name, value in {"x=y.clean": f"touch {ran}", "x=y.required": "true", "z.process": f"touch {ran}"}.items():
        git(folder, "config", f"filter.{name}", value)
    write(folder, {"a.py": "2", "b.py": "1", ".git/hooks/post-index-change": f"#!/bin/sh\ntouch {ran}\n"})
    (folder / ".git/hooks/post-index-change").chmod(0o755)
    os.utime(folder / "b.py", (1, 1))
    assert json.loads(terminal.run("review", "--json").stdout)["changed_files"] == 1
    assert not ran.exists()
