"""Capture with a model: a loopback server that speaks both APIs, or a small script."""

import json
import os
import shlex
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from loreboard.errors import Invalid
from loreboard.outbound.model_apis import Anthropic, OpenAi
from loreboard.outbound.models import REPLY_BYTES, Command, Question, Unanswerable, Unreachable
from loreboard.runtime.opening import settings_for
from loreboard.settings import Settings
from tests.services.capture.test_capture import capture, node_count, send, stored
from tests.support import activate, edges_of, failure, new_member, node, put, read, schema
from tests.support.servers import ForkedServer, ThreadServer

KEY = "test-key-0123456789"
QUESTION = Question("Rules.", ["Note."], {"type": "object"})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((self.path, self.headers, body))
        answer = self.server.answers.pop(0)
        # The client may have hung up, as it should on a reply that is too slow or too long.
        with suppress(ConnectionError):
            answer = answer(self) if callable(answer) else answer
            status, reply = answer if isinstance(answer, tuple) else (200, self._completion(answer))
            content = json.dumps(reply).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(content)

    def _completion(self, text):
        if self.path == "/v1/messages":
            blocks = [{"type": "thinking", "thinking": "Hm.", "signature": "x"}, {"type": "text", "text": text}]
            return {"type": "message", "role": "assistant", "content": blocks, "stop_reason": "end_turn"}
        choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        return {"object": "chat.completion", "choices": [choice]}

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def api():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as running:
        running.url = f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=[0.02], daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture(autouse=True)
def _fresh_script(api):
    api.answers, api.seen = [], []


def with_model(**settings):
    return {**os.environ, **{f"LOREBOARD_MODEL_{name.upper()}": value for name, value in settings.items()}}


@pytest.fixture(scope="module")
def server(api, tmp_path_factory):
    env = with_model(api="anthropic", name="m", url=api.url, key=KEY)
    with ThreadServer(tmp_path_factory.mktemp("home"), env=env) as running:
        put(running, node("dec-radar", title="Radar runs all night", summary="The radar stays on all night."))
        yield running


def drafts(*nodes):
    return json.dumps({"nodes": [{"type": "task", "title": "A title", "summary": "A gist.", **one} for one in nodes]})


def error(kind, message):
    return {"type": "error", "error": {"type": kind, "message": message}}


def client(api, kind=OpenAi, **settings):
    given = {"model_api": "openai", "model_name": "m", "model_url": f"{api.url}/v1/", "model_key": KEY}
    return kind(Settings(**given | settings))


def test_a_model_cannot_publish_a_preference_or_lose_a_reversal(server, api):
    put(server, node("dec-horn"))
    api.answers = [drafts({"type": "norm"}), drafts()]
    file = stored(server, capture(server, "I prefer terse logbook entries."))
    assert (file.get("type"), file.get("only_for")) == ("note", server.get("/v1/me")["person"])
    reply = capture(server, "The horn sounds twice.", supersedes="dec-horn")
    assert read(server, "dec-horn")["superseded_by"] == reply["ids"][0]


def test_a_model_drafts_nodes_and_the_original_words_are_kept(server, api):
    put(server, node("task-waiting"))
    reason = {"type": "decision", "title": "Wait for spring", "edges": [{"type": "supersedes", "to": "dec-radar"}]}
    api.answers = [f"Here you are:\n```json\n{drafts(reason, {'title': 'Service the radar'})}\n```"]
    text = "The radar will be off all night until its service, which waits for spring."
    reply = capture(server, text, blocks="task-waiting")
    assert reply["ids"] == ["task-service-radar", "dec-wait-spring"]
    assert stored(server, reply).body == text
    assert "blocks task-waiting" in edges_of(server, "task-service-radar")
    assert edges_of(server, "dec-wait-spring") == ["relates-to dec-radar", "derived-from task-service-radar"]
    assert "suggests that dec-wait-spring supersedes dec-radar" in reply["warnings"][0]
    [(path, headers, body)] = api.seen
    assert (path, headers["x-api-key"], headers["anthropic-version"]) == ("/v1/messages", KEY, "2023-06-01")
    assert set(body) == {"model", "max_tokens", "system", "messages"}
    assert all(part in body["system"] for part in ("a standing rule", "plain fact is a note"))
    assert all(part in body["messages"][0]["content"] for part in (text, "dec-radar"))


