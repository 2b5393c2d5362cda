import pytest

from loreboard.errors import Unavailable
from loreboard.runtime.core import Core
from loreboard.services.auth.identity import OPERATOR
from loreboard.services.dispatch import operation_at, perform
from loreboard.settings import Settings
from tests.support import node


def test_prefix_search_survives_a_failed_read(home, monkeypatch):
    with Core(Settings(home=home)) as core:

        def put(node_id, title):
            perform(core, OPERATOR, operation_at("POST /v1/nodes"), {"nodes": [node(node_id, title=title)]})

        def found(text):
            return [hit.id for hit in perform(core, OPERATOR, operation_at("GET /v1/search"), {"q": text}).hits]

        def fail(_changes):
            raise Unavailable("the database is away")

        put("dec-one", "Timetables are cached")
        assert found("timet") == ["dec-one"]
        put("dec-two", "Passengers board first")
        with monkeypatch.context() as patch:
            patch.setattr(core.archive, "pages", fail)
            with pytest.raises(Unavailable):
                found("passen")
        assert (found("passen"), found("timet")) == (["dec-two"], ["dec-one"])
