from benchmarks import board_operations, operations, recipes
from loreboard.server.rest.boards import BOARD_OPERATIONS


def test_every_graph_operation_has_a_recipe_to_time_it_and_every_recipe_an_operation():
    named = set(map(operations.name_of, recipes.INTERACTIVE | recipes.BULK))
    assert named == operations.GRAPH_OPERATIONS.keys()


def test_every_board_operation_has_a_recipe_to_time_it_and_every_recipe_an_operation():
    named = board_operations.Recipes(board=None, listener=None).fields
    assert named.keys() == {operation.name for operation in BOARD_OPERATIONS}
