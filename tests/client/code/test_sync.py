"""`loreboard sync`: what it finds, and which checkouts may change it."""

import json
import random
import threading
from contextlib import suppress
from subprocess import CalledProcessError

import pytest

from loreboard import limits
from loreboard.disk import locked
from tests.support import edit, node, put
from tests.support.fake_server import passed_on, reply, stand_in
from tests.support.hooks import Agent
from tests.support.scans import Repo, adr


@pytest.fixture
def repo(tmp_path, server):
    return Repo(tmp_path, server)


def told(server, project, *files):
    return server.post("/v1/digest", {"project": project, "files": list(files)})["node_ids"]


@pytest.mark.parametrize("mode", ["local", "remote"])
def test_files_commits_and_records_are_linked_and_later_scans_start_at_the_last(mode, tmp_path, server):
    repo = Repo(tmp_path, server if mode == "remote" else None)
    cents, utc = repo.start({"fares.py": "# See ADR-0001.\n", "src/clock.py": ""})
    assert repo.files() == {"fares.py": [cents]}
    before = repo.git("rev-parse", "HEAD")
    record = adr("Store UTC", "Only `clock.py` converts.")
    head = repo.commit("Convert late (ADR 2)", {"src/clock.py": "now\n", "docs/adr/0002-utc.md": record})
    assert repo.terminal.run("sync").stdout == f"Scanned {before[:8]}..{head[:8]}: 0 files and 1 commit cite nodes.\n"
    assert repo.stored()["commit", head].items() >= {"nodes": [utc], "paths": ["src/clock.py"]}.items()
    assert repo.stored()["record", "docs/adr/0002-utc.md"]["paths"] == ["src/clock.py"]
    assert "up to date" in repo.terminal.run("sync").stdout


