import gzip
import json
from urllib.parse import parse_qs, quote, urlsplit

import httpx2
import pytest

from benchmarks.board_client import BoardClient
from benchmarks.harness import DATABASES
from loreboard.errors import SourceFailed
from loreboard.outbound.secrets import Masking, Secret
from loreboard.outbound.web import Call
from loreboard.settings import Host
from tests.support.commands import loreboard
from tests.support.servers import ThreadServer
from tests.support.sources import MockSource, failure_of, live, preflight, result_of, source_card

VALUE = 'made/up,"value+0123'
HEADERS = {"X-Key": "Key {{secret.KEY}}"}


def set_secret(home, name, value, *options):
    return loreboard(home, "secret", "set", name, *options, stdin=value, check=False)


@pytest.fixture(scope="module")
def web():
    with MockSource() as source:
        yield source


@pytest.fixture(scope="module")
def other():
    with MockSource() as source:
        yield source


@pytest.fixture(scope="module")
def board(tmp_path_factory, web, other):
    with ThreadServer(tmp_path_factory.mktemp("home"), options=("--allow-host", f"{web.host},{other.host}")) as server:
        assert set_secret(server.home, "KEY", VALUE + "\n", "--host", web.host).returncode == 0
        yield BoardClient(server)


def test_a_secret_is_sent_and_masked_where_it_is_echoed(board, web):
    url = web.serve("/echo", lambda got: {got.headers["x-key"]: [got.path]})
    board.upsert(source_card(urls={"url": url + "?k={{secret.KEY}}", "headers": HEADERS}))
    assert live(board) == ({"Key [secret]": ["/echo?k=[secret]"]}, "")
    [sent] = web.requests("/echo")
    assert (sent.headers["x-key"], parse_qs(urlsplit(sent.path).query)) == (f"Key {VALUE}", {"k": [VALUE]})
    table = web.serve("/echo.csv", f"a\n{VALUE}\n".encode(), headers={"Content-Type": "text/csv"})
    assert result_of(board, urls={"url": table, "headers": HEADERS}) == [{"a": "[secret]"}]


@pytest.mark.parametrize(
    ("sent", "chosen", "written"),
    [
        ("ascii", "cp037", VALUE),
        ("ascii", "cp037", json.dumps(VALUE)[1:-1].replace("/", "\\/")),
        ("ascii", "cp037", VALUE.replace('"', '""')),
        ("utf-16-le", "utf-16-be", VALUE),
        ("utf-16-be", "utf-16-le", VALUE),
        ("utf-16-le", "utf-16-le", VALUE),
        ("cp500", "cp437", VALUE),
    ],
)
def test_no_choice_of_encoding_brings_an_echo_back(board, web, sent, chosen, written):
    headers = {"Content-Type": "text/csv; charset=cp500" if sent == "cp500" else "text/csv"}
    content = "name\n".encode(chosen) + f"k={written}--".encode(sent)
    web.serve("/second", gzip.compress(content), headers=headers | {"Content-Encoding": "gzip"})
    url = web.serve("/first", content, headers=headers | {"Link": "</second>; rel=next"})
    rows = result_of(board, urls={"url": url, "headers": HEADERS, "encoding": chosen, "delimiter": "|", "maxPages": 2})
    assert [row["name"].encode(chosen).decode(sent) for row in rows] == ["k=[secret]--"] * 2


def test_an_echo_that_cannot_be_masked_as_it_is_written_is_not_read_as_text(board, web):
    as_text = {"headers": HEADERS, "format": "csv", "encoding": "cp437", "delimiter": "|"}
    escaped = web.serve("/escaped", b'[\n"%b"]' % "".join(f"\\u{ord(char):04x}" for char in VALUE).encode())
    assert "006d" not in json.dumps(preflight(board, "run", {"urls": {"url": escaped, **as_text}}).json())
    for body, headers in [(gzip.compress(VALUE.encode()), {}), (b"packed", {"Content-Encoding": "compress"})]:
        url = web.serve("/packed", body, headers=headers)
        assert "the reply is compressed" in failure_of(board, urls={"url": url, **as_text})


