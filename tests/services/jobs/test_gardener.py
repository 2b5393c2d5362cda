import os
import time
from concurrent.futures import ThreadPoolExecutor

from loreboard.model.api.nodes import PUT_NODES
from loreboard.model.api.redactions import Redact
from loreboard.runtime.core import Core
from loreboard.services.auth.identity import OPERATOR
from loreboard.services.dispatch import perform
from loreboard.services.jobs import gardener
from loreboard.services.redaction.operations import redact
from loreboard.settings import Settings
from tests.support import add_edge, edges_of, edit, node, put, read, set_status, write_graph
from tests.support.commands import loreboard
from tests.support.servers import ThreadServer

LONG = "task-" + "a" * 80
GRAPH = [
    node("dec-old"),
    node("dec-new", "supersedes dec-old", "derived-from dec-old"),
    node("spec-anchored", "derived-from dec-old", project="shop"),
    node("task-anchored", "derived-from dec-old"),
    node("person-keeper", "stewards spec-anchored"),
    node("task-cold", "relates-to art-notes", status="in-progress"),
    node("task-young", status="active", date="2999-01-01"),
    node("art-notes"),
    node("task-finished", "blocks task-waiting", f"blocks {LONG}", "blocks ghost", status="done"),
    *map(node, ["task-waiting", LONG, "task-one", "task-two"]),
    node("dec-order", body="task-two is blocked until task-one lands."),
    node("dec-chat", body="We discussed task-one and task-two at the gateway."),
    node("issue-lagging", status="open"),
    node("art-fix", "resolves issue-lagging"),
    node("find-cold-work-by-hand", "relates-to task-one", status="open"),
]


def sweep(server):
    return server.post("/v1/gardener", {})


def test_each_fault_is_filed_once_then_resolved_when_it_clears(tmp_path):
    with ThreadServer.on_graph(write_graph(tmp_path, *GRAPH)) as server:
        with ThreadPoolExecutor(3) as pool:
            filed = sorted(one for reply in pool.map(sweep, [server] * 3) for one in reply["filed"])
        shortened = filed.pop(1)
        assert len(shortened) <= 91
        assert filed == [
            "find-cold-work-task-cold",
            "find-inert-gate-task-finished-task-waiting",
            "find-resolved-open-issue-lagging",
            "find-stale-anchors-spec-anchored",
            "find-unedged-gate-dec-order",
        ]
        header = read(server, filed[3])["frontmatter"]
        assert (header["status"], header["authored_via"], header["project"]) == ("open", "gardener", "shop")
        assert edges_of(server, filed[3]) == [
            "relates-to spec-anchored",
            "relates-to dec-old",
            "routed-to person-keeper",
        ]
        assert read(server, "spec-anchored")["raw"] == GRAPH[2]
        assert filed[3] not in server.post("/v1/digest", {"query": "spec-anchored is superseded"})["node_ids"]
        read(server, filed[0])
        again = sweep(server)
        assert (again["filed"], again["resolved"], len(again["skipped"])) == ([], [], 6)

        read(server, "art-notes")
        set_status(server, "task-waiting", "abandoned")
        set_status(server, "issue-lagging", "resolved")
        edit(server, "spec-anchored", "dec-old", "dec-new")
        add_edge(server, "task-one", "blocks", "task-two")
        add_edge(server, filed[4], "mentions", "dec-chat")
        assert sweep(server)["resolved"] == filed
        assert read(server, "find-cold-work-by-hand")["frontmatter"]["status"] == "open"

        set_status(server, "task-waiting", "open")
        set_status(server, shortened, "rejected")
        assert sweep(server)["filed"] == [filed[1]]
        assert read(server, filed[1])["frontmatter"]["status"] == "open"


def test_a_finding_that_an_edge_resolves_gets_no_finding_of_its_own(server):
    put(server, node("task-key", "blocks task-door", status="done"), node("task-door"))
    [finding] = sweep(server)["filed"]
    put(server, node("art-opened", "resolves " + finding))
    set_status(server, "task-door", "abandoned")
    swept = sweep(server)
    assert (swept["filed"], swept["resolved"]) == ([], [finding])


def test_a_reopened_finding_keeps_what_people_added(server, bo):
    put(server, node("task-pier", "blocks task-crane", status="done"), node("task-crane"), node("art-survey"))
    [finding] = sweep(server)["filed"]
    edit(server, finding, "status: open", "status: open\npriority: p1")
    add_edge(server, finding, "assigned", "person-bo")
    add_edge(server, finding, "mentions", "art-survey")
    set_status(server, finding, "resolved")
    add_edge(server, "person-bo", "stewards", "task-pier")
    assert sweep(server)["filed"] == [finding]
    assert read(server, finding)["frontmatter"]["priority"] == "p1"
    assert edges_of(server, finding) == [
        "relates-to task-pier",
        "relates-to task-crane",
        "routed-to person-bo",
        "assigned person-bo",
        "mentions art-survey",
    ]
    set_status(server, finding, "rejected")


def test_a_sweep_under_way_does_not_bring_back_what_a_redaction_erases(home, monkeypatch):
    with Core(Settings(home=home)) as core:
        nodes = [node("dec-old"), node("dec-new", "supersedes dec-old"), node("spec-walrus", "derived-from dec-old")]
        perform(core, OPERATOR, PUT_NODES, {"nodes": nodes})
        plain = core.edit

        def overtaken(*arguments):
            monkeypatch.undo()
            redact(core, OPERATOR, Redact(text="walrus"))
            return plain(*arguments)

        monkeypatch.setattr(core, "edit", overtaken)
        assert gardener.sweep(core).filed == []
        [filed] = gardener.sweep(core).filed
        with core.read() as graph:
            assert "walrus" not in filed + str(list(graph.nodes))


def test_the_gardener_runs_on_its_interval(home, tmp_path):
    loreboard(home, "import", write_graph(tmp_path, *GRAPH))
    with ThreadServer(home, env={**os.environ, "LOREBOARD_GARDENER_SECONDS": "0.1"}) as server:
        deadline = time.monotonic() + 30
        while server.request("GET", "/v1/nodes/find-cold-work-task-cold").status == 404:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_fingerprints_are_learned_and_a_renamed_checkout_is_proposed_as_an_alias(server):
    put(server, node("repo-shop", slugs="[shop]"), node("brief-shop", body="Hello."))
    root = "root:" + "a" * 40
    for _ in range(2):
        assert server.get(f"/v1/briefing/shop?fp={root},remote:me:hunter2@git.example.test/shop,junk]")["found"]
    assert read(server, "repo-shop")["frontmatter"]["fingerprints"] == [root, "remote:git.example.test/shop"]

    for slug, fingerprint in [("store", root), ("store", root), ("other", "root:" + "b" * 40)]:
        assert not server.get(f"/v1/briefing/{slug}?fp={fingerprint}")["found"]
    assert [finding["id"] for finding in read(server, "repo-shop")["open_findings"]] == ["find-alias-store"]
    assert sweep(server)["resolved"] == []
    edit(server, "repo-shop", "[shop]", "[shop, store]")
    assert server.get("/v1/briefing/store")["body"] == "Hello."
    assert sweep(server)["resolved"] == ["find-alias-store"]


def test_no_part_of_a_password_with_a_comma_is_learned(server):
    put(server, node("repo-yard", slugs="[yard]"))
    server.get("/v1/briefing/yard?fp=remote:me:hunt,er2@git.example.test/yard,root:abcdef0")
    assert read(server, "repo-yard")["frontmatter"]["fingerprints"] == ["remote:git.example.test/yard", "root:abcdef0"]
