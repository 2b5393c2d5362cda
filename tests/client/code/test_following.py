"""`loreboard sync` keeps imported records as they are on the default branch."""

import json
import subprocess
import sys

import pytest

from loreboard.importers.naming import stem_of
from loreboard.model.nodefile import NodeFile
from tests.support.hooks import git
from tests.support.scans import Repo, adr

CENTS, UTC = "docs/adr/0001-cents.md", "docs/adr/0002-utc.md"
NOTHING = {"created": [], "updated": [], "removed": [], "problems": []}


@pytest.fixture
def repo(tmp_path, server):
    return Repo(tmp_path, server)


def synced(repo, *options):
    return {change: ids for change, ids in repo.sync(*options)["sources"].items() if ids}


def file(repo, node_id):
    return NodeFile(repo.terminal.json("get", node_id)["raw"])


def edit_here(repo, node_id, **fields):
    found = repo.terminal.json("get", node_id)
    text = NodeFile(found["raw"]).with_fields(fields).text
    repo.server.post("/v1/nodes", {"nodes": [{"node": text, "if_exists": "update", "revision": found["revision"]}]})


def briefed(repo):
    return repo.terminal.run("brief", "--project", repo.project).stdout


def clone(repo, tmp_path, *options):
    return Repo(tmp_path / "other", repo.server, origin=repo, options=options)


@pytest.mark.parametrize("mode", ["local", "remote"])
def test_a_superseding_record_arrives_and_is_linked_in_one_sync(mode, tmp_path, server):
    repo = Repo(tmp_path, server if mode == "remote" else None)
    cents, _ = repo.start()
    assert repo.sync()["sources"] == NOTHING
    newer = adr("Keep fares as decimals").replace("accepted", "accepted\n\nSupersedes ADR-1")
    repo.commit("Decimals", {"docs/adr/0003-decimals.md": newer, "fares.py": "# ADR-3\n"})
    (repo.root / UTC).write_text(adr("Store local time"))
    decimals = f"dec-{repo.project}-adr-3"
    assert synced(repo) == {"created": [decimals]}
    assert repo.files() == {"fares.py": [decimals]}
    assert repo.terminal.json("get", cents)["superseded_by"] == decimals
    assert synced(repo) == {}


def test_an_edit_needs_no_whole_scan_and_takes_no_authorship(repo, server):
    _, utc = repo.start()
    edit_here(repo, utc, title="Store UTC, always")
    author, writes = file(repo, utc).get("author"), server.get("/v1/agent-writes")["count"]
    repo.commit("Edit", {UTC: adr("Store UTC", "We will store every time in UTC."), "docs/adr/x.png": b"\xff"})
    result = repo.sync()
    assert (result["sources"]["updated"], bool(result["since"])) == ([utc], True)
    now = file(repo, utc)
    assert (now.get("title"), now.get("author")) == ("Store UTC, always", author)
    assert "every time" in now.get("summary")
    assert server.get("/v1/agent-writes")["count"] == writes


def test_a_conflict_keeps_the_edit_and_stops_nothing_else(repo):
    cents, utc = repo.start()
    edit_here(repo, cents, title="Cents, as we say here")
    repo.commit("Edit", {CENTS: adr("Use pence").replace("accepted", "deprecated"), UTC: adr("Store TAI")})
    changes = synced(repo)
    assert changes["updated"] == [cents, utc]
    assert f"{cents} keeps its edited title" in changes["problems"][0]
    assert (file(repo, cents).get("title"), file(repo, cents).get("status")) == ("Cents, as we say here", "superseded")
    repo.terminal.run("import", "docs/adr", "--update", "--force")
    assert file(repo, cents).get("title") == "Use pence"


def test_a_removed_record_is_marked_until_it_returns(repo):
    cents, _ = repo.start()
    assert cents in briefed(repo)
    repo.commit("Drop", {CENTS: None})
    assert synced(repo) == {"removed": [cents]}
    assert "⚠ REMOVED" in repo.terminal.run("brief", "keep fares in cents").stdout
    assert cents not in briefed(repo)
    repo.git("revert", "--no-edit", "HEAD")
    assert synced(repo) == {"updated": [cents]}
    assert cents in briefed(repo)


