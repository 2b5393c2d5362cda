import pytest

from tests.services.digests.test_digest import digest
from tests.support import node, put


@pytest.fixture(scope="module", autouse=True)
def _graph(server, bo):
    put(
        server,
        node("proj-retail"),
        *(node(f"repo-{name}", "grouped-under proj-retail", slugs=f"[{name}]") for name in ("shop", "till")),
        node("dec-infra-redis", title="Redis runs on ElastiCache", project="infra"),
        node("dec-infra-vpc", title="One VPC for each stage", project="infra"),
        node("dec-shop-kafka", "constrained-by dec-infra-vpc", title="Kafka carries orders", project="shop"),
        node("dec-till-kafka", title="Kafka carries sales", project="till"),
        node("dec-any-kafka", title="Kafka topics are versioned"),
        node("dec-infra-kafka", title="Kafka runs on MSK", project="infra"),
        node("note-tabs", "relates-to dec-shop-kafka", title="I prefer tabs in Makefiles", only_for="person-bo"),
        node("person-zed", title="Zed, who knows payroll"),
    )


def told(server, query, token=None, **options):
    return set(server.post("/v1/digest", {"query": query, "project": "shop", **options}, token=token)["node_ids"])


def test_within_a_project_another_projects_node_comes_only_by_an_edge_or_its_id(server):
    assert told(server, "Redis", scope="project") == set()
    assert told(server, "Redis") == told(server, "see dec-infra-redis", scope="project") == {"dec-infra-redis"}
    own = {"dec-shop-kafka", "dec-till-kafka", "dec-any-kafka"}
    assert told(server, "Kafka", scope="project") == {*own, "dec-infra-vpc"}


def test_a_capture_is_not_linked_to_another_projects_nodes(server):
    text = "Decision: Redis runs on ElastiCache, as a cluster."
    [node_id] = server.post("/v1/capture", {"text": text, "context": {"project": "library"}})["ids"]
    assert "dec-infra-redis" not in server.get(f"/v1/nodes/{node_id}")["raw"]


def test_a_preference_is_told_only_to_its_authors_agents_but_anyone_can_read_it(server, bo):
    for query in ("tabs in Makefiles", "Kafka carries orders", "note-tabs"):
        assert "note-tabs" in told(server, query, bo)
        assert "note-tabs" not in told(server, query, mode="full")
    assert "tabs" in server.get("/v1/nodes/note-tabs")["raw"]
    put(server, node("brief-till", body="Welcome."))
    for project in ("shop", "till"):
        assert "note-tabs" in server.get(f"/v1/briefing/{project}?compile=true", token=bo)["compiled"]
        assert "note-tabs" not in server.get(f"/v1/briefing/{project}?compile=true").get("compiled", "")


def test_people_are_found_on_request_but_never_pushed(server):
    assert digest(server, "payroll")["node_ids"] == ["person-zed"]
    assert digest(server, "payroll", pushed=True)["found"] is False


def test_a_briefing_carries_the_rules_that_fit_and_names_the_rest(server):
    rules = {f"norm-rule-{number}" for number in range(30)}
    put(server, *(node(one, project="yard", summary="Keep it tidy. " * 15) for one in rules))
    *lines, rest = server.get("/v1/briefing/yard?compile=true")["compiled"].splitlines()
    carried = {line.split()[1].strip("*") for line in lines if line.startswith("- **")}
    assert 8 < len(carried) < 30
    assert set(rest.partition(": ")[2].rstrip(".").split(", ")) == rules - carried


def test_a_question_is_not_linked_to_another_projects_nodes_or_to_a_preference(server, bo):
    asked = server.post("/v1/questions", {"text": "Kafka, or tabs in Makefiles?", "project": "till"}, token=bo)
    linked = server.get(f"/v1/nodes/{asked['id']}")["raw"]
    assert "dec-till-kafka" in linked
    assert "dec-infra" not in linked
    assert "note-tabs" not in linked


def test_one_projects_exception_does_not_outdate_a_shared_rule_for_the_others(server):
    put(
        server,
        node("note-logs", title="Logs are kept a month"),
        node("note-week", "contradicts note-logs", project="till"),
    )
    assert "⚠" not in digest(server, "logs are kept", project="infra", scope="project", pushed=True)["text"]
    assert digest(server, "logs are kept", project="till", scope="project")["node_ids"] == ["note-week", "note-logs"]


def test_a_proposal_says_that_it_is_one(server):
    put(server, node("dec-zeppelin", title="Send freight by zeppelin", status="proposed"))
    assert ", proposed)" in digest(server, "zeppelin freight")["text"]


def test_a_briefing_puts_rules_for_certain_files_after_those_that_always_apply(server):
    put(server, node("norm-all", project="slip"), node("norm-sql", project="slip", paths="*.sql", date="2026-09-09"))
    compiled = server.get("/v1/briefing/slip?compile=true")["compiled"]
    assert compiled.index("norm-all") < compiled.index("norm-sql")
