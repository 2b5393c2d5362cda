"""The `urls` and `mock` kinds, through the real server."""

import gzip
import threading
import time

import pytest

from benchmarks.board_client import BoardClient
from loreboard.outbound.results import RESULT_BYTES
from loreboard.outbound.web import CachedReply, ReplyCache
from tests.support.commands import loreboard
from tests.support.servers import ThreadServer
from tests.support.sources import MockSource, failure_of, issues_of, live, preflight, result_of, source_card


@pytest.fixture(scope="module")
def web():
    with MockSource() as source:
        yield source


@pytest.fixture(scope="module")
def server(tmp_path_factory, web):
    with ThreadServer(tmp_path_factory.mktemp("home"), options=("--allow-host", web.host)) as running:
        yield running


@pytest.fixture
def board(server):
    return BoardClient(server)


def test_a_fresh_board_offers_four_kinds_each_with_a_valid_example(board):
    kinds = board.tool("discover.source-kinds")["sourceKinds"]
    assert list(kinds) == ["graph", "mock", "sqlite", "urls"]
    assert [issues_of(board, **kind["example"]) for kind in kinds.values()] == [""] * 4
    assert result_of(board, **kinds["mock"]["example"])[0].keys() == {"date", "region", "amount"}


def test_an_unknown_mock_key_is_refused_by_a_probe_and_reported_by_a_run(board):
    assert result_of(board, mock="quotes")["quoteResponse"]["error"] is None
    assert preflight(board, "probe", {"mock": "nope"}).status == 400
    assert "the keys are quotes" in failure_of(board, mock="nope")


@pytest.mark.parametrize(
    ("source", "issue"),
    [
        ({}, "No recognised source kind. Known kinds: graph, mock, sqlite, urls"),
        ({"mock": "quotes", "urls": {}}, "Multiple source kinds specified: [mock, urls]. Use exactly one."),
        ({"cli": "date"}, "may not name a command"),
        ({"mock": 1}, "name of a fixture"),
        ({"urls": []}, "must be an object"),
        ({"urls": {"url": "file:///notes.txt"}}, "starting with https://"),
        ({"urls": {"url": "{{u}}", "headers": {"Host": "other"}}}, "not a header that a card may set"),
        ({"urls": {"url": "{{u}}", "maxPages": 51}}, "maxPages"),
        ({"urls": {"url": "{{u}}", "encoding": "punycode"}}, "not a known encoding"),
        ({"sqlite": {"db": "../a.db", "query": "SELECT 1"}}, "not a path"),
        ({"sqlite": {"db": "a.db", "query": "SELECT 1", "mode": "exec"}}, "read-only"),
        *(({"mock": "quotes", "refreshEvery": wrong}, "refreshEvery") for wrong in (0.5, "60", True)),
    ],
)
def test_a_wrong_source_is_told_why(board, source, issue):
    assert issue in issues_of(board, **source)


def test_templates_read_projections_under_args_and_are_filled_once(board, web):
    url = web.serve("/echo", lambda request: [request.path, request.headers["x-list"], request.body.decode()])
    fields = {"url": url + "?{{a}}-{{ b }}-{{missing}}", "args": {"b": 2}, "headers": {"X-List": "{{list}}"}}
    fields |= {"method": "post", "body": {"q": "{{text}}"}}
    projections = {"a": "x", "b": 1, "list": [1, "é"], "text": '"{{a}}'}
    path, header, body = result_of(board, projections, urls=fields)
    assert (path, header.encode("latin-1").decode(), body) == ("/echo?x-2-", '[1,"é"]', '{"q":"\\"{{a}}"}')
    assert "line break" in failure_of(board, {"list": "a\r\nb: c"}, urls=fields)
    assert "templates come to over" in failure_of(board, {"a": "x" * 9999}, urls={"url": url + "{{a}}" * 999})


def test_lists_of_urls_keep_their_order_in_every_spelling(board, web):
    urls = [web.serve(f"/item/{number}", number) for number in range(9)]
    assert result_of(board, {"all": urls}, urls={"projectionList": "all"}) == list(range(9))
    assert result_of(board, {"all": urls[3]}, urls={"projectionList": "all"}) == [3]
    assert result_of(board, {"url_list": urls[:2]}, **{"url-list": {}}) == [0, 1]
    assert result_of(board, url={"url": urls[5]}) == 5
    assert "1 to 200 URLs" in failure_of(board, {"all": []}, urls={"projectionList": "all"})
    assert "/gone: HTTP 404" in failure_of(board, {"all": [*urls, web.url + "/gone"]}, urls={"projectionList": "all"})


