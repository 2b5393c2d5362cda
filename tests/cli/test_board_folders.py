import json
import re

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.board_client import BoardClient
from loreboard.errors import Invalid
from loreboard.store.files.card_yaml import read_yaml, write_yaml
from tests.support import ROOT
from tests.support.commands import loreboard
from tests.support.servers import ThreadServer


def run(server, command, board_id, folder, *options):
    return loreboard(server.home, "board", command, board_id, folder, *options, check=False)


def producer(card_id, value):
    return {"provides": [{"ref": "card_data.v", "bindTo": "v"}], "id": card_id, "card_data": {"v": value}}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_example_loads_with_no_server_and_runs_as_the_manual_says(home):
    assert loreboard(home, "board", "load", "release", ROOT / "examples/board").stdout == "3 files: 3 created\n"
    with ThreadServer(home) as server:
        board = BoardClient(server, "release")

        def forecast_is(days):
            return lambda now: now["cardRuntimeById"]["forecast"]["computed_values"].get("working_days") == days

        board.until(forecast_is(5))
        manual = (ROOT / "docs/guides/boards.md").read_text(encoding="utf-8")
        patch, upsert = (json.loads(body) for body in re.findall(r"-d '([^']+)'", manual)[:2])
        assert board.request("PATCH", "/cards/forecast", patch).status == 200
        assert board.request("POST", "/mcp", upsert).status == 200
        board.until(forecast_is(2))
        values = board.settled()["cardRuntimeById"]
        assert values["cost"]["computed_values"] == {"total": 6000}
        assert values["workload"]["computed_values"]["by_owner"][1] == {"label": "Web", "value": 5}
        assert not any(one["stale"] for one in values.values())


@pytest.mark.parametrize("form", ["json", "yaml"])
def test_dump_then_load_keeps_every_card_its_key_order_and_its_place(server, tmp_path, form):
    ids = ["z", "Z", "..\\up", "a:b", "a b", "con", "...", "é" * 100, "蜂", "1.10", "a"]
    board = BoardClient(server)
    board.upsert(*(producer(card_id, {"z": ["no", "1e3", 2.0, "a\r\nb"], "on": card_id}) for card_id in ids))
    assert run(server, "dump", board.id, tmp_path / "out", "--format", form).returncode == 0
    assert len({path.name.lower() for path in tmp_path.glob(f"out/[!.]*.{form}")}) == len(ids)
    assert run(server, "load", f"copy-{form}", tmp_path / "out").stdout == "11 files: 11 created\n"
    copy = BoardClient(server, f"copy-{form}")
    assert json.dumps(copy.snapshot()["cardDefinitions"]) == json.dumps(board.snapshot()["cardDefinitions"])
    assert copy.settled()["dataObjectsByToken"]["v"]["on"] == "a"
    assert run(server, "load", copy.id, tmp_path / "out").stdout == "11 files: 11 unchanged\n"
    [version] = copy.tool("inspect.card-history", card_id="a")["versions"]
    assert (version["via"], version["action"]) == ("cli", "load")


def test_load_gives_a_token_to_the_folders_last_producer_and_keeps_attachments(server, tmp_path):
    board = BoardClient(server)
    board.upsert(producer("b", 2), producer("a", 1))
    board.tool("manage.upload-card-file", card_id="b", file_name="log.txt", text="calm")
    for card in (producer("a", 1), producer("b", 2) | {"card_data": {"v": 2, "files": []}}):
        (tmp_path / f"{card['id']}.json").write_text(json.dumps(card))
    assert run(server, "load", board.id, tmp_path).stdout == "2 files: 1 unchanged, 1 updated\n"
    assert board.settled()["dataObjectsByToken"] == {"v": 2}
    assert board.request("GET", "/cards/b/files/0").content == b"calm"
    assert run(server, "load", board.id, tmp_path).stdout == "2 files: 2 unchanged\n"


def test_load_names_each_bad_file_and_takes_the_rest(server, tmp_path):
    bad = {
        "cut.json": (b'{\n"id": ', "line 2: not JSON"),
        "deep.json": (b"[" * 1020 + b"]" * 1020, "(nest at most|not a card)"),
        "empty.yaml": (b"", "not a card"),
        "latin.yml": (b"id: caf\xe9", "not UTF-8"),
        "same.json": (b'{"id": "good"}', "also that of good.yaml"),
        "shape.yaml": (b"id: shape\nrequires: 3", "/requires"),
        "twice.json": (b'{"id": "a", "id": "b"}', "'id' appears twice"),
    }
    for name, (content, _) in bad.items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "good.yaml").write_bytes(b"\xef\xbb\xbfid: good\r\ncard_data:\r\n  note: |\r\n    a\r\n    b\r\n")
    (tmp_path / "README.md").write_text("Not a card")
    done = run(server, "load", "mixed", tmp_path)
    assert (done.returncode, done.stdout) == (1, "8 files: 7 broken, 1 created\n")
    assert [name for name, (_, cause) in bad.items() if not re.search(f"error: {name}: .*{cause}", done.stderr)] == []
    assert BoardClient(server, "mixed").snapshot()["cardDefinitions"] == [
        {"id": "good", "card_data": {"note": "a\nb\n"}}
    ]


