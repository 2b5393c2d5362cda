"""Erasing a person's name, which may be short, or cut short."""

import pytest

from tests.support import node, put, read
from tests.support.redaction import holders, redact


def capture(server, text):
    return server.post("/v1/capture", {"text": text})["ids"][0]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "Zuqa Okonkwo",
            "Decision: every refund above the agreed monthly limit is from now on approved by {} alone",
        ),
        ("Xyqi Lindqvist", "Decision: large vendor invoices go through {} alone"),
        ("Qwyx J. Berg", "Decision: all holiday requests go to {} first"),
        ("禤靐龘", "Decision: " + "退款" * 38 + "由{}负责审批"),
    ],
    ids=["title", "id", "initial", "chinese"],
)
def test_no_part_of_a_name_stays_where_it_was_cut_short(server, name, text):
    first = name.split()[0] if " " in name else name[:2]
    made = capture(server, text.format(name))
    title = read(server, made)["frontmatter"]["title"]
    assert (first in title and name not in title) or made.endswith(first.lower())
    assert redact(server, name).json()["status"] == "erased"
    assert first.lower() not in str(server.get("/v1/status?titles=1")).lower() + str(server.get("/v1/changes")).lower()
    assert holders(server.home, first.lower(), first.lower()) == set()


def test_a_cut_title_is_erased_in_other_nodes_but_a_namesake_stays(server):
    put(
        server,
        node("dec-whole", body="Refunds are approved by Jane Doe."),
        node("dec-quoting", title="Done: refunds are approved by Jane…"),
        node("dec-namesake", title="The party is planned by Jane…"),
    )
    assert redact(server, "Jane Doe").json()["nodes"] == ["dec-quoting", "dec-whole"]


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("王伟", "请联系王伟。王先生", "请联系{0}。王先生"),
        ("山田 太郎", "山田太郎と山田　太郎", "{0}と{0}"),
        ("Li Na", "Ask Li Na, li-na or Ali Nadir", "Ask {0}, {0} or Ali Nadir"),
        ("Anna", "Anna's savannah, 请Anna看", "{0}'s savannah, 请{0}看"),
    ],
)
def test_a_short_name_is_erased_but_not_inside_other_words(server, name, before, after):
    node_id = f"dec-{name.encode().hex()}"
    put(server, node(node_id, body=before))
    marker = redact(server, name).json()["marker"]
    assert after.format(marker) in read(server, node_id)["raw"]


@pytest.mark.parametrize(
    ("name", "spelled"), [("Жуков Фёдор", "zhukov-fedor"), ("Łukasz Bjørnsen", "lukasz-bjornsen"), ("Ξένος", "xenos")]
)
def test_a_name_leaves_the_id_that_spells_it_in_latin_letters(server, name, spelled):
    assert spelled in capture(server, f"Decision: {name} signs")
    assert redact(server, name).json()["status"] == "erased"
    assert holders(server.home, spelled, spelled) == set()


def test_a_name_leaves_an_id_that_holds_only_its_latin_part(server):
    put(server, node("dec-wexlerton-signs", title="Иван Wexlerton signs"))
    assert redact(server, "Иван Wexlerton").json()["status"] == "erased"
    assert holders(server.home, "wexlerton", "wexlerton") == set()