def test_renamed_files_and_folders_keep_their_nodes(repo):
    cents, utc = repo.start({"notes/tax.md": "# Tax\n\nTax is added last.\n", "notes/fees.md": "# Fees\n\nNone.\n"})
    tax = repo.terminal.json("import", "notes")["results"][1]["id"]
    repo.git("mv", "notes/tax.md", "notes/vat.md")
    repo.git("mv", "docs/adr", "design-log")
    repo.commit("Move")
    assert synced(repo) == {"updated": [cents, utc, tax]}
    assert file(repo, tax).get("source_file") == "notes/vat.md"
    for folder in ("notes", "design-log"):
        assert repo.terminal.json("import", folder)["counts"]["unchanged"] == 2


def test_a_file_imported_alone_brings_none_of_its_neighbours(repo):
    repo.start({"docs/tax.md": "# Tax\n\nTax is added last.\n", "docs/manual.md": "# Manual\n\nRead it.\n"})
    tax = repo.terminal.json("import", "docs/tax.md")["results"][0]["id"]
    repo.commit("Edit", {"docs/tax.md": "# Tax\n\nTax is added first.\n", "docs/more.md": "# More\n\nText.\n"})
    assert synced(repo) == {"updated": [tax]}


def test_a_feature_branch_or_older_clone_rolls_nothing_back(repo, tmp_path):
    cents, utc = repo.start()
    older = clone(repo, tmp_path)
    repo.commit("Edit", {CENTS: adr("Use pence"), UTC: None})
    repo.sync()
    assert synced(older) == synced(older, "--full") == {}
    assert "later version" in older.terminal.run("import", "docs/adr", "--update").stderr
    repo.git("checkout", "-b", "feature")
    repo.commit("Try", {CENTS: None})
    assert synced(repo) == {}
    assert list(synced(clone(repo, tmp_path / "ci", "--single-branch", "--branch", "feature"))) == ["problems"]
    assert (file(repo, cents).get("title"), bool(file(repo, utc).get("source_removed"))) == ("Use pence", True)
    older.terminal.run("import", "docs/adr", "--update", "--force")
    assert file(repo, cents).get("title") == "Keep fares in cents"


def test_what_was_imported_before_its_merge_stays_until_the_default_branch_changes_it(repo):
    cents, utc = repo.start()
    repo.git("checkout", "-b", "feature")
    repo.commit("Try", {CENTS: adr("Use pence"), "docs/adr/0003-tax.md": adr("Add tax last")})
    repo.terminal.run("import", "docs/adr", "--update")
    repo.git("checkout", "main")
    repo.commit("Edit", {UTC: adr("Store TAI")})
    assert synced(repo) == {"updated": [utc]}
    repo.commit("Squash", {CENTS: adr("Use pennies"), "docs/adr/0004-tax.md": adr("Add tax last")})
    assert synced(repo) == {"updated": [cents, f"dec-{repo.project}-adr-3"]}


def test_trackers_are_followed_and_a_dropped_issue_leaves_the_queue(repo):
    def export(*names):
        return "".join(json.dumps({"id": name, "title": name, "status": "open"}) + "\n" for name in names)

    task = "---\nid: TASK-1\ntitle: Refunds\nstatus: {}\n---\n\nPay them.\n"
    files = {"backlog/tasks/task-1 - Refunds.md": task.format("To Do"), "backlog/config.yml": "project_name: x\n"}
    repo.start({".beads/issues.jsonl": export("bd-1", "bd-2"), **files})
    for kind in ("beads", "backlog"):
        repo.terminal.run("import", ".", "--kind", kind)
    done = {"backlog/tasks/task-1 - Refunds.md": None, "backlog/completed/task-1 - Refunds.md": task.format("Done")}
    repo.commit("Work", {".beads/issues.jsonl": export("bd-2", "bd-3"), **done})
    assert synced(repo)["removed"] == [f"task-{repo.project}-bd-bd-1"]
    assert sorted(one["title"] for one in repo.terminal.json("next")["items"]) == ["bd-2", "bd-3"]


