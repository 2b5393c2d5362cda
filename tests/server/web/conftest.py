import pytest

from tests.support.browser import signed_in


@pytest.fixture
def page(browser, server):
    """A page signed in as the first admin."""
    with signed_in(browser, server) as opened:
        yield opened
