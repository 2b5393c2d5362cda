import base64
import random
import re
from concurrent.futures import ThreadPoolExecutor
from email.message import EmailMessage
from urllib.parse import quote, unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import func, select

from benchmarks.board_client import BoardClient
from loreboard import limits
from loreboard.cards import attachments as rules
from loreboard.errors import TooLarge
from loreboard.runtime.core import Core
from loreboard.services.boards import uploads
from loreboard.services.boards.chat.log import SERVER
from loreboard.services.boards.live.registry import open_board
from loreboard.settings import Settings
from loreboard.store import attachments
from tests.support import call_tool
from tests.support.servers import ForkedServer

UPLOAD = "manage.upload-card-file"
EVERY_BYTE = bytes(range(256))


@pytest.fixture
def board(server):
    board = BoardClient(server)
    board.upsert({"id": "site"})
    return board


def post(board, content, name="a.bin", kind="application/octet-stream", query=""):
    headers = {"x-file-name": quote(name), "Content-Type": kind}
    return board.request("POST", f"/cards/site/files{query}", content, headers=headers)


def raw(board, index=0, **args):
    call = {"tool": "inspect.file-contents", "args": {"card_id": "site", "file_idx": index, **args}}
    return board.request("POST", "/mcp-raw", call)


def entries(board):
    return board.request("GET", "/cards/site").json().get("card_data", {}).get("files", [])


def shown(board, **args):
    result = call_tool(board.server, "inspect_file_contents", {"board": board.id, "card_id": "site", **args})
    return result.structured_content["data"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ({"bytes": list(EVERY_BYTE), "text": "second"}, EVERY_BYTE),
        ({"text": "né\r\n", "base64": "AAAA"}, "né\r\n".encode()),
        ({"base64": base64.encodebytes(EVERY_BYTE).decode()}, EVERY_BYTE),
        ({"base64": base64.urlsafe_b64encode(EVERY_BYTE).decode().rstrip("=")}, EVERY_BYTE),
    ],
    ids=["bytes", "text", "base64", "base64url"],
)
def test_each_form_of_content_comes_back_by_both_routes(board, content, expected):
    reply = board.tool(UPLOAD, card_id="site", file_name="Floor Plan (v3).PDF", **content)
    [entry] = entries(board)
    assert reply == {"ok": True, "file": {**entry, "fileIdx": 0, "file_idx": 0}}
    assert (entry["stored_name"], entry["size"]) == ("001-floor_plan_v3.pdf", len(expected))
    assert entry["mime_type"] == "application/octet-stream"
    assert raw(board).content == board.request("GET", "/cards/site/files/0").content == expected
    board.upsert(board.request("GET", "/cards/site").json())


@pytest.mark.parametrize(
    ("given_name", "name"),
    [
        ("plain.txt", None),
        ('say "hi"; ok.txt', None),
        ("two\r\nSet-Cookie: lines.txt", None),
        ("时刻表 🚢 100%25.csv", None),
        ("../../notes/a.md", "a.md"),
        ("C:\\Users\\a.md", "a.md"),
        ("..", "upload.bin"),
        ("é" * 900 + ".png", "é" * 251 + ".png"),
    ],
    ids=range(8),
)
def test_any_name_is_served_as_a_download(board, given_name, name):
    name = name or given_name
    assert post(board, EVERY_BYTE, given_name, "text/html").json()["file"]["name"] == name
    reply = board.request("GET", "/cards/site/files/0")
    assert (reply.content, reply.headers["Content-Type"]) == (EVERY_BYTE, "text/html")
    header = EmailMessage()
    header["Content-Disposition"] = disposition = reply.headers["Content-Disposition"]
    assert header.get_content_disposition() == "attachment"
    assert disposition.isascii()
    assert (unquote(disposition.partition("filename*=UTF-8''")[2]) or header.get_filename()) == name
    assert reply.headers["X-Content-Type-Options"] == "nosniff"
    assert reply.headers["Content-Security-Policy"].startswith("sandbox")
    assert "Set-Cookie" not in reply.headers