def test_records_of_the_last_release_are_read_again_without_duplicates(repo, server):
    rfc = "# Add tax last\n\nStatus: accepted\n\n## Decision\n\nWe will add tax last.\n"
    files = {CENTS: adr("Keep fares in cents", "We will keep fares in cents."), UTC: adr("Store UTC")}
    repo.commit("Start", {".spor": f"repo: {repo.project}\n", "log/0001-tax.md": rfc, **files})
    repo.commit("Drop", {UTC: None})
    cents, utc, unmerged = (f"dec-{repo.project}-adr-{number}" for number in (1, 2, 3))
    tax = f"art-{stem_of(repo.project, 'note', 'log/0001-tax')}"

    def released(node_id, title, **more):
        fields = {"project": repo.project, "title": title, "summary": "TBD", "type": "artifact", **more}
        return {"origin": node_id, "nodes": [{"id": node_id, "fields": fields, "body": "## Decision"}]}

    titles = {cents: "Keep fares in cents", utc: "Store UTC", unmerged: "On a branch"}
    records = [released(one, title, type="decision", imported_from="docs/adr") for one, title in titles.items()]
    server.post("/v1/import/records", {"records": [*records, released(tax, "Add tax last")]})
    edit_here(repo, cents, priority="p1")
    changes = synced(repo)
    assert (sorted(changes.pop("updated")), changes) == ([tax, cents], {"removed": [utc]})
    assert (file(repo, cents).get("summary"), file(repo, cents).get("priority")) == (
        "We will keep fares in cents.",
        "p1",
    )
    added = repo.git("log", "-1", "--format=%as", "--", "log/0001-tax.md").strip()
    assert [file(repo, tax).get(key) for key in ("type", "status", "date")] == ["decision", "active", added]
    assert repo.terminal.json("import", "log")["counts"]["created"] == 0


def test_rule_files_and_reverts_are_followed_once_imported(repo):
    rules = "- Never round a fare twice.\n- Always store times in UTC.\n"
    (repo.root / "CLAUDE.md").symlink_to("AGENTS.md")
    repo.start({"AGENTS.md": rules, "fares.py": "cents = True\n"})
    rounding = repo.terminal.json("import", ".", "--kind", "rules")["results"][0]["id"]
    repo.terminal.run("import", ".", "--kind", "reverts")
    sha = repo.commit("Cache fares", {"fares.py": "cached = True\n"})
    reason = "Customers were overcharged, because the cache served stale fares after a price change."
    repo.commit(f'Revert "Cache fares"\n\nThis reverts commit {sha}.\n\n{reason}', {"fares.py": "cents = True\n"})
    repo.commit("Rules", {"AGENTS.md": rules.replace("Never round a fare twice", "Never log a card number")})
    changes = synced(repo)
    assert sorted(file(repo, one).get("type") for one in changes.pop("created")) == ["norm", "note"]
    assert changes == {"removed": [rounding]}


def test_a_hook_s_sync_keeps_its_conflicts_for_the_next_command_and_a_reader_s_is_silent(repo, server):
    cents, _ = repo.start()
    edit_here(repo, cents, title="Cents, as we say here")
    repo.commit("Edit", {CENTS: adr("Use pence", "We will use pence.")})
    reader = server.post("/v1/me/tokens", {"read_only": True})["token"]
    for token, is_taken in ((reader, False), (server.token, True)):
        command = [sys.executable, "-m", "loreboard.client.background_sync", str(repo.root), ""]
        subprocess.run(command, env=repo.terminal.env | {"LOREBOARD_TOKEN": token}, check=True)
        assert ("pence" in file(repo, cents).get("summary")) == is_taken
    assert not list(repo.terminal.home.rglob("*.log"))
    assert "keeps its edited title" in repo.terminal.run("sync").stderr
    assert synced(repo) == {}


def test_an_older_clone_that_syncs_first_after_an_upgrade_rolls_nothing_back(repo, server):
    repo.commit("Start", {".spor": f"repo: {repo.project}\n", CENTS: adr("Keep fares in cents", "We use cents.")})
    cents = f"dec-{repo.project}-adr-1"
    fields = {"project": repo.project, "type": "decision", "title": "Keep fares in cents", "summary": "TBD"}
    node = {"id": cents, "fields": fields | {"imported_from": "docs/adr"}, "body": "We use pence."}
    server.post("/v1/import/records", {"records": [{"origin": CENTS, "nodes": [node]}]})
    assert list(synced(repo)) == ["problems"]
    repo.commit("Pull", {CENTS: adr("Keep fares in cents", "We use pence.")})
    assert synced(repo) == {"updated": [cents]}


def test_a_shallow_clone_takes_edits_and_removals(repo, tmp_path):
    cents, utc = repo.start()
    repo.commit("Edit", {CENTS: adr("Use pence"), UTC: None})
    assert synced(clone(repo, tmp_path, "--depth=1")) == {"updated": [cents], "removed": [utc]}


