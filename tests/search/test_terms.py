"""Scripts, accents and identifiers find their node through the default gate, in any size of graph."""

import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loreboard.search import Document, Index

GATE = 0.08

TEXTS = {
    "缓存": "我们决定缓存十分钟",
    "再試行": "失敗時は再試行する",
    "кэш": "Кэш отключён",
    "отключен": "Сервер отключён ночью",
    "redis": "改用redis集群",
    "캐시": "캐시를 십 분 동안 유지한다",
    "भुगतान": "भुगतान दो बार हुआ",
    "resume": "Résumé upload",
    "café": unicodedata.normalize("NFD", "Café opening hours"),
    "RFC-42": "Follow RFC-42 for manifests",
    "RFC-43": "Follow RFC-43 for manifests",
    "pay_v2.retry()": "Call pay_v2.retry() after a timeout",
    "src/db/pool.py": "Connections leak in src/db/pool.py",
    "src/web/pool.py": "Connections leak in src/web/pool.py",
    "C++": "The scanner stays in C++",
    "S3": "Tickets live in S3",
}
NODES = {query: Document(f"dec-n{n}", text, text, "", "") for n, (query, text) in enumerate(TEXTS.items())}


def index_of(documents):
    index = Index()
    index.put(documents)
    return index


def first_found(index, query):
    hits, top_sim, *_ = index.search(query, links=lambda _: ())
    return hits[0][0] if top_sim >= GATE else None


@pytest.fixture(scope="module", params=["small graph", "among the PEPs"])
def index(request):
    others = request.getfixturevalue("peps") if request.param == "among the PEPs" else []
    return index_of([*others, *NODES.values()])


@pytest.mark.parametrize("query", [query for query in TEXTS if query != "отключен"])
@pytest.mark.parametrize(
    "prompt",
    ["{}", "What did we decide about {}?", "Before you change anything, remind me how we handle {} here"],
)
def test_a_term_ranks_its_node_first_and_opens_the_gate(index, query, prompt):
    assert first_found(index, prompt.format(query)) == NODES[query].id


@pytest.mark.parametrize("query", TEXTS)
def test_a_graph_of_one_node_is_found(query):
    assert first_found(index_of([NODES[query]]), query) == NODES[query].id


@pytest.mark.parametrize("query", ["RFC-42", "pay_v2.retry()", "src/db/pool.py", "S3", "缓存"])
def test_a_rare_name_outweighs_the_ordinary_words_around_it(index, query):
    prompt = f"Find out why {query} raises an error when the module is imported and add a test"
    assert first_found(index, prompt) == NODES[query].id


@pytest.mark.parametrize(
    ("prompt", "query"),
    [
        ("请问我们的缓存策略是什么？", "缓存"),
        ("エラーの後で再試行しますか", "再試行"),
        ("Что мы решили насчёт кэша?", "кэш"),
        ("ＲＦＣ－４２", "RFC-42"),
        ("rfc 42", "RFC-42"),
        ("pay_v2", "pay_v2.retry()"),
        ("see `db/pool.py:31`", "src/db/pool.py"),
    ],
)
def test_other_forms_of_a_term_find_its_node(index, prompt, query):
    assert first_found(index, prompt) == NODES[query].id


def test_camel_case_is_found_whole_and_by_its_words():
    index = index_of([Document("dec-a", "Storage", "Use HTTPRetryPolicy everywhere", "", "")])
    assert first_found(index, "httpretrypolicy") == first_found(index, "retry policy") == "dec-a"


@pytest.mark.parametrize("query", ["", " \n", '"', "a AND", "(*", "...", "\0", "\ud800", "_", "-", "++"])
def test_a_query_without_words_finds_nothing(index, query):
    assert first_found(index, query) is None


@pytest.mark.parametrize("unit", ["a", "a-", "a.", "語", ". ", " ", "(", "\n", "\ufdfa", "aB"])
def test_a_megabyte_of_anything_is_answered(index, unit):
    assert 0 <= index.search(unit * 1_000_000, links=lambda _: ()).top_sim <= 1


@settings(derandomize=True, deadline=None, database=None)
@given(st.text(), st.text())
def test_any_text_can_be_indexed_and_searched(text, query):
    index = index_of([Document("dec-a", text, text, text, text)])
    for asked in (text, query):
        assert 0 <= index.search(asked, links=lambda _: ()).top_sim <= 1
        assert len(index.similar(asked)) <= 1
