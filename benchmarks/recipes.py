"""How to call each graph operation. A key is an operation's name, and after a colon which case of it this is.

A recipe is given the scene before each call, untimed, and returns the request's fields. An operation with neither a
route nor a tool returns the `Page` that calls it.
"""

from typing import NamedTuple
from urllib.parse import urlencode

from benchmarks.scene import HUB, SHA


class Page(NamedTuple):
    path: str
    body: dict | None = None


def _record(s):
    node = {"id": s.name("dec"), "fields": {"type": "decision", "title": "Bench", "summary": next(s.prompts)}}
    return {"origin": node["id"], "nodes": [node | {"body": next(s.prompts)}]}


def _file(s):
    text = s.text()
    return {"name": f"{text.split()[2]}.md", "text": text}


def _repo(s):
    name = s.name("shop")
    return {"name": name, "fingerprints": [f"remote:example.test/team/{name}"]}


def _scan(s):
    citations = [{"kind": "file", "place": f"src/{number}.py", "nodes": [next(s.ids)]} for number in range(20)]
    return {"project": "scanned", "base": "", "head": SHA, "time": 1, "basis": "", "citations": citations}


def _lens(lens_id, **params):
    return lambda s: {"lens_id": lens_id, **params}


READS = {
    "analytics": lambda s: {"weeks": 52},
    "briefing": lambda s: {"project": "ledger"},
    "briefing: compiled": lambda s: {"project": "ledger", "compile": "true"},
    "explain_digest": lambda s: Page("/search?" + urlencode({"q": next(s.prompts)})),
    "explain_digest: 55 KB": lambda s: Page("/search/results", {"q": s.long_prompt}),
    "explain_digest: hub": lambda s: Page(f"/search?root={HUB}"),
    "find_commit": lambda s: {"sha": SHA[:7]},
    "find_rules": lambda s: {"project": "ledger", "files": [f"src/part{number}/main.py" for number in range(20)]},
    "find_targets": lambda s: Page(f"/nodes/{HUB}/targets?" + urlencode({"q": next(s.prompts)})),
    "get_node": lambda s: {"id": next(s.ids)},
    "get_node: hub": lambda s: {"id": HUB},
    "get_nodes": lambda s: {"ids": [next(s.ids) for _ in range(20)]},
    "get_run": lambda s: {"id": s.built()},
    "get_imported": lambda s: {"project": "ledger"},
    "get_scan": lambda s: {"project": "ledger"},
    "get_version": lambda s: {"id": s.edited, "sha": s.version},
    "lens_page: open work": _lens("lens-open-work"),
    "lens_page: my work": _lens("lens-my-work"),
    "lens_page: decisions": _lens("lens-recent-decisions"),
    "lens_page: workspace": _lens("workspace-bench"),
    "lens_page: lineage": lambda s: {"lens_id": "lens-lineage", "focus": next(s.ids)},
    "lens_page: lineage of the hub": _lens("lens-lineage", focus=HUB),
    "list_agent_writes": lambda s: {},
    "list_comments": lambda s: {"id": s.edited},
    "list_editions": lambda s: Page(f"/nodes/{s.edited}/history"),
    "list_lenses": lambda s: {},
    "list_connectors": lambda s: {"everyone": "true"},
    "list_nodes": lambda s: {"limit": 50},
    "list_nodes: just written": lambda s: {"work": "true", "sort": "priority", "limit": 50, "id": s.node()},
    "list_nodes: a late page": lambda s: {"status": "any", "offset": 900, "limit": 200},
    "list_nodes: filtered": lambda s: {"project": "ledger", "type": "decision,norm", "assignee": "none"},
    "list_own_tokens": lambda s: {},
    "list_people": lambda s: {},
    "list_redactions": lambda s: {},
    "list_repos": lambda s: {},
    "list_tokens": lambda s: {},
    "list_versions": lambda s: {"id": s.edited},
    "list_versions: just written": lambda s: {"id": s.node()},
    "list_work": lambda s: {"capability": "bench"},
    "me": lambda s: {},
    "merge_node": lambda s: Page(f"/nodes/{s.edited}/merge", dict.fromkeys(("base", "text"), s.text())),
    "my_queue": lambda s: {},
    "node_history": lambda s: {"id": s.edited},
    "node_starters": lambda s: Page("/new"),
    "preview_node": lambda s: Page("/editor/preview", {"text": s.text()}),
    "query_graph": lambda s: {"query": next(s.prompts)},
    "query_graph: full": lambda s: {"query": next(s.prompts), "mode": "full"},
    "query_graph: 55 KB": lambda s: {"query": s.long_prompt},
    "query_graph: root": lambda s: {"root_id": next(s.ids)},
    "query_graph: hub": lambda s: {"root_id": HUB},
    "query_graph: hub, full": lambda s: {"root_id": HUB, "mode": "full"},
    "queue": lambda s: {},
    "queue: own": lambda s: {"assignee": "me"},
    "read_run_journal": lambda s: {"id": s.built()},
    "recent_changes": lambda s: {},
    "recent_changes: project": lambda s: {"since": "1 year ago", "project": "ledger"},
    "render_lens": _lens("lens-open-work"),
    "schema": lambda s: {},
    "search": lambda s: {"q": next(s.prompts)},
    "search: one type": lambda s: {"q": next(s.prompts), "type": "decision"},
    "search: a path": lambda s: {"q": "./src/part1/main.py"},
    "search_filters": lambda s: Page("/search"),
    "browse": lambda s: Page("/search?status=current&page=2"),
    "status": lambda s: {},
    "view_node": lambda s: Page(f"/nodes/{next(s.ids)}"),
    "view_node: hub": lambda s: Page(f"/nodes/{HUB}"),
    "why": lambda s: {"project": "ledger", "path": "src/part1/main.py"},
    "why: a folder": lambda s: {"project": "ledger", "path": "src"},
}
WRITES = {
    "add_edge": lambda s: {"id": s.node(), "type": "constrained-by", "to": HUB},
    "add_person": lambda s: s.newcomer(),
    "ask_question": lambda s: {"text": next(s.prompts), "mentions": [HUB]},
    "cancel_run": lambda s: {"id": s.run()},
    "capture": lambda s: {"text": f"We decided this: {next(s.prompts)}"},
    "claim": lambda s: {"id": s.node()},
    "claim_next": lambda s: {},
    "claim_step": lambda s: {"id": s.run(), "sid": "build"},
    "comment": lambda s: {"id": s.edited, "text": next(s.prompts)},
    "complete_step": lambda s: s.verdict(),
    "decide_step": lambda s: {"id": s.run("wf-approved"), "sid": "signoff", "status": "succeeded"},
    "edit_node": lambda s: {"id": s.node(), "title": "Edited", "add_labels": ["bench"], "priority": "p1"},
    "extend": lambda s: {"id": s.leased(), "ms": 7_200_000},
    "keep_write": lambda s: {"id": s.node()},
    "lens_action": lambda s: {"lens_id": "lens-bench", "action_id": "urgent", "node": s.node()},
    "end_connector": lambda s: {"id": s.connector()},
    "link_commit": lambda s: {"id": s.node(), "repo": "ledger", "sha": SHA},
    "mint_own_token": lambda s: {},
    "mint_token": lambda s: {"person": s.person()},
    "offboard_person": lambda s: {"id": s.person()},
    "post_capture": lambda s: {"text": f"TODO: {next(s.prompts)}", "context": {"during": s.node()}},
    "post_capture: planned": lambda s: {
        "text": next(s.prompts),
        "context": {"parent": s.node(), "blocked_by": [s.node()], "labels": ["bench"]},
    },
    "propose_correction": lambda s: {"target": s.node(), "pin": [next(s.ids)], "guidance": next(s.prompts)},
    "put_node": lambda s: {"node": s.text(("constrained-by", HUB))},
    "put_nodes": lambda s: {"nodes": [s.text() for _ in range(10)]},
    "put_scan": _scan,
    "register_repo": _repo,
    "release": lambda s: {"id": s.leased()},
    "remove_edge": lambda s: {"id": s.node(("constrained-by", HUB)), "type": "constrained-by", "to": HUB},
    "renew": lambda s: {"id": s.leased()},
    "report_distill": lambda s: {"facts": 3},
    "reserve": lambda s: {"id": s.leased()},
    "resolve": lambda s: {"id": s.leased(), "reason": next(s.prompts)},
    "done": lambda s: {"id": s.leased(), "reason": next(s.prompts)},
    "restore_node": lambda s: {"id": s.after("retract")},
    "resume_run": lambda s: {"id": s.built("wf-held")},
    "get_watched": lambda _: {"project": "bench"},
    "list_drift": lambda _: {},
    "put_drift": lambda s: {"project": "bench", "nodes": [{"id": s.node(), "confirmed": 0, "state": "1"}]},
    "drop_assumption": lambda s: {"id": s.node()},
    "confirm_node": lambda s: {"id": s.node(), "paths": ["billing/fares.py"]},
    "retract_node": lambda s: {"id": s.node()},
    "review": lambda s: s.proposal(s.name("wf")) | {"approve": True},
    "revoke_own_token": lambda s: {"hash_prefix": s.token()},
    "revoke_token": lambda s: {"hash_prefix": s.token()},
    "run_workflow": lambda s: {"workflow_id": "wf-bench"},
    "set_admin": lambda s: {"id": s.person(), "admin": True},
    "set_priority": lambda s: {"id": s.node(), "priority": "p1"},
    "set_status": lambda s: {"id": s.node(), "status": "active"},
    "share_lens": _lens("lens-open-work"),
    "start_run": lambda s: {"id": "wf-bench"},
    "triage": lambda s: {"id": s.node(kind="capture-pending", prefix="cap"), "type": "task"},
    "unshare_lens": lambda s: s.server.post("/v1/lens/lens-open-work/ticket", {}),
}
INTERACTIVE = READS | WRITES
# These name commits, so they go first, before thousands of writes leave the mirror far behind.
MIRRORED = ("export", "get_version", "list_versions", "node_history", "recent_changes")
# Each is called once, and last, since a sweep fills the graph with findings.
BULK = {
    "status: every title": lambda s: {"titles": 1},
    "import_files: 100": lambda s: {"files": [_file(s) for _ in range(100)], "source": SHA},
    "get_imported_sources": lambda s: {"project": "ledger", "records": True},
    "put_imported_sources": lambda s: {"project": s.name("followed"), "revision": "", "state": {"version": 1}},
    "sync_records: 100": lambda s: {
        "project": "ledger",
        "revision": "",
        "commit": SHA,
        "records": [_record(s) for _ in range(100)],
    },
    "import_records: 100": lambda s: {"records": [_record(s) for _ in range(100)]},
    "export": lambda s: {},
    "gardener: first sweep": lambda s: {},
    "gardener: later sweep": lambda s: {},
    "redact: dry run": lambda s: {"text": s.secret(), "dry_run": True},
}
