import difflib
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import add_edge, edges_of, edit, failure, git, node, put, read, set_status, try_put


def test_the_author_comes_from_the_token_and_the_revision_is_the_blob_sha(server, tmp_path):
    forged = node("dec-stamped", author="Someone\n  Else <e@x.test>", Author="Too", authored_via="gardener")
    [written] = put(server, forged)
    stored = read(server, "dec-stamped")
    assert written == {
        "ok": True,
        "status": "created",
        "id": "dec-stamped",
        "revision": stored["revision"],
        "warnings": [],
    }
    assert (stored["frontmatter"]["author"], stored["frontmatter"]["authored_via"]) == ("Admin", "rest")
    assert "Else" not in stored["raw"]
    assert "Too" not in stored["raw"]
    assert git(tmp_path, "hash-object", "--stdin", stdin=stored["raw"].encode()).decode().strip() == stored["revision"]


def test_if_exists_decides_what_a_collision_does(server):
    [first] = put(server, node("dec-taken", title="First"))
    second = node("dec-taken", title="Second")
    assert try_put(server, second, if_exists="skip")["status"] == "skipped"
    for options in ({}, {"if_exists": "update"}, {"if_exists": "update", "revision": "0" * 40}):
        refused = try_put(server, second, **options)
        assert (refused["ok"], refused["code"], refused["revision"]) == (False, "conflict", first["revision"])
    assert read(server, "dec-taken")["frontmatter"]["title"] == "First"
    assert try_put(server, second, if_exists="update", revision=first["revision"])["status"] == "updated"
    assert try_put(server, node("dec-gone"), if_exists="update", revision="0" * 40)["code"] == "not_found"


def test_of_updates_that_carry_the_same_revision_one_wins(server):
    [first] = put(server, node("dec-cache-ttl"))

    def update(number):
        text = node("dec-cache-ttl", title=f"Take {number}")
        return try_put(server, text, if_exists="update", revision=first["revision"])

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(update, range(8)))
    assert sorted(result.get("code", "won") for result in results) == ["conflict"] * 7 + ["won"]
    assert {result["revision"] for result in results} == {read(server, "dec-cache-ttl")["revision"]}


def test_edges_and_a_status_sent_together_all_survive(server):
    targets = [f"dec-ship-{number}" for number in range(12)]
    put(server, node("task-ship", status="open"), *map(node, targets))
    with ThreadPoolExecutor(13) as pool:
        calls = [pool.submit(add_edge, server, "task-ship", "derived-from", to) for to in targets]
        calls.append(pool.submit(set_status, server, "task-ship", "active"))
    assert {call.result().status for call in calls} == {200}
    assert read(server, "task-ship")["frontmatter"]["status"] == "active"
    assert set(edges_of(server, "task-ship")) == {f"derived-from {to}" for to in targets}


def test_a_batch_applies_in_order_and_each_entry_fails_alone(server):
    entries = [node("task-b1"), "no header", 7, node("task-b2", "blocked-by task-b1"), node("task-b1")]
    reply = server.request("POST", "/v1/nodes", {"nodes": entries, "if_exists": "skip"})
    assert reply.status == 207
    outcomes = [result.get("code", result["status"]) for result in reply.json()["results"]]
    assert outcomes == ["created", "invalid_node", "invalid_node", "created", "skipped"]
    assert edges_of(server, "task-b1") == ["blocks task-b2"]


def test_every_validation_error_comes_at_once(server):
    text = node(
        "Bad_Id",
        "frobs dec-x",
        "blocked-by task-nobody",
        type="task",
        summary=None,
        date="2031-02-30",
        file="x",
    )
    refused = try_put(server, text.replace("edges:", "edges:\n  - type: blocks\n    to: task-x"))
    causes = [
        "summary",
        "kebab-case",
        "task-",
        "2031-02-30",
        "file cannot",
        "line 8",
        "'frobs'",
        "task-nobody",
    ]
    assert refused["code"] == "invalid_node"
    assert [cause in detail for cause, detail in zip(causes, refused["details"], strict=True)] == [True] * 8


@pytest.mark.parametrize(
    ("fits", "past", "cause"),
    [
        (node("dec-l1", body="語" * 2730), node("dec-l1", body="語" * 3000), "9000 bytes"),
        (node("dec-l2", summary="é" * 500), node("dec-l2", summary="é" * 501), "501 characters"),
        (node("dec-" + "a" * 87), node("dec-" + "a" * 88), "92 characters"),
        (*(node("dec-l3", *(f"mentions dec-{n}" for n in range(count))) for count in (40, 41)), "41 edges"),
        (node("dec-l4", x="a" * 30_000), node("dec-l4", x="a" * 40_000), "header"),
        (node("dec-l5", title="a\tb"), node("dec-l5", title="a\u2028b"), "control character"),
        (node("dec-l6", "supersedes dec-l1"), node("dec-l6", "supersedes dec-l6"), "itself"),
    ],
    ids=range(7),
)
def test_limits_hold_exactly(server, fits, past, cause):
    assert cause in try_put(server, past)["message"]
    assert try_put(server, fits)["ok"]


