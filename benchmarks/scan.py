"""Time `loreboard sync` as a whole process, and the digests that a hook asks for meanwhile and after it.

python -m benchmarks.scan [REPO ADR_FOLDER]

Without arguments it generates a repository of 10,000 commits and 10,000 files, with 200 decision records.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.harness import COMMAND, Server
from benchmarks.timing import milliseconds, print_table, process_times, report_targets

COMMITS, FILES, RECORDS, LATER_SCANS = 10_000, 10_000, 200, 7
_AUTHOR = ["-c", "user.name=Bo", "-c", "user.email=bo@example.test"]


def git(repo, *arguments, stdin=None):
    command = ["git", "-C", repo, *_AUTHOR, *arguments]
    return subprocess.run(command, input=stdin, check=True, capture_output=True, text=True).stdout.strip()


def commit(repo, message):
    """Commit the index, even in a copy of a repository that lacks its largest files."""
    tree = git(repo, "write-tree", "--missing-ok")
    git(repo, "update-ref", "HEAD", git(repo, "commit-tree", tree, "-p", "HEAD", "-m", message))


def history():
    """Yield a stream for `git fast-import`. Files have about 3 KB, and a fifth of them and of the commits cite."""
    pick = random.Random(1)
    words = ["".join(pick.choices("aeioubcdfghlmnprst", k=pick.randint(3, 9))) for _ in range(5000)]
    lines = [" ".join(pick.choices(words, k=8)) + "\n" for _ in range(5000)]
    paths = [f"src/{words[n % 20]}/{words[n % 400]}/{pick.choice(words)}{n}.py" for n in range(FILES)]

    def citation():
        return f" ADR-{pick.randint(1, RECORDS)}" if pick.random() < 0.2 else ""

    for number in range(COMMITS):
        changed = [paths[number % FILES], *pick.choices(paths[: number + 1], k=2)]
        files = {path: f"#{citation()}\n" + "".join(pick.choices(lines, k=60)) for path in changed}
        if number % (COMMITS // RECORDS) == 1:
            body = "".join([*pick.choices(lines, k=60), " ".join(pick.choices(paths, k=5))])
            name = f"docs/adr/{number // (COMMITS // RECORDS) + 1:04}-{pick.choice(words)}.md"
            files[name] = f"# {pick.choice(lines)}\nStatus: accepted\n\n## Decision\n\n{body}\n"
        message = f"{pick.choice(lines).strip()}{citation()}\n\n{''.join(pick.choices(lines, k=5))}"
        yield f"commit refs/heads/main\ncommitter Bo <bo@example.test> {1_700_000_000 + number * 60} +0000\n"
        yield f"data {len(message)}\n{message}\n"
        yield from (f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items())


def measure(repo, folder, server, env):
    def run(*arguments):
        subprocess.run([*COMMAND, *arguments], cwd=repo, env=env, check=True, capture_output=True)

    def digest():
        fields = {"project": "shop", "query": "where are the fares rounded", "files": [edited], "pushed": True}
        return milliseconds(server.post, "/v1/digest", fields)

    def later(message, path=None):
        times = []
        for number in range(LATER_SCANS):
            name = path or f"new{number}.py"
            with (repo / name).open("a", encoding="utf-8") as file:
                file.write("\n")
            git(repo, "add", "--sparse", name)
            commit(repo, message)
            times.append(process_times(lambda _: run("sync"), 1))
        return [median(column) for column in zip(*times, strict=True)]

    edited = "edited.py"
    run("import", folder)
    rows = {
        "python -c pass": process_times(lambda _: subprocess.run([sys.executable, "-c", "pass"], check=True), 5),
        "whole scan": process_times(lambda _: run("sync", "--full"), 1),
        "nothing new": process_times(lambda _: run("sync"), 5),
        "a commit that edits a file": later("Tidy", edited),
        "a commit that adds a file": later("Add"),
        "a commit that cites a record": later("Round, for ADR-1", edited),
    }
    commit(repo, "Once more, for ADR-1")
    meanwhile = []
    with subprocess.Popen([*COMMAND, "sync"], cwd=repo, env=env, stdout=subprocess.DEVNULL) as syncing:
        while syncing.poll() is None:
            meanwhile.append(digest())
            time.sleep(0.02)
    return rows, {"slowest during a sync": max(meanwhile), "first after it": digest()}


def main(source=None, folder="docs/adr"):
    with tempfile.TemporaryDirectory() as scratch, Server(Path(scratch, "home")) as server:
        repo = Path(scratch, "shop")
        if source:
            git(scratch, "clone", "--shared", "--no-checkout", Path(source).resolve(), repo)
        else:
            git(scratch, "init", "-b", "main", repo)
            git(repo, "fast-import", stdin="".join(history()))
        # A scan reads only git's objects, and the import only the records.
        git(repo, "sparse-checkout", "set", folder)
        git(repo, "checkout")
        env = {"PATH": os.environ["PATH"], "HOME": scratch}
        env |= {"LOREBOARD_SERVER": server.url, "LOREBOARD_TOKEN": server.token}
        rows, digests = measure(repo, folder, server, env)
    print_table(["sync", "ms", "Client's CPU ms"], rows)
    targets = [(f"{name}, ms", wall, 10_000 if name == "whole scan" else 300) for name, (wall, _) in rows.items()]
    report_targets([*targets[1:], *((f"a hook's digest, {name}, ms", wall, 50) for name, wall in digests.items())])


if __name__ == "__main__":
    main(*sys.argv[1:])
