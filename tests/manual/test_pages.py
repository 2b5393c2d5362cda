import re
from urllib.parse import unquote, urlsplit

from loreboard.graph.registry import Registry
from loreboard.services.dispatch import operations
from tests.manual.pages import PAGES, ROOT, WRITTEN, anchors, links, name_of
from tools.reference.settings import OTHER_VARIABLES, server_variables


def test_every_link_leads_to_a_file_and_a_heading():
    headings = {page: anchors(page) for page in PAGES}
    broken = []
    for page in PAGES:
        for link in links(page):
            scheme, _, path, _, fragment = urlsplit(link)
            target = (page.parent / unquote(path)).resolve() if path else page
            if not scheme and not (target.exists() and (not fragment or fragment in headings.get(target, ()))):
                broken.append(f"{name_of(page)}: {link}")
    assert broken == []


def test_the_readme_lists_every_page():
    listed = {link.partition("#")[0] for link in links(ROOT / "README.md")}
    assert [name for name in map(name_of, PAGES) if name.startswith("docs/") and name not in listed] == []


def test_the_routes_and_variables_that_pages_name_exist():
    routes = [re.sub(r"{\w+}", "[^/]+", one.route) for one in operations() if one.route]
    variables = {*server_variables(), *OTHER_VARIABLES, "LOREBOARD_TEST_DATA"}
    unknown = []
    for page in WRITTEN:
        text = page.read_text(encoding="utf-8")
        named = re.findall(r"`((?:GET|POST|PATCH|DELETE) /v1/[^`?\s…]+)[`?]", text)
        unknown += [(page.name, one) for one in named if not any(re.fullmatch(route, one) for route in routes)]
        unknown += [(page.name, one) for one in re.findall(r"\bLOREBOARD_[A-Z_]*[A-Z]\b", text) if one not in variables]
    assert unknown == []


def test_every_built_in_type_is_documented():
    text = (ROOT / "docs/reference/nodes.md").read_text(encoding="utf-8")
    assert [name for name in (*Registry().node_types, *Registry().edge_types) if f"`{name}`" not in text] == []