def test_dump_touches_only_the_files_of_the_boards_own_cards(server, tmp_path):
    others = {"package.json": b'{"name": "site"}', "draft.yaml": b"id: draft", "edited.yaml": b"id: edited\nmeta: {}"}
    own = {"mine.yml": b"# Why\nid: kept\n", "gone.json": b'{"id": "gone"}', "old.yaml": b"id: changed"}
    for name, content in (others | own).items():
        (tmp_path / name).write_bytes(content)
    board = BoardClient(server)
    board.upsert(*({"id": card_id} for card_id in ("package", "kept", "gone", "edited")), {"id": "changed", "meta": {}})
    for card_id in ("gone", "edited"):
        board.tool("manage.deprecate", card_id=card_id)
    assert run(server, "dump", board.id, tmp_path).stdout == "6 files: 1 deleted, 2 kept, 1 unchanged, 2 written\n"
    after = contents(tmp_path)
    assert (others | {"mine.yml": own["mine.yml"], "old.yaml": b"id: changed\nmeta: {}\n"}).items() <= after.items()
    assert "gone.json" not in after
    run(server, "dump", board.id, tmp_path, "--format", "json")
    assert contents(tmp_path).keys() ^ after.keys() == {"mine.yml", "mine.json", "old.yaml", "old.json"}


def test_a_wrong_board_or_an_empty_folder_is_named(server, tmp_path):
    assert "Board not found" in run(server, "dump", "nowhere", tmp_path / "out").stderr
    assert "holds no cards" in run(server, "load", "nowhere", tmp_path).stderr
    assert "as in my_board" in run(server, "load", "my board", tmp_path).stderr
    assert contents(tmp_path) == {}


def test_yaml_values_stay_as_people_wrote_them():
    words = ["no", "Yes", "off", "2027-01-02", "12:30", "007", "0x1F", "1_000", "1.2.3", ".inf", "="]
    assert read_yaml(f"[{', '.join(words)}]") == words
    assert json.dumps(read_yaml("[1, -2.5, 2.0, 1e-7, TRUE, ~, '1.10', !!str 3]")) == json.dumps(
        [1, -2.5, 2.0, 1e-7, True, None, "1.10", "3"]
    )
    assert read_yaml("---\non: 1\n1.10:\nnull: 2\n---\n") == {"on": 1, "1.10": None, "null": 2}
    assert read_yaml("a: &base {x: 1, y: 2}\nb: {y: 3, <<: *base}")["b"] == {"x": 1, "y": 3}


LAUGHS = "k0: &k0 ha\n" + "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n}, ' * 9}]\n" for n in range(20))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: 1\nv: 1.10", 'line 2: 1.10 could be a number or text; write 1.1 or "1.10"'),
        ("v: 12e3", "number or text"),
        ("v: +4412345", "number or text"),
        ("v: " + "9" * 5000, "number or text"),
        ("a: 1\n'a': 2", "line 2: the key 'a' appears twice"),
        ("a: !!python/name:len", "is not supported"),
        ("a: &a [*a]", "after the whole of its anchor"),
        ("url: {{base}}", "a key must be text"),
        ("a: 1\n---\nb: 2", "line 3: a second document"),
        ("a:\n\tb: 1", r"at '\tb: 1'"),
        ("a: \0", "not YAML"),
        ("- " * 100_000, "nest at most"),
        (LAUGHS, "aliases written out"),
    ],
    ids=range(13),
)
def test_doubtful_yaml_is_refused_with_the_cause(text, cause):
    with pytest.raises(Invalid, match=re.escape(cause)):
        read_yaml(text)


_TEXT = (
    st.text() | st.text("01.eE+-_:~<#no \n\r\t\x85\u2028\ufeff", max_size=5) | st.sampled_from(["<<", "NULL", "1e3"])
)
_SCALARS = (
    st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats(allow_nan=False, allow_infinity=False)
)


@given(
    st.lists(
        st.recursive(_SCALARS | _TEXT, lambda inner: st.lists(inner) | st.dictionaries(_TEXT, inner), max_leaves=10)
    )
)
def test_written_yaml_reads_back_the_same_here_and_in_other_tools(value):
    text = write_yaml(value)
    assert json.dumps(read_yaml(text)) == json.dumps(yaml.load(text, yaml.CSafeLoader)) == json.dumps(value)
