from collections.abc import Iterable

from loreboard.model.nodefile import NodeFile


def lens_errors(file: NodeFile) -> Iterable[str]:
    return ()


def workspace_errors(file: NodeFile) -> Iterable[str]:
    return ()