def test_an_import_into_another_project_does_not_scan_this_checkout_as_that_one(repo, server, tmp_path):
    other = Repo(tmp_path, server)
    cents, _ = other.start({"fares.py": "# See ADR-0001\n"})
    repo.start({"unrelated.py": f"# See {cents}\n"})
    other.commit("Decide more", {"docs/adr/0003-euros.md": adr("Pay in euros")})
    before = other.files()
    repo.terminal.run("import", str(other.root / "docs/adr"), "--project", other.project)
    assert "fares.py" in before
    assert other.files() == before


def test_another_repository_of_the_same_name_is_not_taken_for_the_projects_own(repo, tmp_path):
    repo.start()
    other = tmp_path / "elsewhere" / repo.project
    (other / "docs/adr").mkdir(parents=True)
    (other / "docs/adr/0007-euros.md").write_text(adr("Pay in euros"))
    for words in (["init"], ["add", "-A"], ["commit", "-m", "Decide"]):
        git(other, *words)
    repo.terminal.run("import", str(other / "docs/adr"), "--project", repo.project)
    sources = repo.server.get(f"/v1/import/{repo.project}/sources")["state"]["sources"]
    assert [(one["path"], one["is_foreign"]) for one in sources] == [("docs/adr", False), ("docs/adr", True)]
    repo.commit("Decide more", {"docs/adr/0003-pence.md": adr("Use pence")})
    assert synced(clone(repo, tmp_path, "--depth=1")) == {"created": [f"dec-{repo.project}-adr-3"]}


def test_a_backlog_that_was_taken_for_notes_gets_its_statuses_and_keeps_them(repo):
    task = "---\nid: TASK-{}\ntitle: {}\nstatus: {}\n---\n\nDo it.\n"
    refunds, mail = "backlog/tasks/task-1 - Refunds.md", "backlog/tasks/task-2 - Mail.md"
    files = {refunds: task.format(1, "Refunds", "To Do"), mail: task.format(2, "Mail", "To Do")}
    files |= {"backlog/archive/tasks/task-3 - Fax.md": task.format(3, "Fax", "To Do"), "backlog/docs/a.md": "Guide"}
    repo.commit("Start", {".spor": f"repo: {repo.project}\n", "backlog/config.yml": "project_name: x\n", **files})
    ids = [f"art-{stem_of(repo.project, 'note', path[:-3].casefold())}" for path in files]
    fields = [{"project": repo.project, "type": "artifact", "title": one, "summary": one} for one in ("Do it", "Guide")]
    nodes = [{"id": one, "fields": fields[one == ids[-1]], "body": "Do it."} for one in ids[:-1]]
    nodes.append({"id": ids[-1], "fields": fields[1], "body": "Guide"})
    repo.server.post("/v1/import/records", {"records": [{"origin": one["id"], "nodes": [one]} for one in nodes]})
    repo.commit("Mail", {mail: None, mail.replace("tasks", "completed"): task.format(2, "Mail", "Done")})
    assert synced(repo).keys() == {"updated"}
    assert [file(repo, one).get("status") for one in ids[:3]] == ["open", "done", "abandoned"]
    repo.commit("Tea", {"backlog/tasks/task-4 - Tea.md": task.format(4, "Tea", "To Do"), "backlog/docs/a.md": "New"})
    assert synced(repo) == {"created": [f"task-{repo.project}-backlog-4"], "updated": [ids[-1]]}


def test_a_record_that_turns_private_or_empty_is_marked(repo):
    cents, utc = repo.start({"docs/adr/0003-tea.md": adr("Serve tea")})
    repo.commit("Hide", {CENTS: "---\nprivate: true\n---\n" + adr("Keep fares in cents"), UTC: ""})
    assert synced(repo) == {"removed": [cents, utc]}
    assert " removed " in repo.terminal.run("search", "fares in cents").stdout
    assert "removed from its source" in repo.terminal.run("get", cents).stderr


def test_an_export_that_leaves_git_names_the_command_that_makes_one(repo):
    repo.start({".beads/issues.jsonl": json.dumps({"id": "bd-1", "title": "Tea"})})
    repo.terminal.run("import", ".", "--kind", "beads")
    repo.commit("Keep issues in the database", {".beads/issues.jsonl": None})
    assert "bd export" in synced(repo)["problems"][0]


