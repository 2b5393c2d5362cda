"""Captures that replace or contradict a node, and preferences."""

import shlex

import pytest

from benchmarks import clashes
from loreboard.client import Client
from loreboard.graph.capture.reversals import reversed_ids
from tests.services.capture.test_capture import capture, send, stored
from tests.support import activate, add_edge, call_tool, edges_of, failure, node, put, read, schema, set_status
from tests.support.commands import mint
from tests.support.terminal import Terminal

OLD, NEW = "Decision: sessions expire after 30 minutes.", "Decision: sessions expire after 60 minutes."


@pytest.fixture
def project(request):
    return request.node.name.replace("_", "-").replace("[", "-").replace("]", "").lower()[-60:].strip("-")


def filed(server, text, project, **context):
    return capture(server, text, project=project, **context)["ids"][0]


def successor(server, node_id):
    return read(server, node_id).get("superseded_by")


def digest(server, project, query="when do sessions expire?", **options):
    return server.post("/v1/digest", {"query": query, "project": project, "scope": "project"}, **options).get(
        "text", ""
    )


def pending(server, node_id, text, project, *edges):
    put(server, node(node_id, *edges, type="capture-pending", title=text, summary=text, body=text, project=project))
    return node_id


def triage(server, node_id, node_type):
    return server.post(f"/v1/nodes/{node_id}/triage", {"type": node_type})["note"]


def test_every_interface_takes_supersedes(server, project, tmp_path):
    ids = [filed(server, OLD, project)]
    texts = (f"Sessions expire after {hours} hours." for hours in range(2, 9))
    ids.append(filed(server, next(texts), project, supersedes=ids[-1]))
    ids += server.post("/v1/capture", {"text": next(texts), "supersedes": ids[-1], "context": {"project": project}})[
        "ids"
    ]
    arguments = {"text": next(texts), "supersedes": ids[-1], "project": project}
    ids += call_tool(server, "capture", arguments).structured_content["ids"]
    with Client(server.url, token=server.token) as client:
        ids += client.add(next(texts), project=project, supersedes=ids[-1]).ids
    ids += Terminal(tmp_path, server).json("add", "-p", project, "--supersedes", ids[-1], next(texts))["ids"]
    assert [successor(server, one) for one in ids] == [*ids[1:], None]
    assert all(one.startswith("dec-") for one in ids)
    assert "CONTRADICTS" not in digest(server, project)


def test_text_that_declares_a_reversal_is_one(server, project):
    old = filed(server, OLD, project)
    filed(server, f"Invitations last a week. This does not supersede {old}.", project)
    assert successor(server, old) is None
    reply = capture(server, f"Sessions never expire. This reverses {old} and dec-mistyped.", project=project)
    assert (successor(server, old), reply["supersedes"]) == (reply["ids"][0], [old])
    assert "there is no node dec-mistyped" in reply["warnings"][0]


@pytest.mark.parametrize(
    "text",
    [
        "Use Postgres. Supersedes dec-a.",
        "Use Postgres (supersedes `dec-a`).",
        "Supersedes: dec-a",
        "Decision: use Postgres, which replaces dec-a.",
        "We use Postgres now, reversing dec-a.",
        "This decision overturns the earlier decision dec-a because Redis lost data.",
        "We've replaced dec-a with a simpler rule.",
        "We are reversing dec-a: sessions go in Postgres.",
        "We no longer retry 429s and this supersedes dec-a.",
        "Sessions expire after an hour; dec-a is now superseded.",
        "If a call fails we stop. This replaces dec-a.",
    ],
)
def test_a_reversal_is_read_in_any_common_form(text):
    assert reversed_ids(text) == ["dec-a"]


@pytest.mark.parametrize(
    "text",
    [
        "This does not supersede dec-a.",
        "It never replaces dec-a.",
        "We haven't reversed dec-a.",
        "Should we replace dec-a?",
        "Should we replace dec-a",
        "dec-a supersedes this.",
        "This is superseded by dec-a.",
        "dec-b supersedes dec-a.",
        "See dec-b, which replaces dec-a.",
        "dec-a is superseded by dec-b.",
        "TODO: write a rule, which replaces dec-a.",
        "Replace dec-a one day.",
        "We should replace dec-a.",
        "We will replace dec-a.",
        "If Redis fails again, we reverse dec-a.",
        "Once the audit ends, we replace dec-a.",
        "Replacing dec-a would cost a month.",
        "This partly replaces dec-a.",
        "This replaces dec-a's diagram.",
        'Write "this supersedes dec-a" to reverse it.',
    ],
)
def test_a_denial_a_question_a_plan_or_a_report_reverses_nothing(text):
    assert reversed_ids(text) == []


