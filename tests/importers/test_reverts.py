import pytest

from loreboard import limits
from loreboard.client import import_reverts
from loreboard.importers import reverts
from tests.support.hooks import Agent, git, repository
from tests.support.terminal import Terminal

WHY = "The cache served stale fares because prices change within a minute."


def change(folder, message, **files):
    for name, text in files.items():
        (folder / f"{name}.py").write_text(f"{text}\n")
    git(folder, "add", "-A")
    git(folder, "commit", "-m", message)
    return git(folder, "rev-parse", "HEAD")


def try_and_revert(folder, subject, *names, why=WHY):
    change(folder, "Add files", **dict.fromkeys(names, "fares = fetch()"))
    tried = change(folder, subject, **dict.fromkeys(names, "fares = cached()"))
    message = f'Revert "{subject}"\n\nThis reverts commit {tried}.\n\n{why}\n\nSigned-off-by: Bo <bo@example.test>'
    return change(folder, message, **dict.fromkeys(names, "fares = fetch()"))


def test_a_revert_becomes_one_note_that_is_told_when_its_file_is_opened(server, tmp_path):
    terminal = Terminal(tmp_path, server)
    sha = try_and_revert(repository(terminal.cwd), "Cache fares (#12)", "fares")
    assert terminal.json("import", ".", "--kind", "reverts")["results"][0]["id"] == f"note-shop-revert-{sha[:12]}"
    assert terminal.json("import", ".", "--kind", "reverts")["counts"]["unchanged"] == 1
    opened = {"file_path": str(terminal.cwd / "fares.py")}
    told = Agent(terminal).context("PostToolUse", tool_name="Read", tool_input=opened)
    date = git(terminal.cwd, "log", "-1", "--format=%cs")
    assert "Tried and reverted: Cache fares**" in told
    assert WHY in told
    assert date in told
    assert "git repository" in terminal.run("import", "fares.py", "--kind", "reverts", status=1).stderr


def test_only_explained_reverts_that_still_hold_on_the_default_branch_give_notes(tmp_path):
    folder = repository(tmp_path)
    try_and_revert(folder, "Kept", "kept", "deleted")
    try_and_revert(folder, "Bare", "bare", why="")
    try_and_revert(folder, "Gone", "gone")
    git(folder, "rm", "gone.py", "deleted.py")
    try_and_revert(folder, "Sweep", *(f"sweep{number}" for number in range(limits.REVERT_FILES + 1)))
    undone = try_and_revert(folder, "Undone", "undone")
    change(folder, f'Revert "Revert "Undone""\n\nThis reverts commit {undone}.\n\n{WHY}', other="elsewhere = True")
    try_and_revert(folder, "Same subject", "subject")
    change(folder, "Same subject (#40)", other="elsewhere = False")
    for name, again in (("reland", 'Reland "{}"'), ("retry", "{} (take 2)")):
        try_and_revert(folder, f"Cache {name}", name)
        change(folder, again.format(f"Cache {name}"), other=f"elsewhere = {name}")
    change(folder, "Say why Kept failed", other="elsewhere = None")
    try_and_revert(folder, "Same lines", "lines")
    change(folder, "Try again", lines="fares = fetch()\nfares = cached()")
    try_and_revert(folder, "Rewritten", "rewritten")
    change(folder, "Rewrite", rewritten="fares = streamed()")
    git(folder, "switch", "-c", "feature")
    try_and_revert(folder, "Unmerged", "unmerged")
    notes = import_reverts.read(folder).records
    assert [(note.title, note.fields["paths"]) for note in notes] == [("Tried and reverted: Kept", "kept.py")]


def test_sync_ends_the_note_of_a_change_that_lands_again_and_keeps_those_that_it_no_longer_reads(tmp_path, monkeypatch):
    terminal = Terminal(tmp_path)
    change(repository(terminal.cwd), "Start", start="started = True")
    terminal.run("init", "--yes")
    old, new = (try_and_revert(terminal.cwd, f"Cache {name}", name)[:12] for name in ("seats", "fares"))
    assert len(terminal.json("sync")["sources"]["created"]) == 2
    monkeypatch.setattr(limits, "REVERT_NOTES", 1)
    try_and_revert(terminal.cwd, "Cache taxes", "taxes")
    assert terminal.json("sync")["sources"]["removed"] == []
    change(terminal.cwd, "Speed up the fare table", fares="fares = cached()")
    assert [one[-12:] for one in terminal.json("sync")["sources"]["removed"]] == [new]
    agent = Agent(terminal)
    assert new not in (agent.context("PostToolUse", tool_name="Read", tool_input={"file_path": "fares.py"}) or "")
    assert old in agent.context("PostToolUse", tool_name="Read", tool_input={"file_path": "seats.py"})


def test_a_shallow_clone_ends_no_note_whose_revert_it_cannot_read(tmp_path):
    (tmp_path / "whole").mkdir()
    sha = try_and_revert(repository(tmp_path / "whole"), "Cache fares", "fares")
    git(tmp_path, "clone", "--depth=1", (tmp_path / "whole").as_uri(), "shallow")
    assert list(import_reverts.lapsed(tmp_path / "shallow", sha, {sha})) == []


def test_the_newest_reverts_are_taken(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "REVERT_NOTES", 1)
    for name in ("old", "new"):
        try_and_revert(tmp_path if name == "new" else repository(tmp_path), name, name)
    assert [note.fields["paths"] for note in import_reverts.read(tmp_path).records] == ["new.py"]


@pytest.mark.parametrize(
    ("subject", "body", "reason"),
    [
        ("revert(rpc): batch replies", f"Reverts shop/api#12\n\n<!-- Say why it fails -->\n{WHY}", WHY),
        ("Drop the cache", f"This reverts commit 1234abcd.\n{WHY}", WHY),
        ("Roll back Redis 7 because it drops keys", "", "Roll back Redis 7 because it drops keys"),
        ('Revert "Retry because it drops keys"', "This reverts commit 1234abcd.", ""),
        ("revert: mempool", "---\n#### PR checklist\n\n- [ ] This does not break the tests", ""),
        ("Revert the renumbering", "It was accidental, and broke the links.", ""),
        ('Revert "Temporarily drop the alert"', "It can return without causing errors.", ""),
        ("revert the debugging lines since they pass now", "", ""),
        ("Temporarily revert the cache", WHY, WHY),
        ("fix: roll back the write on failure", WHY, ""),
        ("Add a cache", f'* Revert "Tidy"\n\nThis reverts commit 1234abcd.\n\n{WHY}', ""),
    ],
)
def test_a_reason_is_what_the_reverts_author_wrote(subject, body, reason):
    commit = reverts.Commit("a" * 40, "2021-03-04", subject, body)
    assert (reverts.reason(commit) if reverts.is_revert(commit) else "") == reason