def test_a_model_retires_a_node_only_if_the_text_names_it(server, api):
    put(server, node("dec-flags"))
    api.answers = [drafts({"type": "decision", "edges": [{"type": "supersedes", "to": "dec-flags"}]})]
    [successor] = capture(server, "We signal by lamp, which replaces dec-flags.")["ids"]
    assert read(server, "dec-flags")["superseded_by"] == successor


def test_a_model_does_not_retire_a_node_that_the_text_keeps(server, api):
    put(server, node("dec-bell"))
    api.answers = [
        drafts({"title": "Whistle", "summary": "We whistle.", "edges": [{"type": "supersedes", "to": "dec-bell"}]})
    ]
    reply = capture(server, "We also signal by whistle. This does not supersede dec-bell.")
    assert not read(server, "dec-bell").get("superseded_by")
    assert any("the model suggests" in warning for warning in reply["warnings"])


def test_errors_go_back_to_the_model_once(server, api):
    api.answers = [drafts({"type": "wish"}), drafts({"title": "Mended"})]
    file = stored(server, capture(server, "Oil the winch."))
    assert (file.get("id"), file.get("summary")) == ("task-mended", "Oil the winch.")
    messages = api.seen[1][2]["messages"]
    assert [message["role"] for message in messages] == ["user", "assistant", "user"]
    assert "'wish' cannot be captured" in messages[2]["content"]


@pytest.mark.parametrize(
    "answers",
    [
        ["Bananas!", ""],
        ['{"nodes": []}'],
        ['{"nodes": ' + "[" * 5000] * 2,
        [drafts({"type": "person"}), drafts({"type": "schema"})],
        [drafts({"edges": [{"type": kind, "to": "org-root"}]}) for kind in ("stewards", "relates-to")],
        [drafts({"edges": [{"type": kind, "to": "task-target"}]}) for kind in ("blocked-by", "stewards")],
        [drafts({}, {"title": "\x01"})] * 2,
        [drafts({"title": "Untitled"}), drafts({"summary": "Nothing."})],
        [drafts({"type": "ghp_" + "a" * 36}).replace("ghp", "\\u0067hp")] * 2,
        ["Bananas!", (529, error("overloaded_error", "Overloaded"))],
        [(400, error("invalid_request_error", "prompt is too long"))],
    ],
)
def test_a_bad_answer_leaves_only_the_text_as_pending(server, api, request, answers):
    server.post("/v1/nodes", {"nodes": [node("task-target")], "if_exists": "skip"})
    api.answers, before = list(answers), node_count(server)
    text = f"We dropped the nightly export because it doubled storage; see task-target, {request.node.name}."
    reply = capture(server, text)
    assert (reply["status"], stored(server, reply).body) == ("pending", text)
    assert "model" in reply["warnings"][0]
    assert "ghp_" not in json.dumps(reply)
    assert (api.answers, node_count(server)) == ([], before + 1)


def test_a_model_sets_no_id_status_or_header_and_overwrites_nothing(server, api):
    put(server, node("task-taken", body="Mine."))
    extra = {"id": "task-taken", "status": "done", "fields": {"priority": "p1", "colour": "red"}}
    api.answers = [drafts({"title": "Taken", **extra}, {"title": "x\nstatus: done\n---\n"})]
    reply = capture(server, "Grease the bow door.")
    file = stored(server, reply)
    assert (reply["nodes"][1]["title"], reply["nodes"][1]["status"]) == ("x status: done ---", "open")
    assert file.get("id").startswith("task-taken-")
    assert file.get("status") == "open"
    assert not {"priority", "colour"} & file.fields.keys()
    assert "Mine." in read(server, "task-taken")["raw"]


def test_a_model_can_give_the_fields_that_a_teams_schema_asks_for(server, api):
    code = "export function validate(node) { return node.severity ? [] : ['severity is required'] }"
    activate(server, new_member(server, "cy"), schema("schema-risk", '{"node_type": "risk"}', code=code))
    api.answers = [drafts({"type": "risk"}), drafts({"type": "risk", "fields": {"severity": 2, "status": "done"}})]
    file = stored(server, capture(server, "Ice may close the channel."))
    assert [file.get(key) for key in ("type", "severity", "status")] == ["risk", "2", ""]


