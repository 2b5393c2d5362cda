"""A process that dies between a write's commit and its reply."""

from contextlib import contextmanager

import pytest


class Crash(BaseException):
    pass


@contextmanager
def crashing_after_commit(core):
    """The block must write, and is cut off as soon as its transaction has committed."""
    writing = core.database.writing

    @contextmanager
    def commit_and_crash():
        with writing() as connection:
            yield connection
        raise Crash

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(core.database, "writing", commit_and_crash)
        with pytest.raises(Crash):
            yield
