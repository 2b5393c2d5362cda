"""Nodes whose files are renamed, deleted or rewritten: what agents are told, and what the team sees."""

import asyncio
import re
import subprocess
import time

import pytest

from tests.server.mcp.test_stdio import called, host
from tests.support import add_edge, edit, failure, new_member, node, put, read
from tests.support.hooks import Agent, git, repository
from tests.support.redaction import TRACE, holders, redact
from tests.support.servers import ThreadServer
from tests.support.terminal import Terminal

FARES = "billing/fares.py"


def source(word):
    return "".join(f"def {word}_{n}({word}):\n    return round_{word}({word}, 'to_{word}_{n}')\n" for n in range(12))


class Clone:
    """A checkout of a project that has a name of its own, with a rule about one file."""

    def __init__(self, folder, server, project, origin=None, *options):
        self.server, self.project, self.rule = server, project, f"norm-{project}"
        self.terminal = Terminal(folder, server)
        self.root, self.run = self.terminal.cwd, self.terminal.run
        if origin:
            git(folder, "clone", *options, origin.root.as_uri(), self.root)
        else:
            repository(self.root)
            self.write(".spor", f"repo: {project}\n").write(".gitignore", "*.pyc\n").write(FARES, source("fare"))
            self.write("billing/tax.py", source("tax")).commit()

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)
        return self

    def git(self, *arguments):
        git(self.root, *arguments)
        return self

    def commit(self):
        return self.git("add", "-A").git("commit", "--allow-empty", "-m", "Work")

    def backdate(self):
        earlier = self.terminal.env | {"GIT_COMMITTER_DATE": f"{int(time.time()) - 60} +0000"}
        amend = ["git", "-c", "user.name=Bo", "-c", "user.email=bo@example.test", "commit", "--amend", "--no-edit"]
        subprocess.run(amend, cwd=self.root, env=earlier, check=True, capture_output=True)
        return self

    def text(self, paths=FARES):
        summary = "Ferry fares are whole cents, never floats."
        return node(self.rule, title="Ferry fares are whole cents", summary=summary, project=self.project, paths=paths)

    def state(self, paths=FARES):
        self.run("add", "--file", "-", stdin=self.text(paths))
        return self

    def sync(self):
        self.run("sync")
        return self

    def warning(self):
        return warning_in(self.run("brief").stdout, self.rule)

    def shared(self):
        """Return the marks that the whole team sees."""
        nodes = self.server.get(f"/v1/drift?project={self.project}")["nodes"]
        return [f"{mark['reason']} {mark['path']}" for one in nodes for mark in one["marks"]]

    def paths(self):
        return read(self.server, self.rule)["frontmatter"]["paths"]


def warning_in(text, node_id):
    [line] = [line for line in text.splitlines() if re.match(rf"(- \*\*|#+ ){node_id} ", line)]
    return line.partition(" ⚠ ")[2].partition(" — ")[0]


@pytest.fixture
def shop(server, tmp_path):
    return Clone(tmp_path / "first", server, re.sub("[^a-z0-9]", "", tmp_path.name[-12:]) + str(id(tmp_path))[-6:])


def another(shop, tmp_path, *options):
    return Clone(tmp_path / "second", shop.server, shop.project, shop, *options)


def test_every_way_of_asking_in_a_checkout_says_that_a_file_is_gone(shop):
    shop.state()
    assert shop.warning() == ""
    (shop.root / FARES).unlink()
    file = {"tool_name": "Edit", "tool_input": {"file_path": str(shop.root / FARES)}}
    told = [
        Agent(shop.terminal, "a").start(),
        Agent(shop.terminal, "b").prompt(f"Are ferry fares whole cents or floats in {FARES}?"),
        Agent(shop.terminal, "c").context("PostToolUse", **file),
        shop.run("brief", "ferry fares in whole cents").stdout,
        shop.run("brief", shop.rule, "--full").stdout,
    ]
    assert {warning_in(text, shop.rule) for text in told} == {f"{FARES} is gone from this checkout"}
    assert all("confirm_node" in text for text in told)
    assert shop.sync().shared() == []
    assert shop.git("checkout", FARES).warning() == ""


