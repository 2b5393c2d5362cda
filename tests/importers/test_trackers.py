"""What beads and Backlog.md records become, and which of them the queue hands out."""

import json
import os

import pytest

from loreboard.client.import_sources import open_source
from loreboard.client.import_upload import converted
from loreboard.errors import Invalid
from loreboard.importers.naming import stem_of
from tests.support import read

LATE = "2026-11-09T09:00:00Z"


def issue(key, *depends, **fields):
    """Each dependency is "type id"."""
    dependencies = [dict(zip(("type", "depends_on_id"), one.split(), strict=True)) for one in depends]
    return {"id": key, "title": key, "status": "open", "priority": 0, "dependencies": dependencies, **fields}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def beads(folder, *issues):
    return write(folder, {".beads/issues.jsonl": "\n".join(map(json.dumps, issues))})


def task(key, status, more=""):
    return f"---\nid: {key}\ntitle: Do {key}\nstatus: {status}\n{more}\n---\n## Description\n\nAbout {key}.\n"


def take(server, folder, project, kind="", **choices):
    found = converted(open_source(folder, kind), project, lambda _: server.get(f"/v1/import/ids?project={project}"), {})
    records = [one.model_dump() for one in found]
    return server.post("/v1/import/records", {"records": records, **choices})["results"]


def queue(server, project):
    return {item["title"]: item for item in server.get(f"/v1/queue?project={project}")["items"]}


def ready(server, project):
    return [title for title, item in queue(server, project).items() if item["suggest"] == "do"]


def warnings(folder):
    return " ".join(problem.cause for problem in open_source(folder).reading.problems)


def test_what_beads_holds_back_is_not_ready(server, tmp_path):
    held = [issue(status, status=status) for status in ("deferred", "blocked", "draft", "pinned")]
    held += [issue("child", "parent-child deferred"), issue("grandchild", "parent-child child")]
    held += [issue("theirs", status="in_progress", assignee="Cy"), issue("mailed", "blocks wisp")]
    left_out = [issue("wisp", ephemeral=True), issue("worker", issue_type="agent")]
    results = take(server, beads(tmp_path, *held, *left_out, issue("free", priority=4)), "held")
    assert len(results) == len(held) + 1
    items = queue(server, "held")
    assert ready(server, "held") == ["free"] == list(items)[:1]
    assert items["deferred"]["why"].startswith("on hold (deferred)")
    assert "its parent task-held-bd-child" in items["grandchild"]["why"]
    assert "in progress with Cy" in items["theirs"]["why"]


def test_children_are_handed_out_before_their_parent_and_after_its_blockers(server, tmp_path):
    issues = [issue("epic", "blocks part"), issue("part", "parent-child epic", priority=3)]
    issues += [issue("later", "blocks epic"), issue("step", "parent-child later")]
    for place, expected in ((1, "part"), (0, "epic"), (3, "step"), (2, "later")):
        take(server, beads(tmp_path, *issues), "tree", update=True)
        assert ready(server, "tree") == [expected]
        assert server.post("/v1/queue/claim", {"project": "tree"})["item"]["title"] == expected
        issues[place]["status"] = "closed"


def test_an_older_line_or_snapshot_does_not_reopen_a_task(server, tmp_path):
    old, new = issue("a", updated_at="2026-11-09T10:00:00+02:00"), issue("a", status="closed", updated_at=LATE)
    for order in ((old, new), (new, old)):
        assert [one.status for one in open_source(beads(tmp_path, *order)).reading.records] == ["done"]
    take(server, tmp_path, "stale")
    [result] = take(server, beads(tmp_path, old), "stale", update=True)
    assert (result["outcome"], ready(server, "stale")) == ("unchanged", [])
    assert "from a later version" in result["warnings"][0]
    take(server, tmp_path, "stale", update=True, force=True)
    assert ready(server, "stale") == ["a"]


def test_an_agent_record_that_was_imported_as_work_leaves_the_queue(server, tmp_path):
    take(server, beads(tmp_path, issue("a")), "wisps")
    [result] = take(server, beads(tmp_path, issue("a", ephemeral=True)), "wisps", update=True)
    assert read(server, result["id"])["frontmatter"]["status"] == "abandoned"


def test_beads_decisions_and_memories_are_knowledge_and_keep_the_ids_that_they_had(server, tmp_path):
    [before] = take(server, beads(tmp_path, issue("a")), "known")
    records = [issue("a", issue_type="decision"), issue("b", issue_type="decision", status="closed")]
    records += [{"_type": "memory", "key": "ports", "value": "Staging is on 8443."}]
    results = take(server, beads(tmp_path, *records), "known", update=True)
    headers = [read(server, one["id"])["frontmatter"] for one in results]
    found = [(one["type"], one.get("status")) for one in headers]
    assert found == [("decision", "active"), ("decision", "superseded"), ("note", None)]
    assert ([one["id"] for one in results[:2]], queue(server, "known")) == ([before["id"], "dec-known-bd-b"], {})


