"""What the benchmarks time with."""

import resource
import time
from statistics import median

MCP_VERSION = "2026-07-28"


def milliseconds(call, *arguments):
    started = time.perf_counter()
    call(*arguments)
    return (time.perf_counter() - started) * 1000


def typical(call, inputs):
    return median(milliseconds(call, one) for one in inputs)


def process_times(call, runs):
    """Return the median wall-clock and CPU milliseconds of the process that `call` runs, given the run's number."""

    def children_cpu():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return (usage.ru_utime + usage.ru_stime) * 1000

    def once(number):
        before = children_cpu()
        return milliseconds(call, number), children_cpu() - before

    return tuple(map(median, zip(*map(once, range(runs)), strict=True)))


def report_processes(modes, target_of):
    """Print each mode's `process_times` by label. `target_of(mode, label)` may give None."""
    targets = []
    for mode, rows in modes.items():
        bare = rows["python -c pass"][1]
        figures = {label: [wall, cpu, cpu / bare] for label, (wall, cpu) in rows.items()}
        print_table([mode, "ms", "CPU ms", "CPU / python -c pass"], figures)
        timed = ((label, wall) for label, (wall, _) in rows.items() if label != "python -c pass")
        targets += [(f"{mode}, {label}, ms", wall, target_of(mode, label)) for label, wall in timed]
    report_targets(target for target in targets if target[2])


def in_turns(first, first_inputs, second, second_inputs):
    pairs = zip(first_inputs, second_inputs, strict=True)
    times = [(milliseconds(first, one), milliseconds(second, other)) for one, other in pairs]
    return map(median, zip(*times, strict=True))


def report_targets(targets):
    print()
    for name, figure, limit in targets:
        print(f"{'met   ' if figure <= limit else 'MISSED'} {name}: {figure:.2f} (target {limit:.2f})")


def print_table(heads, rows):
    """Print Markdown. `rows` has the figures of each row by its name, with None for an empty cell."""

    def cell(figure):
        return "" if figure is None else f"{figure:.1f}" if 0 < figure < 20 else f"{figure:,.0f}"

    print(f"\n| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    for name, figures in rows.items():
        print(f"| {' | '.join([name, *map(cell, figures)])} |", flush=True)


def tool_call(name, arguments):
    """Return the body and the headers of an MCP request."""
    meta = {
        "io.modelcontextprotocol/protocolVersion": MCP_VERSION,
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    params = {"name": name, "arguments": arguments, "_meta": meta}
    headers = {
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": MCP_VERSION,
        "Mcp-Method": "tools/call",
        "Mcp-Name": name,
    }
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}, headers


def call_tool(server, name, **arguments):
    body, headers = tool_call(name, arguments)
    reply = server.post("/mcp", body, headers=headers)
    if reply["result"].get("isError"):
        raise RuntimeError(reply)