def test_tickers_are_joined_from_a_column(board, web):
    source = {"tickersFrom": "held.ticker", "url": {"url": web.serve("/q", lambda got: got.path) + "?s={{tickers}}"}}
    assert result_of(board, {"held": [{"ticker": "A"}, {}, {"ticker": "B"}]}, **source) == "/q?s=A,B"
    assert result_of(board, {"held": {"ticker": "A"}}, **source) == "/q?s=A"
    assert "found no values" in failure_of(board, **source)


@pytest.mark.parametrize("url", ["", "ftp://{host}/", "http://{host}9999/", "http://a:b@{host}/", "http://{host}/\0"])
def test_an_unusable_address_fails_with_a_reason(board, web, url):
    assert "URL" in failure_of(board, {"u": url.format(host=web.host)}, urls={"url": "{{u}}"})


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ({"body": b"slow down", "status": 429}, "HTTP 429: slow down"),
        ({"body": b"<html>"}, "not JSON"),
        ({"body": b"[" * 65 + b"]" * 65}, "nested more than 64"),
        ({"body": b"junk", "headers": {"Content-Encoding": "gzip"}}, "decompressed"),
        ({"body": gzip.compress(bytes(RESULT_BYTES + 1), 1), "headers": {"Content-Encoding": "gzip"}}, "over 16 MiB"),
        ({"body": b"[1", "headers": {"Content-Length": 9, "Connection": "close"}}, "connection failed"),
        ({"status": 302, "headers": {"Location": "/bad"}}, "redirects more than 5"),
        ({"status": 302, "headers": {"Location": "file:///notes.txt"}}, "cannot be followed"),
        ({"body": b"a\n\xe9", "headers": {"Content-Type": "text/csv"}}, 'set "encoding"'),
    ],
)
def test_a_bad_reply_fails_with_its_cause(board, web, reply, cause):
    assert cause in failure_of(board, urls={"url": web.serve("/bad", **reply)})


def test_replies_may_be_empty_compressed_redirected_or_csv_and_leave_no_cookie(board, web):
    assert result_of(board, urls={"url": web.serve("/empty", b"", headers={"Set-Cookie": "a=b"})}) == {}
    web.serve("/zipped", gzip.compress(b"\xef\xbb\xbf[1]"), headers={"Content-Encoding": "gzip"})
    assert result_of(board, urls={"url": web.serve("/moved", status=301, headers={"Location": "zipped"})}) == [1]
    assert "cookie" not in web.received[-1].headers
    for path, kind in [("/t", "text/csv; charset=latin-1"), ("/t.csv", "text/plain; charset=latin-1")]:
        url = web.serve(path, b"city;n\r\nK\xf6ln;2\r\n", headers={"Content-Type": kind})
        assert result_of(board, urls={"url": url}) == [{"city": "Köln", "n": 2}]


def test_a_long_id_keeps_its_digits_from_the_reply_to_the_result(board, web):
    card = source_card(urls={"url": web.serve("/ids", b'[{"id": 9007199254740993}]')})
    board.upsert(card | {"compute": [{"bindTo": "got", "expr": "fetched_sources.it.id"}]})
    assert live(board) == (9007199254740993, "")


def test_a_csv_that_starts_with_numbers_must_say_whether_they_are_a_header(board, web):
    url = web.serve("/bare.csv", b"1700000000.25,3.5\n1700000000.75,3.6\n", headers={"Content-Type": "text/csv"})
    assert '"header": false' in failure_of(board, urls={"url": url})
    rows = [{"column1": 1700000000.25, "column2": 3.5}, {"column1": 1700000000.75, "column2": 3.6}]
    assert result_of(board, urls={"url": url, "header": False}) == rows
    assert result_of(board, urls={"url": url, "header": True}) == [{"1700000000.25": 1700000000.75, "3.5": 3.6}]


@pytest.mark.parametrize("word", ["NaN", "Infinity", "-Infinity"])
def test_a_number_that_json_lacks_is_named(board, web, word):
    cause = failure_of(board, urls={"url": web.serve("/near", f'{{"é": {word}, "count": 4}}'.encode())})
    assert (f"JSON has no {word.lstrip('-')}" in cause, "CSV" in cause) == (True, False)


def test_pages_are_followed_as_far_as_asked_and_never_in_a_circle(board, web):
    for number, body in enumerate([[1, 2], [], [3], {"last": True}]):
        web.serve(f"/page/{number}", body, headers={"Link": f'<0>; rel="first", <{(number + 1) % 4}>; rel="next"'})
    results = [result_of(board, urls={"url": web.url + "/page/0", "maxPages": most}) for most in (None, 3, 50)]
    assert results == [[1, 2], [1, 2, 3], [1, 2, 3, {"last": True}]]