@given(st.lists(st.text(), min_size=1, max_size=4), st.lists(st.integers(0, 10**12), max_size=3), st.text())
def test_names_and_headers_are_always_well_formed(names, typed, kind):
    listed = [{"stored_name": f"{serial:03}-file"} for serial in typed]
    stored, _ = rules.stored_names([rules.display_name(name) for name in names], listed, 7)
    assert all(re.fullmatch(r"[0-9]{3,}-[a-z0-9._-]+", one) and 5 <= len(one) <= 32 for one in stored)
    assert len({int(one.partition("-")[0]) for one in stored} - {*typed, *range(8)}) == len(names)
    headers = rules.download_headers(rules.display_name(names[0]), rules.media_type(f"text/plain;{kind}"), 1)
    assert all(value.isascii() and value.isprintable() for value in headers.values())


@given(st.lists(st.text("a\n", min_size=1, max_size=6).map(str.encode), min_size=1), st.integers(1, 8))
def test_lines_are_counted_alike_however_a_file_is_split(parts, count):
    lines = b"".join(parts).splitlines(keepends=True)
    assert rules.head_size(parts, count) == sum(map(len, lines[:count]))
    assert rules.tail_size(reversed(parts), count) == sum(map(len, lines[-count:]))


@pytest.mark.parametrize(
    ("args", "error"),
    [
        ({"text": "a"}, "manage.upload-card-file requires file_name"),
        ({"file_name": "a"}, "manage.upload-card-file requires args.bytes, args.text, or args.base64"),
        ({"file_name": "a", "text": ""}, "Empty upload body"),
        ({"file_name": "a", "bytes": [256]}, "bytes: each must be from 0 to 255"),
        ({"file_name": "a", "base64": "no*pe"}, "base64: is not valid base64"),
    ],
)
def test_a_bad_upload_says_why(board, args, error):
    reply = board.try_tool(UPLOAD, card_id="site", **args)
    assert (reply.status, reply.json()["error"], entries(board)) == (400, error, [])


def test_a_file_that_is_not_there_says_so(board):
    post(board, b"a")
    assert board.request("GET", "/cards/site/files/1").json()["error"] == "File not found"
    assert raw(board, 1).json()["error"] == 'attachment index 1 is out of range for card "site"'
    assert board.request("GET", "/cards/site/files/0?sn=001-a.bin").status == 200
    assert board.request("GET", "/cards/site/files/0?sn=002-a.bin").status == 409
    assert board.request("GET", "/cards/site/files/0", token="").status == 401
    assert "only available on /mcp-raw" in board.try_tool("inspect.file-contents").json()["error"]
    board.upsert({"id": "copy", "card_data": {"files": entries(board)}})
    borrowed = board.request("GET", "/cards/copy/files/0")
    assert (borrowed.status, "holds no bytes" in borrowed.json()["error"]) == (404, True)


def test_a_stored_name_keeps_its_bytes_through_edits_of_the_list(board):
    post(board, b"old")
    [old] = entries(board)
    board.patch("site", files=[])
    assert post(board, b"new").json()["file"]["stored_name"] == "002-a.bin"
    board.patch("site", files=[*entries(board), {**old, "mime_type": "text/html\r\nX: y"}])
    assert [raw(board, index).content for index in (0, 1)] == [b"new", b"old"]
    assert raw(board, 1).headers["Content-Type"] == "application/octet-stream"


def test_a_chat_upload_is_noted_in_its_turn(board):
    assert post(board, b"a", "Tide.txt", query="?inChat=true&turn-id=t1").json()["file"]["chat"]
    [note] = board.tool("inspect.chat-messages-on-cards", card_id="site", turn_id="t1")["messages"]
    assert (note["role"], note["text"]) == ("system", "file uploaded: Tide.txt as 001-tide.txt #0")
    assert note["retrieval_hint"].endswith("--card-id site --file-idx 0")


