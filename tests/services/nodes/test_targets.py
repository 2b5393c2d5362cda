"""Finding the node that a text names."""

from loreboard.model.api.browsing import FIND_TARGETS
from loreboard.model.api.search import MAX_HITS
from loreboard.services.dispatch import perform
from tests.support import node
from tests.support.clocked_home import Home, person


def find(core, text):
    return perform(core, person("ann"), FIND_TARGETS, {"id": "task-from", "q": text})


def test_a_title_follows_its_node_through_a_rename_and_a_retraction(home):
    with Home(home) as core:
        core.store(node("task-from", title="Old name"), node("dec-a", title="Old name"))
        assert [one.id for one in find(core, "old  NAME").named] == ["dec-a"]
        core.store(node("dec-a", title="Ｎｅｗ name"))
        assert (find(core, "Old name").named_count, find(core, "New name").named_count) == (0, 1)
        core.store(node("dec-a", title="New name", retracted="2026-03-02"))
        assert find(core, "New name").named == []


def test_of_many_nodes_with_one_title_those_of_the_same_project_come_first(home):
    with Home(home) as core:
        core.store(node("task-from", project="shop"), node("task-near", title="Fix it", project="shop"))
        core.store(*(node(f"task-far-{number}", title="Fix it") for number in range(MAX_HITS)))
        found = find(core, "Fix it")
        assert (found.named[0].id, len(found.named), found.named_count) == ("task-near", MAX_HITS, MAX_HITS + 1)