def test_a_backlog_task_that_was_imported_as_a_note_keeps_its_id_when_its_file_is_renamed(server, tmp_path):
    write(tmp_path, {"config.yml": "project_name: shop", "tasks/1 Old.md": task("SHOP-1", "To Do")})
    [before] = take(server, tmp_path, "noted", "notes")
    [after] = take(server, tmp_path, "noted", update=True)
    assert (after["id"], ready(server, "noted")) == (before["id"], ["Do SHOP-1"])
    (tmp_path / "tasks/1 Old.md").unlink()
    [after] = take(server, write(tmp_path, {"completed/1 New.md": task("SHOP-1", "Done")}), "noted", update=True)
    assert (after["id"], ready(server, "noted")) == (before["id"], [])


def test_a_missing_or_stale_export_names_the_command(tmp_path):
    write(tmp_path, {".beads/embeddeddolt/shop/.dolt/noms/manifest": "", "README.md": "# Shop"})
    with pytest.raises(Invalid, match="bd export -o"):
        open_source(tmp_path)
    assert not warnings(beads(tmp_path, issue("a")))
    os.utime(tmp_path / ".beads/issues.jsonl", (0, 0))
    assert "bd export -o" in warnings(tmp_path)


def test_a_backlog_keeps_its_dependencies_parents_archive_and_decisions(server, tmp_path):
    files = {
        "config.yml": "project_name: shop",
        "tasks/1.md": task("SHOP-1", "To Do", "dependencies: [SHOP-5]"),
        "tasks/2.md": task("SHOP-2", "To Do", "dependencies:\n  - task-01"),
        "tasks/2.1.md": task("SHOP-2.1", "To Do", "parent_task_id: SHOP-2"),
        "tasks/readme.md": "# Tasks",
        "drafts/1.md": task("DRAFT-1", "To Do"),
        "completed/5.md": task("SHOP-5", "Done"),
        "archive/tasks/3.md": task("SHOP-3", "In Progress"),
        "archive/tasks/1.md": task("SHOP-1", "To Do"),
        "decisions/decision-1 - Cents.md": "---\ntitle: Cents\nstatus: accepted\n---\n## Decision\n\nUse cents.",
    }
    results = take(server, write(tmp_path / "backlog", files).parent, "shop")
    assert [one["cause"] or one["outcome"] for one in results] == ["created"] * 8
    assert read(server, results[-1]["id"])["frontmatter"]["type"] == "decision"
    items = queue(server, "shop")
    assert items.keys() == {"Do SHOP-1", "Do SHOP-2", "Do SHOP-2.1", "Do DRAFT-1"}
    assert (ready(server, "shop"), items["Do SHOP-2"]["blocked_by"]) == (["Do SHOP-1"], ["task-shop-backlog-1"])


def test_a_backlogs_own_statuses_take_their_meaning_from_its_config(tmp_path):
    columns = {"Ideen": "open", "Offen": "open", "Prüfung": "active", "Fertig": "done", "Won't Do": "abandoned"}
    config = f"backlog_directory: plan\ndefault_status: Offen\nstatuses: {json.dumps([*columns], ensure_ascii=False)}"
    files = {f"plan/tasks/{number}.md": task(f"task-{number}", name) for number, name in enumerate(columns)}
    source = open_source(write(tmp_path, {"backlog.config.yml": config, **files}))
    assert {one.fields["source_status"]: one.status for one in source.reading.records} == columns


def test_a_beads_child_has_a_readable_id_unless_another_issue_has_it(server, tmp_path):
    def ids(*keys):
        results = take(server, beads(tmp_path, *map(issue, keys)), "kin", update=True)
        return [one["id"].removeprefix("task-kin-bd-") for one in results]

    assert ids("a3f8.1", "a3f8.1.2", "b-1") == ["a3f8-1", "a3f8-1-2", "b-1"]
    late = ids("a3f8-1", "b.1")
    assert {"a3f8-1", "b-1"}.isdisjoint(late)
    assert ids("a3f8-1", "b.1", "a3f8.1", "b-1") == [*late, "a3f8-1", "b-1"]


def test_a_beads_child_keeps_the_id_that_it_is_stored_under_and_links_lead_there(server, tmp_path):
    stored = f"task-{stem_of('kept', 'bd', 'a.1')}"
    node = {"id": stored, "fields": {"type": "task", "project": "kept", "title": "A", "summary": "A"}, "body": ""}
    server.post("/v1/import/records", {"records": [{"origin": "a.1", "nodes": [node]}]})
    [linked] = take(server, beads(tmp_path, issue("a.1.1", "parent-child a.1")), "kept")
    assert f"to: {stored}" in read(server, linked["id"])["raw"]
    assert take(server, beads(tmp_path, issue("a.1")), "kept", update=True)[0]["id"] == stored