def test_a_head_or_tail_can_be_asked_for(board):
    lines = [b"line %d\n" % number for number in range(200_000)]
    whole = b"".join(lines)
    post(board, whole, kind="text/plain; charset=UTF-8")
    assert raw(board, **{"head-lines": 150_000}).content == b"".join(lines[:150_000])
    assert raw(board, tail_lines=150_000).content == b"".join(lines[-150_000:])
    assert (raw(board, head_bytes=3).content, raw(board, tail_bytes=3).content) == (b"lin", b"99\n")
    assert raw(board, tail_bytes=10**15).content == raw(board, head_lines=10**15).content == whole
    assert "at most one" in raw(board, head_lines=1, tail_bytes=1).json()["error"]
    post(board, b"a\nb")
    assert "need a text file" in raw(board, 1, head_lines=1).json()["error"]


def test_an_agent_pages_through_text_and_gets_binary_as_base64(board):
    text = "a" + '潮"\n' * 5000
    where = {"board": board.id, "card_id": "site", "file_name": "t", "content_type": "text/plain"}
    call_tool(board.server, "manage_upload_card_file", {**where, "text": text})
    first = shown(board, file_idx=0)
    rest = shown(board, file_idx=0, offset=first["next_offset"])
    assert first["text"] + rest["text"] == text
    assert (first["omitted_bytes"], "omitted_bytes" in rest) == (len(rest["text"].encode()), False)
    assert shown(board, file_idx=0, tail_bytes=4)["text"] == '"\n'
    post(board, EVERY_BYTE * 100)
    binary = shown(board, file_idx=1)
    assert base64.b64decode(binary["base64"]) == (EVERY_BYTE * 100)[: -binary["omitted_bytes"]]


def test_the_largest_file_comes_back_and_a_larger_is_refused(board):
    content = random.Random(1).randbytes(limits.ATTACHMENT_BYTES)
    assert post(board, content).status == 200
    assert raw(board).content == content
    refused = board.try_tool(UPLOAD, card_id="site", file_name="a", text="a" * (limits.ATTACHMENT_BYTES + 1))
    assert (refused.status, len(entries(board))) == (413, 1)


def test_concurrent_uploads_through_two_processes_all_survive(board):
    with ForkedServer(board.server.home, board.server.token) as second, ThreadPoolExecutor(8) as pool:
        clients = [board, BoardClient(second, board.id)]
        files = list(pool.map(lambda n: post(clients[n % 2], b"%d" % n).json()["file"], range(24)))
    assert len({entry["stored_name"] for entry in entries(board)}) == 24
    assert [int(raw(board, file["fileIdx"]).content) for file in files] == list(range(24))


def test_a_full_board_gives_up_unlisted_files_and_then_refuses_leaving_nothing(home, monkeypatch):
    monkeypatch.setattr(uploads, "BOARD_FILE_BYTES", 5 * attachments.PART_BYTES)
    two_parts = [uploads.upload("a", "", bytes(2 * attachments.PART_BYTES))]
    with Core(Settings(home=home)) as core:
        board = open_board(core, "default")
        for uploaded in (1, 2):
            board.change(SERVER, "site", lambda _: {"id": "site"}, action="upsert")
            for _ in range(uploaded):
                uploads.attach(board, SERVER, "site", two_parts)
        with pytest.raises(TooLarge, match="a board may hold"):
            uploads.attach(board, SERVER, "site", two_parts)
        with core.database.reading() as connection:
            assert [one.stored_name for one in attachments.oldest_first(connection, "default")] == ["002-a", "003-a"]
            assert connection.execute(select(func.count()).select_from(attachments.parts)).scalar() == 4
        assert len(board.card("site").card.data["files"]) == 2
