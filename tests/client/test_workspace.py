"""Which project a folder is, and whether it works on the team's server."""

import json
import shutil

import pytest

from loreboard.client.target import LOGIN_FILE
from tests.support import node, put
from tests.support.fake_server import passed_on, reply, stand_in
from tests.support.hooks import Agent, commit, git
from tests.support.terminal import Terminal


def checkout(folder, remote="", *, empty=False):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-b", "main")
    if not empty:
        commit(folder, f"Start {folder} {remote}")
    if remote:
        git(folder, "remote", "add", "origin", f"git@example.test:{remote}.git")
    return folder


def clone(source, folder, remote="", *options):
    git(source, "clone", *options, f"file://{source}" if options else source, folder)
    if remote:
        git(folder, "remote", "set-url", "origin", f"https://example.test/{remote}")
    return folder


def used(terminal, folder):
    """Write from a folder, and return the project that the node got."""
    [made] = terminal.json("add", f"TODO: paint {folder.parent.name} {folder.name}", cwd=folder)["ids"]
    return terminal.json("search", made, "--all", cwd=folder)["hits"][0]["project"]


def where(terminal, folder):
    me = terminal.json("whoami", cwd=folder)
    return me["mode"], me["project"]


def log_in(terminal, server, folder, url=None, token=None):
    return terminal.run("login", url or server.url, "--token", "-", stdin=token or server.token, cwd=folder).stdout


@pytest.fixture
def terminal(tmp_path):
    return Terminal(tmp_path)


@pytest.fixture
def remote(tmp_path, server):
    return Terminal(tmp_path, server)


def test_importing_in_one_folder_leaves_its_namesake_alone(terminal, tmp_path):
    apps = {name: checkout(tmp_path / name / "app", empty=True) for name in ("Alpha", "Beta")}
    for name, app in apps.items():
        (app / "docs/adr").mkdir(parents=True)
        text = f"# 1. {name} billing\n\n## Status\n\nAccepted\n\n## Decision\n\n{name} bills monthly.\n"
        (app / "docs/adr/0001-billing.md").write_text(text)
        assert terminal.json("import", app, "--update")["counts"]["created"] == 1
    for name, app in apps.items():
        assert [hit["title"] for hit in terminal.json("search", cwd=app)["hits"]] == [f"{name} billing"]
        assert "repo-app" not in terminal.run("brief", cwd=app).stdout

    commit(apps["Beta"], "First")
    git(apps["Beta"], "remote", "add", "origin", "git@example.test:beta/app.git")
    assert used(terminal, apps["Beta"]) == "app-2"
    assert where(terminal, clone(apps["Beta"], tmp_path / "copy")) == ("local", "app-2")


def test_namesakes_stay_apart_and_every_clone_finds_its_project(remote, tmp_path):
    ours, theirs = checkout(tmp_path / "a/api", "acme/api"), checkout(tmp_path / "b/api", "bolt/api")
    assert [used(remote, ours), used(remote, theirs)] == ["api", "api-bolt"]
    commit(theirs, "More")
    git(theirs, "worktree", "add", tmp_path / "fix")
    fork = clone(theirs, tmp_path / "fork", "kim/api")
    git(fork, "remote", "add", "upstream", "https://example.test/bolt/api.git")
    shallow = clone(theirs, tmp_path / "shallow", "Bolt/API", "--depth=1")
    for folder in (clone(theirs, tmp_path / "api-2"), tmp_path / "fix", fork, shallow):
        assert where(remote, folder) == ("remote", "api-bolt")

    renamed = ours.rename(tmp_path / "a/backend")
    assert used(remote, renamed) == "api"
    git(renamed, "remote", "set-url", "origin", "git@example.test:acme-inc/api.git")
    assert used(remote, renamed) == "api"
    (renamed / ".spor").write_text("repo: Gateway\n")
    assert used(remote, renamed) == "gateway"

    shutil.rmtree(theirs)
    assert used(remote, checkout(theirs, "cove/api")) == "api-cove"


def test_repositories_from_one_template_are_separate_projects(remote, tmp_path):
    template = checkout(tmp_path / "starter", "acme/starter")
    assert used(remote, template) == "starter"
    for owner, slug in (("one", "site"), ("two", "site-two")):
        site = clone(template, tmp_path / owner / "site", "acme/starter")
        assert used(remote, site) == "starter"
        git(site, "remote", "rename", "origin", "template")
        git(site, "remote", "add", "origin", f"git@example.test:{owner}/site.git")
        assert used(remote, site) == slug


def test_projects_from_before_repo_nodes_keep_their_slugs(remote, server, tmp_path):
    put(server, node("dec-till", project="till"), node("dec-till-2", project="till-2"))
    till = checkout(tmp_path / "till", "acme/till")
    assert [used(remote, till), used(remote, clone(till, tmp_path / "till-2"))] == ["till", "till-2"]