def test_drift_on_the_default_branch_reaches_callers_with_no_checkout_until_the_file_is_back(shop, server):
    shop.state().sync().git("rm", FARES).commit().sync()
    asked = {"query": "ferry fares in whole cents", "project": shop.project, "scope": "project"}
    assert warning_in(server.post("/v1/digest", asked)["text"], shop.rule) == f"{FARES} is gone from the default branch"
    # A checkout that still has the file is not warned.
    assert shop.git("checkout", "-b", "old", "HEAD^").sync().warning() == ""
    assert shop.shared() == [f"gone {FARES}"]
    assert shop.git("checkout", "main").git("revert", "--no-edit", "HEAD").sync().shared() == []


def test_paths_follow_renames_of_files_and_folders_even_before_the_first_sync(shop, server):
    put(server, shop.text(f"{FARES}, billing, billing/*.py"), token=new_member(server, "cy"))
    shop.git("mv", FARES, "billing/prices.py").commit().git("mv", "billing", "pay ments").commit()
    assert shop.warning() == ""
    assert shop.terminal.json("sync")["repointed"] == [shop.rule]
    assert shop.paths() == "pay ments/prices.py, pay ments, pay ments/*.py"
    assert read(server, shop.rule)["frontmatter"]["author"].startswith("Cy")
    assert shop.write("pay ments/prices.py", source("toll")).commit().sync().shared() == [
        "rewritten pay ments/prices.py"
    ]


def test_a_file_renamed_on_a_branch_keeps_its_rule_and_changes_nothing_for_others(shop):
    shop.state().git("checkout", "-b", "tidy")
    (shop.root / FARES).rename(shop.root / "billing/prices.py")
    assert shop.warning() == ""
    shop.commit().sync()
    opened = {"tool_name": "Read", "tool_input": {"file_path": str(shop.root / "billing/prices.py")}}
    assert warning_in(Agent(shop.terminal).context("PostToolUse", **opened), shop.rule) == ""
    assert (shop.paths(), shop.shared()) == (FARES, [])


def test_a_rewrite_is_drift_but_layout_additions_and_small_files_are_not(shop):
    shop.write("rate.py", "RATE = 3\n").commit().state(f"{FARES}, rate.py")
    shop.write(FARES, source("fare").replace("'", '"').replace("(", "(\n\t") + source("tax") * 3 + source("toll"))
    assert shop.write("rate.py", "import os\n").warning() == ""
    assert shop.write(FARES, source("toll")).warning() == f"{FARES} has been largely rewritten in this checkout"
    assert shop.commit().sync().shared() == [f"rewritten {FARES}"]
    shop.run("confirm", shop.rule)
    assert (shop.shared(), shop.warning(), shop.sync().shared()) == ([], "", [])


def test_edits_made_before_a_capture_are_no_rewrite_after_a_squash_or_in_a_shallow_clone(shop, tmp_path):
    shop.git("checkout", "-b", "work").write(FARES, source("toll")).write("new.py", source("new"))
    assert shop.state(f"{FARES}, new.py").commit().sync().shared() == []
    shop.git("checkout", "main").git("merge", "--squash", "work").commit()
    shallow = another(shop, tmp_path, "--depth=1")
    assert (shallow.warning(), shallow.sync().shared()) == ("", [])
    assert "largely rewritten" in shallow.write(FARES, source("levy")).warning()


def test_a_folder_is_gone_even_if_ignored_files_remain_and_a_confirmation_accepts_that(shop, server):
    shop.state("billing, *.py").write("billing/fares.pyc", "").git("rm", "-r", "billing").commit().sync()
    assert (shop.warning(), shop.shared()) == (
        "billing is gone from this checkout (and 1 more)",
        ["gone billing", "gone *.py"],
    )
    server.post(f"/v1/nodes/{shop.rule}/confirm", {})
    assert (shop.warning(), shop.sync().shared()) == ("", [])


