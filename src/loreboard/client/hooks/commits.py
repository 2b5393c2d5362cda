"""Link new commits to the nodes that their trailers name. Git is started only when a checkout has moved."""

import re
from collections.abc import Iterator

from loreboard.client.hooks.call import HookCall
from loreboard.client.project import ask_git, stamp_of

# How many commits to read in a repository's first scan, and in each later one.
FIRST_COMMITS = 100
NEW_COMMITS = 1000
REMEMBERED_TIPS = 200
LINKS_PER_COMMIT = 20

# Anywhere below the subject: agents often put a blank line between it and their own trailers.
_TRAILER = re.compile(r"^(?:spor|substrate|loreboard) *:(.*)$", re.IGNORECASE | re.MULTILINE)
_ID = re.compile(r"[a-z0-9]+-[a-z0-9-]{1,200}")


def spool_links(call: HookCall) -> None:
    if call.checkout is None or call.out_of_time():
        return
    repository, stamp = call.state_file("repositories", str(call.checkout.common)), stamp_of(call.checkout)
    worktree = call.state_file("repositories", f"worktree {call.checkout.git}")
    if worktree.read().get("stamp") == stamp:
        return
    # Held throughout, so that two hooks do not both link a commit.
    with repository.edit() as state:
        tips = state.get("tips", [])
        most = NEW_COMMITS if "tips" in state else FIRST_COMMITS
        options = ["--ignore-missing", "--no-show-signature", "-z", "--format=%H %P%n%B", f"--max-count={most}"]
        unseen = ["--branches", "HEAD", "--not", *tips, "--"]
        log = ask_git(call.checkout.root, "log", *options, *unseen, seconds=call.seconds_left())
        commits = [(entry.partition("\n")[0].split(), entry) for entry in log.split("\0") if entry]
        for (sha, *_), entry in reversed(commits):
            body = entry.split("\n", 2)[-1]
            for node_id in list(dict.fromkeys(_trailer_ids(body)))[:LINKS_PER_COMMIT]:
                call.spool("POST /v1/nodes/{id}/commits", {"id": node_id, "repo": call.project, "sha": sha[:40]})
        parents = {parent for shas, _ in commits for parent in shas[1:]}
        seen = [*(shas[0] for shas, _ in commits), *tips]
        state["tips"] = [sha for sha in seen if sha not in parents][:REMEMBERED_TIPS]
    worktree.update(stamp=stamp)
    repository.prune_others()


def _trailer_ids(body: str) -> Iterator[str]:
    for value in _TRAILER.findall(body):
        words = value.replace(",", " ").split()
        # Otherwise the line is prose that happens to start with a trailer's name.
        if all(map(_ID.fullmatch, words)):
            yield from words
