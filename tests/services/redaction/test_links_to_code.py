"""What scans have stored is erased with the rest."""

from tests.support import database_bytes
from tests.support.redaction import TRACE, redact
from tests.support.scans import Repo

WORD = "zqxwalrusing"


def test_an_erased_subject_or_path_leaves_disk_and_memory_and_no_sync_brings_it_back(server, tmp_path):
    repo = Repo(tmp_path, server)
    cents, _ = repo.start()
    head = repo.commit(f"Bill {WORD}, ADR-1", {f"{WORD}.py": "# ADR-1\n"})
    repo.commit("Convert, ADR-2", {f"clock{number}.py": "# ADR-2\n" for number in range(30)})
    repo.sync()

    def told(path):
        return server.post("/v1/digest", {"project": repo.project, "files": [path]})["node_ids"][:1]

    assert told(f"{WORD}.py") == [cents] != told("redacted-1.py")
    assert redact(server, WORD).json().items() >= {"status": "erased", "counts": {"links to code": 2}}.items()
    assert TRACE.encode() not in database_bytes(server.home)
    assert told("redacted-1.py") == [cents] != told(f"{WORD}.py")
    repo.commit("Edit", {f"{WORD}.py": "# ADR-2\n"})
    for options in ([], ["--full"]):
        assert repo.sync(*options)["scanned"]
        assert TRACE not in str(repo.stored())
    assert repo.stored()["commit", head]["subject"] == "Bill redacted-1, ADR-1"