def test_code_cites_a_backlog_s_tasks_and_not_its_drafts(repo):
    task = "---\nid: {}\ntitle: Refunds\nstatus: To Do\n---\n"
    files = {"backlog/tasks/a.md": task.format("SHOP-1"), "backlog/drafts/b.md": task.format("DRAFT-1")}
    repo.start({"backlog/config.yml": "project_name: x\n", "a.py": "# SHOP-1\n", "b.py": "save('draft-1')\n", **files})
    repo.terminal.run("import", "backlog")
    assert repo.files() == {"a.py": [f"task-{repo.project}-backlog-1"]}


@pytest.mark.parametrize("is_older", [True, False])
def test_another_repositorys_record_of_the_same_number_is_refused_as_that(is_older, repo, server, tmp_path):
    other, euros = Repo(tmp_path, server), {"docs/adr/0001-euros.md": adr("Pay in euros")}
    if is_older:
        other.commit("Decide", euros)
    cents, _ = repo.start()
    if not is_older:
        other.commit("Decide", euros)
    command = ("import", str(other.root / "docs/adr"), "--project", repo.project, "--update")
    assert f"{cents} came from another repository" in repo.terminal.run(*command, status=1).stderr
    assert file(repo, cents).get("title") == "Keep fares in cents"
    repo.terminal.run(*command, "--force")
    assert file(repo, cents).get("title") == "Pay in euros"


def test_a_repository_that_claims_the_project_is_not_just_told_that_it_is_older(repo, server, tmp_path):
    other = Repo(tmp_path, server)
    other.commit("Decide", {".spor": f"repo: {repo.project}\n", CENTS: adr("Pay in euros")})
    repo.start()
    assert "or another repository" in other.terminal.run("import", "docs/adr").stderr


def test_another_repositorys_own_records_are_updated_whatever_its_age(repo, server, tmp_path):
    other, euros = Repo(tmp_path, server), "docs/adr/0007-euros.md"
    other.commit("Decide", {euros: adr("Pay in euros")})
    repo.start()
    command = ("import", str(other.root / "docs/adr"), "--project", repo.project, "--update")
    repo.terminal.run(*command)
    (other.root / euros).write_text(adr("Pay in francs"))
    assert repo.terminal.json(*command)["counts"]["updated"] == 1


def test_a_stored_page_that_its_log_now_skips_is_kept_and_named(repo):
    guide = "docs/adr/notes/guide.md"
    repo.start()
    repo.commit("Guide", {guide: "# Guide\n\nRead on.\n"})
    stored = repo.terminal.json("import", guide, "--kind", "adr")["results"][0]["id"]
    changes = synced(repo, "--full")
    assert list(changes) == ["problems"]
    assert f"{stored} is kept, but not updated" in changes["problems"][0]
    repo.commit("Edit", {UTC: adr("Store TAI")})
    assert list(synced(repo)) == ["updated"]
    repo.commit("Edit", {guide: "# Guide\n\nRead more.\n"})
    assert synced(repo) == changes
    repo.terminal.run("import", guide, "--update")
    assert (file(repo, stored).get("type"), file(repo, stored).get("summary")) == ("artifact", "Read more.")


def test_an_unnumbered_template_or_page_from_the_last_release_is_matched_with_its_file(repo, server):
    template, guide = "docs/adr/ADR-XXX-name.md", "docs/adr/notes/guide.md"
    repo.start()
    repo.commit("Pages", {template: adr("ADR-XXX: [Name]"), guide: "# Guide\n\nRead on.\n"})
    folders = {"adr-xxx-name": "docs/adr", "notes/guide": "docs/adr/notes"}
    ids = [f"dec-{stem_of(repo.project, 'adr', key)}" for key in folders]
    fields = {"project": repo.project, "type": "decision", "title": "Page", "summary": "Page"}
    for node_id, folder in zip(ids, folders.values(), strict=True):
        node = {"id": node_id, "fields": fields | {"imported_from": folder}, "body": ""}
        server.post("/v1/import/records", {"records": [{"origin": node_id, "nodes": [node]}]})
    changes = synced(repo, "--full")
    assert (changes.keys(), changes["removed"]) == ({"removed", "problems"}, ids[:1])
    assert ids[1] in changes["problems"][0]