def test_no_error_or_listing_holds_it(board, web):
    url = web.serve("/refused", f"bad key {VALUE[:12]}".encode(), status=401)
    assert failure_of(board, urls={"url": url, "headers": HEADERS}).endswith("/refused: HTTP 401")
    assert "made" not in failure_of(board, urls={"url": web.url + "/{{secret.KEY}}"})
    assert "made" not in failure_of(board, urls={"url": "http://127.0.0.1:{{secret.KEY}}/"})
    listed = board.tool("discover.source-kinds")["sourceKinds"]["urls"]["secrets"]
    assert listed == [{"name": "KEY", "host": web.host, "methods": ["GET"]}]


def test_it_goes_only_to_its_host_and_only_with_get(board, web, other):
    elsewhere, here = other.serve("/wrong", 1), web.serve("/wrong", 1)
    assert "goes only to" in failure_of(board, urls={"url": elsewhere, "headers": HEADERS})
    listed = {"projectionList": "all", "headers": HEADERS}
    assert "goes only to" in failure_of(board, {"all": [here, elsewhere]}, urls=listed)
    assert "--method POST" in failure_of(board, urls={"url": here, "method": "POST", "headers": HEADERS})
    override = HEADERS | {"X-HTTP-Method-Override": "DELETE"}
    assert "may not be sent" in failure_of(board, urls={"url": here, "headers": override})
    assert "only in a URL or a header" in failure_of(board, urls={"url": here, "body": "{{secret.KEY}}"})
    assert web.requests("/wrong") == other.requests("/wrong") == []


def test_it_stays_behind_when_a_redirect_or_a_link_leaves_its_host(board, web, other):
    home, away = (one.serve("/end", lambda got: ["x-key" in got.headers]) for one in (web, other))
    for target, expected in [(home, [True]), (away, [False])]:
        for reply in [{"status": 302, "headers": {"Location": target}}, {"headers": {"Link": f"<{target}>; rel=next"}}]:
            url = web.serve("/start", [], **reply)
            assert result_of(board, urls={"url": url, "headers": HEADERS, "maxPages": 2}) == expected
    url = web.serve("/start", status=302, headers={"Location": f"{other.url}/leak?k={quote(VALUE)}"})
    assert "with a secret in the address" in failure_of(board, urls={"url": url + "?k={{secret.KEY}}"})
    assert other.requests("/leak") == []


def test_it_never_drops_to_plain_http():
    secret = Secret("KEY", VALUE, Host.parse("api.test"), ("GET",))
    with pytest.raises(SourceFailed, match="only over https"):
        secret.check_use("GET", httpx2.URL("http://api.test/"), [])
    call = Call("GET", httpx2.URL("https://api.test/"), {"x-key": VALUE, "accept": "*/*"}, masking=Masking([secret]))
    assert call.onward("http://api.test/").headers == {"accept": "*/*"}


def test_data_cannot_name_a_secret(board, web):
    url, named = web.serve("/data", 1), "{{secret.KEY}}"
    result_of(board, {"v": named}, urls={"url": url + "?{{v}}", "headers": {"X-A": "{{v}}{{w}}"}, "args": {"w": named}})
    result_of(board, {"all": [f"{url}?{named}"]}, urls={"projectionList": "all"})
    assert len(web.requests("/data")) == 2
    assert "made" not in json.dumps([one[:3] for one in web.requests("/data")])


def test_a_cached_reply_is_not_shared_with_a_card_that_lacks_the_secret(board, web):
    fields = {"url": web.serve("/mine", lambda got: "x-key" in got.headers), "cacheTimeout": 600}
    for name, headers in [("with", HEADERS), ("without", {})]:
        board.upsert(source_card(name, urls=fields | {"headers": headers}))
        assert live(board, name) == (bool(headers), "")


def test_the_operator_sets_lists_and_removes_secrets_while_the_server_runs(board, web):
    home = board.server.home
    source = {"urls": {"url": web.serve("/post", 1), "method": "POST", "headers": {"X-Key": "{{secret.POSTER}}"}}}
    assert "8 to 8192" in set_secret(home, "POSTER", "short", "--host", web.host).stderr
    set_secret(home, "POSTER", VALUE, "--host", web.host, "--method", "post")
    assert result_of(board, **source) == 1
    assert loreboard(home, "secret", "list").stdout == f"KEY\t{web.host}\tGET\nPOSTER\t{web.host}\tGET,POST\n"
    modes = {path.stat().st_mode & 0o777 for path in home.glob("loreboard.db*")}
    assert modes == (set() if DATABASES.cluster else {0o600})
    loreboard(home, "secret", "remove", "POSTER")
    assert "no secret named 'POSTER'" in failure_of(board, **source)
