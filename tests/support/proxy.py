"""nginx on loopback, with the configuration that the manual gives."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from tests.support import ROOT
from tests.support.replicas import until


def shown(language):
    """Return the one block in this language on the manual's page about deploying."""
    page = (ROOT / "docs/operating/deploying.md").read_text(encoding="utf-8")
    [text] = re.findall(rf"^```{language}\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    return text


@contextmanager
def nginx(folder, port, servers, more=""):
    """Serve TLS on a port, in front of these servers. `folder` has the files from `self_signed`, and gets the logs."""
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if program is None:
        (pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip)("needs nginx on the PATH")
    site = shown("nginx")
    [upstream] = re.findall(r"server 127.0.0.1:8377.*", site)
    site = site.replace(upstream, " ".join(upstream.replace("8377", str(server.port)) for server in servers))
    site = site.replace("listen 443", f"listen 127.0.0.1:{port}")
    site = re.sub("/etc/ssl/loreboard|/var/log/nginx", str(folder), site)
    paths = "".join(f"{one}_temp_path {one};" for one in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    config = f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {paths}\n{site}\n{more} }}"
    (folder / "nginx.conf").write_text(config, encoding="utf-8")
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
        try:
            until((folder / "pid").exists)
            yield
        finally:
            proxy.terminate()