def test_commands_and_hooks_see_the_project_its_group_and_unstamped_nodes(terminal, tmp_path):
    group = ["grouped-under proj-retail"]
    files = [
        node("proj-retail", type="project"),
        *(node(f"repo-{name}", *group, type="repo", slugs=f"[{name}]") for name in ("shop", "desk")),
        *(
            node(f"task-{name}", title=f"Upgrade Redis {name}", status="open", project=stamp)
            for name, stamp in {"own": "Shop", "group": "desk", "shared": None, "foreign": "infra"}.items()
        ),
    ]
    for text in files:
        terminal.run("add", "--file", "-", stdin=text)
    told = [terminal.run(*words).stdout for words in (["next"], ["search", "redis"], ["history"])]
    for text in [*told, Agent(terminal).start()]:
        assert [name in text for name in ("task-own", "task-group", "task-shared", "task-foreign")] == [1, 1, 1, 0]
    assert "task-foreign" not in terminal.run("brief", "Upgrade Redis").stdout
    for words in (["next", "--all"], ["search", "task-foreign"], ["brief", "--all", "Upgrade Redis foreign"]):
        assert "task-foreign" in terminal.run(*words).stdout
    assert [item["id"] for item in terminal.json("next", "-p", "SHOP ")["items"]] == ["task-own"]


def test_a_project_is_named_in_any_case_and_rest_keeps_its_defaults(server):
    put(server, node("task-kiosk", status="open", project="Kiosk"), node("task-anywhere", status="open"))
    made = server.request("POST", "/v1/capture", {"text": "TODO: oil the shutter", "context": {"project": "KIOSK "}})
    both = {"task-kiosk", *made.json()["ids"]}
    assert {item["id"] for item in server.get("/v1/queue?project=Kiosk%20")["items"]} == both
    assert {hit["id"] for hit in server.get("/v1/search?project=kiosK")["hits"]} == both
    assert "task-anywhere" in str(server.get("/v1/queue?project=kiosk&scope=project"))
    assert server.get("/v1/briefing/Kiosk")["found"] is False


def test_a_repository_that_the_server_does_not_know_sends_it_nothing_until_it_joins(terminal, server, tmp_path):
    team, side = checkout(tmp_path / "team/ledger", "acme/ledger"), checkout(terminal.cwd, "me/secret-plan")
    put(server, node("dec-shop", project="shop"))
    with stand_in(lambda request: passed_on(server, request)) as proxy:
        assert "as the project ledger" in log_in(terminal, server, team, proxy.url)
        assert where(terminal, clone(team, tmp_path / "ledger-2")) == ("remote", "ledger")
        proxy.seen.clear()
        agent = Agent(terminal)
        assert "has not joined" in agent.start()
        assert "has not joined" in terminal.run("add", "We keep the moon base in SQLite, because it is small.").stderr
        commit(side, "Dig\n\nSpor: task-dig")
        assert "moon base" in agent.prompt("Where do we keep the moon base, in SQLite?")
        assert "has not joined" in terminal.run("whoami").stdout
        assert {request.path for request in proxy.seen} == {"/v1/repos"}
        assert "secret-plan" not in str(server.get("/v1/repos"))

        named = {"LOREBOARD_SERVER": proxy.url}
        assert terminal.json("whoami", **named)["mode"] == "remote"
        assert where(terminal, side) == ("local", "shop")
        assert where(terminal, terminal.user)[0] == "remote"
        assert "has joined" in terminal.run("connect", "agents").stdout
        assert where(terminal, side) == ("remote", "shop")
    offline = checkout(tmp_path / "offline")
    assert used(terminal, offline) == "offline"
    assert terminal.json("add", "TODO: wait", cwd=team, status=4)["status"] == "spooled"


def test_a_login_from_an_earlier_release_keeps_the_teams_repositories(terminal, server, tmp_path):
    put(server, node("dec-wiki", project="wiki"))
    terminal.home.mkdir()
    (terminal.home / LOGIN_FILE).write_text(json.dumps({"server": server.url, "token": server.token}))
    log_in(terminal, server, terminal.user)
    assert used(terminal, checkout(tmp_path / "wiki", "acme/wiki")) == "wiki"
    assert where(terminal, tmp_path / "wiki") == ("remote", "wiki")
    assert where(terminal, clone(tmp_path / "wiki", tmp_path / "fork/wiki", "kim/wiki")) == ("remote", "wiki")
    assert where(terminal, checkout(tmp_path / "mine/wiki", "me/wiki"))[0] == "local"


def test_joining_is_remembered_where_the_server_cannot_record_it(terminal, server, tmp_path):
    def without_our_routes(request):
        if request.path == "/v1/repos":
            return reply(404, {"error": {"code": "not_found", "message": "no such route"}})
        return passed_on(server, request)

    with stand_in(without_our_routes) as older:
        log_in(terminal, server, checkout(tmp_path / "mill", "acme/mill"), older.url)
        assert where(terminal, tmp_path / "mill") == ("remote", "mill")
        yard = checkout(tmp_path / "yard")
        assert where(terminal, yard)[0] == "local"
        terminal.run("login", cwd=yard)
        git(yard, "config", "user.name", "Kim")
        assert terminal.json("whoami", cwd=yard, PATH=str(tmp_path))["mode"] == "remote"
        git(yard, "switch", "--orphan", "pages")
        commit(yard, "Publish")
        git(yard, "config", "user.name", "Bo")
        assert where(terminal, yard) == ("remote", "yard")

    reader = server.request("POST", "/v1/me/tokens", {"read_only": True}).json()["token"]
    log_in(terminal, server, checkout(tmp_path / "pier", "acme/pier"), token=reader)
    assert where(terminal, tmp_path / "pier") == ("remote", "pier")
    assert "pier" not in str(server.get("/v1/repos"))