def test_a_duplicate_takes_the_reversal_and_going_back_works(server, project):
    old, new = filed(server, OLD, project), filed(server, NEW, project)
    assert capture(server, NEW, project=project, supersedes=old)["duplicate_of"] == new == successor(server, old)
    back = filed(server, OLD, project, supersedes=new)
    again = filed(server, NEW, project, supersedes=back)
    assert [successor(server, one) for one in (new, back, again)] == [back, again, None]
    assert capture(server, NEW, project=project, supersedes=back)["duplicate_of"] == again


def test_a_reversal_is_never_left_pending(server, bo, project):
    refuse = "export function validate(node) { return ['name an owner'] }"
    activate(server, bo, schema("schema-hazard", '{"node_type": "hazard", "prefix": "hazard-"}', code=refuse))
    for text in ("ok thanks", "Hazard: ice in the channel"):
        old = filed(server, f"Decision: sail in {len(text)} winters.", project)
        assert filed(server, text, project, supersedes=old) == successor(server, old)


def test_an_impossible_reversal_is_refused(server, bo, project):
    team, theirs = filed(server, OLD, project), filed(server, "I prefer short names.", project, token=bo)
    assert failure(send(server, NEW, supersedes="dec-nowhere"))[0] == 404
    for target, personal, cause in [
        ("person-bo", False, "person"),
        (theirs, False, "only they"),
        (team, True, "everyone"),
    ]:
        assert cause in send(server, NEW, supersedes=target, personal=personal).json()["error"]["message"]
        assert successor(server, target) is None


@pytest.mark.parametrize("interface", ["rest", "mcp", "terminal"])
@pytest.mark.parametrize("choice", ["supersede", "both_hold"])
def test_a_clash_is_marked_until_the_call_in_the_reply_settles_it(server, project, tmp_path, choice, interface):
    old, terminal = filed(server, OLD, project), Terminal(tmp_path, server)
    if interface == "terminal":
        printed = terminal.run("add", "-p", project, NEW).stderr
    elif interface == "mcp":
        printed = call_tool(server, "capture", {"text": NEW, "project": project}).content[0].text
    reply = capture(server, NEW, project=project)
    call, text = reply["unsettled"][0][choice], digest(server, project)
    assert "⚠ CONTRADICTS" in text
    assert text.index("60 minutes") < text.index("30 minutes")
    if interface == "terminal":
        assert call["command"] in printed
        terminal.run(*shlex.split(call["command"])[1:])
    elif interface == "mcp":
        assert f'{call["tool"]} {{"id": "{reply["ids"][0]}"' in printed
        call_tool(server, call["tool"], call["arguments"])
    else:
        server.request(call["method"], call["path"], call["body"])
    assert "CONTRADICT" not in digest(server, project)
    assert successor(server, old) == (reply["ids"][0] if choice == "supersede" else None)
    assert "unsettled" not in capture(server, NEW, project=project)


def test_saying_the_older_side_again_offers_to_go_back(server, project):
    old, new = filed(server, OLD, project), filed(server, NEW, project)
    call = capture(server, OLD, project=project)["unsettled"][0]["supersede"]
    server.post(call["path"], call["body"])
    assert (successor(server, new), successor(server, old)) == (old, None)


def test_a_clash_is_found_among_look_alikes_and_replaced_nodes(server, project):
    def crowd(name, text, **fields):
        texts = [text.format(number) for number in range(60)]
        put(
            server,
            *(node(f"dec-{name}-{n}", title=t, summary=t, project=project, **fields) for n, t in enumerate(texts)),
        )

    old = filed(server, "Decision: use Redis for sessions.", project)
    crowd("postgres", "Use Postgres for ledger{}.")
    crowd("rejected", "Use Postgres for sessions {}.", status="rejected")
    assert f"contradicts {old}" in edges_of(server, filed(server, "Decision: use Postgres for sessions.", project))


def test_the_tuning_pairs_score_as_tuned(server):
    _, misses = clashes.score_pairs(server, "tuning")
    # An order such as "Set the timeout to 2s" is filed as a task, and work clashes with nothing.
    assert [miss for miss in misses if not miss.endswith("(task)")] == []


def test_triage_keeps_a_clash_on_either_side_and_a_reversal(server, project):
    first = pending(server, "cap-first", "Tokens last 5 minutes.", project)
    second = filed(server, "Decision: tokens last 9 minutes.", project)
    third = pending(server, "cap-third", "Tokens last 20 minutes.", project, f"contradicts {second}")
    first = triage(server, first, "decision")
    assert f"contradicts {first}" in edges_of(server, second)
    add_edge(server, third, "supersedes", first)
    third = triage(server, third, "decision")
    assert f"contradicts {second}" in edges_of(server, third)
    assert successor(server, first) == third


def test_one_call_files_a_pending_capture_and_settles_its_clash(server, project):
    old = filed(server, OLD, project)
    waiting = pending(server, "cap-waiting", "Sessions expire after 2 hours.", project, f"contradicts {old}")
    call = capture(server, "Sessions expire after 2 hours.", project=project)["unsettled"][0]["supersede"]
    assert server.post(call["path"], call["body"])["ids"] == [successor(server, old)]
    assert read(server, waiting)["frontmatter"]["status"] == "merged"