@pytest.mark.parametrize("seed", range(2))
def test_scanning_step_by_step_finds_what_a_whole_scan_does(seed, repo, server):
    pick, folders = random.Random(seed), ["", "src/", "src/api/", "lib/api/"]
    names = [f"{folder}{name}.py" for folder in folders for name in ("a", "b")]
    late = [f"dec-{repo.project}-late-{number}" for number in range(2)]
    repo.start()

    def cite():
        return pick.choice(["ADR-1", "ADR-2", "ADR-3", "adr/0004-x.md", "nothing", *late])

    def record(number):
        named = " ".join(pick.sample([*names, "api/a.py", "b.py", "src/api"], 5))
        return {f"docs/adr/000{number}-{['cents', 'utc', 'x', 'x'][number - 1]}.md": adr(f"Rule {number}", named)}

    def change():
        present = [name for name in names if (repo.root / name).exists()]
        old, new = pick.choice(present or names), pick.choice(names)
        changes = [{new: f"# {cite()}\n"}, {new: f"# {cite()} {cite()}\n"}, record(pick.randint(1, 4))]
        if present:
            changes += [{old: None}, {old: None, new: (repo.root / old).read_text()}]
        repo.commit(f"Change, for {cite()}", pick.choice(changes))

    for step in range(6):
        if pick.random() < 0.5:
            repo.git("switch", "-c", f"side{step}")
            change(), change()
            repo.git("switch", "main")
            change()
            repo.sync()
            # A conflict's markers are committed as they are.
            with suppress(CalledProcessError):
                repo.git("merge", "--no-ff", "--no-commit", "-s", pick.choice(["ours", "ort"]), f"side{step}")
            repo.commit(f"Merge, for {cite()}")
        change(), change()
        if step == 2:
            repo.terminal.run("import", "docs/adr")
        if step in (1, 4):
            put(server, node(late[step // 4], project=repo.project))
        repo.sync()
        by_steps = repo.stored()
        assert repo.sync("--full")["since"] == ""
        assert repo.stored() == by_steps
    assert len(by_steps) > 10


def test_a_record_follows_the_paths_that_it_names_as_they_come_and_go(repo):
    repo.start({"docs/adr/0001-cents.md": adr("Cents", "See fares.py and src/tax.")})
    for files, expected in [
        ({"src/fares.py": "", "src/tax/vat.py": ""}, ["src/fares.py", "src/tax"]),
        ({"lib/fares.py": ""}, ["src/tax"]),
        ({"src/fares.py": None, "src/tax/vat.py": None}, ["lib/fares.py"]),
    ]:
        repo.commit("Move", files)
        assert repo.sync()["since"]
        assert repo.stored()["record", "docs/adr/0001-cents.md"]["paths"] == expected


def test_a_feature_branch_a_detached_head_and_an_older_clone_change_nothing(repo, server, tmp_path):
    cents, _ = repo.start({"fares.py": "# ADR-1\n"})
    older = Repo(tmp_path / "older", server, origin=repo)
    repo.commit("Tax", {"tax.py": "# ADR-1\n"})
    repo.sync()
    assert "newer than this checkout" in older.terminal.run("sync").stdout
    repo.git("switch", "-c", "feature")
    repo.commit("Try ADR-2", {"fares.py": None, "try.py": "# ADR-2\n"})
    assert not repo.sync()["scanned"]
    for place in ("feature", "main~1"):
        repo.git("switch", "--detach", place)
        assert not repo.sync()["scanned"]
    assert (repo.files(), [*repo.commits()]) == ({"fares.py": [cents], "tax.py": [cents]}, ["Decide"])


def test_a_rewritten_history_replaces_the_old_one(repo):
    _, utc = repo.start()
    repo.commit("Oops, ADR-1", {"fares.py": "# ADR-1\n"})
    repo.sync()
    repo.git("reset", "--hard", "HEAD~1")
    repo.commit("Right, ADR-2", {"clock.py": "# ADR-2\n"})
    assert repo.sync()["since"] == ""
    assert (repo.files(), sorted(repo.commits())) == ({"clock.py": [utc]}, ["Decide", "Right, ADR-2"])


def test_a_shallow_clone_never_costs_the_graph_its_history(repo, server, tmp_path):
    repo.start()
    repo.commit("One, ADR-1", {"one.py": "# ADR-1\n"})
    repo.commit("Two, ADR-2", {"two.py": "# ADR-2\n"})
    shallow = Repo(tmp_path / "ci", server, origin=repo, options=["--depth=1"])
    for options in ([], ["--full"]):
        assert "git fetch --unshallow" in shallow.terminal.run("sync", *options).stdout
    shallow.git("fetch", "--depth=3")
    assert shallow.sync()["commits"] == 2
    assert len(repo.commits()) == 3


def test_a_full_clone_completes_what_a_shallow_one_began(repo, server, tmp_path):
    rule = f"dec-{repo.project}-rule"
    put(server, node(rule, project=repo.project))
    repo.commit("Start", {".spor": f"repo: {repo.project}\n"})
    repo.commit(f"Follow {rule}", {"one.py": f"# {rule}\n"})
    Repo(tmp_path / "ci", server, origin=repo, options=["--depth=1"]).sync()
    assert (repo.files(), repo.commits()) == ({"one.py": [rule]}, {})
    assert repo.sync()["commits"] == 1


def test_an_empty_repository_a_plain_folder_and_a_home_folder_are_not_scanned(repo):
    assert "nothing to scan" in repo.terminal.run("sync").stdout
    user = repo.terminal.user
    assert "not in a git repository" in repo.terminal.run("sync", cwd=user, status=1).stderr
    repo.git("init", user)
    assert "no project" in repo.terminal.run("sync", cwd=user, status=1).stderr


def test_the_default_branch_may_have_any_name_and_a_worktree_shares_its_scan(server, tmp_path):
    origin = Repo(tmp_path / "origin", server, branch="production")
    cents, _ = origin.start()
    head = origin.commit("Fares", {"fares.py": "# ADR-1\n"})
    clone = Repo(tmp_path / "clone", server, origin=origin)
    clone.git("switch", "-c", "main")
    clone.commit("Try", {"try.py": "# ADR-2\n"})
    clone.git("worktree", "add", "--detach", tmp_path / "tree")
    assert clone.sync(cwd=tmp_path / "tree" / "docs")["head"] == head
    assert clone.files() == {"fares.py": [cents]}


def test_a_submodule_is_left_to_its_own_scan(repo, server, tmp_path):
    inner = Repo(tmp_path / "inner", server)
    own, _ = inner.start({"inner.py": "# ADR-1\n"})
    repo.start()
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", inner.root, "vendor")
    repo.git("config", "submodule.recurse", "true")
    repo.commit("Vendor it")
    assert (repo.sync()["scanned"], repo.files()) == (True, {})
    assert repo.sync("--full", cwd=repo.root / "vendor")["project"] == inner.project
    assert inner.files() == {"inner.py": [own]}


def test_odd_names_and_contents_are_read_alike_by_both_kinds_of_scan(repo):
    cents, _ = repo.start()
    usable = ["a b.py", "-n.py", ":(top)x.py", ":!y.py", "*.py", "[id].py", "a:b.py", 'q"\\.py', "größe.py"]
    files = dict.fromkeys([*usable, "line\nbreak.py", b"latin\xe9.py", "/".join(["d" * 200] * 3)], "# ADR-1\n")
    texts = {"crlf.py": "x\r\n# ADR-1\r\n", "latin.py": b"\xe9 ADR-1", "min.js": "a-b.adr/" * 100_000 + " ADR-1"}
    unread = {"wide.py": "# ADR-1\n".encode("utf-16"), "logo.png": b"\0ADR-1", "plain.py": "x"}
    repo.commit("Añadir\x1b, ADR-2 " + "x" * 300, files | texts | unread)
    assert repo.sync()["since"]
    by_steps = repo.stored()
    assert repo.files() == {name: [cents] for name in [*usable, *texts]}
    repo.sync("--full")
    assert repo.stored() == by_steps


def test_a_repository_s_config_neither_runs_a_program_nor_changes_the_scan(repo, server, tmp_path):
    repo.start({".gitattributes": "* diff=own filter=own\n"})
    repo.commit("Größe, ADR-1", {"fares.py": "# ADR-1\n"})
    repo.sync()
    expected, program = repo.stored(), tmp_path / "program"
    program.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    program.chmod(0o755)
    repo.git("config", "uploadpack.allowFilter", "true")
    partial = Repo(tmp_path / "partial", server, origin=repo, options=["--filter=blob:none", "--no-checkout"])
    (partial.root / ".spor").write_text(f"repo: {repo.project}\n")
    programs = "core.pager pager.grep pager.log core.fsmonitor diff.external diff.own.textconv diff.own.command"
    programs += " filter.own.smudge filter.own.clean gpg.program remote.origin.uploadpack"
    switches = "grep.lineNumber grep.column grep.fullName grep.extendedRegexp log.showSignature log.follow"
    switches += " log.decorate log.abbrevCommit diff.renames diff.relative diff.noprefix"
    settings = dict.fromkeys(programs.split(), str(program)) | dict.fromkeys(switches.split(), "true")
    settings |= {"color.ui": "always", "grep.patternType": "perl", "i18n.logOutputEncoding": "UTF-16"}
    settings |= {"format.pretty": "oneline", "diff.orderFile": "missing", "protocol.file.allow": "always"}
    for one in (repo, partial):
        with (one.root / ".git" / "config").open("a") as config:
            for name, value in settings.items():
                section, *middle, key = name.split(".")
                config.write(f"[{' '.join([section, *map(json.dumps, middle)])}]\n{key} = {value}\n")
    repo.sync("--full")
    assert "could not be scanned" in partial.terminal.run("sync", "--full", status=1).stderr
    assert repo.stored() == expected
    assert not (tmp_path / "ran").exists()


def test_ids_trailers_and_a_tracker_s_ids_are_citations(repo, server):
    repo.start()
    issue = {"id": "bd-x7", "title": "Round fares", "status": "open", "issue_type": "task"}
    repo.commit("Track", {".beads/issues.jsonl": json.dumps(issue) + "\n"})
    repo.terminal.run("import", ".beads/issues.jsonl")
    [bead] = repo.files()[".beads/issues.jsonl"]
    rule, other = f"norm-{repo.project}-cents", f"norm-{repo.project}-other"
    put(server, node(rule, project=repo.project), node(other, project="elsewhere"))
    repo.commit(f"Old\n\nSpor: {rule}", {"a.py": f"# BD-X7.1, {other}, x{rule} and {rule}-not\n"})
    repo.commit(f"New\n\nLoreboard: {rule}, {bead}", {"b.py": f"# See {rule}.\n"})
    repo.sync()
    assert (repo.files()["a.py"], repo.files()["b.py"]) == ([bead], [rule])
    assert (repo.commits()["Old"]["nodes"], set(repo.commits()["New"]["nodes"])) == ([rule], {rule, bead})


def test_a_number_means_the_record_of_the_nearest_log(repo):
    records = ["pay/adr/0001-a.md", "ship/adr/0001-b.md", "ship/adr/0000-c.md", "ship/adr/decision-7-d.md"]
    records += ["ship/adr/0002-e.md", "ship/adr/http2-everywhere.md"]
    code = {"pay/a.py": "ADR-1", "ship/b.py": "ADR-1", "top.py": "ADR-1", "c.py": "ADR-0", "d.py": "ADR-7"}
    repo.commit("Start", {name: adr(name) for name in records} | code | {"e.py": "ADR-2"})
    for folder in ("pay/adr", "ship/adr"):
        repo.terminal.run("import", folder)
    sources = {
        path: repo.server.get(f"/v1/nodes/{cited}")["frontmatter"]["source_file"]
        for path, [cited] in repo.files().items()
    }
    assert sources == dict(zip(["pay/a.py", "ship/b.py", "c.py", "d.py", "e.py"], records, strict=False))


def test_records_that_were_imported_without_their_file_are_known_by_their_ids(repo, server):
    cents, utc = repo.start({"docs/adr/use-http-3.md": adr("Use HTTP/3"), "fares.py": "# ADR-1, ADR-3\n"})
    with_files = repo.stored()
    edit(server, cents, "source_file: docs/adr/0001-cents.md\n", "")
    edit(server, utc, "source_file: docs/adr/0002-utc.md\n", "")
    edit(server, f"dec-{repo.project}-adr-use-http-3", "source_file: docs/adr/use-http-3.md\n", "")
    assert repo.sync()["since"] == ""
    assert repo.files() == {"fares.py": with_files["file", "fares.py"]["nodes"]} == {"fares.py": [cents]}
    assert repo.commits()["Decide"]["nodes"] == [cents, utc]
    edit(server, utc, "imported_from: docs/adr", "imported_from: /../elsewhere")
    assert repo.sync("--full")["files"] == 1


@pytest.mark.parametrize("prefix", ["dec", "question"])
def test_a_node_that_is_written_after_the_code_that_cites_it_is_linked(prefix, repo, server):
    late = f"{prefix}-{repo.project}-late"
    repo.start({"fares.py": f"# {late}\n"})
    repo.commit("More")
    repo.sync()
    put(server, node(f"dec-{repo.project}-uncited", project=repo.project))
    assert not repo.sync()["scanned"]
    put(server, node(late, project=repo.project))
    repo.sync()
    assert repo.files() == {"fares.py": [late]}
    assert not repo.sync()["scanned"]


def test_links_stay_when_a_project_gains_a_repo_node_and_another_name(server):
    put(server, node("dec-dock-cents", project="dock"))
    citation = {"kind": "file", "place": "fares.py", "nodes": ["dec-dock-cents"]}
    server.post("/v1/code/dock/scan", {"base": "", "head": "a" * 40, "time": 1, "basis": "", "citations": [citation]})
    put(server, node("repo-harbor", slugs="[dock]"))
    assert told(server, "dock", "fares.py") == ["dec-dock-cents"]
    edit(server, "repo-harbor", "[dock]", "[quay, dock, pier]")
    for name in ("dock", "quay", "pier", "repo-harbor"):
        assert told(server, name, "fares.py") == ["dec-dock-cents"]


def through(repo, answer):
    """Return a stand-in that passes on to the server each request for which `answer` has no reply."""
    return stand_in(lambda request: answer(request) or passed_on(repo.server, request))


def test_nothing_of_a_file_that_was_not_imported_or_of_a_message_s_body_is_sent(repo):
    repo.start()
    text = "# walrus ADR-1 dec-walrus-plan walrus/path.py\n"
    repo.commit(f"Fares, ADR-1\n\n{text}", {"fares.py": text, "docs/utc.md": adr("UTC", f"{text} fares.py")})
    repo.commit("The walrus cites nothing", {"walrus.py": "x"})
    sent = []
    with through(repo, lambda request: sent.append(f"{request.path} {request.headers} {request.json}")) as recorder:
        for options in ([], ["--full"]):
            repo.sync(*options, LOREBOARD_SERVER=recorder.url)
    assert "Fares, ADR-1" in str(sent)
    assert "walrus" not in str(sent)


@pytest.mark.parametrize("options", [[], ["--full"]])
def test_a_scan_that_is_cut_short_changes_nothing(options, repo, monkeypatch):
    repo.start({"fares.py": "# ADR-1\n"})
    before = repo.stored()
    repo.commit("Many", {"fares.py": "# ADR-2\n"} | {f"m{number}.py": "# ADR-2\n" for number in range(40)})
    monkeypatch.setattr(limits, "REQUEST_BYTES", 2000)
    refusal = reply(422, {"error": {"code": "invalid", "message": "cut", "details": []}})
    with through(repo, lambda request: "awaited" in (request.json or {}) and refusal) as cutter:
        repo.terminal.run("sync", *options, status=1, LOREBOARD_SERVER=cutter.url)
    assert sum(one.path.endswith("/scan") for one in cutter.seen) > 2
    assert repo.stored() == before
    repo.git("revert", "--no-edit", "HEAD")
    repo.sync()
    assert repo.stored() == before


def test_of_two_scans_at_once_the_later_is_stored_whole_and_the_other_is_refused(server):
    def send(scan_id, place, **fields):
        citation = {"kind": "file", "place": place, "nodes": ["dec-race"]}
        body = {"base": "", "head": "a" * 40, "time": 1, "basis": "", "citations": [citation], "scan_id": scan_id}
        return server.request("POST", "/v1/code/race/scan", body | fields)

    assert send("ann", "ann.py", is_last=False).status == send("bo", "one.py", is_last=False).status == 200
    assert send("ann", "ann2.py", is_first=False).status == 409
    assert send("bo", "two.py", is_first=False).json()["citations"] == 2
    assert send("ann", "next.py", base="a" * 40, head="b" * 40).json()["citations"] == 3
    assert send("bo", "other.py", base="a" * 40, head="c" * 40).status == 409


def test_a_read_only_token_is_refused_and_a_credential_in_a_subject_is_not_kept(repo, server):
    repo.start()
    head = repo.commit("ADR-1: use postgres://app:Zq8vK2mXp4Lw@db.example.test/shop", {"fares.py": "x"})
    reader = server.post("/v1/me/tokens", {"read_only": True})["token"]
    refused = repo.terminal.run("sync", status=None, LOREBOARD_TOKEN=reader)
    assert refused.returncode
    assert "read" in refused.stderr
    assert ("commit", head) not in repo.stored()
    repo.sync()
    assert repo.stored()["commit", head]["subject"] == ""


def finish_background_sync(terminal):
    with locked(terminal.home / "sync.lock", 60) as lock:
        assert lock is not None


def test_a_hook_starts_one_sync_when_head_has_moved_and_does_not_wait_for_it(repo):
    cents, _ = repo.start()
    repo.commit("Fares", {"fares.py": "# ADR-1\n"})
    answered = threading.Event()
    with through(repo, lambda request: "/scan" in request.path and not answered.wait(60)) as slow:
        agent = Agent(repo.terminal, LOREBOARD_AUTO_SYNC="", LOREBOARD_SERVER=slow.url)
        agent.start()
        answered.set()
        finish_background_sync(repo.terminal)
        agent.prompt("go on")
        finish_background_sync(repo.terminal)
        assert sum("/scan?" in one.path for one in slow.seen) == 1
        repo.commit("Tax", {"tax.py": "# ADR-1\n"})
        agent.use("Bash", command="git commit")
        finish_background_sync(repo.terminal)
    assert (repo.files(), agent.journal()) == ({"fares.py": [cents], "tax.py": [cents]}, [])


def test_a_repository_that_has_not_joined_the_server_is_scanned_into_the_local_home(server, tmp_path):
    repo = Repo(tmp_path)
    cents, _ = repo.start()
    repo.commit("Fares", {"fares.py": "# ADR-1\n"})
    with stand_in(lambda request: passed_on(server, request)) as recorder:
        repo.terminal.run("login", recorder.url, "--token", "-", stdin=server.token, cwd=repo.terminal.user)
        Agent(repo.terminal, LOREBOARD_AUTO_SYNC="").start()
        finish_background_sync(repo.terminal)
    assert repo.files() == {"fares.py": [cents]}
    assert not [one.path for one in recorder.seen if repo.project in one.path or "/scan" in one.path]
