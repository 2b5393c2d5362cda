import pkgutil
from importlib import import_module

from loreboard import services
from loreboard.services import dispatch


def test_dispatch_lists_every_module_that_has_handlers():
    modules = (import_module(one.name) for one in pkgutil.walk_packages(services.__path__, "loreboard.services."))
    with_handlers = [one.__name__.removeprefix("loreboard.services.") for one in modules if hasattr(one, "handles")]
    assert sorted(with_handlers) == sorted(dispatch.MODULES)