def test_text_that_was_pending_filed_and_finished_is_news(server, project):
    task = triage(server, filed(server, "ok thanks", project), "task")
    assert capture(server, "ok thanks", project=project)["duplicate_of"] == task
    set_status(server, task, "abandoned")
    assert "duplicate_of" not in capture(server, "ok thanks", project=project)


def test_a_preference_is_its_authors_alone(server, bo, project, tmp_path):
    mine = capture(server, "I prefer tabs.", project=project)
    for text in ("I prefer tabs.", "Preference: use pnpm for installs."):
        theirs = capture(server, text, project=project, token=bo)
        assert stored(server, theirs).get("only_for") == "person-bo"
        assert not theirs.keys() & {"duplicate_of", "unsettled"}
    flagged = Terminal(tmp_path, server).json("add", "--me", "-p", project, "Always use Yarn for installs.")
    assert (flagged["nodes"][0]["type"], flagged.get("unsettled")) == ("note", None)
    assert stored(server, flagged).get("only_for") == stored(server, mine).get("only_for") != ""
    assert "Yarn" not in digest(server, project, "use Yarn for installs", token=bo)
    assert "duplicate_of" not in capture(server, "Always use Yarn for installs.", project=project)
    assert f"contradicts {mine['ids'][0]}" in edges_of(server, filed(server, "I prefer spaces.", project))
    replacement = capture(server, "Two spaces, always.", project=project, supersedes=mine["ids"][0])
    assert stored(server, replacement).get("only_for") == stored(server, mine).get("only_for")


def test_a_preference_needs_a_person(server):
    token = mint(server.home, "person-nobody")
    for text, personal in [("Use tabs everywhere.", True), ("I prefer tabs.", False)]:
        assert "this token has none" in send(server, text, token=token, personal=personal).json()["error"]["message"]


@pytest.mark.parametrize("name", ["ADR 4", "adr-0004", "ADR #4"])
def test_an_imported_adr_is_superseded_by_its_number_and_its_parts_go_with_it(server, tmp_path, name):
    project, folder = f"ferry{len(name)}{name[-2].isspace():d}", tmp_path / "adr"
    folder.mkdir()
    put(server, node(f"repo-{project}", slugs=f"[{project}]"))
    long = "The timetable service is written in Go.\n\n" * 400
    (folder / "0004-go.md").write_text(f"# 4. Write the timetable service in Go\n\nStatus: Accepted\n\n{long}")
    Terminal(tmp_path, server).run("import", "--project", project, str(folder))
    reply = capture(server, f"The timetable service is written in Rust. This supersedes {name}.", project=project)
    assert successor(server, f"art-{project}-adr-4-part-2") == reply["ids"][0]
    assert (reply["supersedes"], reply["warnings"]) == ([f"dec-{project}-adr-4"], [])


@pytest.mark.parametrize(
    ("wording", "is_replaced"),
    [
        ("Tokens last a day\nSupersedes: {}", True),
        ("Tokens last a day which overrides {}, since that proposal was flawed.", True),
        ("Tokens last a day. Reverts {}.", True),
        ("Tokens last a day. This supersedes {} in part.", False),
        ("Tokens last a day. Supersedes {} for the mobile app only.", False),
        ("Tokens last a day, and {} no longer matters much.", False),
    ],
)
def test_a_reversal_is_either_followed_or_said_not_to_be(server, wording, is_replaced):
    project = f"wording{len(wording)}"
    old = filed(server, OLD, project)
    reply = capture(server, wording.format(old), project=project)
    assert (successor(server, old) is not None) == is_replaced
    assert any(f"{old} still stands" in warning for warning in reply["warnings"]) != is_replaced


def test_an_edge_from_a_preference_does_not_replace_what_is_for_everyone(server, project):
    old, taste = filed(server, OLD, project), filed(server, "I prefer long sessions.", project)
    add_edge(server, taste, "supersedes", old)
    assert successor(server, old) is None


def test_filing_a_full_capture_names_the_edge_that_does_not_fit(server, project):
    full = pending(server, "cap-full", "Forty links", project, *(f"mentions dec-link-{n}" for n in range(40)))
    warnings = server.post(f"/v1/nodes/{full}/triage", {"type": "note"})["warnings"]
    assert any("no room for the edge mentions dec-link-39" in warning for warning in warnings)


def test_a_second_change_of_mind_does_not_bring_the_first_view_back(server, project):
    first, second = filed(server, OLD, project), filed(server, NEW, project)
    reply = capture(server, "People stay signed in until they sign out.", project=project, supersedes=second)
    assert [one["id"] for one in reply["unsettled"]] == [first]
    told = digest(server, project)
    assert told.index(f"**{reply['ids'][0]}") < told.index(f"**{first}") < told.index("⚠ CONTRADICTED")
