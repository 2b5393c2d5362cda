"""Results depend on what the index holds, never on how it came to hold it."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loreboard.search import Document, Index, postings, storage
from loreboard.search import index as index_module
from loreboard.search.matching import Scope
from loreboard.search.segment import Segment

WORDS = ["cache", "caching", "retry", "queue", "S3", "缓存", "pool.py", "the", "ledger"]
texts = st.lists(st.sampled_from(WORDS), max_size=6).map(" ".join)
ids = st.sampled_from("abcdefghijkl")
documents = st.builds(Document, ids, texts, texts, texts, st.sampled_from(["", "shop"]))


def index_of(documents):
    index = Index()
    index.put(documents)
    return index


def note(node_id, text):
    return Document(node_id, text, text, "", "")


def answers(index):
    queries = [*WORDS, " ".join(WORDS)]
    return (
        sorted(index.ids()),
        [index.search(query, links=lambda _: "ab", scope=Scope({"shop"})) for query in queries],
        [index.similar(query) for query in queries],
    )


def stored_rows(index):
    return [len(segment.ids) for segment in index._snapshot.segments]


@pytest.fixture(scope="module", autouse=True)
def small_segments():
    """Make a dozen documents go through every kind of merge."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(index_module, "BATCH", 3)
        patch.setattr(index_module, "MAX_QUICK_MERGE_SIZE", 4)
        patch.setattr(index_module, "MAX_SEGMENT_SIZE", 8)
        patch.setattr(postings, "_MERGE_STEP", 20)
        yield


@settings(derandomize=True, deadline=None, database=None, max_examples=50)
@given(steps=st.lists(st.lists(documents, max_size=10) | ids | st.none(), max_size=15))
def test_incremental_bulk_and_reloaded_indexes_agree(tmp_path_factory, steps):
    path = tmp_path_factory.getbasetemp() / "index"
    index, current = Index(), {}
    for step in steps:
        if step is None:
            index.save(path, "")
        elif isinstance(step, str):
            index.remove(step)
            current.pop(step, None)
        else:
            index.put(step)
            current |= {document.id: document for document in step}
    expected = answers(index_of(sorted(current.values())))
    assert answers(index) == expected
    index.save(path, "mark")
    reloaded, mark = Index.load(path)
    assert (answers(reloaded), mark) == (expected, "mark")


def test_many_edits_of_one_node_leave_no_trace():
    others = [note("a", "cache ledger"), note("b", "retry queue")]
    index = index_of(others)
    for number in range(200):
        index.put([note("c", f"cache {number}")])
    assert answers(index) == answers(index_of([*others, note("c", "cache 199")]))
    assert sum(stored_rows(index)) <= 4


def test_an_unchanged_document_is_not_indexed_again(monkeypatch):
    index = index_of([note("a", "cache")])
    monkeypatch.delattr(Segment, "build")
    index.put([note("a", "cache")])


def test_saving_drops_replaced_documents(tmp_path):
    index = index_of(note(name, "cache") for name in "abcdefgh")
    for name in "abcd":
        index.remove(name)
    index.save(tmp_path / "index", "")
    assert stored_rows(index) == [4]


def test_writes_made_during_a_merge_survive_it(tmp_path, monkeypatch):
    index = Index()
    for name in "abcdefg":
        index.put([note(name, "cache")])
    merge = Segment.merge

    def merge_while_others_write(segments):
        monkeypatch.undo()
        index.put([note("a", "retry"), note("h", "queue")])
        for name in "efg":
            index.remove(name)
        return merge(segments)

    monkeypatch.setattr(Segment, "merge", merge_while_others_write)
    index.save(tmp_path / "index", "")
    expected = [note("a", "retry"), note("h", "queue"), *(note(name, "cache") for name in "bcd")]
    assert answers(index) == answers(index_of(expected))


def test_threads_can_write_search_and_save_together(tmp_path):
    index = Index()

    def work(name):
        for word in WORDS:
            index.put([note(name, word)])
            index.search(word, links=lambda _: ())
            index.save(tmp_path / "index", name)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, "abcdefghij"))
    assert answers(index) == answers(index_of(note(name, WORDS[-1]) for name in "abcdefghij"))
    assert [path.name for path in tmp_path.iterdir()] == ["index"]


def test_a_missing_or_outdated_file_loads_as_nothing(tmp_path, monkeypatch):
    path = tmp_path / "index"
    assert Index.load(path) is None
    Index().save(path, "")
    monkeypatch.setattr(storage, "FORMAT", storage.FORMAT + 1)
    assert Index.load(path) is None


def test_a_damaged_file_never_gives_wrong_answers(tmp_path):
    path = tmp_path / "index"
    index = index_of([note("a", "cache ledger"), note("b", "retry queue")])
    index.save(path, "")
    whole = path.read_bytes()
    for position in range(0, len(whole), 41):
        path.write_bytes(whole[:position])
        assert Index.load(path) is None
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 8]) + whole[position + 1 :])
        loaded = Index.load(path)
        assert loaded is None or answers(loaded[0]) == answers(index)


def test_saving_clears_away_what_a_killed_save_left(tmp_path):
    for name in (".index-abandoned", ".index-in-progress"):
        (tmp_path / name).touch()
    os.utime(tmp_path / ".index-abandoned", (0, 0))
    Index().save(tmp_path / "index", "")
    assert {path.name for path in tmp_path.iterdir()} == {"index", ".index-in-progress"}


def test_another_process_searches_a_saved_index_without_the_model_package_or_a_socket(tmp_path):
    index_of([note("a", "cache ledger")]).save(tmp_path / "index", "")
    script = """
import pathlib, sys
sys.addaudithook(lambda event, _: event.startswith("socket.") and sys.exit(event))
from loreboard.search import Index
index, _ = Index.load(pathlib.Path("index"))
assert index.similar("cache") and "wordllama" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
