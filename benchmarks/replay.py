"""Replays a repository's later commits as an agent's tasks, through the real hook.

    python -m benchmarks.replay REPO ADR_FOLDER [--until COMMIT] [--prompts FILE] [--show N]

It cuts the history (see `adr_tasks`), imports the ADRs and syncs. Each task is a new conversation, which sends the
commit's subject as its prompt and then opens the commit's first five files. A task counts as found if an ADR that the
commit cites was told. `--prompts` gives JSON lines of prompts typed for another project, which should get no answer.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random
from statistics import fmean

from benchmarks import adr_tasks
from benchmarks.harness import Server

_LINE = re.compile(r"^- \*\*(\S+) — ", re.MULTILINE)


class Agent:
    def __init__(self, checkout, env):
        self._checkout, self._env = checkout, env

    def run(self, *arguments, stdin=""):
        command = [Path(sys.executable).with_name("loreboard"), *arguments]
        return subprocess.run(
            command, input=stdin, cwd=self._checkout, env=self._env, capture_output=True, encoding="utf-8"
        )

    def told(self, session, name, **fields):
        event = {"hook_event_name": name, "session_id": session, "cwd": str(self._checkout), **fields}
        answer = self.run("hook", stdin=json.dumps(event)).stdout
        return json.loads(answer)["hookSpecificOutput"]["additionalContext"] if answer else ""

    def converse(self, session, prompt, files=()):
        """Return what the prompt was answered with, and then each file."""
        told = [self.told(session, "UserPromptSubmit", prompt=prompt)]
        for file in files:
            opened = {"file_path": str(self._checkout / file)}
            told.append(self.told(session, "PostToolUse", tool_name="Read", tool_input=opened))
        return told


def report(label, tasks, texts, first=None):
    told = [_LINE.findall(text)[:first] for text in texts]
    found = fmean(
        not task.cited.isdisjoint(map(adr_tasks.adr_number, ids)) for task, ids in zip(tasks, told, strict=True)
    )
    cost = "" if first else f" in {fmean(map(len, told)):.1f} lines and {fmean(map(len, texts)):,.0f} characters"
    print(f"{label}: a cited ADR in {found:.1%}{cost}", flush=True)


def replay(agent, server, tasks, options):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        told = list(pool.map(lambda n: agent.converse(f"task {n}", tasks[n].prompt, tasks[n].files), range(len(tasks))))
        report("Prompt and files", tasks, ["\n".join(filter(None, texts)) for texts in told])
        report("Prompt alone", tasks, [texts[0] for texts in told])
        asked = [server.post("/v1/digest", {"query": task.prompt})["text"] for task in tasks]
        report("Asked for, with no links", tasks, asked)
        report("Its first three lines", tasks, asked, first=3)
        if options.prompts:
            prompts = adr_tasks.read_prompts(options.prompts)
            answers = pool.map(lambda n: agent.converse(f"foreign {n}", prompts[n])[0], range(len(prompts)))
            print(f"Answered: {fmean(map(bool, answers)):.1%} of {len(prompts)} foreign prompts")
    for number in Random(1).sample(range(len(tasks)), min(options.show, len(tasks))):
        print(f"\n## Cites {sorted(tasks[number].cited)}")
        for event, text in zip([tasks[number].prompt, *tasks[number].files], told[number], strict=True):
            print(f"> {event}\n{text}".strip())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repo", type=Path)
    parser.add_argument("adr_folder")
    parser.add_argument("--until", default="HEAD", help="the last commit to replay")
    parser.add_argument("--prompts", type=Path)
    parser.add_argument("--tasks", type=int, help="replay only so many, drawn at random")
    parser.add_argument("--show", type=int, default=0, help="print so many conversations")
    options = parser.parse_args()
    folder = os.path.normpath(options.adr_folder)
    cut, tasks = adr_tasks.cut_and_tasks(options.repo, folder, options.until)
    if not tasks:
        raise SystemExit(f"No commit after {cut[:8]} cites an ADR in {folder} without editing one")
    tasks = Random(1).sample(tasks, min(options.tasks or len(tasks), len(tasks)))
    print(f"{len(tasks)} tasks after {cut[:8]}", flush=True)
    with (
        tempfile.TemporaryDirectory() as scratch,
        Server(Path(scratch, "server"), env={"LOREBOARD_LOG_LEVEL": "error"}) as server,
    ):
        checkout = Path(scratch, options.repo.resolve().stem)
        adr_tasks.check_out(options.repo, cut, checkout)
        env = {
            "PATH": os.environ["PATH"],
            "HOME": scratch,
            "LOREBOARD_HOOK_SECONDS": "60",
            "LOREBOARD_AUTO_SYNC": "off",
        }
        agent = Agent(checkout, env | {"LOREBOARD_SERVER": server.url, "LOREBOARD_TOKEN": server.token})
        imported = agent.run("import", folder, "--kind", "adr")
        print(
            imported.stdout.strip() or imported.stderr.strip(), agent.run("sync").stdout.strip(), sep="\n", flush=True
        )
        replay(agent, server, tasks, options)


if __name__ == "__main__":
    main()
