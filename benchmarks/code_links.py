"""Digests in a repository with 3,000 citing files and 2,000 citing commits: asked for with files, and pushed."""

from random import Random

from benchmarks import corpus
from benchmarks.timing import typical

FILES, COMMITS, CITED_NODES = 3000, 2000, 300
RUNS = 200
PROJECT = corpus.PROJECTS[0]


def scan(ids):
    """Return the files, and the fields of a scan in which nearby files cite the same few nodes."""
    random, cited = Random(1), ids[:CITED_NODES]
    files = [f"packages/p{n // 150}/src/m{n // 10}/file{n}.py" for n in range(FILES)]

    def nodes(place):
        return sorted({cited[(place // 10 + random.randrange(8)) % len(cited)] for _ in range(2)})

    found = [{"kind": "file", "place": path, "nodes": nodes(place)} for place, path in enumerate(files)]
    for number, subject in enumerate(corpus.prompts(COMMITS, 2)):
        place = random.randrange(FILES)
        commit = {"kind": "commit", "place": f"{number:040x}", "subject": subject[:70], "time": number}
        found.append(commit | {"nodes": nodes(place), "paths": files[place : place + 3]})
    return files, {"base": "", "head": "a" * 40, "time": 1, "basis": "", "citations": found}


def measure(server, ids, _fresh):
    files, fields = scan(ids)
    server.post(f"/v1/code/{PROJECT}/scan", fields)
    cases = list(zip(corpus.prompts(RUNS, 1), Random(2).sample(files, RUNS), strict=True))

    def digest(**fields):
        return server.post("/v1/digest", {"project": PROJECT, "scope": "project", **fields})

    return {
        "first digest after a scan, ms": typical(lambda one: digest(query=one[0], pushed=True), cases[:1]),
        "digest with a file, ms": typical(lambda one: digest(query=one[0], files=[one[1]]), cases),
        "pushed for a prompt, ms": typical(lambda one: digest(query=one[0], pushed=True), cases),
        "pushed for a file, ms": typical(lambda one: digest(files=[one[1]], pushed=True), cases),
    }