def test_bad_input_and_duplicates_never_reach_the_model(server, api):
    put(server, node("norm-horn", summary="Sound the horn twice on leaving."))
    assert send(server, "Use ghp_" + "a" * 36).status == 422
    assert send(server, "Fine.", needed_by="soon").status == 422
    assert send(server, "Fine.", blocks="task-nowhere").status == 404
    assert capture(server, "Sound the horn twice on leaving")["duplicate_of"] == "norm-horn"
    assert api.seen == []


def test_an_unreachable_model_is_503_and_shows_in_status_until_it_answers(server, api):
    api.answers = [(529, error("overloaded_error", "Overloaded")), drafts({})]
    before = node_count(server)
    assert failure(send(server, "Paint the hull.")) == (503, "ingestion_unavailable")
    status = server.get("/v1/status")
    assert status["ingestion"] == {"drafter": "anthropic m", "error": "it answered HTTP 529: Overloaded"}
    assert status["node_count"] == before
    assert capture(server, "Paint the hull.")["status"] == "captured"
    assert server.get("/v1/status")["ingestion"]["error"] is None


def stopped(reason):
    return 200, {"content": [{"type": "text", "text": '{"nodes": [{"ty'}], "stop_reason": reason}


@pytest.mark.parametrize(
    ("reason", "cause"),
    [("refusal", "refused to answer"), ("max_tokens", "16000 tokens"), ("model_context_window_exceeded", "window")],
)
def test_a_refused_or_cut_off_answer_is_asked_for_once_and_named(server, api, reason, cause):
    api.answers = [stopped(reason)]
    reply = capture(server, f"Scrape the keel, {reason}.")
    assert (reply["status"], [body["max_tokens"] for _, _, body in api.seen]) == ("pending", [16000])
    assert cause in reply["warnings"][0]
    assert cause in server.get("/v1/status")["ingestion"]["error"]


@pytest.mark.parametrize(
    ("message", "reason", "cause"),
    [
        ({"content": None, "refusal": "I can't help."}, "stop", "refused to answer"),
        ({"content": None}, "content_filter", "content filter"),
        ({"content": '{"nodes": [', "refusal": None}, "length", "cut off"),
    ],
)
def test_a_refused_or_cut_off_completion_is_named(api, message, reason, cause):
    api.answers = [(200, {"choices": [{"message": message, "finish_reason": reason}]})]
    with pytest.raises(Unanswerable, match=cause):
        client(api).ask(QUESTION)


@pytest.mark.parametrize(
    "reply",
    [
        error("invalid_request_error", "Your credit balance is too low to access the Anthropic API."),
        error("invalid_request_error", "You have reached your specified workspace API usage limits."),
        {"error": {"code": "billing_hard_limit_reached", "message": "Billing hard limit has been reached"}},
    ],
)
def test_a_spent_account_is_an_outage(server, api, reply):
    api.answers, before = [(400, reply)], node_count(server)
    answer = send(server, "Polish the bell.")
    assert (failure(answer), node_count(server)) == ((503, "ingestion_unavailable"), before)
    assert reply["error"]["message"].rstrip(".") + ". Nothing" in answer.json()["error"]["message"]


@pytest.mark.slow
def test_a_slow_model_holds_up_no_write_and_its_retries_store_one_node(server, api):
    asked, release = threading.Semaphore(0), threading.Event()

    def slowly(_handler):
        asked.release()
        release.wait(60)
        return drafts({"title": "Slow"})

    api.answers = [slowly, slowly]
    env = with_model(api="openai", name="m", url=f"{api.url}/v1")
    with ForkedServer(server.home, server.token, env) as other, ThreadPoolExecutor(8) as pool:
        before = node_count(server)
        sent = [pool.submit(capture, one, "Dredge the berth.") for one in [server, other] * 4]
        assert all(asked.acquire(timeout=60) for _ in range(2))
        assert put(server, node("task-meanwhile"))[0]["ok"]
        release.set()
        assert {reply.result()["ids"][0] for reply in sent} == {"task-slow"}
    assert (len(api.seen), node_count(server)) == (2, before + 2)


