import gzip

import pytest

from tests.support import (
    add_edge,
    edit,
    exported_and_mirrored,
    git,
    node,
    outside_data,
    put,
    read,
    set_status,
    try_put,
    untar,
    write_graph,
)
from tests.support.commands import loreboard
from tests.support.servers import ThreadServer


def run_import(server, path, *options):
    return loreboard(server.home, "import", path, *options, check=False)


def title_of(server, node_id):
    return read(server, node_id)["frontmatter"]["title"]


def test_bytes_and_authors_are_kept_and_write_limits_do_not_apply(server, tmp_path):
    texts = [
        "\ufeff" + node("task-bom", author="Old Hand <old@example.test>", status="in-progress"),
        node("task-crlf", status="open", summary="s" * 900, body="b" * 20_000).replace("\n", "\r\n"),
        node("odd-one", "frobs ghost", date="14 March 2026", title="Marmalade").rstrip("\n"),
    ]
    assert run_import(server, write_graph(tmp_path, *texts)).returncode == 0
    for text, node_id in zip(texts, ["task-bom", "task-crlf", "odd-one"], strict=True):
        stored = read(server, node_id)
        assert stored["raw"] == text
        assert stored["revision"] == git(tmp_path, "hash-object", "--stdin", stdin=text.encode()).decode().strip()
    assert "(odd, 2026-03-14)" in server.post("/v1/digest", {"query": "marmalade"})["text"]
    assert add_edge(server, "task-bom", "mentions", "odd-one").status == 200
    assert set_status(server, "task-crlf", "active").status == 200
    run_import(server, write_graph(tmp_path, node("art-long", body="b" * 20_000)))
    assert [edit(server, "art-long", *change)["ok"] for change in [("Untitled", "Long"), ("bbb", "ccc")]] == [
        True,
        False,
    ]
    assert read(server, "task-crlf")["raw"] == texts[1].replace("open", "active")


def test_a_broken_file_is_named_and_keeps_its_id_until_it_is_mended(server, tmp_path):
    broken = node("dec-five-4").replace("\n---\n", "\n")
    write_graph(tmp_path, *(node(f"dec-five-{number}") for number in range(4)), broken)
    first = run_import(server, tmp_path)
    assert first.returncode == 1
    assert "dec-five-4.md: the header is not closed" in first.stderr
    assert [server.request("GET", f"/v1/nodes/dec-five-{n}").status for n in range(5)] == [200] * 4 + [404]
    assert (tmp_path / "nodes" / "dec-five-4.md").read_text(encoding="utf-8") == broken
    assert try_put(server, node("dec-five-4"))["code"] == "conflict"
    assert [one["file"] for one in server.get("/v1/status")["broken_files"]] == ["dec-five-4.md"]
    assert "nodes/dec-five-4.md" not in exported_and_mirrored(server)

    head = server.get("/v1/status")["head"]
    assert run_import(server, tmp_path / "nodes").stdout == "5 files: 4 unchanged, 1 broken\n"
    assert (server.get("/v1/status")["head"], server.get("/v1/status")["mirror"]["lag"]) == (head, 0)
    assert run_import(server, write_graph(tmp_path, node("dec-five-4"))).returncode == 0
    assert server.get("/v1/status")["broken_files"] == []


def test_an_update_frees_the_id_of_a_broken_file_that_is_gone(server, tmp_path):
    write_graph(tmp_path, node("dec-kept"), node("dec-scrapped", title=None))
    run_import(server, tmp_path)
    (tmp_path / "nodes" / "dec-scrapped.md").unlink()
    assert run_import(server, tmp_path, "--update").returncode == 0
    assert try_put(server, node("dec-scrapped"))["status"] == "created"


def test_update_takes_changed_files_but_not_over_the_servers_changes(server, tmp_path):
    run_import(server, write_graph(tmp_path, node("dec-file"), node("dec-server"), node("dec-both")))
    for node_id in ("dec-server", "dec-both"):
        edit(server, node_id, "Untitled", "Server")
    write_graph(tmp_path, node("dec-file", title="File"), node("dec-both", title="File"))

    def titles():
        return [title_of(server, node_id) for node_id in ("dec-file", "dec-server", "dec-both")]

    assert "--update" in run_import(server, tmp_path).stderr
    assert titles() == ["Untitled", "Server", "Server"]
    updated = run_import(server, tmp_path, "--update")
    assert (updated.returncode, updated.stderr.split(": ")[:2]) == (1, ["refused", "dec-both.md"])
    assert titles() == ["File", "Server", "Server"]
    assert run_import(server, tmp_path, "--update", "--force").returncode == 0
    assert titles() == ["File", "Server", "File"]