def test_a_silent_host_times_out(board, web):
    url = web.serve("/silent", held=threading.Event())
    assert "timeout of 50 ms" in failure_of(board, timeout=50, urls={"url": url})


def test_a_probe_reports_reach_and_never_posts(board, web):
    def probe(**fields):
        return preflight(board, "probe", {"urls": fields}).json()["data"]

    assert probe(url=web.serve("/probed", 1), method="POST")["reachable"]
    assert [one.method for one in web.requests("/probed")] == ["HEAD"]
    missing = probe(url=web.url + "/missing")
    assert (missing["reachable"], missing["note"][-8:], type(missing["latencyMs"])) == (False, "HTTP 404", int)


def test_a_host_that_is_not_listed_is_refused_live_in_preflight_and_after_a_redirect(board, web):
    with MockSource() as unlisted:
        url, advice = unlisted.serve("/private", 1), f"--allow-host {unlisted.host}"
        assert advice in failure_of(board, urls={"url": url})
        assert advice in failure_of(board, urls={"url": web.serve("/hop", status=302, headers={"Location": url})})
        paged = web.serve("/paged", [], headers={"Link": f"<{url}>; rel=next"})
        assert advice in failure_of(board, urls={"url": paged, "maxPages": 2})
        assert advice in preflight(board, "probe", {"urls": {"url": url}}).json()["data"]["note"]
        board.upsert(source_card(urls={"url": url}))
        assert advice in live(board)[1]
        assert unlisted.received == []


def test_a_wrong_allowed_host_stops_the_start(home):
    done = loreboard(home, "serve", "--port", "0", "--allow-host", "http://db.internal/", check=False)
    assert done.returncode
    assert "HOST:PORT" in done.stderr


@pytest.mark.parametrize(
    ("name", "fields", "after_change", "after_retrigger"),
    [
        ("default", {}, 2, 3),
        ("explicit", {"cacheTimeout": 60}, 2, 2),
        ("off", {"cacheTimeout": 0}, 3, 4),
        ("post", {"method": "POST"}, 3, 4),
    ],
)
def test_what_the_cache_answers_depends_on_why_the_card_runs(board, web, name, fields, after_change, after_retrigger):
    source = {"urls": {"url": web.serve(f"/{name}", lambda _: len(web.requests(f"/{name}"))), **fields}}
    assert result_of(board, **source) == 1
    feed = {"id": "feed", "card_data": {"n": 1}, "provides": [{"bindTo": "n", "ref": "card_data.n"}]}
    board.upsert(feed, source_card(**source) | {"requires": ["n"]})
    assert live(board) == (2, "")
    board.patch("feed", n=2)
    assert live(board) == (after_change, "")
    board.request("POST", "/cards/card/retrigger")
    assert live(board) == (after_retrigger, "")
    assert result_of(board, **source) == after_retrigger + 1


def test_cards_share_one_cached_request_and_its_fetch_time(board, web):
    held = threading.Event()
    source = {"urls": {"url": web.serve("/shared", 7, held=held), "cacheTimeout": 60}}
    board.upsert(*(source_card(name, **source) for name in "abc"))
    held.set()
    cards = board.settled()["statusSnapshot"]["cards"]
    assert len({card["fetched_at"]["it"] for card in cards}) == len(web.requests("/shared")) == 1


def test_a_timer_fetches_past_the_cache(board, web):
    url = web.serve("/timer", lambda _: len(web.requests("/timer")))
    board.upsert(source_card(refreshEvery=1, urls={"url": url, "cacheTimeout": 600}))
    assert board.until(lambda shot: shot["cardRuntimeById"]["card"]["computed_values"].get("got", 0) > 1)


def test_abandoned_fetches_give_up_their_places(board, web):
    url = web.serve("/stuck", held=threading.Event())
    for count in range(1, 20):
        board.upsert(source_card(urls={"url": url}))
        web.wait_for("/stuck", count)
    board.upsert(source_card(urls={"url": web.serve("/free", 1)}))
    assert live(board) == (1, "")


def test_the_cache_drops_what_was_used_longest_ago_and_keeps_the_newer_reply():
    cache, start = ReplyCache(max_bytes=25_000), time.monotonic()
    for key in "ab":
        cache.put(key, CachedReply(bytes(10_000), 5, start))
    cache.put("a", CachedReply(b"older", 4, start - 1))
    assert cache.get("a", 9000, now=1000)
    cache.put("c", CachedReply(bytes(10_000), 6, start))
    assert [kept and kept.at for kept in (cache.get(key, 9000, now=1000) for key in "abc")] == [5, None, 6]
    assert cache.get("a", 995, now=1000) is None