def test_chat_completions_get_the_documented_request(api):
    api.answers = ["Yes.", None]
    assert client(api).ask(QUESTION) == "Yes."
    assert client(api, model_key=None, model_sends_schema=False).ask(QUESTION) == ""
    (path, headers, body), (_, keyless, plain) = api.seen
    assert (path, headers["Authorization"], keyless["Authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}", None)
    assert plain == {
        "model": "m",
        "messages": [{"role": "system", "content": "Rules."}, {"role": "user", "content": "Note."}],
    }
    assert body["response_format"]["json_schema"]["schema"] == QUESTION.schema


@pytest.mark.parametrize("kind", [Anthropic, OpenAi])
@pytest.mark.parametrize(
    ("answer", "raised", "cause"),
    [
        ((401, error("authentication_error", f"Incorrect key {KEY[:12]}***")), Unreachable, "LOREBOARD_MODEL_KEY"),
        ((429, error("rate_limit_error", f"Slow down, {KEY}")), Unreachable, "429: Slow down"),
        ((404, {"error": "model not found"}), Unreachable, "model not found"),
        ((502, "<html>"), Unreachable, "502"),
        ((307, ""), Unreachable, "redirects"),
        ((200, {"welcome": True}), Unreachable, "LOREBOARD_MODEL_URL"),
        ((200, "x" * REPLY_BYTES), Unanswerable, "bytes"),
    ],
)
def test_a_failure_names_its_cause_and_never_the_key(api, kind, answer, raised, cause):
    api.answers = [answer]
    with pytest.raises(raised, match=cause) as caught:
        client(api, kind).ask(QUESTION)
    assert KEY[:12] not in str(caught.value)
    assert len(api.seen) == 1


def test_a_dripping_reply_or_a_closed_port_is_unreachable(api):
    def drip(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
        while not threading.Event().wait(0.02):
            handler.wfile.write(b"a")

    api.answers = [drip]
    with pytest.raises(Unreachable, match=r"within 0\.5 seconds"):
        client(api, model_seconds=0.5).ask(QUESTION)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(Unreachable, match="connection failed"):
            client(api, model_url=f"http://127.0.0.1:{unheard.getsockname()[1]}").ask(QUESTION)


def script(code):
    return shlex.join([sys.executable, "-c", code])


def test_a_command_reads_the_prompt_and_prints_the_answer(home):
    code = f"import sys; assert '$(date); Swab' in sys.stdin.read(); print({drafts({'title': 'Swab'})!r})"
    with ThreadServer(home, env=with_model(api="command", command=script(code))) as server:
        assert capture(server, "$(date); Swab the deck.")["ids"] == ["task-swab"]


@pytest.mark.parametrize(
    ("code", "raised", "cause"),
    [("raise SystemExit(3)", Unreachable, "status 3"), ("while True: print('x' * 999)", Unanswerable, "bytes")],
)
def test_a_command_that_fails_or_floods_is_stopped(code, raised, cause):
    with pytest.raises(raised, match=cause):
        Command(Settings(model_api="command", model_command=script(code))).ask(QUESTION)


def test_a_late_command_is_killed_with_its_children(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    command = shlex.join(["sh", "-c", 'sleep 600 > "$0" & wait', str(pipe)])
    with ThreadPoolExecutor() as pool:
        # Reading ends only when the child, the pipe's one writer, is gone.
        closed = pool.submit(pipe.read_bytes)
        with pytest.raises(Unreachable, match="did not finish"):
            Command(Settings(model_api="command", model_command=command, model_seconds=1)).ask(QUESTION)
        assert closed.result(30) == b""


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"key": KEY}, "LOREBOARD_MODEL_API: set it"),
        ({"api": "anthropic", "name": "m"}, "LOREBOARD_MODEL_KEY: set it"),
        ({"api": "openai", "name": "m", "key": KEY}, "LOREBOARD_MODEL_URL: set it"),
        ({"api": "command", "command": "sh", "key": KEY}, "LOREBOARD_MODEL_KEY: unset it"),
        ({"api": "command", "command": "no-such-program"}, "LOREBOARD_MODEL_COMMAND: its first word"),
        ({"api": "openai", "name": "m", "url": f"http://me:{KEY}@127.0.0.1/v1"}, "LOREBOARD_MODEL_URL: give only"),
        ({"api": "anthropic", "name": "m", "key": f"{KEY}\n"}, "LOREBOARD_MODEL_KEY: must be"),
    ],
)
def test_a_half_finished_configuration_is_refused_with_the_fix(home, monkeypatch, settings, message):
    monkeypatch.setattr(os, "environ", with_model(**settings) | {"ANTHROPIC_API_KEY": "not-ours"})
    with pytest.raises(Invalid, match=message) as caught:
        settings_for(home)
    assert KEY not in str(caught.value)
