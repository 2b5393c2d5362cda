"""Run schemathesis on a scratch server: `python -m tests.fuzzing.routes --max-examples 100`.

Options go to schemathesis. LOREBOARD_DATABASE_URL, if set, must name an empty database.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import Server
from loreboard.services.auth.access import hash_of
from tests.fuzzing.known import populate

_CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# 501 is how a feature that we leave out on purpose is refused.
_CONFIG = '[checks.not_a_server_error]\nexpected-statuses = ["2xx", "3xx", "4xx", "501"]\n'


def run(server, *options):
    """Fill an empty server, and return the exit status of schemathesis, which prints its report."""
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", "--checks", _CHECKS]
    command += ["--header", f"Authorization: Bearer {server.token}", "--request-timeout", "30", "--max-redirects", "0"]
    # An event stream never ends.
    command += ["--exclude-operation-id", "watch", "--suppress-health-check", "all", "--generation-database", "none"]
    env = {
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "SCHEMATHESIS_HOOKS": "tests.fuzzing.hooks",
        "OWN_TOKEN_HASH": hash_of(server.token),
        "RUN_ID": populate(server),
        "no_proxy": "*",
    }
    # Our own connection would otherwise be closed as idle during a long run.
    server.get("/v1/me", headers={"Connection": "close"})
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "schemathesis.toml").write_text(_CONFIG, encoding="utf-8")
        return subprocess.run([*command, *options], cwd=scratch, env=os.environ | env).returncode


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, Server(home) as running:
        status = run(running, *sys.argv[1:])
        running.get("/v1/admin/tokens")
    sys.exit(status)
