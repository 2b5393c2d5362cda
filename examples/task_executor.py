"""A task executor that adds one kind of source, `days`: a row for each day of a period.

    LOREBOARD_TASK_EXECUTOR="python3 examples/task_executor.py" loreboard serve

    {"bindTo": "week", "outputFile": "week.json", "days": {"from": "2026-03-02", "count": 7}}

To make your own, change KINDS and `fetch`. docs/reference/sources.md has the protocol.
"""

import argparse
import base64
import json
import sys
import urllib.request
from datetime import date, timedelta
from pathlib import Path

KINDS = {
    "days": {
        "description": "Gives {date, weekday} for each day of a period.",
        "fields": {"from": "The first day. A projection named from wins over it.", "count": "1 to 366."},
        "example": {"bindTo": "week", "outputFile": "week.json", "days": {"from": "2026-03-02", "count": 7}},
    }
}


def problems(source):
    count = source["days"].get("count") if isinstance(source["days"], dict) else None
    return [] if type(count) is int and 1 <= count <= 366 else ["days.count must be a whole number from 1 to 366"]


def fetch(source):
    if found := problems(source):
        raise ValueError(found[0])
    first = date.fromisoformat(str(source["_projections"].get("from") or source["days"].get("from")))
    days = (first + timedelta(offset) for offset in range(source["days"]["count"]))
    return [{"date": day.isoformat(), "weekday": day.strftime("%A")} for day in days]


def preflight(source):
    try:
        return {"ok": True, "reachable": True, "resultValue": fetch(source)}
    except (ValueError, OverflowError) as error:
        return {"ok": False, "error": str(error)}


def named_by(ref):
    return json.loads(base64.urlsafe_b64decode(ref.removeprefix("b64:") + "=="))["value"]


def live_fetch(in_ref, out_ref):
    given = json.loads(Path(named_by(in_ref)).read_bytes())
    outcome = preflight(given["source_def"])
    if outcome["ok"]:
        Path(named_by(out_ref)).write_text(json.dumps(outcome["resultValue"]), encoding="utf-8")
        report = {"status": "complete", "ref": out_ref}
    else:
        report = {"status": "failed", "reason": outcome["error"]}
    callback = given["callback"]
    body = json.dumps({**report, "token": callback["token"]}).encode()
    request = urllib.request.Request(named_by(callback["via"]["whatToRun"]), body, {"Content-Type": "application/json"})
    # The address holds a credential, so it must not go through a proxy.
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=10).close()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("subcommand")
    for option in ("--in-ref", "--out-ref", "--err-ref", "--extra"):
        parser.add_argument(option)
    arguments = parser.parse_args()
    match arguments.subcommand:
        case "describe-capabilities":
            print(json.dumps({"version": "1.0", "executor": "example", "sourceKinds": KINDS}))
        case "validate-source-def":
            errors = problems(json.load(sys.stdin.buffer))
            print(json.dumps({"ok": not errors, "errors": errors}))
        case "probe-source-preflight" | "run-source-preflight":
            print(json.dumps(preflight(json.load(sys.stdin.buffer))))
        case "run-source-fetch":
            live_fetch(arguments.in_ref, arguments.out_ref)
        case _:
            parser.error("unknown subcommand")


if __name__ == "__main__":
    main()