def test_hand_edits_in_a_clone_come_back_unless_the_server_has_moved_on(server, tmp_path):
    put(server, node("dec-hand"), node("dec-race"), node("dec-stale"))
    exported_and_mirrored(server)
    git(tmp_path, "clone", "-q", server.home / "graph.git", ".")
    for node_id in ("dec-race", "dec-stale"):
        edit(server, node_id, "Untitled", "Server")
    write_graph(tmp_path, node("dec-hand", title="Hand"), node("dec-race", title="Hand"))
    result = run_import(server, tmp_path, "--update")
    assert [line.split(": ")[1] for line in result.stderr.splitlines() if "refused" in line] == ["dec-race.md"]
    assert [title_of(server, one) for one in ("dec-hand", "dec-race", "dec-stale")] == [
        "Hand",
        "Server",
        "Server",
    ]


def test_one_folders_update_never_undoes_anothers(server, tmp_path):
    original = write_graph(tmp_path / "original", node("dec-many-hands"))
    run_import(server, original)
    for name in ("a", "b"):
        git(tmp_path, "clone", "-q", "-c", "core.autocrlf=true", server.home / "graph.git", name)
    assert "updated" not in run_import(server, tmp_path / "a", "--update").stdout
    for title in ("Oops", "Untitled", "From a"):
        run_import(server, write_graph(tmp_path / "a", node("dec-many-hands", title=title)), "--update")
        assert title_of(server, "dec-many-hands") == title
    write_graph(tmp_path / "b", node("dec-many-hands", title="From b"))
    assert run_import(server, tmp_path / "b", "--update").returncode == 1
    assert run_import(server, original, "--update").stdout == "1 files: 1 unchanged\n"
    assert title_of(server, "dec-many-hands") == "From a"


def test_an_export_imports_into_a_new_home_unchanged(server, tmp_path):
    put(server, node("dec-travels", body="語"))
    packed = server.request("GET", "/v1/export?gzip=1").content
    (tmp_path / "graph.tgz").write_bytes(packed)
    loreboard(tmp_path / "home", "import", tmp_path / "graph.tgz")
    assert untar(git(tmp_path / "home" / "graph.git", "archive", "main")) == untar(packed)
    for cut in (packed[:-200], gzip.decompress(packed)[:-1024], b"plain text"):
        (tmp_path / "cut.tar").write_bytes(cut)
        assert "complete tarball" in loreboard(tmp_path / "home", "import", tmp_path / "cut.tar", check=False).stderr


def test_an_id_too_long_for_a_tarball_is_counted_as_skipped(home, tmp_path):
    loreboard(home, "import", write_graph(tmp_path, node("dec-" + "a" * 88)))
    with ThreadServer(home) as server:
        headers = server.request("GET", "/v1/export").headers
        assert (headers["x-substrate-node-count"], headers["x-substrate-skipped"]) == ("1", "1")


def test_validate_names_every_fault_and_stores_nothing(home, tmp_path):
    secret = "AKIA" + "Q7R8S9T0U1V2W3X4"
    write_graph(tmp_path, node("dec-a", "mentions ghost", wake="01/02/2026"), node("dec-leak", body=secret))
    (tmp_path / "nodes" / "dec-copy.md").write_text(node("dec-a"), encoding="utf-8")
    (tmp_path / "nodes" / "dec-link.md").symlink_to(tmp_path / "nodes" / "dec-a.md")
    (tmp_path / "nodes" / "._dec-a.md").write_bytes(b"\0")
    result = loreboard(home, "validate", tmp_path, check=False)
    assert result.returncode == 1
    for cause in (
        "dec-a.md: dangling",
        "dec-a.md: wake",
        "dec-copy.md: duplicate id",
        "AWS",
        "not a regular file",
    ):
        assert cause in result.stdout
    assert secret not in result.stdout
    assert result.stdout.endswith("4 files: 3 broken, 2 warnings\n")
    assert not home.exists()


@pytest.mark.parametrize(("name", "count"), [("pricing", 9), ("queue", 10), ("meridian", 37), ("diagnostics", 2)])
def test_sample_graphs_are_exported_byte_for_byte(home, name, count):
    folder = outside_data("graphs") / name
    loreboard(home, "import", folder, check=name != "diagnostics")
    with ThreadServer(home) as server:
        files = exported_and_mirrored(server)
    del files["nodes/person-admin.md"]
    assert len(files) == count
    assert files == {path: (folder / path).read_bytes() for path in files}
