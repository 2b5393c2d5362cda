import threading

from loreboard.server.web import templating


def test_warming_up_compiles_every_template_unless_the_server_is_stopping():
    compiled, stopping = templating.TEMPLATES.cache, threading.Event()
    compiled.clear()
    stopping.set()
    templating.warm_up(stopping)
    assert len(compiled) == 0
    templating.warm_up(threading.Event())
    assert {template.name for template in compiled.values()} == set(templating.TEMPLATES.list_templates())