@pytest.mark.parametrize(
    "lines",
    [
        "edges:\n{type: blocks, to: dec-a}",
        "edge:\n  - type: blocks\n    to: dec-a",
        "edges:\nstatus: active\n- type: stewards, to: org-root",
        "edges:\n  - {type: blocks, to: dec-a} - {type: blocks, to: dec-b}",
        "edges: " + ":}" * 500_000,
    ],
    ids=range(5),
)
def test_an_edge_that_would_be_lost_is_refused(server, lines):
    assert try_put(server, node("dec-lossy", x=f"y\n{lines}"))["code"] == "invalid_node"


def test_values_read_back_as_the_strings_they_were(server):
    fields = {"title": "2031", "status": "no", "summary": "1.10", "date": "2031-02-03", "x": "a: b (see #14)"}
    put(
        server,
        node("art-strings", **fields),
        node("art-rule", title="a --- b", body="above\n---\nid: x\n---"),
    )
    assert fields.items() <= read(server, "art-strings")["frontmatter"].items()
    stored = read(server, "art-rule")
    assert (stored["frontmatter"]["id"], stored["frontmatter"]["title"]) == ("art-rule", "a --- b")
    assert stored["raw"].endswith("authored_via: rest\n---\nabove\n---\nid: x\n---\n")


def test_a_put_is_stored_in_the_form_every_client_reads(server):
    [written] = put(
        server,
        "\ufeff" + node("dec-win", pin="\n  - dec-a", date=None, title='Say "no"').replace("\n", "\r\n"),
    )
    raw = read(server, "dec-win")["raw"]
    assert raw.startswith("---\n")
    assert "\r" not in raw
    assert "\npin: [dec-a]\n" in raw
    assert "\ntitle: 'Say \"no\"'\n" in raw
    assert [warning.split()[:2] for warning in written["warnings"]] == [["date", "was"]]


def test_a_status_change_touches_only_its_line(server):
    put(server, node("task-lines", status="open", **{"x-team": "{pod: blue}\n# ask before moving"}))
    before = read(server, "task-lines")["raw"]
    set_status(server, "task-lines", "Active")
    diff = difflib.ndiff(before.splitlines(), read(server, "task-lines")["raw"].splitlines())
    assert [line for line in diff if line[0] in "+-"] == ["- status: open", "+ status: active"]
    assert failure(set_status(server, "task-lines", "open\nauthor: x")) == (422, "invalid_node")


def test_aliases_are_renamed_and_inverse_edges_move_to_their_target(server):
    put(server, node("task-first"))
    edges = [
        "related-to task-first",
        "relates-to task-first",
        "blocked-by task-first",
        "mentions dec-unwritten",
    ]
    [written] = put(server, node("task-second", *edges))
    assert edges_of(server, "task-second") == ["relates-to task-first", "mentions dec-unwritten"]
    assert edges_of(server, "task-first") == ["blocks task-second"]
    assert len(written["warnings"]) == 3
    again = add_edge(server, "task-second", "blocked-by", "task-first").json()
    assert (again["status"], again["id"]) == ("skipped", "task-first")


def test_a_put_whose_inverse_edge_cannot_be_written_changes_neither_node(server):
    put(server, node("task-roomy"), node("task-full", *(f"mentions dec-{number}" for number in range(40))))
    assert (
        "limit is 40" in try_put(server, node("task-third", "blocked-by task-roomy", "blocked-by task-full"))["message"]
    )
    assert server.request("GET", "/v1/nodes/task-third").status == 404
    assert edges_of(server, "task-roomy") == []


def test_an_edge_needs_a_known_type_and_both_nodes(server):
    put(server, node("dec-ends"), node("dec-other"))
    assert failure(add_edge(server, "dec-ends", "frobs", "dec-other")) == (422, "invalid_node")
    assert failure(add_edge(server, "dec-ends", "mentions", "dec-nobody")) == (404, "not_found")
    assert failure(add_edge(server, "dec-nobody", "mentions", "dec-ends")) == (404, "not_found")


