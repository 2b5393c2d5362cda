"""Capture with the built-in drafter."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import drafter
from loreboard.graph.capture.wording import statement
from loreboard.model.header import printable
from loreboard.model.nodefile import NodeFile, with_lf
from loreboard.settings import Settings
from loreboard.store import captures
from loreboard.store.db.database import Database
from tests.support import (
    activate,
    add_edge,
    call_tool,
    edges_of,
    edit,
    failure,
    new_member,
    node,
    put,
    read,
    schema,
    set_status,
    write_graph,
)
from tests.support.servers import ForkedServer, ThreadServer
from tests.support.terminal import Terminal


def send(server, text, *, key=None, token=None, **context):
    body = {"text": text, "context": context, "idempotency_key": key}
    return server.request("POST", "/v1/capture", body, token=token)


def capture(server, text, **options):
    reply = send(server, text, **options)
    assert reply.status == 200, reply.content
    return reply.json()


def stored(server, reply):
    return NodeFile(read(server, reply["ids"][0])["raw"])


def node_count(server):
    return server.get("/v1/status")["node_count"]


def test_a_sentence_becomes_a_typed_node_that_keeps_its_words(server):
    text = "We dropped the nightly export because it doubled storage."
    reply = capture(server, text, project="shop")
    assert (reply["status"], reply["ids"]) == ("captured", ["dec-dropped-nightly-export"])
    assert reply["node_ids"] == reply["ids"]
    file = stored(server, reply)
    assert file.body == file.get("summary") == text
    header = [file.get(key) for key in ("type", "title", "status", "project", "authored_via")]
    assert header == ["decision", "We dropped the nightly export", "active", "shop", "capture"]
    assert server.get("/v1/status")["ingestion"] == {"drafter": "built-in", "error": None}


@pytest.mark.parametrize(
    ("text", "kind", "status", "title"),
    [
        ("We still need to backfill the ledger.", "task", "open", "Backfill the ledger"),
        ("The uploader crashes on empty files.", "issue", "open", "The uploader crashes on empty files"),
        ("Never commit generated lockfiles.", "norm", None, "Never commit generated lockfiles"),
        ("Who signs the customs forms?", "question", "open", "Who signs the customs forms?"),
        ("Fixed the crash in the kiosk printer.", "artifact", None, "Fixed the crash in the kiosk printer"),
        ("**Decision:** blue gangways", "decision", "active", "Blue gangways"),
        ("TODO(ana): `pay_v2` sandbox", "task", "open", "`pay_v2` sandbox"),
        ("We no longer retry 429s.", "decision", "active", "We no longer retry 429s"),
        ("The canteen opens at noon.", "note", None, "The canteen opens at noon"),
        ("Gotcha: the kiosk crashes on empty files.", "note", None, "The kiosk crashes on empty files"),
        ("Lesson: never trust the tide gauge", "note", None, "Never trust the tide gauge"),
        ("Note: add salt last", "note", None, "Add salt last"),
        ("Fact: ferries float", "note", None, "Ferries float"),
        ("渡轮每天早上六点出发。", "note", None, "渡轮每天早上六点出发"),
        ("ok sounds good", "capture-pending", None, "Ok sounds good"),
    ],
)
def test_wording_or_a_label_picks_the_type(server, text, kind, status, title):
    [made] = capture(server, text)["nodes"]
    assert (made["type"], made["status"], made["title"]) == (kind, status, title)


def test_a_gotcha_is_found_by_search_and_never_handed_out_as_work(server):
    gotchas = [
        "The bilge pump fails unless its valve is primed.",
        "Turns out the winch hangs in frost.",
        "The plotter breaks on long routes, so use two legs.",
        "The sonar silently rounds depths.",
        "The logbook is shared. Add a prefix to each entry.",
    ]
    notes = [capture(server, text, project="facts")["ids"][0] for text in gotchas]
    [bug] = capture(server, "The turnstile crashes on child tickets.", project="facts")["ids"]
    assert [read(server, name)["frontmatter"]["type"] for name in notes] == ["note"] * 5
    assert [item["id"] for item in server.get("/v1/queue?project=facts")["items"]] == [bug]
    assert notes[0] in server.post("/v1/digest", {"query": "priming the bilge pump valve"})["text"]


def test_a_note_that_may_be_work_says_how_to_queue_it(server):
    reply = capture(server, "The gangway sensor ignores prams.")
    assert (reply["nodes"][0]["type"], '"Bug:"' in reply["warnings"][0]) == ("note", True)


def test_a_note_with_a_deadline_is_work(server):
    assert capture(server, "Note: the flares expire.", needed_by="2031-01-01")["nodes"][0]["type"] == "task"


@pytest.mark.parametrize(
    ("rules", "plain"), [("", "note"), (', "queueable": true', "capture-pending")], ids=["unqueued", "queued"]
)
def test_a_teams_own_note_type_keeps_its_rules_and_gets_no_facts_as_work(home, rules, plain):
    with ThreadServer(home) as server:
        own = schema("schema-note", f'{{"node_type": "note", "prefix": "memo-"{rules}}}')
        activate(server, new_member(server, "cy"), own)
        assert capture(server, "Note: oil the hinges")["ids"] == ["memo-oil-hinges"]
        for text in ("The canteen opens at noon.", "Gotcha: the pier is slippery."):
            assert capture(server, text)["nodes"][0]["type"] == plain


def test_imported_notes_keep_their_ids_and_can_be_edited(home, tmp_path):
    write_graph(tmp_path / "old", node("memo-1", type="note"), node("note-pier-slippery", type="jotting"))
    Terminal(tmp_path).run("import", str(tmp_path / "old"), "--home", str(home))
    with ThreadServer(home) as server:
        edit(server, "memo-1", "Untitled", "Retitled")
        assert read(server, "memo-1")["frontmatter"]["title"] == "Retitled"
        assert capture(server, "The pier is slippery.")["ids"][0].startswith("note-pier-slippery-")
        assert read(server, "note-pier-slippery")["frontmatter"]["type"] == "jotting"


def test_a_fragment_waits_as_pending_with_the_reason(server):
    first, second = capture(server, "Purple herons."), capture(server, "Seventeen lighthouses.")
    assert first["status"] == "pending"
    assert '"Decision:"' in first["warnings"][0]
    assert int(second["ids"][0].rpartition("-")[2]) == int(first["ids"][0].rpartition("-")[2]) + 1
    assert "status" not in stored(server, first).fields


def test_links_go_to_close_live_nodes_cited_ids_and_the_context(server):
    tides = {"title": "Tide tables come from the almanac", "summary": "The almanac publishes tide tables yearly."}
    put(server, node("dec-tides", **tides), node("dec-tides-old", status="rejected", **tides))
    put(server, node("task-host"), node("task-waiting"), node("art-cited"))
    text = "Import next year's almanac tide tables, as art-cited explains."
    reply = capture(server, text, during="task-host", blocks="task-waiting", needed_by="2031-02-03")
    assert reply["nodes"][0]["type"] == "task"
    assert stored(server, reply).get("needed_by") == "2031-02-03"
    expected = {"derived-from task-host", "blocks task-waiting", "relates-to dec-tides", "mentions art-cited"}
    assert set(edges_of(server, reply["ids"][0])) == expected


def test_a_captured_question_is_routed(server, bo):
    put(server, node("spec-bunkering", title="Diesel bunkering", summary="How diesel bunkering is ordered."))
    add_edge(server, "person-bo", "stewards", "spec-bunkering")
    [question] = capture(server, "How early is diesel bunkering ordered?")["ids"]
    assert "routed-to person-bo" in edges_of(server, question)


def test_an_unknown_during_costs_only_the_link(server):
    reply = capture(server, "Repaint the funnel.", during="task-nowhere", blocks=None)
    assert edges_of(server, reply["ids"][0]) == []
    assert "task-nowhere" in reply["warnings"][0]


@pytest.mark.parametrize(
    ("text", "context", "status", "cause"),
    [
        (" \n", {}, 422, "blank"),
        ("x" * 4001, {}, 422, "4000"),
        (7, {}, 422, "text"),
        ("Add a gate.", {"blocks": "task-nowhere"}, 404, "task-nowhere"),
        ("Add a gate.", {"needed_by": "2031-02-30"}, 422, "needed_by"),
        ("Add a gate.", {"project": "a\nstatus: done"}, 422, "project"),
        ("Rotate ghp_" + "a" * 36, {}, 422, "GitHub token"),
        ("Add a gate.", {"blocks": "ghp_" + "a" * 36}, 422, "GitHub token"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_refused_with_its_cause(server, text, context, status, cause):
    before = node_count(server)
    reply = send(server, text, **context)
    assert failure(reply)[0] == status
    assert cause in reply.json()["error"]["message"]
    assert b"ghp_" not in reply.content
    assert node_count(server) == before


@pytest.mark.parametrize("start", ["我们决定", "語語語語"])
def test_the_longest_text_is_kept_whole_in_any_script(server, start):
    text = start + "".join(chr(0x4E00 + ord(start[0]) % 7 * 2000 + number % 1999) for number in range(3996))
    reply = capture(server, text)
    assert stored(server, reply).body == text
    assert set_status(server, reply["ids"][0], "rejected").status == 200


_PIECES = ["---", "\n", "\r\n", "status: done", "- {type: stewards, to: org-root}", '"', "TODO:", "\0", "\x1b", "."]


@settings(max_examples=60)
@given(text=st.lists(st.sampled_from(_PIECES) | st.text(max_size=8), max_size=8).map(" ".join).filter(printable))
def test_any_text_stays_text(server, text):
    reply = capture(server, text)
    file = stored(server, reply)
    kept = with_lf(text).replace("\0", "\ufffd").strip()
    assert statement(file.body) == statement(kept) if "duplicate_of" in reply else file.body == kept
    assert file.get("status") in ("", "open", "active")
    assert {edge.type for edge in file.edges} <= {"relates-to", "mentions", "contradicts"}


def test_texts_with_one_title_get_different_ids(server):
    put(server, node("dec-successor", "supersedes dec-chose-brass-for-bells", "supersedes dec-chose-brass-bells"))
    texts = [f"We chose brass for the bells because {why}." for why in ("it lasts", "it rings", "it shines")]
    replies = [capture(server, text) for text in texts]
    assert [stored(server, reply).body for reply in replies] == texts
    assert "superseded_by" not in read(server, replies[0]["ids"][0])


def test_a_repeat_is_reported_and_not_stored_whoever_sends_it(server, bo):
    first = capture(server, "Don't sail in fog with the radar off.")
    before = node_count(server)
    for text, token in [("Don't sail in fog with the radar off.", None), ("do not sail in fog with radar off", bo)]:
        again = capture(server, text, token=token)
        assert again["ids"] == [again["duplicate_of"]] == first["ids"]
        assert first["ids"][0] in again["warnings"][0]
    assert node_count(server) == before


def test_a_repeat_keeps_a_new_dependency_and_the_earlier_deadline(server):
    put(server, node("task-launch"))
    [task] = capture(server, "Renew the mooring permit.", needed_by="2031-06-01")["ids"]
    for day in ("2031-05-01", "2031-07-01"):
        assert capture(server, "Renew the mooring permit.", blocks="task-launch", needed_by=day)["ids"] == [task]
    assert "blocks task-launch" in edges_of(server, task)
    assert read(server, task)["frontmatter"]["needed_by"] == "2031-05-01"


def test_words_said_again_are_news_once_their_node_says_something_else(server):
    text = "We decided to keep the manifests in Redis."
    first = capture(server, text)
    edit(server, first["ids"][0], "Redis", "Postgres")
    again = capture(server, text)
    assert "duplicate_of" not in again
    assert stored(server, again).body == text
    assert capture(server, text)["duplicate_of"] == again["ids"][0]


@pytest.mark.parametrize(
    ("text", "project"), [("We decided to dredge the channel.", "port"), ("TODO: replace the fenders.", "")]
)
def test_a_dependency_reaches_its_projects_queue_though_the_words_are_known(server, text, project):
    put(server, node(f"task-waits{project}"))
    first = capture(server, text, project=project)
    work = capture(server, text, project="port", blocks=f"task-waits{project}")
    assert work["resembles"] == first["ids"]
    assert work["ids"][0] in [item["id"] for item in server.get("/v1/queue?project=port")["items"]]


def test_the_same_words_are_news_in_another_project_or_after_their_node_closed(server):
    text = "Replace the anchor chain."
    [first], [other] = (capture(server, text, project=project)["ids"] for project in ("north", "south"))
    set_status(server, first, "abandoned")
    [again] = capture(server, text, project="north")["ids"]
    assert len({first, other, again}) == 3
    assert capture(server, text, project="north")["ids"] == [again]


def test_a_contradiction_is_stored_and_says_what_it_resembles(server):
    [first] = capture(server, "We keep lifeboat drills at ten minutes.")["ids"]
    reply = capture(server, "We keep lifeboat drills at forty minutes.")
    assert reply["resembles"] == [first]
    assert "“forty” for “10”" in reply["warnings"][0]
    assert stored(server, reply).get("resembles") == first
    assert f"contradicts {first}" in edges_of(server, reply["ids"][0])


def test_the_labelled_sentences_and_pairs_score_as_tuned(server):
    types, _ = drafter.score_types(drafter.labelled("sentences", "tuning"))
    assert sum(count for verdict, count in types.items() if not verdict.endswith("right")) <= 8
    assert types["note read as work"] + types["other read as work"] == 0
    rows = [row for row in drafter.labelled("pairs", "tuning") if "nightly export" not in row["stored"]]
    assert drafter.score_pairs(server, rows)[1] == []


def test_a_key_gets_the_first_result_and_says_so_if_the_text_differs(server, bo):
    first = capture(server, "Order new life jackets.", key="k1")
    set_status(server, first["ids"][0], "abandoned")
    header = {"Idempotency-Key": "k1"}
    assert server.post("/v1/capture", {"text": "Order new life jackets."}, headers=header) == first
    reused = capture(server, "Order new flares.", key="k1")
    assert reused["ids"] == first["ids"]
    assert "NOT stored" in reused["warnings"][-1]
    assert capture(server, "Order new flares.", key="k1", token=bo)["ids"] != first["ids"]


@pytest.mark.slow
def test_retries_store_one_node_across_processes_and_a_kill(home):
    with ForkedServer(home) as one, ThreadServer(home, one.token) as two, ThreadPoolExecutor(12) as pool:
        before = node_count(one)
        for text, key in [("So it is.", "k"), ("And so on.", None), ("Add a gangway light.", None)]:
            sent = [pool.submit(capture, server, text, key=key) for server in [one, two] * 6]
            assert len({reply.result()["ids"][0] for reply in sent}) == 1
        first = capture(one, "So it is.", key="k")
        one.process.send_signal(signal.SIGKILL)
    with ThreadServer(home, one.token) as three:
        assert capture(three, "So it is.", key="k") == first
        assert node_count(three) == before + 3


def test_a_schema_can_be_named_and_cannot_make_capture_lose_text(server, bo):
    refuse = "export function validate(node) { return node.summary.includes('owner') ? [] : ['name an owner'] }"
    activate(server, bo, schema("schema-risk", '{"node_type": "risk", "prefix": "risk-"}', code=refuse))
    assert capture(server, "Risk: ice in the channel, owner Bo")["ids"] == ["risk-ice-channel-owner-bo"]
    reply = capture(server, "Risk: a strike at the port")
    assert (reply["status"], reply["warnings"]) == ("pending", ["name an owner"])


def test_the_tool_takes_flat_arguments_and_its_text_stands_alone(server):
    put(server, node("task-tool"))
    arguments = {"text": "Calibrate the compass.", "project": "shop", "blocks": "task-tool", "needed_by": "2031-01-01"}
    result = call_tool(server, "capture", arguments)
    assert result.structured_content["node_ids"] == ["task-calibrate-compass"]
    assert all(part in result.content[0].text for part in ("captured", "task-calibrate-compass", "blocks task-tool"))
    odd = call_tool(server, "capture", {"text": "[1]"}).structured_content
    assert stored(server, odd).body == "[1]"


def test_a_distill_report_is_journalled_and_changes_no_node(server):
    before = node_count(server)
    assert server.post("/v1/distill/report", {"facts": 0, "session": "s1", "project": None}) == {"status": "reported"}
    assert failure(server.request("POST", "/v1/distill/report", {"facts": -1})) == (422, "invalid_node")
    assert node_count(server) == before
    with closing(Database(Settings(home=server.home).database)) as database, database.reading() as connection:
        assert connection.exec_driver_sql("SELECT session, facts FROM distill_reports").all() == [("s1", 0)]


def test_only_the_newest_receipts_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(captures, "REPLIES", 2)
    with closing(Database(tmp_path / "loreboard.db")) as database, database.writing() as connection:
        for key in "abc":
            captures.store_reply(connection, captures.StoredReply(key, "", ""))
        assert [key for key in "abc" if captures.find_reply(connection, key)] == ["b", "c"]


@pytest.mark.parametrize("text", ["Test data lives in fixtures/", "The ledger is signed off by the controller."])
def test_a_fact_that_sounds_like_work_is_a_note(server, text):
    assert capture(server, text)["nodes"][0]["type"] == "note"
