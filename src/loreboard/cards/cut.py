from typing import Any


def cut(value: Any) -> Any:
    return value