def test_new_text_settles_a_rewrite_but_an_edge_does_not(shop, server):
    shop.state().write(FARES, source("toll")).commit().sync()
    put(server, node(f"dec-{shop.project}"))
    add_edge(server, shop.rule, "relates-to", f"dec-{shop.project}")
    assert shop.shared() == [f"rewritten {FARES}"]
    edit(server, shop.rule, "never floats", "also in tolls")
    assert (shop.shared(), shop.sync().shared(), shop.warning()) == ([], [], "")


def test_another_repositorys_node_is_not_judged_by_this_checkout(shop, server):
    put(server, node("dec-far", title="Quay cranes lift by night", project="far", paths="cranes/lift.py"))
    assert warning_in(shop.run("brief", "quay cranes lift by night", "--all").stdout, "dec-far") == ""


def test_confirming_keeps_the_author_and_refuses_a_path_outside_the_repository(shop, server, bo):
    put(server, shop.text(), token=bo)
    shop.run("confirm", shop.rule, "--path", "tax.py", cwd=shop.root / "billing")
    fields = read(server, shop.rule)["frontmatter"]
    assert (fields["paths"], fields["author"][:2]) == ("billing/tax.py", "Bo")
    refused = server.request("POST", f"/v1/nodes/{shop.rule}/confirm", {"paths": ["../x"]})
    assert failure(refused)[0] == 422


def test_an_older_clone_changes_nothing_even_with_a_full_sync(shop, tmp_path):
    shop.backdate()
    older = another(shop.state(), tmp_path)
    shop.git("rm", FARES).commit().sync()
    assert older.sync().shared() == [f"gone {FARES}"]
    older.run("sync", "--full")
    assert older.sync().shared() == [f"gone {FARES}"]


def test_an_agent_is_warned_by_query_graph_and_settles_it_in_one_call(tmp_path):
    shop = Clone(tmp_path, None, "shop").write(FARES, source("toll"))

    async def session():
        async with host(shop.terminal) as client:

            async def warning():
                result = await client.call_tool("query_graph", {"files": [FARES]})
                assert result.structured_content["text"] == result.content[0].text
                assert "watched" not in result.structured_content
                return warning_in(result.content[0].text, shop.rule)

            await called(client, "put_node", node=shop.text())
            shop.write(FARES, source("toll") + "# A remark.\n")
            assert await warning() == ""
            shop.write(FARES, source("levy"))
            assert await warning() == f"{FARES} has been largely rewritten in this checkout"
            await called(client, "confirm_node", id=shop.rule)
            assert await warning() == ""

    asyncio.run(session())


@pytest.mark.sqlite_only
def test_a_redaction_erases_a_path_from_the_marks(tmp_path):
    with ThreadServer(tmp_path / "home") as server:
        shop = Clone(tmp_path, server, "shop").write(f"{TRACE}.py", source("fare")).commit()
        shop.state(f"{TRACE}.py").git("rm", f"{TRACE}.py").commit().sync()
        assert shop.shared() == [f"gone {TRACE}.py"]
        assert redact(server, TRACE).status == 200
        assert holders(server.home) == set()
        assert len(shop.shared()) == 1


def test_a_commit_made_before_the_node_but_merged_after_it_is_drift(shop):
    shop.backdate().state(f"{FARES}, billing/tax.py").write(FARES, source("toll")).git("rm", "billing/tax.py")
    assert shop.commit().backdate().sync().shared() == [f"rewritten {FARES}", "gone billing/tax.py"]
    assert shop.warning() == f"{FARES} has been largely rewritten in this checkout (and 1 more)"


def test_checking_a_checkout_runs_none_of_its_filters(shop, tmp_path):
    shop.write(".gitattributes", "* filter=spy\n").commit().state()
    shop.git("config", "filter.spy.clean", f"touch {tmp_path}/ran; cat").write("billing/tax.py", source("vat"))
    (shop.root / FARES).unlink()
    assert shop.sync().warning() == f"{FARES} is gone from this checkout"
    assert not (tmp_path / "ran").exists()
