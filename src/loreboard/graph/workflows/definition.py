from collections.abc import Iterable

from loreboard.model.nodefile import NodeFile


def workflow_errors(file: NodeFile) -> Iterable[str]:
    return ()


def workflow_warnings(file: NodeFile) -> Iterable[str]:
    return ()
