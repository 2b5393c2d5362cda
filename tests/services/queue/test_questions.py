from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import call_tool, edges_of, failure, node, put, read


@pytest.fixture(scope="module", autouse=True)
def stewards(server, bo):
    put(
        server,
        node("spec-ledger", title="Ledger rounding rules", project="billing"),
        node("spec-radar", title="Radar sweep timing"),
        node("spec-unowned", title="Parking spaces"),
        node("person-ada", "stewards spec-ledger"),
        node("person-cy", "stewards spec-radar"),
        node("person-usurper", "supersedes person-cy"),
        node("person-a-gone", "stewards spec-radar", status="closed"),
        node("art-a-no-person", "stewards spec-radar"),
    )


def ask(server, text, token=None, **more):
    return server.post("/v1/questions", {"text": text, **more}, token=token)


def test_a_question_goes_to_the_steward_of_the_closest_node(server, bo):
    reply = server.request("POST", "/v1/questions", {"text": "Do ledger rounding rules cover refunds?"}, token=bo)
    asked = reply.json()
    assert reply.status == 201
    assert [asked[key] for key in ("routed_to", "via", "asker", "project")] == [
        "person-ada",
        "spec-ledger",
        "person-bo",
        "billing",
    ]
    stored = read(server, asked["id"])
    assert (stored["frontmatter"]["status"], stored["revision"]) == ("open", asked["revision"])
    assert {"mentions spec-ledger", "routed-to person-ada"} <= set(edges_of(server, asked["id"]))


def test_mentions_come_first_and_may_be_sent_as_json_text(server):
    arguments = {"text": "Are ledger rounding rules affected?", "mentions": '["spec-unowned", "spec-radar"]'}
    result = call_tool(server, "ask_question", arguments)
    assert (result.structured_content["routed_to"], result.structured_content["via"]) == ("person-cy", "spec-radar")
    assert "person-cy" in result.content[0].text


def test_the_asker_is_chosen_only_as_the_sole_steward(server, bo):
    put(server, node("art-own"), node("art-shared"), node("person-zed", "stewards art-shared"))
    for to in ("art-own", "art-shared"):
        server.post("/v1/nodes/person-bo/edges", {"type": "stewards", "to": to})
    assert ask(server, "Why?", bo, mentions=["art-own"])["routed_to"] == "person-bo"
    assert ask(server, "How?", bo, mentions=["art-shared"])["routed_to"] == "person-zed"


def test_questions_without_a_steward_are_unrouted_and_each_gets_its_own_id(server):
    with ThreadPoolExecutor(6) as pool:
        asked = list(pool.map(lambda _: ask(server, "Zebra crossing?\n---\nstatus: answered"), range(6)))
    assert len({one["id"] for one in asked}) == 6
    assert {(one["routed_to"], one["via"]) for one in asked} == {(None, None)}
    assert read(server, asked[0]["id"])["frontmatter"]["status"] == "open"


@pytest.mark.parametrize(
    "body", [{"text": " "}, {"text": "<question>"}, {"text": "語" * 3000}, {"text": "Why?", "mentions": ["a}, b"]}]
)
def test_a_bad_question_is_refused(server, body):
    assert failure(server.request("POST", "/v1/questions", body)) == (422, "invalid_node")


def test_a_question_may_quote_terminal_output(server):
    text = "Why does the build print \x1b[31mFAIL\x1b[0m?"
    assert text in read(server, ask(server, text, title="Red \x07build")["id"])["raw"]