def test_gates_hold_on_updates_only(server):
    put(server, node("task-gate", status="someday"), node("task-helper", "resolves task-gate"))
    assert add_edge(server, "task-gate", "mentions", "task-helper").status == 200
    assert edit(server, "task-gate", "Untitled", "Named")["code"] == "transition_denied"
    assert failure(set_status(server, "task-gate", "later")) == (409, "transition_denied")
    put(server, node("dec-gate-no", "resolves task-gate", status="rejected"))
    assert "resolves" in set_status(server, "task-gate", "done").json()["error"]["message"]
    put(server, node("dec-gate-yes", "resolves task-gate"))
    assert read(server, "task-gate")["resolution"]["by"] == "dec-gate-yes"
    assert set_status(server, "task-gate", "done").status == 200
    assert "resolution" not in read(server, "task-gate")
    assert set_status(server, "task-gate", "").status == 200
    assert "status" not in read(server, "task-gate")["frontmatter"]


def test_a_resolver_earlier_in_the_batch_opens_the_gate(server):
    [task] = put(server, node("task-same-batch"))
    done = {
        "node": node("task-same-batch", status="done"),
        "if_exists": "update",
        "revision": task["revision"],
    }
    assert put(server, node("art-same-batch", "resolves task-same-batch"), done)[1]["status"] == "updated"


def test_commits_link_once_and_are_found_by_any_prefix(server):
    sha = "9f1c2ab" + "0" * 33
    put(server, node("dec-blamed", project="shop"), node("repo-shop", slugs="[store, shop]"))

    def link(repo, commit):
        return server.request("POST", "/v1/nodes/dec-blamed/commits", {"repo": repo, "sha": commit})

    assert [link("shop", one).json()["status"] for one in (sha, sha[:7], sha)] == [
        "updated",
        "skipped",
        "skipped",
    ]
    assert failure(link("Shop", "XYZ")) == (422, "invalid_node")
    [match] = server.get(f"/v1/commits/{sha[:9]}?repo=store")["matches"]
    assert (match["id"], match["sha"], match["project"], match["status"]) == ("dec-blamed", sha, "shop", None)
    assert server.get(f"/v1/commits/{sha}?repo=other") == server.get("/v1/commits/9f1c2ab1") == {"matches": []}
    assert [link("shop", f"{number:07x}").status for number in range(40)] == [200] * 39 + [422]


def test_each_correction_gets_a_new_ordinal(server):
    def propose(target="global"):
        return server.request(
            "POST", "/v1/corrections", {"target": target, "guidance": "a\n---\nid: x", "title": "b\nid: y"}
        )

    assert [propose().json()["id"] for _ in range(2)] == ["corr-global-1", "corr-global-2"]
    assert set_status(server, "corr-global-2", "retired").status == 200
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(propose, ["global"] * 4))
    assert {(reply.status, reply.json()["id"]) for reply in replies} == {(201, f"corr-global-{n}") for n in range(3, 7)}
    assert read(server, "corr-global-3")["frontmatter"]["title"] == "b id: y"
    assert propose("project:harbor").json()["id"] == "corr-project-harbor-1"
    assert failure(propose("dec-nobody")) == (404, "not_found")
    put(server, node("dec-" + "z" * 87))
    assert propose("dec-" + "z" * 87).status == 201


# Joined here, so that no scanner takes this file for a leak.
SECRETS = [
    "ghp" + "_" + "a1B2" * 9,
    "AKIA" + "Q7R8S9T0U1V2W3X4",
    "xoxb" + "-1234567890-1234567890-abcdefghijkl",
    "sk-ant" + "-api03-" + "a1B2" * 12,
    "sk" + "_live_" + "a1B2" * 6,
    "-----BEGIN OPENSSH " + "PRIVATE KEY-----\n" + "b3BlbnNzaC1rZXktdjEAAAAABG5vbmU",
]


@pytest.mark.parametrize("secret", [*SECRETS, "our own"], ids=range(7))
def test_a_credential_is_refused_and_never_echoed(server, secret):
    secret = server.token if secret == "our own" else secret
    try_put(server, node("art-clean"))
    replies = [
        server.request("POST", "/v1/nodes", {"nodes": [node("dec-leak", body=f"key={secret}")]}),
        server.request("POST", "/v1/nodes", {"nodes": [node("dec-leak", date=secret)]}),
        server.request("POST", "/v1/corrections", {"target": "global", "pin": [secret]}),
        set_status(server, "art-clean", secret),
        add_edge(server, "art-clean", secret, "art-clean"),
    ]
    for reply in replies:
        assert reply.status in (207, 422)
        assert b"history is shared and kept" in reply.content
        assert secret[-16:].encode() not in reply.content
    assert server.request("GET", "/v1/nodes/dec-leak").status == 404


def test_talk_about_credentials_is_not_a_credential(server):
    body = f"Keys: -----BEGIN RSA PRIVATE KEY----- or ghp_ or spor_pat_…. See task-{'a' * 48}."
    assert try_put(server, node("norm-secrets", body=body))["ok"]
