"""Choose the few nodes that an agent is told without asking."""

from collections.abc import Container, Sequence

from loreboard.graph.digests.relevance import Chances, strongest

# The chance at which a prompt counts as being about the project. It is higher where either of two models may say so.
TOPIC_CHANCES = (0.68, 0.73)
# The chance at which a node earns a line, for a prompt and for a file.
PROMPT_CHANCE = 0.08
FILE_CHANCE = 0.026
# Each line told since the last prompt raises a file's threshold by this factor, so that a long task tails off.
FATIGUE = 1.25
MAX_FILE_CHANCE = 0.5
PROMPT_LINES = 3
FILE_LINES = 2


def is_on_topic(topic_chances: Sequence[float]) -> bool:
    return max(topic_chances) >= TOPIC_CHANCES[len(topic_chances) - 1]


def for_prompt(by_prompt: Chances, by_files: Chances) -> list[str]:
    """Return the nodes that earn a line for a prompt, the likeliest first."""
    return [node_id for node_id, chance in strongest(by_prompt, by_files).items() if chance >= PROMPT_CHANCE][
        :PROMPT_LINES
    ]


def for_file(chances: Chances, known: Container[str], lines_so_far: int) -> list[str]:
    """Return the nodes that earn a line for a file, the likeliest first, other than those that are `known`."""
    new = [(node_id, chance) for node_id, chance in strongest(chances).items() if node_id not in known][:FILE_LINES]
    return [
        node_id
        for line, (node_id, chance) in enumerate(new, lines_so_far)
        if chance >= min(FILE_CHANCE * FATIGUE ** min(line, 100), MAX_FILE_CHANCE)
    ]
