from pathlib import Path

import pytest

from benchmarks import retrieval
from tests.support import outside_data
from tests.support.servers import ThreadServer


@pytest.fixture(autouse=True)
def _in_a_thread(monkeypatch):
    monkeypatch.setattr(retrieval, "Server", ThreadServer)


def scores(folder):
    with retrieval.serving(folder) as server:
        return retrieval.score(server, retrieval.read_queries(folder))


def test_digests_meet_the_quality_bar_on_real_decisions():
    figures = scores(outside_data("peps"))
    assert figures["mrr"] >= 0.74
    assert figures["hit@5"] >= 0.84
    assert figures["miss"] <= 0.03
    assert figures["false_fire"] <= 0.30


def test_digests_meet_the_quality_bar_on_a_small_team_graph():
    figures = scores(Path(retrieval.__file__).parent / "data" / "team")
    assert figures["mrr"] >= 0.85
    assert figures["false_fire"] <= 0.15
