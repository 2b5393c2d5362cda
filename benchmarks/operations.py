"""Time every graph operation through the real server, by REST and by MCP, and print a table, the worst first.

    python -m benchmarks.operations [--sizes 5000 50000] [--seed N] [--home HOME] [--only PATTERN]

Each figure is a median, after one call that is not counted. It fails if an operation has no recipe.
"""

import argparse
import os
import re
import shutil
import signal
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

from benchmarks import corpus
from benchmarks.harness import Server, mint
from benchmarks.recipes import BULK, INTERACTIVE, MIRRORED, Page
from benchmarks.scene import Scene, prepare
from benchmarks.timing import call_tool, milliseconds
from loreboard.model.api.boards import BoardOperation
from loreboard.server.callers import csrf_token
from loreboard.services.dispatch import operations

TARGET_MS, TARGET_NODES = 50, 50_000
NO_OP = ("no-op route", "REST")
GRAPH_OPERATIONS = {one.name: one for one in operations() if not isinstance(one, BoardOperation)}


def name_of(case):
    return case.partition(":")[0]


def without_recipe():
    return sorted(GRAPH_OPERATIONS.keys() - map(name_of, INTERACTIVE | BULK))


def send(server, method, path, body=None, **options):
    reply = server.request(method, path, body, **options)
    if reply.status not in (200, 201):
        raise RuntimeError(f"{method} {path} answered {reply.status}: {reply.content[:500]}")


def by_rest(server, operation, fields):
    method, path = operation.route.split()
    others = {name: value for name, value in fields.items() if f"{{{name}}}" not in path}
    if method == "GET":
        send(server, method, f"{path.format_map(fields)}?{urlencode(others)}")
    else:
        send(server, method, path.format_map(fields), others)


def by_page(server, cookie, page: Page):
    headers = {"Cookie": cookie, "X-CSRF-Token": csrf_token(cookie.partition("=")[2])}
    send(server, "POST" if page.body else "GET", page.path, page.body, token="", headers=headers)


def interfaces(server, cookie, case):
    operation = GRAPH_OPERATIONS[name_of(case)]
    found = {"REST": partial(by_rest, server, operation)} if operation.route else {}
    if operation.tool:
        found["MCP"] = lambda fields: call_tool(server, operation.name, **fields)
    return found or {"web": partial(by_page, server, cookie)}


def timed(scene, recipe, call, options):
    """Return the typical time, and the time right after a write."""

    def once(before=lambda: None):
        fields = recipe(scene)
        before()
        return milliseconds(call, fields)

    once()
    average = min if options.best else median
    return average(once() for _ in range(options.runs)), average(once(scene.disturb) for _ in range(options.runs))


def cases(scene, only):
    """Yield each case and its recipe, when the scene is ready for it."""
    wanted = [(case, recipe) for case, recipe in (INTERACTIVE | BULK).items() if re.search(only, case)]
    for case, recipe in wanted:
        if name_of(case) in MIRRORED:
            scene.level_mirror()
            yield case, recipe
    scene.furnish()
    yield from ((case, recipe) for case, recipe in wanted if name_of(case) not in MIRRORED)


def measure_server(server, options):
    scene = Scene(server, options.seed)
    cookie = server.request("POST", "/sign-in", f"token={server.token}").headers["set-cookie"].partition(";")[0]
    times, bulk = {}, {}
    for case, recipe in cases(scene, options.only):
        for interface, call in interfaces(server, cookie, case).items():
            if case in BULK:
                bulk[case, interface] = (milliseconds(call, recipe(scene)),)
            else:
                times[case, interface] = timed(scene, recipe, call, options)
    times[NO_OP] = timed(scene, lambda _: "/no-op", partial(server.request, "GET"), options)
    return round(scene.size, -2), (times, bulk)


def measure(source, options):
    """Return the size, and the interactive and bulk times, taken on a copy of the home."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        shutil.copytree(source, home, dirs_exist_ok=True)
        if options.home:
            prepare(Path(home))
        token = mint(home, "person-bench", "--admin", "--name", "Bench")
        server = Server(home, token, {**os.environ, "LOREBOARD_LOG_LEVEL": "error"})
        try:
            return measure_server(server, options)
        finally:
            # A clean stop would wait for the mirror of a home that is thrown away.
            server.stop(signal.SIGKILL)


def homes(options):
    if options.home:
        yield options.home
        return
    nodes = list(corpus.nodes(max(options.sizes), options.seed))
    with tempfile.TemporaryDirectory() as home:
        for size in sorted(options.sizes):
            print(f"Measuring {size:,} nodes…", file=sys.stderr)
            prepare(Path(home), nodes[:size])
            yield home


def table(heading, by_size):
    """A row for each case, and for each size a column for REST or the page, and one for MCP."""
    largest = by_size[max(by_size)]
    worst_first = sorted(largest, key=lambda key: (key != NO_OP, -max(largest[key])))
    tools = [("MCP",)] if any(interface == "MCP" for _, interface in largest) else []
    columns = [(size, group) for size in by_size for group in [("REST", "web"), *tools]]
    print(f"\n| {heading} | " + " | ".join(f"{size:,} {group[0]}" for size, group in columns) + " |")
    print("|---" * (len(columns) + 1) + "|")
    for case in dict.fromkeys(case for case, _ in worst_first):
        cells = [
            [ms for interface in group for ms in by_size[size].get((case, interface), ())] for size, group in columns
        ]
        shown = (" / ".join(f"{ms:.1f}" if ms < 10 else f"{ms:,.0f}" for ms in cell) for cell in cells)
        print(f"| {case}{' (web page)' * ((case, 'web') in largest)} | {' | '.join(shown)} |")


def report(results):
    table("ms: typical / after a write", {size: times for size, (times, _) in results.items()})
    table("Bulk, ms", {size: bulk for size, (_, bulk) in results.items()})
    print()
    for size, (times, _) in results.items():
        over = [
            f"{case} by {interface} ({max(ms):.0f})" for (case, interface), ms in times.items() if max(ms) > TARGET_MS
        ]
        missed = "MISSED: " * (bool(over) and size <= TARGET_NODES)
        print(f"{missed}Over {TARGET_MS} ms at {size:,} nodes: {'; '.join(over) or 'none'}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs="+", default=[5000, TARGET_NODES])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--home", type=Path, help="time a copy of this SQLite home, in place of generated ones")
    parser.add_argument("--only", default="", help="a regular expression for the cases to time")
    parser.add_argument("--runs", type=int, default=5, help="calls behind each figure")
    parser.add_argument("--best", action="store_true", help="the least time, not the median: for a busy machine")
    options = parser.parse_args()
    if missing := without_recipe():
        sys.exit(f"benchmarks/recipes.py has no recipe for: {', '.join(missing)}")
    report(dict(measure(home, options) for home in homes(options)))


if __name__ == "__main__":
    main()
