from benchmarks import corpus
from loreboard.graph.digests import compiler, digest_text
from loreboard.graph.digests.audience import Audience
from loreboard.graph.digests.compiler import _lineage
from loreboard.graph.graph import Graph
from loreboard.model.header import Edge
from loreboard.model.node import Node
from loreboard.model.nodefile import NodeFile
from tests.support import node


def test_a_walk_that_is_cut_short_at_a_hub_finds_nodes_as_strong_as_the_whole_walk_does(monkeypatch):
    files = [NodeFile(text) for _, text in corpus.nodes(2000, seed=1)]
    files[::3] = [file.with_edge(Edge("constrained-by", "dec-hub")) for file in files[::3]]
    graph = Graph(map(Node.of, [NodeFile(node("dec-hub")), *files]))

    roots = list(graph.nodes.values())[::100]

    def compiled():
        return [compiler.compile_root(Audience(graph, None, None), root, lambda **_: ()) for root in roots]

    def scores(root):
        reached = _lineage(compiler.Compilation(Audience(graph, None, None), [], set(), root), root)
        return sorted((score for score, _ in reached.values()), reverse=True)[:400]

    cut, cut_scores = compiled(), list(map(scores, roots))
    monkeypatch.setattr(compiler, "WALK_NODES", len(graph.nodes))
    whole = compiled()
    assert cut_scores == list(map(scores, roots))
    assert len(cut[0].picks) < len(whole[0].picks) / 2
    assert all(one.is_cut or one.picks == other.picks for one, other in zip(cut, whole, strict=True))
    assert "At least" in digest_text.full(cut[0], "", lambda _: "", {}).text.splitlines()[-1]
    assert "At least" not in digest_text.full(whole[0], "", lambda _: "", {}).text.splitlines()[-1]
