import os

from tests.support import (
    add_edge,
    database_bytes,
    edges_of,
    edit,
    failure,
    new_member,
    node,
    put,
    read,
    schema,
    set_status,
    try_put,
)
from tests.support.commands import loreboard, mint
from tests.support.servers import ForkedServer, ThreadServer


def is_admin(server, token):
    return server.get("/v1/me", token=token)["is_admin"]


def test_attribution_follows_the_person_node(server):
    token = new_member(server, "cy")
    assert edit(server, "person-cy", "email: cy@", "email: cy.new@", token)["ok"]
    me = {
        "person": "person-cy",
        "name": "Cy",
        "email": "cy.new@example.test",
        "bound": True,
        "is_admin": False,
        "org": "local",
        "read_only": False,
    }
    assert server.get("/v1/me", token=token) == me
    put(server, node("dec-by-cy"), token=token)
    assert read(server, "dec-by-cy")["frontmatter"]["author"] == "Cy <cy.new@example.test>"


def test_a_token_without_a_person_node_is_unbound_until_there_is_one(server):
    token = mint(server.home, "person-late")
    assert server.get("/v1/me", token=token)["bound"] is False
    assert try_put(server, node("person-late", "stewards org-root"), token)["code"] == "forbidden"
    put(server, node("person-late"))
    assert server.get("/v1/me", token=token)["bound"] is True


def test_a_member_cannot_make_anyone_admin(server, bo):
    labels = '{"edge_type": "stewards", "aliases": ["minds"], "inverse_label": "minded-by"}'
    put(server, schema("schema-minds", labels), token=bo)
    assert set_status(server, "schema-minds", "active").status == 200
    put(server, node("art-sleeper", "stewards org-root"))
    for label in ("stewards", "Stewards", "minds"):
        assert failure(add_edge(server, "person-bo", label, "org-root", bo)) == (403, "forbidden")
        assert try_put(server, node("person-puppet", f"{label} org-root"), bo)["code"] == "forbidden"
    assert failure(add_edge(server, "org-root", "minded-by", "person-bo", bo)) == (403, "forbidden")
    for line in ("edges:\n  - {type: stewards, to: org-root}", "# - {type: stewards, to: org-root}"):
        assert edit(server, "person-bo", "date:", f"{line}\ndate:", bo)["code"] == "forbidden"
    assert set_status(server, "person-bo", "- {type: stewards, to: org-root}", bo).status == 200
    assert edit(server, "person-bo", "title: Bo", "title: Bo - {type: stewards, to: org-root}", bo)["ok"]
    assert add_edge(server, "person-bo", "stewards", "art-sleeper", bo).status == 200
    assert edges_of(server, "person-bo") == ["stewards art-sleeper"]
    assert not is_admin(server, bo)


def test_an_admins_edit_cannot_wake_a_stray_line(server):
    token = new_member(server, "fay")
    stray = "status: a\nedges:\nstatus: a\n- x: y, type: stewards, to: org-root\ndate:"
    assert edit(server, "person-fay", "date:", stray, token)["ok"]
    assert failure(set_status(server, "person-fay", "away")) == (422, "invalid_node")
    assert not is_admin(server, token)


def test_only_an_admin_changes_another_persons_node(server, bo):
    before = read(server, "person-admin")
    assert edit(server, "person-admin", "  - {type: stewards, to: org-root}\n", "", bo)["code"] == "forbidden"
    assert failure(set_status(server, "person-admin", "gone", bo)) == (403, "forbidden")
    assert try_put(server, node("task-via-inverse", "blocked-by person-admin"), bo)["code"] == "forbidden"
    assert read(server, "person-admin") == before


def test_an_admin_grants_and_takes_admin_at_once(server):
    token = new_member(server, "di")
    assert add_edge(server, "person-di", "stewards", "org-root").json()["warnings"] == []
    assert is_admin(server, token)
    edit(server, "person-di", "  - {type: stewards, to: org-root}\n", "")
    assert not is_admin(server, token)


def test_tokens_are_minted_listed_and_revoked_by_admins_only(server, bo):
    minted = server.request("POST", "/v1/admin/tokens", {"person": "person-bo", "expires": "30d"})
    token, prefix = minted.json()["token"], minted.json()["hash_prefix"]
    assert (minted.status, token[:9]) == (201, "spor_pat_")
    listed = server.request("GET", "/v1/admin/tokens")
    assert prefix in [one["hash_prefix"] for one in listed.json()["tokens"]]
    assert token.encode() not in listed.content
    assert token.encode() not in database_bytes(server.home)
    for method, path in [("GET", ""), ("POST", ""), ("DELETE", f"/{prefix}")]:
        assert failure(server.request(method, f"/v1/admin/tokens{path}", token=bo)) == (403, "forbidden")
    assert failure(server.request("DELETE", f"/v1/admin/tokens/{prefix[:7]}")) == (422, "invalid_node")
    assert server.request("DELETE", f"/v1/admin/tokens/{prefix[:8]}").json() == {
        "revoked": True,
        "oauth_grants_revoked": 0,
        "hash_prefix": prefix,
    }
    assert failure(server.request("GET", "/v1/me", token=token)) == (401, "unauthorized")
    assert failure(server.request("DELETE", f"/v1/admin/tokens/{prefix}")) == (404, "not_found")


def test_an_expired_token_is_refused(server, bo):
    def minted(**body):
        return server.request("POST", "/v1/admin/tokens", {"person": "person-bo", **body})

    old = minted(expires="2020-01-01").json()
    assert (old["expired"], old["expires"]) == (True, "2020-01-01T00:00:00Z")
    assert failure(server.request("GET", "/v1/me", token=old["token"])) == (401, "unauthorized")
    assert failure(minted(expires="soon")) == failure(minted(expires="999999999d")) == (422, "invalid_node")
    assert failure(minted(person="person-nobody")) == (404, "not_found")


def test_token_commands_work_beside_a_running_server(server):
    options = ["--person", "person-eve", "--admin", "--name", "Eve: <b> #1", "--email", "eve@example.test"]
    [token] = loreboard(server.home, "token", "mint", *options).stdout.splitlines()
    me = server.get("/v1/me", token=token)
    assert (me["name"], me["is_admin"]) == ("Eve: <b> #1", True)
    [row] = [line for line in loreboard(server.home, "token", "list").stdout.splitlines() if "person-eve" in line]
    loreboard(server.home, "token", "revoke", row.split()[0], process=True)
    assert server.request("GET", "/v1/me", token=token).status == 401
    refused = loreboard(server.home, "token", "mint", "--person", "eve", check=False)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "person-" in refused.stderr


def test_the_first_token_is_shown_once_and_the_root_can_be_renamed(home):
    with ThreadServer(home) as first:
        assert is_admin(first, first.token)
    with ForkedServer(home, first.token, env={**os.environ, "LOREBOARD_ROOT_ID": "org-acme"}) as second:
        assert "spor_pat_" not in second.greeting
        assert not is_admin(second, first.token)
        assert add_edge(second, "person-admin", "stewards", "org-acme").status == 403
